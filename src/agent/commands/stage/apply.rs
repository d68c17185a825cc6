//! Applies staged changes to the project, as one step that undo reverts.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{NOTHING_STAGED, present_changes, steps};
use crate::agent::protocol::Ending;
use crate::agent::protocol::Frontend;
use crate::agent::state::{Transcript, Worktrees};
use crate::conversation::StageId;
use crate::conversation::{APPLYING, Message, NOT_APPLIED, Place, Report};
use crate::disk::ReplaceError;
use crate::effect::ChangeSet;
use crate::policy::Approved;
use crate::stage::{Landing, StagedChanges, Taken};
use crate::text::{count, excerpt};
use crate::undo::Snapshot;
use crate::worktree::CommitFailure;

const RESOLVE: &str = "Have the agent resolve it in the stage";
/// A list of paths is cut after this many characters.
const MAX_LIST: usize = 2000;

/// Applies what was taken in a review. After a conflict, it returns the prompt that resolves that,
/// if the user wants one.
pub async fn taken(
    staged: Arc<StagedChanges>,
    taken: Vec<Taken>,
    room: usize,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<Option<String>, Ending> {
    let landing = plan(staged, taken, worktrees, frontend).await?;
    if landing.conflicts.is_empty() {
        return apply_and_tell(landing, transcript, worktrees, frontend)
            .await
            .map(|()| None);
    }
    let question = format!("Nothing was applied: {}.", conflict(&landing));
    match frontend.choose(question, &[RESOLVE]).await {
        Ok(Some(_)) => steps::hand_conflicts_to_model(
            &landing.conflicts,
            room,
            transcript,
            worktrees,
            frontend,
        )
        .await
        .map(Some),
        _ => Err(not_applied(conflict(&landing))),
    }
}

/// Applies these files and folders, or with none all. A file with a caution has to be named itself.
pub async fn named_paths(
    named: &[PathBuf],
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let staged = present_changes(worktrees, frontend).await?;
    if staged.files.is_empty() {
        return Err(Ending::failed(NOTHING_STAGED));
    }
    let taken = choose(&staged, named, worktrees)?;
    let landing = plan(Arc::new(staged), taken, worktrees, frontend).await?;
    if !landing.conflicts.is_empty() {
        let session = transcript.session().id();
        return Err(not_applied(format!(
            "{}. Name the other files with --path, or run `redraft --resume {session}` and use \
             /stage to have it resolved",
            conflict(&landing)
        )));
    }
    apply_and_tell(landing, transcript, worktrees, frontend).await
}

fn choose(
    staged: &StagedChanges,
    named: &[PathBuf],
    worktrees: &Worktrees,
) -> Result<Vec<Taken>, Ending> {
    let workspace = worktrees.project().workspace();
    let project = &workspace;
    let from_root = |path: &PathBuf| -> PathBuf {
        let relative = project.relative(path).unwrap_or(path);
        relative
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect()
    };
    let named: Vec<PathBuf> = named.iter().map(from_root).collect();
    let mut unused: Vec<&Path> = named.iter().map(PathBuf::as_path).collect();
    let mut taken = Vec::new();
    let mut cautioned = Vec::new();
    for (index, file) in staged.files.iter().enumerate() {
        let paths = file.paths(project);
        let covers = |name: &Path| paths.iter().any(|path| path.starts_with(name));
        if !named.is_empty() && !named.iter().any(|name| covers(name)) {
            continue;
        }
        unused.retain(|name| !covers(name));
        if !file.is_taken_by_default() && !paths.iter().any(|path| named.contains(path)) {
            cautioned.push(format!(
                "{} ({})",
                file.shown.path,
                file.cautions.join(", and ")
            ));
        }
        taken.push(Taken {
            file: index,
            text: None,
        });
    }
    if let Some(name) = unused.first() {
        return Err(not_applied(format!(
            "{} is not staged; `redraft stage diff` shows what is",
            name.display()
        )));
    }
    if !cautioned.is_empty() {
        return Err(not_applied(format!(
            "a file with a caution has to be named with --path: {}",
            cautioned.join(", ")
        )));
    }
    Ok(taken)
}

async fn plan(
    staged: Arc<StagedChanges>,
    taken: Vec<Taken>,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<Landing, Ending> {
    // The plan has to start from whole files, also if an earlier attempt could not be rolled back.
    frontend.warn_of_all(worktrees.project().recover().await);
    let project = worktrees.project().workspace();
    frontend
        .blocking(move || Landing::new(&staged, &taken, &project))
        .await?
        .map_err(not_applied)
}

async fn apply_and_tell(
    landing: Landing,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let open = worktrees.open_stage(StageId::MAIN, frontend).await?;
    let Landing { changes, bases, .. } = landing;
    let applied = excerpt(&changes.paths().join(", "), MAX_LIST);
    let files = changes
        .files()
        .iter()
        .filter(|file| !file.is_about_folder())
        .count();
    frontend.show_activity("applying the stage");
    store_then_commit(changes, transcript, worktrees, frontend).await?;

    let left = open.in_stage(move |stage, context| {
        stage.set_bases(&bases, context)?;
        stage.changes(context)
    });
    let mut for_user = format!(
        "Applied {}. Undo puts that back in the stage.",
        count(files, "file")
    );
    let mut for_model =
        format!("[The user has applied staged changes to the real project: {applied}.");
    match left.await {
        Ok(left) if left.files.is_empty() => {
            for_model += " The stage starts afresh from the project, without what your commands did to ignored files or to git.]";
            if open.running_jobs() > 0 {
                for_user += " The stage's jobs were stopped.";
            }
            drop(open);
            let removed = worktrees.remove_stage(StageId::MAIN).await;
            frontend.warn_of_all(removed.err().map(|error| error.to_string()));
        }
        Ok(left) => {
            let paths: Vec<&str> = left
                .files
                .iter()
                .map(|file| file.shown.path.as_str())
                .collect();
            for_model += &format!(
                " They did not take all. Changes to these stay staged: {}.]",
                excerpt(&paths.join(", "), MAX_LIST)
            );
            for_user += &format!(" Still staged: {}.", left.summary());
        }
        // The project has the changes, so calling the apply failed would be untrue.
        Err(error) => {
            for_model += "]";
            frontend.warn(error.to_string());
        }
    }
    steps::record("", Report::ok(for_model, for_user), transcript, frontend).await;
    Ok(())
}

/// The record for undo is stored before any file moves, so that a kill loses nothing.
async fn store_then_commit(
    changes: ChangeSet,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let destination = worktrees.project().clone();
    let workspace = destination.workspace();
    let blobs = Arc::clone(worktrees.project().blobs());
    let (changes, recording) = crate::blocking(move || {
        let recording = Snapshot::take(&changes, &workspace, &blobs).finish(&blobs);
        (changes, recording)
    })
    .await;
    if let Some(lost) = recording.alarms.first() {
        return Err(not_applied(format!("undo could not bring back {lost}")));
    }
    let report = Report::default().with_undo(recording.record.made_in(Place::Applied));
    let message = Message::aside_about(APPLYING, "the apply of the stage", report);
    transcript
        .record_only_if_saved(message)
        .await
        .map_err(not_applied)?;

    let stop = frontend.stop.clone();
    let committed = crate::blocking(move || {
        destination.commit(Approved::commanded_by_user(changes.into()), &stop)
    });
    let Err(CommitFailure {
        path,
        cause,
        left_changed,
        ..
    }) = committed.await
    else {
        if worktrees.project().blobs().take_has_evicted_history() {
            frontend.warn_once(crate::agent::exec::HISTORY_IS_FULL.into());
        }
        return Ok(());
    };
    if !left_changed.is_empty() {
        return Err(Ending::Failed(format!(
            "the apply failed at {path}: {cause}. These are left changed until the next start: {}",
            left_changed.join(", ")
        )));
    }
    transcript
        .record(Message::aside(NOT_APPLIED, Report::default()), frontend)
        .await;
    match cause {
        ReplaceError::Stopped => Err(Ending::Interrupted),
        cause => Err(not_applied(format!("{path} cannot be changed: {cause}"))),
    }
}

fn conflict(landing: &Landing) -> String {
    format!(
        "changes in your project conflict with the stage in {}",
        excerpt(&landing.shown_conflicts().join(", "), MAX_LIST)
    )
}

fn not_applied(why: impl std::fmt::Display) -> Ending {
    Ending::Failed(format!("nothing was applied: {why}"))
}
