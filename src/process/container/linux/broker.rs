//! Answers the held calls of a container's commands. A process can have only one listener for them,
//! so this serves both sockets and renames.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::held_calls::{HeldCall, HeldCalls};
use super::renames;
use super::socket_broker::{self, SocketBroker};

/// The listener of one thread, and of all the commands that this starts.
pub struct Broker {
    calls: HeldCalls,
    sockets: SocketBroker,
    overlay: Option<PathBuf>,
}

impl Broker {
    /// Holds the calls that make sockets' connections if `guards_sockets`, and those that rename if
    /// there is an `overlay`. Another thread has to [`Self::serve`] them.
    pub fn for_this_thread(
        guards_sockets: bool,
        overlay: Option<PathBuf>,
    ) -> io::Result<Option<Self>> {
        let mut numbers = Vec::new();
        if guards_sockets {
            numbers.extend(socket_broker::CALLS);
        }
        if overlay.is_some() {
            numbers.extend(renames::CALLS);
        }
        if numbers.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            calls: HeldCalls::begin(&numbers)?,
            sockets: SocketBroker::default(),
            overlay,
        }))
    }

    pub fn serve(self: Arc<Self>) {
        loop {
            // This fails when a caller has been interrupted before its turn.
            let Ok(call) = self.calls.next() else {
                continue;
            };
            match call.number {
                libc::SYS_listen => {
                    // Most sockets have no file.
                    let _ = self.sockets.note_own_file(&call);
                    self.calls.let_through(&call);
                }
                libc::SYS_connect => self.on_own_thread(call, |broker, call| {
                    broker.calls.answer(call, broker.sockets.connect(call));
                }),
                _ => self.rename(call),
            }
        }
    }

    fn rename(self: &Arc<Self>, call: HeldCall) {
        let overlay = self.overlay.as_deref();
        match overlay.and_then(|overlay| renames::folder_of(&call, overlay)) {
            None => self.calls.let_through(&call),
            Some(folder) => self.on_own_thread(call, move |broker, call| {
                // After a failure the kernel refuses the rename itself.
                let _ = renames::make_movable(&folder);
                broker.calls.let_through(call);
            }),
        }
    }

    /// A connection or a copy may take long, and the other calls must not wait for it.
    fn on_own_thread(
        self: &Arc<Self>,
        call: HeldCall,
        work: impl FnOnce(&Self, &HeldCall) + Send + 'static,
    ) {
        let call = Arc::new(call);
        let (broker, its_call) = (Arc::clone(self), Arc::clone(&call));
        if let Err(error) = std::thread::Builder::new().spawn(move || work(&broker, &its_call)) {
            self.calls.answer(&call, Err(error));
        }
    }
}
