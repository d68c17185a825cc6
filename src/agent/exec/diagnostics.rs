//! Gets the errors that a change introduces, and puts them into words for the model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::run_events::run_context;
use crate::agent::env::Setup;
use crate::agent::protocol::Frontend;
use crate::agent::state::Transcript;
use crate::conversation::{Message, Report};
use crate::effect::{ChangeSet, FileChange};
use crate::lock;
use crate::lsp::CodeError;
use crate::stage::StagedChanges;
use crate::text::{count, first_and_more};
use crate::worktree::{Diagnostics, Worktree};

const MAX_ERRORS_TOLD: usize = 10;
/// A stage is reviewed once and has many files, so the servers get more time than for one change.
const LONGEST_WAIT_FOR_REVIEW: Duration = Duration::from_secs(10);

/// Asks the language servers about the changes of one call. What they have said for the question is
/// not asked again for the result.
pub struct Diagnoser<'a> {
    setup: &'a Setup,
    worktree: &'a Worktree,
    frontend: &'a Frontend,
    newest: Mutex<Option<(Arc<ChangeSet>, Diagnostics)>>,
}

impl<'a> Diagnoser<'a> {
    pub fn new(setup: &'a Setup, worktree: &'a Worktree, frontend: &'a Frontend) -> Self {
        Self {
            setup,
            worktree,
            frontend,
            newest: Mutex::default(),
        }
    }

    pub async fn diagnose(&self, changes: &Arc<ChangeSet>) -> Diagnostics {
        if let Some((diagnosed, diagnostics)) = &*lock(&self.newest)
            && Arc::ptr_eq(diagnosed, changes)
        {
            return diagnostics.clone();
        }
        let diagnostics = self.ask_and_wait(changes.files().iter()).await;
        *lock(&self.newest) = Some((Arc::clone(changes), diagnostics.clone()));
        diagnostics
    }

    /// Adds the errors to the report of changes that have landed, or has them told later.
    pub async fn add_to_report(&self, report: &mut Report, changes: &Arc<ChangeSet>) {
        let diagnostics = self.diagnose(changes).await;
        if !diagnostics.is_over() {
            return self.worktree.keep_late_diagnostics(diagnostics);
        }
        warn_of_failures(&diagnostics, self.frontend);
        let errors = diagnostics.errors();
        if !errors.is_empty() {
            let number = count(errors.len(), "error");
            report.for_model.output +=
                &format!("\n[This change introduces {number}:\n{}]", list(&errors));
            report.for_screen.summary += &format!(", {number}");
        }
    }

    /// Gives each file of this worktree's review the errors that the project's version lacks.
    pub async fn add_to_review(&self, staged: &mut StagedChanges) {
        let diagnostics = self
            .ask_and_wait(staged.files.iter().map(|file| &file.change))
            .await;
        if !diagnostics.is_over() {
            self.frontend.show_activity("checking the staged files");
            let waiting =
                tokio::time::timeout(LONGEST_WAIT_FOR_REVIEW, diagnostics.wait_until_over());
            let _ = self.frontend.unless_stopped(waiting).await;
        }
        warn_of_failures(&diagnostics, self.frontend);
        if !diagnostics.is_over() {
            staged.notes.push(
                "A language server is still at work. Open the review again for its errors.".into(),
            );
        }
        for error in diagnostics.errors() {
            if let Some(file) = staged
                .files
                .iter_mut()
                .find(|file| file.shown.path == error.path)
            {
                file.errors.push(error.to_string());
            }
        }
    }

    async fn ask_and_wait<'c>(
        &self,
        changes: impl Iterator<Item = &'c FileChange> + Clone,
    ) -> Diagnostics {
        let context = run_context(
            self.setup,
            &self.setup.settings().limits,
            None,
            self.frontend,
        );
        let diagnostics = self.worktree.diagnose(changes, &context).await;
        let _ = self.frontend.unless_stopped(diagnostics.wait()).await;
        warn_of_failures(&diagnostics, self.frontend);
        diagnostics
    }
}

/// Tells the model of the errors that came too late for the result of their call.
pub async fn add_late_errors(
    transcript: &mut Transcript,
    worktree: &Worktree,
    frontend: &Frontend,
) {
    for diagnostics in worktree.take_late_diagnostics() {
        warn_of_failures(&diagnostics, frontend);
        let errors = diagnostics.errors();
        if !errors.is_empty() {
            let note = format!(
                "[An earlier change introduced these errors, which a later one may have \
                 mended:\n{}]",
                list(&errors)
            );
            transcript.record(Message::Note(note), frontend).await;
        }
    }
}

fn warn_of_failures(diagnostics: &Diagnostics, frontend: &Frontend) {
    for failure in diagnostics.failures() {
        frontend.warn_once(failure);
    }
}

fn list(errors: &[CodeError]) -> String {
    first_and_more(errors.iter().map(CodeError::to_string), MAX_ERRORS_TOLD).join("\n")
}
