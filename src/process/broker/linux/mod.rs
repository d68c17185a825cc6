//! Answers the held calls of one command, on a thread of its own.

mod caller;
mod file_calls;
mod held;
mod held_calls;
mod hidden;
mod loopback;
mod renames;
mod sockets;

use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use caller::{Caller, Mounts};
use file_calls::Decoded;
pub use held::{Held, can_hold_calls};
use held_calls::{HeldCall, HeldCalls};
use rustix::io::Errno;
pub use sockets::SocketBroker;

use super::{FileCall, HeldCommand, Ruling, Witness};
use crate::files::is_within;
use crate::process::access::{Access, Purpose};

/// Some programs set the mode of a terminal that they have opened.
const OWN_TERMINALS: &str = "/dev/pts";

/// What one command's calls are judged by. The default is for a command outside the sandbox.
#[derive(Default)]
pub struct Broker {
    /// A command that is outside the sandbox has none.
    pub access: Option<Access>,
    witness: Option<Box<dyn Witness>>,
    /// The command runs in a container whose mounts are these.
    pub stage: Option<StageMounts>,
    pub sockets: Option<Arc<SocketBroker>>,
    command: HeldCommand,
}

/// What a stage's container has mounted.
#[derive(Clone, Default)]
pub struct StageMounts {
    pub overlay: Option<PathBuf>,
}

impl Broker {
    pub fn new(access: Access, witness: Option<Box<dyn Witness>>, command: HeldCommand) -> Self {
        Self {
            access: Some(access),
            witness,
            command,
            ..Self::default()
        }
    }

    pub fn held(&self) -> Held {
        if !can_hold_calls() {
            return Held::default();
        }
        let purpose = self.access.as_ref().map(|access| access.purpose);
        Held {
            metadata: purpose == Some(Purpose::Work),
            changes: self.witness.is_some(),
            reads: self
                .access
                .as_ref()
                .is_some_and(|access| access.hidden.is_some() || !access.withheld.is_empty()),
            renames: self.overlay().is_some(),
            unix_connections: self.sockets.is_some(),
            loopback_sockets: false,
        }
    }

    /// Has `start` start the command from a thread whose calls are held.
    pub fn start_alone<T: Send>(
        self,
        start: impl FnOnce() -> io::Result<T> + Send,
    ) -> io::Result<T> {
        // Only a command with no container shares the user's network.
        let held = Held {
            loopback_sockets: self
                .access
                .as_ref()
                .is_some_and(|access| access.proxy.is_some()),
            ..self.held()
        };
        if held == Held::default() {
            return start();
        }
        let runtime = tokio::runtime::Handle::current();
        let (listeners, listener) = mpsc::channel();
        std::thread::scope(|scope| {
            let starter = std::thread::Builder::new().spawn_scoped(scope, move || {
                let _in_runtime = runtime.enter();
                let _ = listeners.send(held.begin()?);
                start()
            })?;
            if let Ok(Some(listener)) = listener.recv() {
                self.serve(listener)?;
            }
            starter.join().map_err(|_| io::ErrorKind::Other)?
        })
    }

    /// Answers calls until the last process that could make one has ended.
    pub fn serve(mut self, listener: OwnedFd) -> io::Result<()> {
        let calls = Arc::new(HeldCalls::from(listener));
        let serve = move || {
            let mounts = match self.stage {
                Some(_) => Mounts::OfStage,
                None => Mounts::AsOurs,
            };
            let mut latest: Option<Caller> = None;
            while let Some(call) = calls.next() {
                latest.take_if(|caller| !caller.is(call.thread));
                let caller = latest.get_or_insert_with(|| Caller::new(call.thread, mounts));
                self.answer(call, caller, &calls);
            }
        };
        let thread = std::thread::Builder::new().name("broker".into());
        thread.spawn(serve).map(drop)
    }

    fn overlay(&self) -> Option<&Path> {
        self.stage.as_ref()?.overlay.as_deref()
    }

    fn answer(&mut self, call: HeldCall, caller: &Caller, calls: &Arc<HeldCalls>) {
        match (call.number, self.sockets.clone()) {
            (libc::SYS_listen, Some(sockets)) => {
                // Most sockets have no file.
                let _ = sockets.note_own_file(&call);
                calls.let_through(&call);
            }
            (libc::SYS_connect, Some(sockets)) => {
                answer_in_background(call, calls, move |call, calls| {
                    calls.answer(call, sockets.connect(call));
                });
            }
            (libc::SYS_socket, _) => loopback::give_socket(&call, calls),
            _ => self.answer_file_call(call, caller, calls),
        }
    }

    fn answer_file_call(&mut self, call: HeldCall, caller: &Caller, calls: &Arc<HeldCalls>) {
        let decoded = match file_calls::decode(&call, caller) {
            Ok(decoded) => decoded,
            // Nothing depends on what a command outside the sandbox does.
            Err(_) if self.access.is_none() => return calls.let_through(&call),
            // The kernel would fail such a call too, unless its process hides from us.
            Err(error) => return calls.answer(&call, Err(error)),
        };
        if let Some(error) = self.keep_private(&decoded, caller) {
            return calls.answer(&call, Err(error.into()));
        }
        if let Decoded::Change(FileCall::Rename { from, .. }) = &decoded
            && self
                .overlay()
                .is_some_and(|top| renames::is_below(from, top))
            && let folder = caller.place_of(from).into_owned()
            && folder.symlink_metadata().is_ok_and(|found| found.is_dir())
        {
            return answer_in_background(call, calls, move |call, calls| {
                // After a failure the kernel refuses the rename itself.
                let _ = renames::make_movable(&folder);
                calls.let_through(call);
            });
        }
        // `touch` tries to set the time of a file that it was not let make.
        if let Decoded::Metadata(path) | Decoded::Change(FileCall::SetMode(path)) = &decoded
            && self.is_closed(path)
            && let Err(missing) = caller.place_of(path).symlink_metadata()
        {
            return calls.answer(&call, Err(missing));
        }
        // Git touches each borrowed object that it needs, and writes its own if it cannot. That is no block.
        if let (Decoded::Metadata(path), Some(access)) = (&decoded, &self.access)
            && access.borrowed.iter().any(|folder| is_within(path, folder))
        {
            return calls.answer(&call, Err(Errno::ACCESS.into()));
        }
        let ruling = self.judge(decoded);
        if self.command.follow(ruling) {
            calls.let_through(&call);
        } else {
            calls.answer(&call, Err(Errno::ACCESS.into()));
        }
    }

    /// Returns the error for a call that would reach a hidden file, or a credential in a cache.
    fn keep_private(&self, call: &Decoded, caller: &Caller) -> Option<Errno> {
        let access = self.access.as_ref()?;
        let paths = match call {
            Decoded::Read(path)
            | Decoded::Change(FileCall::HardLink {
                from: Some(path), ..
            }) => vec![path],
            Decoded::Change(change) => file_calls::changed_by(change),
            Decoded::Metadata(_) | Decoded::Harmless => return None,
        };
        // A tool goes on without a credential that it does not find, and fails on one that it may not read.
        if paths.iter().any(|path| {
            access
                .withheld
                .iter()
                .any(|withheld| is_within(path, withheld))
        }) {
            return Some(Errno::NOENT);
        }
        let path = hidden::refused_path(call, access.hidden.as_ref()?, caller)?;
        // Programs look for files that may not be there, and only that answer lets them go on.
        if matches!(call, Decoded::Read(_)) && !caller.place_of(&path).exists() {
            return Some(Errno::NOENT);
        }
        crate::lock(&self.command.0.first_hidden).get_or_insert(path);
        Some(Errno::ACCESS)
    }

    fn is_closed(&self, path: &Path) -> bool {
        let is_open =
            |access: &Access| access.is_open_to_changes(path) || path.starts_with(OWN_TERMINALS);
        !self.access.as_ref().is_none_or(is_open)
    }

    fn judge(&mut self, decoded: Decoded) -> Ruling {
        let Some(access) = &self.access else {
            return Ruling::GoOn;
        };
        let call = match decoded {
            Decoded::Metadata(path) | Decoded::Change(FileCall::SetMode(path))
                if self.is_closed(&path) =>
            {
                return Ruling::Refuse(format!("changing the mode or time of {}", path.display()));
            }
            Decoded::Metadata(_) | Decoded::Read(_) | Decoded::Harmless => return Ruling::GoOn,
            Decoded::Change(call) => call,
        };
        if let Some(what) = self.command.stopped_before() {
            return Ruling::Stop(what);
        }
        let will_be_let = |path: &PathBuf| access.is_open_to_changes(path);
        match &mut self.witness {
            Some(witness) if file_calls::changed_by(&call).into_iter().all(will_be_let) => {
                witness.before(&call, &self.command)
            }
            // Landlock refuses the call if it leads anywhere else.
            _ => Ruling::GoOn,
        }
    }
}

/// A connection or a copy may take long, and the other calls must not wait for it.
fn answer_in_background(
    call: HeldCall,
    calls: &Arc<HeldCalls>,
    work: impl FnOnce(&HeldCall, &HeldCalls) + Send + 'static,
) {
    let its_calls = Arc::clone(calls);
    if let Err(error) = std::thread::Builder::new().spawn(move || work(&call, &its_calls)) {
        calls.answer(&call, Err(error));
    }
}
