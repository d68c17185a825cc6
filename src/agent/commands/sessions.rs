//! Switches, forks, names and deletes sessions.

use std::time::SystemTime;

use crate::agent::env::Environment;
use crate::agent::protocol::{Answer, Ending, Event, Frontend, Item, Pick, Topic};
use crate::agent::state::{OpenSession, Start, Transcript, restore_mode};
use crate::conversation::StageId;
use crate::history::Forgetting;
use crate::project::Project;
use crate::session::{Listing, PromptHistory, SessionError, SessionStore};
use crate::stage::{StageFolder, Summary};
use crate::text::count;
use crate::workspace::Workspace;

const NEW_KEY: char = 't';
const RENAME_KEY: char = 'r';
const DELETE_KEY: char = 'd';
const KEEP: &str = "Keep it";

pub async fn switch(
    start: Start,
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    save_before_leaving(session, frontend).await?;
    let store = SessionStore::of(&env.project);
    match frontend.blocking(move || start.open(&store)).await? {
        Ok((opened, warnings)) => {
            let jobs = session.state.worktrees.running_jobs();
            session.state.worktrees.close(frontend).await;
            *session = OpenSession::new(opened, env);
            session.transcript.announce(frontend).await;
            frontend.warn_of_all(warnings);
            if jobs > 0 {
                frontend.notify(format!(
                    "Stopped the last session's {}.",
                    count(jobs, "job")
                ));
            }
            if let Some(notice) = restore_mode(&session.transcript, env) {
                frontend.notify(notice);
            }
            Ok(())
        }
        Err(SessionError::InUse(id)) if id == session.state.id => Ok(()),
        Err(SessionError::InUse(id)) => {
            let (shown, was_shown) = tokio::sync::oneshot::channel();
            frontend.emit(Event::ShowSession(id.clone(), shown));
            was_shown.await.map_err(|_| SessionError::InUse(id).into())
        }
        Err(error) => Err(error.into()),
    }
}

/// Fails if closing the session would lose messages.
pub async fn save_before_leaving(
    session: &mut OpenSession,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let saved = session.transcript.save(frontend).await;
    saved.map_err(|why| {
        Ending::Failed(format!(
            "this session stays open, because it is not saved yet: {why}"
        ))
    })
}

pub async fn fork(
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let failed = |why| Ending::Failed(format!("the session was not forked: {why}"));
    session.transcript.save(frontend).await.map_err(failed)?;
    let history = session.transcript.session().full_history().await;
    let mut fork = SessionStore::of(&env.project).create();
    for message in history.messages {
        fork.push(message);
    }
    fork.save().await.map_err(failed)?;
    let worktrees = &session.state.worktrees;
    let staged_jobs = worktrees
        .running_jobs()
        .saturating_sub(worktrees.project().running_jobs());
    worktrees.close_stages(frontend).await;
    let stage = if session.state.worktrees.stage_folder(StageId::MAIN).exists() {
        ", and keeps its stage"
    } else {
        ""
    };
    // The fork's model knows of the project's jobs, so they go with it.
    let project = session.state.worktrees.project().clone();
    let original = std::mem::replace(session, OpenSession::in_worktree(fork, project, env));
    session.transcript.announce(frontend).await;
    frontend.warn_of_all(history.warning);
    frontend.notify(format!(
        "This is a fork. The original stays as it is, as {}{stage}.",
        original.state.id
    ));
    if staged_jobs > 0 {
        frontend.notify(format!(
            "Stopped its stage's {}.",
            count(staged_jobs, "job")
        ));
    }
    Ok(())
}

pub async fn rename(
    title: String,
    transcript: &Transcript,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    if transcript.recent().is_empty() {
        return Err(Ending::failed(
            "a session is stored with its first message; send one, then rename it",
        ));
    }
    let notice = format!("This session is now \"{title}\".");
    let store = SessionStore::of(&env.project);
    let id = transcript.session().id().to_owned();
    crate::blocking(move || store.rename(&id, &title)).await?;
    frontend.notify(notice);
    Ok(())
}

/// Lists the sessions of all projects, until the user opens one or leaves the list.
pub async fn choose(
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    loop {
        let store = SessionStore::of(&env.project);
        let listings = frontend.blocking(move || store.list_everywhere()).await??;
        let items = listings
            .iter()
            .enumerate()
            .map(|(index, listing)| item(index, listing, session, env))
            .collect();
        let actions = vec![
            (NEW_KEY, "new"),
            (RENAME_KEY, "rename"),
            (DELETE_KEY, "delete"),
        ];
        let pick = Pick {
            actions,
            ..Pick::closed("Sessions", items)
        };
        let (action, value) = match frontend.ask(None, Topic::Pick(pick), Vec::new()).await {
            Some(Answer::Act(NEW_KEY, _)) => {
                return switch(Start::New, session, env, frontend).await;
            }
            Some(Answer::Act(action, value)) => (Some(action), value),
            Some(Answer::Words(value)) => (None, value),
            _ => return Err(Ending::Interrupted),
        };
        let Some(listing) = value
            .parse()
            .ok()
            .and_then(|index: usize| listings.get(index))
        else {
            continue;
        };
        let project = Project::new(env.project.folders().clone(), listing.project.clone());
        let store = SessionStore::of(&project);
        let id = listing.id.clone();
        match action {
            Some(RENAME_KEY) => {
                let title = frontend
                    .pick(Pick::open("The new title", Vec::new()))
                    .await?;
                crate::blocking(move || store.rename(&id, &title)).await?;
            }
            Some(_) => {
                let stage = StageFolder::of(&project, &id, StageId::MAIN);
                if confirm_deletion(listing, &stage, &project, frontend).await? {
                    if id == session.state.id {
                        switch(Start::New, session, env, frontend).await?;
                    }
                    let stages = StageFolder::all_of(&project, &id);
                    crate::blocking(move || delete(&id, &project)).await?;
                    crate::blocking(move || stages.iter().try_for_each(StageFolder::delete))
                        .await?;
                }
            }
            None if listing.project == env.project.root() => {
                return switch(Start::Session(id), session, env, frontend).await;
            }
            None => {
                let folder = listing.project.display();
                frontend.notify(format!(
                    "That session is another project's. In {folder}, run: redraft --resume {id}"
                ));
                return Ok(());
            }
        }
    }
}

/// Deletes a session with its prompts, and with the copies that only it needed. This blocks.
fn delete(id: &str, project: &Project) -> Result<(), SessionError> {
    let store = SessionStore::of(project);
    let forgetting = Forgetting::begin(project, id);
    let prompts = store.prompts_of(id);
    store.delete(id)?;
    PromptHistory::of(project).forget(id, &prompts);
    forgetting.finish();
    Ok(())
}

async fn confirm_deletion(
    listing: &Listing,
    stage: &StageFolder,
    project: &Project,
    frontend: &Frontend,
) -> Result<bool, Ending> {
    let stage = stage.clone();
    let root = project.root().to_owned();
    let summary = crate::blocking(move || {
        Summary::count(&stage, Workspace::new(root, &[]).ok()?.into()).ok()
    });
    let title = match summary.await {
        Some(Summary {
            files,
            holds_work: true,
            ..
        }) => format!(
            "Delete {} with \"{}\"?",
            count(files, "staged file"),
            listing.title
        ),
        _ => format!("Delete \"{}\"?", listing.title),
    };
    let choices = [KEEP, "Delete it for good"]
        .map(|choice| Item::new(choice, ""))
        .into();
    Ok(frontend.pick(Pick::closed(&title, choices)).await? != KEEP)
}

fn item(index: usize, listing: &Listing, session: &OpenSession, env: &Environment) -> Item {
    let place = match listing.project.file_name() {
        Some(name) if listing.project != env.project.root() => format!("{} · ", name.display()),
        _ if listing.id == session.state.id => "open · ".into(),
        _ => String::new(),
    };
    let preview = format!("{}\n{}", listing.id, listing.preview);
    Item {
        value: index.to_string(),
        label: listing.title.clone(),
        detail: place + &age(listing.updated),
        preview,
    }
}

fn age(time: SystemTime) -> String {
    match time.elapsed().map_or(0, |elapsed| elapsed.as_secs() / 60) as usize {
        0 => "just now".into(),
        minutes @ ..60 => format!("{} ago", count(minutes, "minute")),
        minutes @ ..1440 => format!("{} ago", count(minutes / 60, "hour")),
        minutes => format!("{} ago", count(minutes / 1440, "day")),
    }
}
