//! Choosing, naming, deleting and exporting sessions.

use std::time::SystemTime;

use tokio_util::sync::CancellationToken;

use super::{Agent, Answer, Ending, Item, Launch, Pick, Start, Topic};
use crate::session::{Listing, SessionStore};
use crate::text::count;
use crate::{disk, export, files};

const NEW: char = 't';
const RENAME: char = 'r';
const DELETE: char = 'd';

impl Agent {
    pub(super) fn catalog(&self) -> SessionStore {
        SessionStore::new(&self.launch.folders, &self.launch.project)
    }

    pub(super) async fn choose_session(&mut self, stop: &CancellationToken) -> Result<(), Ending> {
        loop {
            let listings = self.catalog().list_everywhere()?;
            let items = listings.iter().enumerate().map(|(index, listing)| self.item(index, listing)).collect();
            let pick = Pick {
                actions: vec![(NEW, "new"), (RENAME, "rename"), (DELETE, "delete")],
                ..Pick::closed("Sessions", items)
            };
            let (action, value) = match self.ask(Topic::Pick(pick), Vec::new(), stop).await {
                Some(Answer::Act(NEW, _)) => return self.switch(&Start::New),
                Some(Answer::Act(action, value)) => (Some(action), value),
                Some(Answer::Words(value)) => (None, value),
                _ => return Err(Ending::Interrupted),
            };
            let Some(listing) = value.parse().ok().and_then(|index: usize| listings.get(index)) else { continue };
            let catalog = SessionStore::new(&self.launch.folders, &listing.project);
            match action {
                Some(RENAME) => {
                    catalog.rename(&listing.id, &self.pick(Pick::open("The new title", Vec::new()), stop).await?)?
                }
                Some(_) => {
                    let choices = ["Keep it", "Delete it for good"].map(|choice| Item::new(choice, "")).into();
                    if self.pick(Pick::closed(&format!("Delete \"{}\"?", listing.title), choices), stop).await?
                        != "Keep it"
                    {
                        (listing.id == self.session.id()).then(|| self.switch(&Start::New)).transpose()?;
                        catalog.delete(&listing.id)?;
                    }
                }
                None if listing.project == self.launch.project => {
                    return self.switch(&Start::Session(listing.id.clone()));
                }
                None => {
                    return self.notify(format!(
                        "That session is another project's. In {}, run: redraft --resume {}",
                        listing.project.display(),
                        listing.id
                    ));
                }
            }
        }
    }

    fn item(&self, index: usize, listing: &Listing) -> Item {
        let place = match listing.project.file_name() {
            Some(name) if listing.project != self.launch.project => format!("{} · ", name.display()),
            _ if listing.id == self.session.id() => "open · ".into(),
            _ => String::new(),
        };
        let preview = format!("{}\n{}", listing.id, listing.preview);
        Item { value: index.to_string(), label: listing.title.clone(), detail: place + &age(listing.updated), preview }
    }

    pub(super) fn rename(&self, title: &str) -> Result<(), Ending> {
        if self.session.recent().is_empty() {
            return Err(Ending::Failed("a session is stored with its first message; send one, then rename it".into()));
        }
        self.catalog().rename(self.session.id(), title)?;
        self.notify(format!("This session is now \"{title}\"."))
    }

    pub(super) fn export(&self, path: Option<String>) -> Result<(), Ending> {
        let Launch { project, folders, .. } = &self.launch;
        let name = match path.as_deref().unwrap_or("md") {
            format @ ("md" | "html") => format!("redraft-{}.{format}", self.session.id()),
            path => path.into(),
        };
        let failed = |why: String| Ending::Failed(format!("{name} was not written: {why}"));
        let path = files::resolve(project, &files::expand_home(&name))
            .map_err(|(_, error)| failed(crate::text::cause(&error)))?;
        let is_html = path
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("html") || ending.eq_ignore_ascii_case("htm"));
        let messages = &self.recall().messages;
        let text = if is_html { export::html(messages) } else { export::markdown(messages) };
        match disk::replace(&folders.journal(), &path, None, self.without_keys(text).as_bytes()) {
            Ok(()) => self.notify(format!("Exported to {}.", path.display())),
            Err(disk::ReplaceError::Changed) => Err(failed("it exists already; give another name".into())),
            Err(error) => Err(failed(error.to_string())),
        }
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
