//! Records what sandboxed commands do as they do it, and so tells that from what anyone else does.
//!
//! The broker holds each call that would change a file. The journal then *opens* an entry for the
//! path, and keeps what the call would destroy. As soon as no program has the file open for writing,
//! it *settles* the entry with what the path has come to hold. So a save of the user's a moment
//! later is no part of the change. Only while a command keeps a file open can two writers not be told
//! apart, and then undo asks.

mod entries;
mod git;
mod memory;
mod noting;
mod segment;
mod settling;

use std::path::Path;
use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex};

use memory::{Identity, Memory};
use noting::{NoRoom, Noting};
use segment::Segment;

use super::Recording;
use super::context::RecordContext;
use crate::conversation::CallId;
use crate::effect::Choice;
use crate::lock;
use crate::process::{FileCall, HeldCommand, Ruling, Witness};

const STOP: &str = "Stop the command there";
const GO_ON: &str = "Let it go on, for this file and any other that has no room";

/// Puts a question to the user, and waits. It gives `None` if nobody answers.
pub type Ask = Box<dyn Fn(Choice) -> Option<String> + Send>;

/// The one journal of a worktree, which its commands and jobs share. So their changes are recorded
/// in the order in which they are made, and none twice.
#[derive(Clone, Default)]
pub struct Journal(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// What has been noted since the last recording was taken.
    segment: Option<Segment>,
    memory: Memory,
    running_commands: usize,
}

/// The journal, as one command's broker has it.
struct CommandWitness {
    journal: Journal,
    context: RecordContext,
    ask: Ask,
    may_lose: bool,
    wake_settler: SyncSender<()>,
}

impl Journal {
    pub fn witness(
        &self,
        context: RecordContext,
        ask: Ask,
    ) -> std::io::Result<impl Witness + use<>> {
        let (wake_settler, wakes) = mpsc::sync_channel(1);
        let journal = self.clone();
        std::thread::Builder::new()
            .name("journal".into())
            .spawn(move || settling::run(&journal, &wakes))?;
        lock(&self.0).running_commands += 1;
        Ok(CommandWitness {
            journal: self.clone(),
            context,
            ask,
            may_lose: false,
            wake_settler,
        })
    }

    /// Returns all that has changed since the last time. This blocks.
    pub fn take(&self, context: &RecordContext) -> Recording {
        let mut state = lock(&self.0);
        let Some(mut segment) = state.segment.take() else {
            return Recording::default();
        };
        // A job can go on writing to these with no further call.
        let in_use = match state.running_commands {
            0 => Vec::new(),
            _ => segment.entries.in_use(),
        };
        settling::settle_all(&mut segment);
        state
            .memory
            .passing_versions
            .extend(segment.entries.written_versions());
        if !in_use.is_empty() {
            let next = state.segment.insert(Segment::new(context));
            next.carry_over(in_use);
        }
        drop(state);
        segment.into_recording()
    }

    /// What commands have written so far may become the user's, and the next turn's undo has to
    /// restore it.
    pub fn end_turn(&self) {
        let memory = &mut lock(&self.0).memory;
        memory.passing_versions.clear();
        memory.made_outside.clear();
    }

    /// The log that is being written.
    pub fn live_log(&self) -> Option<CallId> {
        Some(lock(&self.0).segment.as_ref()?.log.id.clone())
    }

    /// redraft itself has replaced these real paths, which a job may have had open.
    pub fn forget<'a>(&self, paths: impl Iterator<Item = &'a Path>) {
        if let Some(segment) = &mut lock(&self.0).segment {
            paths.for_each(|path| segment.entries.forget(path, &mut segment.log));
        }
    }
}

impl Witness for CommandWitness {
    fn before(&mut self, call: &FileCall, command: &HeldCommand) -> Ruling {
        while let Err(no_room) = self.note(call) {
            let NoRoom { file, deed, why } = no_room;
            let choice = Choice {
                question: format!("The command is {deed}, and undo cannot keep a copy ({why})."),
                choices: vec![STOP.into(), GO_ON.into()],
                is_open: false,
            };
            let _waiting = command.wait_for_user();
            if (self.ask)(choice).as_deref() != Some(GO_ON) {
                return Ruling::Stop(format!("{deed}, of which undo cannot keep a copy ({why})"));
            }
            self.agree_to_lose(file);
        }
        let _ = self.wake_settler.try_send(());
        Ruling::GoOn
    }
}

impl CommandWitness {
    fn note(&self, call: &FileCall) -> Result<(), NoRoom> {
        let State {
            segment, memory, ..
        } = &mut *lock(&self.journal.0);
        let segment = segment.get_or_insert_with(|| Segment::new(&self.context));
        Noting {
            segment,
            memory,
            may_lose: self.may_lose,
        }
        .call(call)
    }

    /// Each run of the tests may open the same large database, so the answer holds for that file
    /// from now on.
    fn agree_to_lose(&mut self, file: Identity) {
        self.may_lose = true;
        lock(&self.journal.0).memory.given_up.insert(file);
    }
}

impl Drop for CommandWitness {
    fn drop(&mut self) {
        let mut state = lock(&self.journal.0);
        state.running_commands -= 1;
        // Whoever still has a file open is no command of ours.
        if state.running_commands == 0
            && let Some(segment) = &mut state.segment
        {
            settling::settle_all(segment);
        }
    }
}
