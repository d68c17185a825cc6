//! Gets the errors that a change introduces, and puts them into words for the model.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::agent::env::Setup;
use crate::agent::state::{Scope, Transcript};
use crate::apply::{ApplyEvent, Check};
use crate::conversation::{Message, Report};
use crate::effect::{ChangeSet, FileChange};
use crate::lock;
use crate::lsp::CodeError;
use crate::stage::StagedChanges;
use crate::text::{count, first_and_more};

const MAX_ERRORS_TOLD: usize = 10;
/// A stage is reviewed once and has many files, so its check gets more time than one change's.
const LONGEST_WAIT_FOR_REVIEW: Duration = Duration::from_secs(10);

/// Checks the changes of one call. What was checked for the review is not checked again for the
/// result.
#[derive(Default)]
pub struct Checker {
    newest: Mutex<Option<(Arc<ChangeSet>, Check)>>,
}

impl Checker {
    pub async fn check(&self, changes: &Arc<ChangeSet>, setup: &Setup, scope: &Scope<'_>) -> Check {
        if let Some((checked, check)) = &*lock(&self.newest)
            && Arc::ptr_eq(checked, changes)
        {
            return check.clone();
        }
        let check = check_and_wait(changes.files().iter(), setup, scope).await;
        *lock(&self.newest) = Some((Arc::clone(changes), check.clone()));
        check
    }

    /// Adds the errors to the report of changes that have landed, or has them told later.
    pub async fn add_to_report(
        &self,
        report: &mut Report,
        changes: &Arc<ChangeSet>,
        setup: &Setup,
        scope: &Scope<'_>,
    ) {
        let check = self.check(changes, setup, scope).await;
        if !check.is_over() {
            return scope.runner.language_servers().keep_for_later(check);
        }
        warn_once(check.failures(), scope);
        let errors = check.errors();
        if !errors.is_empty() {
            let number = count(errors.len(), "error");
            report.for_model.output +=
                &format!("\n[This change introduces {number}:\n{}]", list(&errors));
            report.for_screen.summary += &format!(", {number}");
        }
    }
}

/// Tells the model what the checks have found that were not over in time.
pub async fn add_late_errors(transcript: &mut Transcript, scope: &Scope<'_>) {
    for check in scope.runner.language_servers().take_late() {
        warn_once(check.failures(), scope);
        let errors = check.errors();
        if !errors.is_empty() {
            let note = format!(
                "[An earlier change introduced these errors, which a later one may have \
                 mended:\n{}]",
                list(&errors)
            );
            transcript.record(Message::Note(note), scope).await;
        }
    }
}

/// Gives each staged file the errors that it has and the project's version lacks. `scope` is in the
/// stage.
pub async fn add_to_review(staged: &mut StagedChanges, scope: &Scope<'_>) {
    let changes = staged.files.iter().map(|file| &file.change);
    let check = check_and_wait(changes, &scope.env.setup(), scope).await;
    if !check.is_over() {
        scope.frontend.show_activity("checking the staged files");
        let waiting = tokio::time::timeout(LONGEST_WAIT_FOR_REVIEW, check.wait_until_over());
        let _ = scope.frontend.unless_stopped(waiting).await;
    }
    warn_once(check.failures(), scope);
    if !check.is_over() {
        staged.notes.push(
            "A language server is still at work. Open the review again for its errors.".into(),
        );
    }
    for error in check.errors() {
        if let Some(file) = staged
            .files
            .iter_mut()
            .find(|file| file.shown.path == error.path)
        {
            file.errors.push(error.to_string());
        }
    }
}

async fn check_and_wait<'a>(
    changes: impl Iterator<Item = &'a FileChange> + Clone,
    setup: &Setup,
    scope: &Scope<'_>,
) -> Check {
    let on_event = |event| {
        if let ApplyEvent::Warning(warning) = event {
            warn_once(vec![warning], scope);
        }
    };
    let context = scope.apply_context(setup, &setup.settings().limits, &on_event);
    let check = scope
        .runner
        .language_servers()
        .check(changes, &context)
        .await;
    let _ = scope.frontend.unless_stopped(check.wait()).await;
    check
}

fn warn_once(mut warnings: Vec<String>, scope: &Scope<'_>) {
    warnings.retain(|warning| scope.session.is_first_warning_of(warning));
    scope.frontend.warn_of_all(warnings);
}

fn list(errors: &[CodeError]) -> String {
    first_and_more(errors.iter().map(CodeError::to_string), MAX_ERRORS_TOLD).join("\n")
}
