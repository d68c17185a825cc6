//! Makes another attempt the session's own.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use crate::agent::checks::Checker;
use crate::agent::commands::{attempt_list, sessions, stage};
use crate::agent::env::Environment;
use crate::agent::protocol::{AttemptsCommand, Command, Ending, Event, Frontend};
use crate::agent::state::{OpenSession, SessionState, Transcript};
use crate::attempts::{Row, Table};
use crate::conversation::{Message, Usage};
use crate::session::{Attempt, Progress};

/// Goes on in the best of the attempts that have just run, and offers its review.
pub async fn conclude(
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let is_stopped = frontend.stop.is_cancelled();
    // After Esc too, the user is to find the best of what is staged.
    let frontend = &frontend.with_stop(CancellationToken::new());
    let table = Arc::new(load_table(&session.state, env).await);
    let Some(&best) = table.ranked().first() else {
        return Err(Ending::failed(
            "the list of attempts is gone; /stage shows what the first has staged",
        ));
    };
    switch_to(best, &table, session, env, frontend).await?;
    let checker = checker(session, env, frontend);
    let changes = Arc::new(stage::for_review(&checker).await?);
    frontend.emit(Event::AttemptsRanked(Arc::clone(&table), best.number));
    for warning in changes.left_behind.clone() {
        frontend.warn_once(warning);
    }
    if let Some(report) = checker.known_report(&changes).await {
        frontend.emit(Event::Checked(report));
    }
    if !changes.files.is_empty() {
        frontend.emit(Event::Review(checker.review_of(changes, None).await));
    }
    match &best.progress {
        _ if is_stopped => Err(Ending::Interrupted),
        Progress::Failed(why) => Err(Ending::Failed(format!("attempt {}: {why}", best.number))),
        // It was killed earlier, or its end could not be stored.
        Progress::Begun => Err(Ending::Failed(format!(
            "attempt {} is not known to have finished; /retry or --continue goes on",
            best.number
        ))),
        Progress::Stopped => Err(Ending::Interrupted),
        Progress::Finished => Ok(()),
    }
}

/// A review that is open goes on to this attempt.
pub async fn show(
    number: usize,
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let table = load_table(&session.state, env).await;
    let row = table.row_with_number(number).map_err(Ending::Unusable)?;
    switch_to(row, &table, session, env, frontend).await?;
    if env.setup().launch.is_interactive {
        stage::update_review(&checker(session, env, frontend)).await?;
    }
    Ok(())
}

/// After an undo, the session's own attempt may have nothing staged while another has.
pub async fn show_one_with_changes(
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let worktrees = &session.state.worktrees;
    if !attempt_list::has_others(worktrees) {
        return Ok(());
    }
    attempt_list::observe_all(worktrees, frontend).await?;
    if !stage::present_changes(worktrees, frontend)
        .await?
        .files
        .is_empty()
    {
        return Ok(());
    }
    let table = load_table(&session.state, env).await;
    match table.best() {
        Some(best) => switch_to(best, &table, session, env, frontend).await,
        None => Ok(()),
    }
}

/// With no model named, a turn gets that of its attempt, and new attempts need no other than their own.
pub async fn choose_model(
    command: &Command,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
) {
    let (setup, worktrees) = (env.setup(), &session.worktrees);
    let model = match command {
        _ if setup.launch.model.is_some() => None,
        Command::Attempts(AttemptsCommand::Start { lineup, .. }) if setup.provider.is_none() => {
            lineup.0[0].clone()
        }
        _ if attempt_list::has_others(worktrees) => {
            let mut attempts = attempt_list::load(worktrees);
            attempts
                .with_stage(worktrees.stage_folder().id())
                .map(|attempt| attempt.model.clone())
        }
        _ => None,
    };
    if let Some(model) = model {
        use_model(model, env, frontend).await;
    }
}

async fn use_model(model: String, env: &Environment, frontend: &Frontend) {
    if let Err(Ending::Failed(why)) = env
        .change_launch(|launch| launch.model = Some(model), frontend)
        .await
    {
        frontend.warn(format!("this attempt's model cannot be used: {why}"));
    }
}

/// Reads the conversation of another attempt. Its worktrees have to be put aside afterwards.
pub async fn open_attempt(
    attempt: &Attempt,
    own: &Transcript,
    session: &SessionState,
    env: &Environment,
    frontend: &Frontend,
) -> Result<OpenSession, Ending> {
    let (stored, stage) = (own.session().clone(), attempt.stage);
    let task = attempt_list::load(&session.worktrees).task;
    let (branch, warnings) = crate::blocking(move || stored.branch_of(stage, task)).await?;
    frontend.warn_of_all(warnings);
    Ok(OpenSession {
        transcript: own.of_branch(branch, env.current_setup()),
        state: session.of_attempt(stage),
    })
}

/// Makes the attempt in this row the session's own.
pub async fn switch_to(
    row: &Row,
    table: &Table,
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let attempts = attempt_list::load(&session.state.worktrees);
    let Some(attempt) = attempts.kept().find(|attempt| attempt.stage == row.stage) else {
        return Ok(());
    };
    // A session is opened at its newest message, so this one is the switch. It also keeps the cost whole.
    let of_others: Usage = attempts
        .kept_beside(row.stage)
        .map(|other| other.usage)
        .sum();
    let switch = Message::Spent(of_others.without(attempt.counted_of_others));
    if row.stage == session.transcript.session().stage() {
        session
            .transcript
            .record(switch, &frontend.with_sink(drop))
            .await;
    } else {
        sessions::save_before_leaving(session, frontend).await?;
        let mut other =
            open_attempt(attempt, &session.transcript, &session.state, env, frontend).await?;
        let stored = other.transcript.record_only_if_saved(switch).await;
        if stored.is_ok() {
            std::mem::swap(session, &mut other);
        }
        session.state.worktrees.put_aside(other.state.worktrees);
        stored.map_err(|error| {
            Ending::Failed(format!("attempt {} cannot be shown: {error}", row.number))
        })?;
    }
    let worktrees = &session.state.worktrees;
    if attempts.are_running || of_others != attempt.counted_of_others {
        let stored = attempt_list::change(worktrees, |attempts| {
            attempts.are_running = false;
            if let Some(attempt) = attempts.with_stage(row.stage) {
                attempt.counted_of_others = of_others;
            }
        });
        frontend.warn_of_all(stored.await.err());
    }
    worktrees.close_idle_attempts(frontend).await;
    if env.setup().launch.is_interactive {
        let in_use = env
            .setup()
            .provider
            .as_ref()
            .map(|provider| provider.model().name());
        if table.has_several_models() && in_use.as_ref() != Some(&row.model) {
            use_model(row.model.clone(), env, frontend).await;
        }
        session.transcript.announce(frontend).await;
    }
    Ok(())
}

pub async fn load_table(session: &SessionState, env: &Environment) -> Table {
    let (setup, id) = (env.setup(), session.id.clone());
    crate::blocking(move || {
        Table::load(
            &setup.launch.project,
            &id,
            &setup.settings().check,
            setup.workspace(),
        )
    })
    .await
}

fn checker<'a>(session: &'a OpenSession, env: &Environment, frontend: &'a Frontend) -> Checker<'a> {
    Checker {
        session: &session.state,
        setup: env.setup(),
        frontend,
    }
}
