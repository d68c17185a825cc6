//! Keeps an open review and its verdict true, while the agent has nothing else to do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::{Checker, Known, MAX_RUNS_IN_A_ROW, Shown};
use crate::agent::env::Environment;
use crate::agent::polling::{LOOK_EVERY, pause_after_look};
use crate::agent::protocol::{CheckState, Ending, Event, Frontend, Selection};
use crate::agent::state::SessionState;
use crate::check::CheckReport;
use crate::stage::StagedChanges;

/// Checks that took longer than this run again only when the user asks.
const QUICK_CHECK: Duration = Duration::from_secs(60);

/// The selection of the review that is open, if one is.
#[derive(Default)]
pub struct BackgroundChecks {
    /// A command interrupts the work on this, which then begins again.
    current: Option<Selection>,
}

impl BackgroundChecks {
    /// When this returns, no check is running, and its stage is closed.
    pub async fn run_until(
        &mut self,
        is_busy: &CancellationToken,
        inbox: &mut mpsc::UnboundedReceiver<Selection>,
        session: &SessionState,
        env: &Environment,
        frontend: &Frontend,
    ) {
        while !is_busy.is_cancelled() {
            let stage = session.worktrees.stage_folder().id();
            self.current.take_if(|selection| {
                selection.state.is_closed() || selection.staged.stage != stage
            });
            let Some(selection) = &mut self.current else {
                match is_busy.run_until_cancelled(inbox.recv()).await {
                    Some(Some(selection)) => self.current = Some(selection),
                    _ => return,
                }
                continue;
            };
            let frontend = &frontend.with_stop(is_busy.child_token());
            let checker = Checker {
                session,
                setup: env.setup(),
                frontend,
            };
            let state = selection.state.clone();
            let stop_when_closed = async {
                frontend.stop.run_until_cancelled(state.closed()).await;
                frontend.stop.cancel();
            };
            let staged = Arc::clone(&selection.staged);
            let _ = tokio::join!(
                stop_when_closed,
                keep_current(selection, &checker),
                watch_for_news(&staged, &checker),
                watch_attempts(&checker)
            );
        }
    }
}

/// Sends a new review once this one is no longer true, as when a save of the user's conflicts.
async fn watch_for_news(shown: &StagedChanges, checker: &Checker<'_>) -> Result<(), Ending> {
    let (worktrees, frontend) = (&checker.session.worktrees, checker.frontend);
    let stage = worktrees.load_stage().await?;
    let mut known = shown.stamp;
    let mut pause = LOOK_EVERY;
    loop {
        frontend.unless_stopped(tokio::time::sleep(pause)).await?;
        let began = Instant::now();
        let jobs = worktrees
            .stage_if_open()
            .map(|open| open.jobs().describe())
            .unwrap_or_default();
        let (stage, have_jobs_changed) = (Arc::clone(&stage), jobs != shown.jobs);
        let now = frontend.blocking(move || {
            (have_jobs_changed || stage.stamp() != known).then(|| stage.changes())
        });
        if let Some(mut now) = now.await? {
            now.jobs = jobs;
            if now.has_news_for(shown) {
                now.keep_errors_of(shown);
                worktrees.show_status(frontend).await;
                let review = frontend
                    .unless_stopped(checker.review_of(now, None))
                    .await?;
                frontend.emit(Event::ReviewChanged(review));
                return Ok(());
            }
            known = now.stamp;
        }
        pause = pause_after_look(began);
    }
}

/// A save of the user's makes the verdicts of the other attempts stale too.
async fn watch_attempts(checker: &Checker<'_>) -> Result<(), Ending> {
    let frontend = checker.frontend;
    let mut shown = None;
    loop {
        let began = Instant::now();
        let Some(table) = frontend.unless_stopped(checker.attempts()).await? else {
            return Ok(());
        };
        if shown.as_ref() != Some(&table) {
            frontend.emit(Event::AttemptsChanged(Arc::new(
                shown.insert(table).clone(),
            )));
        }
        let pause = pause_after_look(began);
        frontend.unless_stopped(tokio::time::sleep(pause)).await?;
    }
}

/// This goes on until the checker is stopped.
async fn keep_current(selection: &mut Selection, checker: &Checker<'_>) -> Result<(), Ending> {
    let frontend = checker.frontend;
    let state = selection.state.clone();
    let mut latest = match &*state.borrow() {
        CheckState::Done(report) => Some(Arc::clone(report)),
        CheckState::Running | CheckState::Stale => None,
    };
    let show = |new: CheckState| {
        if !frontend.stop.is_cancelled() && !is_same(&state.borrow(), &new) {
            state.send_replace(new);
            frontend.emit(Event::CheckStateChanged);
        }
    };
    let stored = checker.stored();
    let newest = frontend.blocking(move || stored.newest_report()).await?;
    let mut is_quick = newest.is_none_or(|report| report.time() <= QUICK_CHECK);
    let most_runs = match selection.keeps_changing {
        true => 1,
        false => MAX_RUNS_IN_A_ROW,
    };
    let mut runs_in_a_row = 0;
    // This is shown if no further run follows, or a project that keeps changing would never have a verdict.
    let mut outdated: Option<Arc<CheckReport>> = None;
    loop {
        let Selection {
            staged,
            taken,
            is_run_wanted,
            ..
        } = &*selection;
        let began = Instant::now();
        let known = if *is_run_wanted {
            let subject = frontend
                .unless_stopped(checker.subject(staged, taken))
                .await?;
            subject.map_or_else(Known::nothing_to_check, Known::NeedsRun)
        } else {
            frontend
                .unless_stopped(checker.look_up(staged, taken, latest.as_ref()))
                .await?
        };
        let pause = pause_after_look(began);
        match known {
            Known::Report(report) => {
                runs_in_a_row = 0;
                outdated = None;
                latest = Some(Arc::clone(&report));
                show(CheckState::Done(report));
            }
            Known::NeedsRun(subject)
                if *is_run_wanted || (is_quick && runs_in_a_row < most_runs) =>
            {
                show(CheckState::Running);
                let shown = if *is_run_wanted {
                    Shown::OnlyQuestions
                } else {
                    Shown::Nothing
                };
                let report = checker.run(subject, shown).await;
                if frontend.stop.is_cancelled() {
                    return Ok(());
                }
                is_quick = report.time() <= QUICK_CHECK;
                runs_in_a_row += 1;
                selection.is_run_wanted = false;
                // The project may have changed meanwhile, so the next look decides what is shown.
                outdated = Some(Arc::new(CheckReport {
                    is_outdated: true,
                    ..CheckReport::clone(&report)
                }));
                latest = Some(report);
                continue;
            }
            Known::NeedsRun(_) => match &outdated {
                Some(report) => show(CheckState::Done(Arc::clone(report))),
                None => show(CheckState::Stale),
            },
        }
        selection.is_run_wanted = false;
        frontend.unless_stopped(tokio::time::sleep(pause)).await?;
    }
}

fn is_same(shown: &CheckState, new: &CheckState) -> bool {
    let has_same_reason = |a: &CheckReport, b: &CheckReport| {
        !a.has_check() && !b.has_check() && a.why_unchecked == b.why_unchecked
    };
    match (shown, new) {
        (CheckState::Done(a), CheckState::Done(b)) => Arc::ptr_eq(a, b) || has_same_reason(a, b),
        (CheckState::Running, CheckState::Running) | (CheckState::Stale, CheckState::Stale) => true,
        _ => false,
    }
}
