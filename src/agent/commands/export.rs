//! Implements `/export`, which writes the session to a file.

use std::sync::Arc;

use crate::agent::env::{Environment, Masker};
use crate::agent::protocol::{Ending, Frontend};
use crate::agent::state::Transcript;
use crate::disk::{self, ReplaceError};
use crate::text::cause;
use crate::{export, files};

/// `target` is a path, or just `md` or `html`. A file that exists is never replaced.
pub async fn export(
    target: Option<String>,
    transcript: &Transcript,
    env: &Environment,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let name = match target.as_deref().unwrap_or("md") {
        format @ ("md" | "html") => format!("redraft-{}.{format}", transcript.session().id()),
        path => path.into(),
    };
    let failed = |why: &str| Ending::Failed(format!("{name} was not written: {why}"));
    let setup = env.setup();
    let path = files::resolve(setup.workspace().root(), &files::expand_home(&name));
    let path = path.map_err(|(_, error)| failed(&cause(&error)))?;
    let notice = format!("Exported to {}.", path.display());

    let mut messages = transcript.full_history(frontend).await.messages;
    let stop = frontend.stop.clone();
    let written = crate::blocking(move || {
        let ending = path.extension().unwrap_or_default();
        let is_html = ending.eq_ignore_ascii_case("html") || ending.eq_ignore_ascii_case("htm");
        // A secret may have become known after a message was stored.
        let masker = Masker::of(&setup);
        for message in &mut messages {
            masker.mask_message(Arc::make_mut(message));
        }
        let text = if is_html {
            export::html(&messages)
        } else {
            export::markdown(&messages)
        };
        disk::write_file(
            &setup.launch.folders().journal(),
            &path,
            None,
            text.into_bytes(),
            &stop,
        )
    });
    match written.await {
        Ok(()) => frontend.notify(notice),
        Err(ReplaceError::Changed) => return Err(failed("it exists already; give another name")),
        Err(ReplaceError::Stopped) => return Err(Ending::Interrupted),
        Err(error) => return Err(failed(&error.to_string())),
    }
    Ok(())
}
