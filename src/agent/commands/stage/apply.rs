//! Applies staged changes to the project, as one step that undo reverts.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::{NOTHING_STAGED, keep_commits, present_changes, steps};
use crate::agent::checks::Checker;
use crate::agent::commands::perform::Performer;
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::check::Verdict;
use crate::conversation::{ActionKind, Base, Caution, FinishedAction, StageId, WorktreeId};
use crate::files::Node;
use crate::history::{Plan, WantedOperations};
use crate::stage::{ByDefault, StagedChanges, Taken, leftovers_in, taken_changes};
use crate::text::encoding::Unencodable;
use crate::text::{count, excerpt};
use crate::tree::show_relative;
use crate::workspace::Workspace;

const NOT_APPLIED: &str = "nothing was applied";
const APPLY_ANYWAY: &str = "Apply it anyway";
const RESOLVE: &str = "Have the agent resolve it in the stage";
/// A list of paths is cut after this many characters.
const MAX_LIST: usize = 2000;

/// The project may have changed since the review's verdict. Fails unless the apply is to go on.
pub async fn confirm_if_checks_fail(
    staged: &Arc<StagedChanges>,
    taken: &[Taken],
    checker: &Checker<'_>,
) -> Result<(), Ending> {
    let report = checker.current_report(staged, taken).await?;
    if report.verdict != Verdict::Failed {
        return Ok(());
    }
    match checker
        .frontend
        .choose(report.lines().join("\n"), &[APPLY_ANYWAY])
        .await?
    {
        Some(_) => Ok(()),
        None => Err(Ending::Failed(format!("{NOT_APPLIED}: the checks failed"))),
    }
}

/// Applies what was taken in a review. After a conflict, it returns the prompt that resolves that,
/// if the user wants one.
pub async fn apply_taken(
    staged: &Arc<StagedChanges>,
    taken: &[Taken],
    room: usize,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<Option<String>, Ending> {
    let mut performer = Performer {
        transcript,
        worktrees,
        frontend,
        not_done: NOT_APPLIED,
    };
    let (plan, conflicts) = plan(staged, taken, &performer).await?;
    if conflicts.is_empty() {
        land(staged.stage, taken.len(), plan, &mut performer).await?;
        return Ok(None);
    }
    let question = format!("Nothing was applied: {}.", describe(&conflicts));
    match frontend.choose(question, &[RESOLVE]).await {
        Ok(Some(_)) => {
            steps::hand_conflicts_to_model(staged.stage, &conflicts, room, &mut performer)
                .await
                .map(Some)
        }
        _ => Err(performer.failure(describe(&conflicts))),
    }
}

/// Applies these files and folders, or with none all. A file with a caution has to be named itself.
/// With no `checker`, the checks are skipped.
pub async fn apply_paths(
    stage: StageId,
    named: &[PathBuf],
    checker: Option<&Checker<'_>>,
    transcript: &mut Transcript,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let staged = Arc::new(present_changes(stage, worktrees, frontend).await?);
    if staged.files.is_empty() {
        frontend.warn_of_all(staged.left_behind.clone());
        return Err(Ending::failed(NOTHING_STAGED));
    }
    let mut performer = Performer {
        transcript,
        worktrees,
        frontend,
        not_done: NOT_APPLIED,
    };
    let taken = choose(&staged, named, &worktrees.project().workspace())
        .map_err(|why| performer.failure(why))?;
    if let Some(checker) = checker {
        let report = checker.current_report(&staged, &taken).await?;
        frontend.emit(Event::Checked(Arc::clone(&report)));
        if report.verdict == Verdict::Failed {
            return Err(performer.failure("the checks failed; --anyway applies it all the same"));
        }
    }
    let (plan, conflicts) = plan(&staged, &taken, &performer).await?;
    if !conflicts.is_empty() {
        let session = performer.transcript.session().id();
        return Err(performer.failure(format!(
            "{}. Name the other files with --path, or run `redraft --resume {session}` and use \
             /stage to have it resolved",
            describe(&conflicts)
        )));
    }
    land(stage, taken.len(), plan, &mut performer).await
}

/// An error says what is wrong with the names.
fn choose(
    staged: &StagedChanges,
    named: &[PathBuf],
    project: &Workspace,
) -> Result<Vec<Taken>, String> {
    let from_root = |path: &PathBuf| -> PathBuf {
        let relative = project.way_to(path).unwrap_or_else(|| path.clone());
        relative
            .components()
            .filter(|part| *part != Component::CurDir)
            .collect()
    };
    let named: Vec<PathBuf> = named.iter().map(from_root).collect();
    let mut unused: Vec<&Path> = named.iter().map(PathBuf::as_path).collect();
    let mut choices = Vec::new();
    let mut cautioned = Vec::new();
    for file in &staged.files {
        let paths = file.paths(project);
        let covers = |name: &Path| paths.iter().any(|path| path.starts_with(name));
        let is_named = paths.iter().any(|path| named.contains(path));
        let is_meant = named.is_empty() || named.iter().any(|name| covers(name));
        unused.retain(|name| !covers(name));
        if is_meant && !is_named && !file.cautions.is_empty() && file.by_default != ByDefault::Left
        {
            cautioned.push(format!(
                "{} ({})",
                file.shown.path,
                Caution::list(&file.cautions)
            ));
        }
        // In a folder that is named, the same files are taken as in the whole stage.
        choices.push((is_named || !is_meant).then_some(is_named));
    }
    let taken = Taken::whole_files(staged.taken_with(|index| choices[index]));
    if let Some(name) = unused.first() {
        return Err(format!(
            "{} is not staged; `redraft stage diff` shows what is",
            name.display()
        ));
    }
    if !cautioned.is_empty() {
        return Err(format!(
            "a file with a caution has to be named with --path: {}",
            cautioned.join(", ")
        ));
    }
    if taken.is_empty() {
        let paths = Vec::from_iter(staged.files.iter().map(|file| file.shown.path.as_str()));
        return Err(format!(
            "what git ignores has to be named with --path: {}",
            excerpt(&paths.join(", "), MAX_LIST)
        ));
    }
    Ok(taken)
}

/// The project gets what was taken, and the stage stands on that from then on. Returns the plan with
/// the paths that conflict.
async fn plan(
    staged: &Arc<StagedChanges>,
    taken: &[Taken],
    performer: &Performer<'_>,
) -> Result<(Plan, Vec<String>), Ending> {
    let project = performer.worktrees.project().workspace();
    let files = taken
        .iter()
        .filter_map(|taken| staged.files.get(taken.file));
    let paths = files
        .filter(|file| file.is_conflict)
        .flat_map(|file| file.paths(&project));
    let mut conflicts: Vec<String> = paths.map(|path| show_relative(&path)).collect();

    let (staged, taken) = (Arc::clone(staged), taken.to_vec());
    let wanted = performer.frontend.blocking(move || {
        let mut wanted = WantedOperations::new();
        let changes = taken_changes(&staged, &taken, &project)?;
        let mut bulks = Vec::from_iter(changes.values().map(|(_, after)| after.clone()));
        bulks.retain(|node| matches!(node, Node::Bulk(_)));
        for (path, (before, after)) in changes {
            if before.is_folder() && !after.is_folder() {
                for (leftover, node) in leftovers_in(&path, &bulks, &project) {
                    wanted.change_file(WorktreeId::Project, &leftover, &node, &Node::Absent);
                }
            }
            wanted.change_file(WorktreeId::Project, &path, &before, &after);
            wanted.move_base(staged.stage, &path, Base::at(before.state()), &after);
        }
        Ok::<_, Unencodable>(wanted)
    });
    let wanted = wanted.await?.map_err(|error| performer.failure(error))?;
    let plan = performer.plan(wanted).await?;
    conflicts.extend(plan.conflicts());
    conflicts.sort();
    conflicts.dedup();
    Ok((plan, conflicts))
}

async fn land(
    stage: StageId,
    files: usize,
    plan: Plan,
    performer: &mut Performer<'_>,
) -> Result<(), Ending> {
    let Performer {
        worktrees,
        frontend,
        ..
    } = *performer;
    frontend.show_activity("applying the stage");
    let (action, landing) = performer.commit_whole(ActionKind::Apply, plan).await?;

    let applied = excerpt(&landing.project_changes.paths().join(", "), MAX_LIST);
    let mut finished = FinishedAction {
        action,
        for_model: format!("[The user has applied staged changes to the real project: {applied}."),
        for_user: format!(
            "Applied {}. Undo puts that back in the stage.",
            count(files, "file")
        ),
    };
    // The project has the changes by now, so an error here is only a warning.
    if let Err(Ending::Failed(why)) = settle_rest(stage, &mut finished, worktrees, frontend).await {
        frontend.warn(why);
    }
    finished.for_model += "]";
    performer.finish(finished).await;
    Ok(())
}

/// Says what is still staged, or removes the stage if nothing is.
async fn settle_rest(
    stage: StageId,
    finished: &mut FinishedAction,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let left = present_changes(stage, worktrees, frontend).await?;
    let in_hand = worktrees.stage(stage, frontend).await?;
    let searched = Arc::clone(&in_hand);
    for install in crate::blocking(move || searched.installs_to_repeat()).await {
        finished.for_user += &format!(" {install}");
    }
    if !left.files.is_empty() {
        let paths: Vec<&str> = left
            .files
            .iter()
            .map(|file| file.shown.path.as_str())
            .collect();
        finished.for_model += &format!(
            " They did not take all. Changes to these stay staged: {}.",
            excerpt(&paths.join(", "), MAX_LIST)
        );
        finished.for_user += &format!(" Still staged: {}.", left.summary());
    }
    if !left.files.is_empty() || left.has_unreadable_paths {
        frontend.warn_of_all(left.left_behind);
        return Ok(());
    }
    if let Some(sentence) = keep_commits(&in_hand, worktrees).await? {
        finished.for_user += &format!(" {sentence}");
    }
    finished.for_model +=
        " The stage starts afresh from the project, without your build output and your commits.";
    if worktrees
        .stage_if_open(stage)
        .is_some_and(|open| open.running_jobs() > 0)
    {
        finished.for_user += " The stage's jobs were stopped.";
    }
    Ok(worktrees.remove_stage(stage).await?)
}

fn describe(conflicts: &[String]) -> String {
    format!(
        "changes in your project conflict with the stage in {}",
        excerpt(&conflicts.join(", "), MAX_LIST)
    )
}
