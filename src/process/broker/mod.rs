//! Holds some system calls of a sandboxed command until redraft has looked at them.
//!
//! On Linux, a seccomp filter makes such a call wait, and a thread of redraft's answers it. That
//! needs no namespace. A process can have only one listener, so one broker serves every purpose: it
//! tells a [`Witness`] what is about to change, keeps modes and times outside the sandbox as they
//! are, keeps hidden files closed, guards Unix sockets on older kernels, ties sockets to loopback
//! where there is no container, and lets folders be renamed in an overlay.
//!
//! The broker reads a call's paths, and then lets the kernel read them again. That records a careless
//! command exactly. Against one that swaps a path in between, only Landlock holds.

#[cfg(not(target_os = "linux"))]
mod absent;
#[cfg(target_os = "linux")]
pub mod linux;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

#[cfg(not(target_os = "linux"))]
pub use absent::{Broker, can_hold_calls};
#[cfg(target_os = "linux")]
pub use linux::{Broker, can_hold_calls};
use tokio_util::sync::CancellationToken;

/// What a command is about to do. Each path is a real one, at which the sandbox lets it write.
#[derive(Debug)]
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux holds calls")
)]
pub enum FileCall {
    /// It opens a file for writing, or cuts it to a length. The file need not exist yet.
    Write(PathBuf),
    SetMode(PathBuf),
    MakeFolder(PathBuf),
    MakeLink(PathBuf),
    Remove(PathBuf),
    Rename {
        from: PathBuf,
        to: PathBuf,
    },
    /// The two paths change places.
    Exchange(PathBuf, PathBuf),
    /// The source may lie anywhere, and a file that has no name yet has none.
    HardLink {
        from: Option<PathBuf>,
        to: PathBuf,
    },
}

/// What becomes of a held call. The words name what the command was about to do, as in "writing x".
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux holds calls")
)]
pub enum Ruling {
    GoOn,
    /// The call fails, and the command goes on.
    Refuse(String),
    /// The command is ended, and changes nothing more.
    Stop(String),
}

/// Hears of each change before a command makes it.
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "only Linux holds calls")
)]
pub trait Witness: Send {
    /// The command waits until this returns.
    fn before(&mut self, call: &FileCall, command: &HeldCommand) -> Ruling;
}

/// What the broker has done to one command. A clone is the same command.
#[derive(Clone, Default)]
pub struct HeldCommand(Arc<Rulings>);

#[derive(Default)]
struct Rulings {
    first_refusal: Mutex<Option<String>>,
    first_hidden: Mutex<Option<PathBuf>>,
    stopped_before: Mutex<Option<String>>,
    stop: CancellationToken,
    questions: AtomicUsize,
    has_waited: AtomicBool,
}

/// A command waits for the user's answer.
pub struct Waiting(HeldCommand);

impl Drop for Waiting {
    fn drop(&mut self) {
        let HeldCommand(rulings) = &self.0;
        rulings.has_waited.store(true, Ordering::Relaxed);
        rulings.questions.fetch_sub(1, Ordering::Relaxed);
    }
}

impl HeldCommand {
    /// The first thing that the command was kept from.
    pub fn refusal(&self) -> Option<String> {
        crate::lock(&self.0.first_refusal).clone()
    }

    /// The first file that `.redraftignore` has kept it from.
    pub fn hidden_file(&self) -> Option<PathBuf> {
        crate::lock(&self.0.first_hidden).clone()
    }

    /// What the command was about to do, if it was stopped for that.
    pub fn stopped_before(&self) -> Option<String> {
        crate::lock(&self.0.stopped_before).clone()
    }

    /// The command's time limit stands still for as long as the result is kept.
    pub fn wait_for_user(&self) -> Waiting {
        self.0.questions.fetch_add(1, Ordering::Relaxed);
        Waiting(self.clone())
    }

    /// Whether the command has waited for the user since this was last asked.
    pub(super) fn take_has_waited(&self) -> bool {
        self.0.questions.load(Ordering::Relaxed) > 0
            || self.0.has_waited.swap(false, Ordering::Relaxed)
    }

    pub(super) async fn stopped(&self) {
        self.0.stop.cancelled().await;
    }

    /// Returns whether the call may go on.
    #[cfg(target_os = "linux")]
    fn follow(&self, ruling: Ruling) -> bool {
        match ruling {
            Ruling::GoOn => return true,
            Ruling::Refuse(what) => {
                crate::lock(&self.0.first_refusal).get_or_insert(what);
            }
            Ruling::Stop(what) => {
                crate::lock(&self.0.stopped_before).get_or_insert(what);
                self.0.stop.cancel();
            }
        }
        false
    }
}
