//! Switches, names and deletes sessions.

use std::time::SystemTime;

use super::join;
use crate::agent::env::{Environment, Setup};
use crate::agent::overview::Overview;
use crate::agent::protocol::{Answer, Ending, Event, Frontend, Item, Pick, Topic};
use crate::agent::state::{DetachedTurn, OpenSession, Start, Transcript, restore_mode};
use crate::history::Forgetting;
use crate::project::Project;
use crate::session::{Listing, PromptHistory, SessionError, SessionStore};
use crate::stage::StageFolder;
use crate::text::count;

const NEW_KEY: char = 't';
const RENAME_KEY: char = 'r';
const DELETE_KEY: char = 'd';
const KEEP: &str = "Keep it";

/// A session with a detached turn is taken from the process that has it.
pub async fn switch(
    start: Start,
    session: &mut OpenSession,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    save_before_leaving(session, frontend).await?;
    let store = SessionStore::of(&env.project);
    let open = || {
        let (start, store) = (start.clone(), store.clone());
        frontend.blocking(move || start.open(&store))
    };
    let mut opened = open().await?;
    if let Err(SessionError::Detached(id)) = &opened {
        let waited = join::wait_until_free(id, &store, frontend).await;
        if waited.is_ok() {
            opened = open().await?;
        }
        if opened.is_err() {
            session.transcript.announce(frontend).await;
        }
        waited?;
    }
    match opened {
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
        let setup = env.setup();
        let listed = frontend.blocking(move || {
            let listings = store.list_everywhere()?;
            let overviews =
                Vec::from_iter(listings.iter().map(|listing| overview_of(listing, &setup)));
            Ok::<_, SessionError>((listings, overviews))
        });
        let (listings, overviews) = listed.await??;
        let rows = listings.iter().zip(&overviews).enumerate();
        let items = rows
            .map(|(index, (listing, overview))| item(index, listing, overview, session, env))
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
        let Some((listing, overview)) = value
            .parse()
            .ok()
            .and_then(|index: usize| listings.get(index).zip(overviews.get(index)))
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
                if confirm_deletion(listing, overview, frontend).await? {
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
    let _ = DetachedTurn::forget(project, id);
    PromptHistory::of(project).forget(id, &prompts);
    forgetting.finish();
    Ok(())
}

/// This blocks.
fn overview_of(listing: &Listing, setup: &Setup) -> Overview {
    let here = &setup.launch.project;
    let project = Project::new(here.folders().clone(), listing.project.clone());
    let config = (project.root() == here.root()).then_some(&setup.config);
    Overview::of(&project, &listing.id, config)
}

async fn confirm_deletion(
    listing: &Listing,
    overview: &Overview,
    frontend: &Frontend,
) -> Result<bool, Ending> {
    let staged = &overview.staged;
    let title = if overview.attempts > 0 {
        format!(
            "Delete {} with \"{}\"?",
            count(overview.attempts, "staged attempt"),
            listing.title
        )
    } else if staged.holds_work {
        format!(
            "Delete {} with \"{}\"?",
            count(staged.files, "staged file"),
            listing.title
        )
    } else {
        format!("Delete \"{}\"?", listing.title)
    };
    let choices = [KEEP, "Delete it for good"]
        .map(|choice| Item::new(choice, ""))
        .into();
    Ok(frontend.pick(Pick::closed(&title, choices)).await? != KEEP)
}

fn item(
    index: usize,
    listing: &Listing,
    overview: &Overview,
    session: &OpenSession,
    env: &Environment,
) -> Item {
    let mut place = match listing.project.file_name() {
        Some(name) if listing.project != env.project.root() => format!("{} · ", name.display()),
        _ if listing.id == session.state.id => "open · ".into(),
        _ => String::new(),
    };
    let words = overview.words();
    if !words.is_empty() {
        place += &format!("{words} · ");
    }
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
