//! Implements `/fork`.

use crate::agent::env::Environment;
use crate::agent::protocol::{Ending, Event, Frontend};
use crate::agent::state::{Transcript, Worktrees};
use crate::check::StoredChecks;
use crate::conversation::StageId;
use crate::session::SessionStore;
use crate::stage::{Stage, StageFolder};
use crate::text::excerpt;
use crate::tree::show_relative;

/// Stores a copy of the session and its stage, which the front end opens beside this one.
pub async fn run(
    transcript: &Transcript,
    worktrees: &Worktrees,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let failed =
        |why: &dyn std::fmt::Display| Ending::Failed(format!("the session was not forked: {why}"));
    if !transcript.session().is_stored() || env.demo.is_some() {
        return Err(failed(&"it has nothing stored yet"));
    }
    let title = transcript.session().title();
    let store = SessionStore::of(&env.project);
    let mut fork = store.create();
    for message in transcript.full_history(frontend).await.messages {
        fork.push(message);
    }
    fork.save().await.map_err(|why| failed(&why))?;
    let id = fork.id().to_owned();
    let title = title.or_else(|| fork.title()).unwrap_or_default();
    drop(fork);
    let copied = copy_stage(transcript.session().id(), &id, worktrees, frontend).await;
    let (stored, is_whole) = (id.clone(), copied.is_ok());
    crate::blocking(move || {
        if !is_whole {
            return store.delete(&stored);
        }
        let titles = Vec::from_iter(store.list()?.into_iter().map(|listing| listing.title));
        let mut numbered = (1..)
            .map(|number| excerpt(&format!("Fork {number}: {}", without_fork_mark(&title)), 80));
        store.rename(
            &stored,
            &numbered
                .find(|title| !titles.contains(title))
                .unwrap_or_default(),
        )
    })
    .await?;
    copied?;
    frontend.emit(Event::Forked(id));
    Ok(())
}

/// The fork of a fork is numbered with the others.
fn without_fork_mark(title: &str) -> &str {
    match title
        .strip_prefix("Fork ")
        .and_then(|rest| rest.split_once(": "))
    {
        Some((number, original)) if number.parse::<usize>().is_ok() => original,
        _ => title,
    }
}

async fn copy_stage(
    from: &str,
    to: &str,
    worktrees: &Worktrees,
    frontend: &Frontend,
) -> Result<(), Ending> {
    if !worktrees.stage_folder().exists() {
        return Ok(());
    }
    let (stage, project) = (
        worktrees.stage(frontend).await?,
        worktrees.project().clone(),
    );
    let [own, others] =
        [from, to].map(|session| StoredChecks::of(project.project(), session, StageId::FIRST));
    let folder = StageFolder::of(project.project(), to, StageId::FIRST);
    let unreadable = crate::blocking(move || {
        others.set_flags(&own.flags()).map_err(Ending::failed)?;
        let copy = Stage::load(&folder, project.workspace())?;
        Ok::<_, Ending>(stage.copy_to(&copy, &Default::default(), project.blobs())?)
    });
    for path in unreadable.await? {
        frontend.warn(format!(
            "the fork lacks {}, which cannot be read",
            show_relative(&path)
        ));
    }
    Ok(())
}
