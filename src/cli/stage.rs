//! Implements `redraft stage`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::json;

use super::args::{ListArgs, StageArgs};
use super::common::{UsageError, here, say, warn};
use super::{driver, listings, stage_run};
use crate::agent::{
    AttemptsCommand, Command, DetachedTurn, Event, Launch, OpenError, ProjectConfig, StageCommand,
    Start,
};
use crate::attempts::Table;
use crate::check::{CheckReport, StoredChecks};
use crate::commit::CommitRequest;
use crate::conversation::Caution;
use crate::disk;
use crate::session::{Attempts, SessionStore, follow_moved_project};
use crate::stage::{StageFolder, StagedChanges, Summary, fits_in_patch, git_patch};
use crate::text::visible::visible;
use crate::text::{count, size};

pub fn run(args: StageArgs) -> Result<ExitCode> {
    let here = here()?;
    // A stage is compared with the project, in which a kill may have left half of an apply.
    for warning in disk::recover(&here.folders().journal()) {
        warn(warning);
    }
    match args {
        StageArgs::List(list) => self::list(&list, &here).map(|()| ExitCode::SUCCESS),
        StageArgs::Diff { session, attempt } => {
            diff(session, attempt, &here).map(|()| ExitCode::SUCCESS)
        }
        StageArgs::Apply {
            session,
            attempt,
            paths,
            anyway,
            commit,
            branch,
        } => {
            let command = StageCommand::ApplyPaths {
                paths,
                skips_checks: anyway,
                commit: commit.map(|message| CommitRequest {
                    message,
                    new_branch: branch,
                }),
            };
            apply(&require(session, &here)?, attempt, command, &here)
        }
        StageArgs::Discard { session } => driver::run(
            &Start::Session(require(session, &here)?),
            Command::Stage(StageCommand::Discard),
        ),
        StageArgs::Run { session, command } => {
            stage_run::run(&require(session, &here)?, &command, &here)
        }
    }
}

fn apply(
    session: &str,
    attempt: Option<usize>,
    command: StageCommand,
    here: &Launch,
) -> Result<ExitCode> {
    let run = |command| driver::run(&Start::Session(session.into()), command);
    let show = |number| run(Command::Attempts(AttemptsCommand::Show(number)));
    look_after_kill(session, here);
    let own = StageFolder::of_session(&here.project, session);
    let wanted = stage_of(&own, attempt, here, &ProjectConfig::load(here)?)?;
    let Some(number) = attempt.filter(|_| wanted.id() != own.id()) else {
        return run(Command::Stage(command));
    };
    let own_place = Attempts::of(&here.project, session)
        .kept()
        .position(|attempt| attempt.stage == own.id());
    let shown = show(number)?;
    if shown != ExitCode::SUCCESS {
        return Ok(shown);
    }
    let applied = run(Command::Stage(command))?;
    // A later apply that names no attempt must not take the one that has just been refused.
    if let Some(place) = own_place.filter(|_| applied != ExitCode::SUCCESS) {
        show(place + 1)?;
    }
    Ok(applied)
}

/// The stage of the attempt with this number, or else the session's own.
fn stage_of(
    own: &StageFolder,
    attempt: Option<usize>,
    here: &Launch,
    config: &ProjectConfig,
) -> Result<StageFolder> {
    let Some(number) = attempt else {
        if let Some(table) = table_beside(own, here, config) {
            let is_empty = table.row_of(own.id()).is_none_or(|row| row.files == 0)
                && !own.may_have_unseen_changes();
            if is_empty || Attempts::of(&here.project, own.session()).are_running {
                bail!(UsageError(format!(
                    "name an attempt with --attempt:\n{}",
                    table.lines(None).join("\n")
                )));
            }
        }
        return Ok(own.clone());
    };
    let table = Table::load(
        &here.project,
        own.session(),
        &config.settings.check,
        &config.workspace,
    );
    let row = table.row_with_number(number).map_err(UsageError)?;
    Ok(StageFolder::of(&here.project, own.session(), row.stage))
}

fn table_beside(own: &StageFolder, here: &Launch, config: &ProjectConfig) -> Option<Table> {
    Table::beside(
        own,
        &here.project,
        &config.settings.check,
        &config.workspace,
    )
}

fn require(named: Option<String>, here: &Launch) -> Result<String> {
    match find(named, here)? {
        Some(session) => Ok(session),
        None => bail!(
            "nothing is staged in this project; `redraft run --mode stage PROMPT` stages a task"
        ),
    }
}

fn list(list: &ListArgs, here: &Launch) -> Result<()> {
    let config = ProjectConfig::load(here)?;
    let mut rows = Vec::new();
    for listing in SessionStore::of(&here.project).list()? {
        look_after_kill(&listing.id, here);
        let folder = StageFolder::of_session(&here.project, &listing.id);
        let staged =
            Summary::stored(&folder, Arc::clone(&config.workspace)).unwrap_or_else(|error| {
                warn(error);
                Summary::default()
            });
        let table = table_beside(&folder, here, &config);
        if !staged.holds_work && table.is_none() {
            continue;
        }
        let bytes = folder.size();
        let report = stored_report(&folder, here, &config).unwrap_or_default();
        let findings = match report.findings.len() {
            0 => String::new(),
            findings => format!(", {}", count(findings, "finding")),
        };
        let mut line = format!(
            "{}  {}  {}  {}{findings}  {}",
            listing.id,
            staged,
            size(bytes),
            report.verdict.words(),
            listing.title
        );
        for row in table
            .iter()
            .flat_map(|table| table.lines(Some(folder.id())))
        {
            line += &format!("\n  {row}");
        }
        let attempts = table.iter().flat_map(|table| &table.rows);
        let value = json!({
            "attempts": Vec::from_iter(attempts.map(|row| row.as_json(row.stage == folder.id()))),
            "session": listing.id,
            "title": listing.title,
            "files": staged.files,
            "added": staged.counts.added,
            "removed": staged.counts.removed,
            "bytes": bytes,
            "verdict": report.verdict,
            "findings": report.findings,
        });
        rows.push(listings::Row { line, value });
    }
    listings::print(list, rows, "Nothing is staged in this project.")
}

/// The report on what an apply would land now, if the checks have run on that.
fn stored_report(
    folder: &StageFolder,
    here: &Launch,
    config: &ProjectConfig,
) -> Option<CheckReport> {
    let stored = StoredChecks::of(&here.project, folder.session(), folder.id());
    stored.report_on_stored(
        folder,
        &config.settings.check,
        &here.project,
        &config.workspace,
    )
}

fn diff(session: Option<String>, attempt: Option<usize>, here: &Launch) -> Result<()> {
    let Some(session) = find(session, here)? else {
        return Ok(());
    };
    look_after_kill(&session, here);
    let config = ProjectConfig::load(here)?;
    let folder = stage_of(
        &StageFolder::of_session(&here.project, &session),
        attempt,
        here,
        &config,
    )?;
    let workspace = config.workspace;
    let staged = StagedChanges::stored(&folder, Arc::clone(&workspace))?;
    for warning in &staged.left_behind {
        warn(warning);
    }
    for file in staged.files.iter().filter(|file| !fits_in_patch(file)) {
        say(&format!(
            "warning: {} is staged too ({}), and no patch can hold that",
            file.shown.path, file.shown.label
        ));
    }
    for file in staged.files.iter().filter(|file| file.is_conflict()) {
        say(&format!(
            "warning: your own edits of {} conflict with its part of this patch",
            file.shown.path
        ));
    }
    for file in staged.files.iter().filter(|file| !file.cautions.is_empty()) {
        let cautions = Caution::list(&file.cautions);
        say(&format!(
            "warning: {} has a caution: {cautions}",
            file.shown.path
        ));
    }
    let patch = git_patch(&staged, &workspace)?;
    let patch = if io::stdout().is_terminal() {
        visible(&patch)
    } else {
        patch.as_str().into()
    };
    Ok(io::stdout().write_all(patch.as_bytes())?)
}

/// The session that is named, or else the newest that has staged changes.
fn find(named: Option<String>, here: &Launch) -> Result<Option<String>> {
    let store = SessionStore::of(&here.project);
    if let Some(named) = named {
        follow_moved_project(&here.project, Some(&named));
        return Ok(Some(store.find(Some(&named)).map_err(OpenError::from)?));
    }
    let mut ids: Vec<String> = store
        .list()?
        .into_iter()
        .map(|listing| listing.id)
        .collect();
    ids.retain(|id| stages_of(id, here).iter().any(StageFolder::exists));
    if ids.len() < 2 {
        return Ok(ids.pop());
    }
    let workspace = ProjectConfig::load(here)?.workspace;
    let may_have_changes = |id: &&String| {
        stages_of(id, here).iter().any(|stage| {
            Summary::count(stage, Arc::clone(&workspace)).map_or(true, |found| found.files > 0)
        })
    };
    // A stage whose record has no changes may still hold those of a command that a kill cut short.
    Ok(ids.iter().find(may_have_changes).or(ids.first()).cloned())
}

/// The session's own stage, and those of its other attempts.
fn stages_of(session: &str, here: &Launch) -> Vec<StageFolder> {
    let own = StageFolder::of_session(&here.project, session);
    let attempts = Attempts::of(&here.project, session);
    let others = attempts
        .kept_beside(own.id())
        .map(|other| StageFolder::of(&here.project, session, other.stage));
    others.chain([own]).collect()
}

/// Opens a session that was killed, so that its records take in what a command wrote last and its best
/// attempt is chosen. While the session is in use, the records have to do as they are.
fn look_after_kill(session: &str, here: &Launch) {
    let may_be_killed = Attempts::of(&here.project, session).are_running
        || stages_of(session, here)
            .iter()
            .any(StageFolder::may_have_unseen_changes);
    if may_be_killed
        && !DetachedTurn::is_handed_over(&here.project, session)
        && let Ok(agent) = driver::open(&Start::Session(session.into()))
    {
        for event in agent
            .run_one(Command::Stage(StageCommand::Look))
            .into_iter()
            .flatten()
        {
            if let Event::Warning(warning) = event {
                warn(warning);
            }
        }
    }
}
