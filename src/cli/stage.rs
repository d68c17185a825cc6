//! Implements `redraft stage`.

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde_json::json;

use super::args::{ListArgs, StageArgs};
use super::common::{here, say};
use super::{driver, listings, stage_run};
use crate::agent::{Command, Event, Launch, OpenError, ProjectConfig, StageCommand, Start};
use crate::check::{CheckReport, StoredChecks, Subject};
use crate::commit::CommitRequest;
use crate::conversation::{Caution, StageId};
use crate::disk;
use crate::session::{SessionStore, follow_moved_project};
use crate::stage::{
    StageError, StageFolder, StagedChanges, Summary, Taken, fits_in_patch, git_patch,
};
use crate::text::visible::visible;
use crate::text::{count, size};
use crate::workspace::Workspace;

pub fn run(args: StageArgs) -> Result<ExitCode> {
    let here = here()?;
    // A stage is compared with the project, in which a kill may have left half of an apply.
    for warning in disk::recover(&here.folders().journal()) {
        say(&format!("warning: {warning}"));
    }
    let (session, command) = match args {
        StageArgs::List(list) => return self::list(&list, &here).map(|()| ExitCode::SUCCESS),
        StageArgs::Diff { session } => return diff(session, &here).map(|()| ExitCode::SUCCESS),
        StageArgs::Apply {
            session,
            paths,
            anyway,
            commit,
            branch,
        } => (
            session,
            StageCommand::ApplyPaths {
                paths,
                skips_checks: anyway,
                commit: commit.map(|message| CommitRequest {
                    message,
                    new_branch: branch,
                }),
            },
        ),
        StageArgs::Discard { session } => (session, StageCommand::Discard),
        StageArgs::Run { session, command } => {
            return stage_run::run(&require(session, &here)?, &command, &here);
        }
    };
    driver::run(
        &Start::Session(require(session, &here)?),
        Command::Stage(command),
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
        let folder = StageFolder::of(&here.project, &listing.id, StageId::MAIN);
        let staged = summary(&listing.id, here, &config.workspace).unwrap_or_else(|error| {
            say(&format!("warning: {error}"));
            Summary::default()
        });
        if !staged.holds_work {
            continue;
        }
        let bytes = folder.size();
        let report = stored_report(&listing.id, here, &config).unwrap_or_default();
        let findings = match report.findings.len() {
            0 => String::new(),
            findings => format!(", {}", count(findings, "finding")),
        };
        let line = format!(
            "{}  {}  {}  {}{findings}  {}",
            listing.id,
            staged,
            size(bytes),
            report.verdict.words(),
            listing.title
        );
        let value = json!({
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
fn stored_report(session: &str, here: &Launch, config: &ProjectConfig) -> Option<CheckReport> {
    let stored = StoredChecks::of(&here.project, session);
    if !stored.has_reports() {
        return None;
    }
    let folder = StageFolder::of(&here.project, session, StageId::MAIN);
    let staged = StagedChanges::stored(&folder, Arc::clone(&config.workspace)).ok()?;
    let taken = Taken::by_default(&staged);
    let settings = &config.settings.check;
    let subject = Subject::of(
        &staged,
        &taken,
        stored.flags(),
        settings,
        &here.project,
        &config.workspace,
    );
    stored.report(&subject.ok()?.digest)
}

fn diff(session: Option<String>, here: &Launch) -> Result<()> {
    let Some(session) = find(session, here)? else {
        return Ok(());
    };
    let workspace = ProjectConfig::load(here)?.workspace;
    let folder = StageFolder::of(&here.project, &session, StageId::MAIN);
    look_after_kill(&session, &folder);
    let staged = StagedChanges::stored(&folder, Arc::clone(&workspace))?;
    for warning in &staged.left_behind {
        say(&format!("warning: {warning}"));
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
    let folder = |id: &str| StageFolder::of(&here.project, id, StageId::MAIN);
    let mut ids: Vec<String> = store
        .list()?
        .into_iter()
        .map(|listing| listing.id)
        .collect();
    ids.retain(|id| folder(id).exists());
    if ids.len() < 2 {
        return Ok(ids.pop());
    }
    let workspace = ProjectConfig::load(here)?.workspace;
    let may_have_changes = |id: &&String| {
        Summary::count(&folder(id), Arc::clone(&workspace)).map_or(true, |found| found.files > 0)
    };
    // A stage whose record has no changes may still hold those of a command that a kill cut short.
    Ok(ids.iter().find(may_have_changes).or(ids.first()).cloned())
}

fn summary(
    session: &str,
    here: &Launch,
    workspace: &Arc<Workspace>,
) -> Result<Summary, StageError> {
    let folder = StageFolder::of(&here.project, session, StageId::MAIN);
    look_after_kill(session, &folder);
    Summary::stored(&folder, Arc::clone(workspace))
}

/// Has the record take in what a command wrote right before a kill. While the session is in use, the
/// record has to do as it is.
fn look_after_kill(session: &str, folder: &StageFolder) {
    if folder.may_have_unseen_changes()
        && let Ok(agent) = driver::open(&Start::Session(session.into()))
    {
        for event in agent
            .run_one(Command::Stage(StageCommand::Look))
            .into_iter()
            .flatten()
        {
            if let Event::Warning(warning) = event {
                say(&format!("warning: {warning}"));
            }
        }
    }
}
