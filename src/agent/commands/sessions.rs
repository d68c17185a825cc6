//! Switches, names and deletes sessions.

use std::time::SystemTime;

use crate::agent::env::Environment;
use crate::agent::protocol::{Answer, Ending, Event, Frontend, Item, Pick, Topic};
use crate::agent::state::{OpenSession, Start, Transcript, restore_mode};
use crate::config::Folders;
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
        let folders = env.project.folders().clone();
        let listed = frontend.blocking(move || {
            let listings = store.list_everywhere()?;
            let staged =
                Vec::from_iter(listings.iter().map(|listing| staged_in(listing, &folders)));
            Ok::<_, SessionError>((listings, staged))
        });
        let (listings, staged) = listed.await??;
        let rows = listings.iter().zip(&staged).enumerate();
        let items = rows
            .map(|(index, (listing, staged))| item(index, listing, staged.files, session, env))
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
                if confirm_deletion(listing, env, frontend).await? {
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

/// A stage that cannot be read counts as empty. This blocks.
fn staged_in(listing: &Listing, folders: &Folders) -> Summary {
    let project = Project::new(folders.clone(), listing.project.clone());
    let stage = StageFolder::of(&project, &listing.id, StageId::MAIN);
    let count = || {
        Summary::count(
            &stage,
            Workspace::new(listing.project.clone(), &[]).ok()?.into(),
        )
        .ok()
    };
    stage.exists().then(count).flatten().unwrap_or_default()
}

async fn confirm_deletion(
    listing: &Listing,
    env: &Environment,
    frontend: &Frontend,
) -> Result<bool, Ending> {
    let (session, folders) = (listing.clone(), env.project.folders().clone());
    let staged = crate::blocking(move || staged_in(&session, &folders)).await;
    let title = if staged.holds_work {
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
    staged_files: usize,
    session: &OpenSession,
    env: &Environment,
) -> Item {
    let mut place = match listing.project.file_name() {
        Some(name) if listing.project != env.project.root() => format!("{} · ", name.display()),
        _ if listing.id == session.state.id => "open · ".into(),
        _ => String::new(),
    };
    if staged_files > 0 {
        place += &format!("{} staged · ", count(staged_files, "file"));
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
