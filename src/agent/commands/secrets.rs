//! Implements `/secrets`, which lists the masked values by name and releases one.

use crate::agent::env::{Environment, Masker};
use crate::agent::protocol::{Ending, Frontend};
use crate::policy::{Grant, Grants};
use crate::secrets::Mask;
use crate::text::cause;

pub async fn list(env: &Environment, frontend: &Frontend) -> Result<(), Ending> {
    let known = masked(env, frontend).await?;
    let mut lines = Vec::from_iter(known.iter().map(describe));
    if lines.is_empty() {
        lines.push("No value is masked by its name.".into());
    }
    lines.push(
        "Private keys, tokens of known formats and passwords in addresses are masked too.".into(),
    );
    frontend.notify(lines.join("\n"));
    Ok(())
}

pub async fn release(given: String, env: &Environment, frontend: &Frontend) -> Result<(), Ending> {
    let mask = chosen_mask(&given, masked(env, frontend).await?)?;
    let grant = Grant::Secret(mask);
    let notice = format!(
        "That value is no longer masked in this project, so the model gets it when it next reads \
         it. `/rules revoke {grant}` masks it again."
    );
    let grants = Grants::of(&env.project);
    let stored = crate::blocking(move || grants.add(grant)).await;
    stored.map_err(|error| Ending::Failed(format!("nothing was released: {}", cause(&error))))?;
    frontend.notify(notice);
    Ok(())
}

/// A value that is masked for its shape is in no list, so the user may give a whole mask too.
fn chosen_mask(given: &str, mut known: Vec<(Mask, String)>) -> Result<Mask, Ending> {
    let in_brackets = format!("[{}]", given.trim_matches(['[', ']']));
    if let Some((_, mask)) = Mask::all_in(&in_brackets).find(|(_, mask)| !mask.tag().is_empty()) {
        return Ok(mask);
    }
    known.retain(|(mask, _)| mask.name() == given);
    match &known[..] {
        [(mask, _)] => Ok(mask.clone()),
        [] => Err(Ending::Failed(format!(
            "no masked value is named {given}; give a name that /secrets lists, or a whole mask"
        ))),
        several => {
            let lines = Vec::from_iter(several.iter().map(describe)).join("\n");
            Err(Ending::Failed(format!(
                "several values are named {given}; give the whole mask of one:\n{lines}"
            )))
        }
    }
}

async fn masked(env: &Environment, frontend: &Frontend) -> Result<Vec<(Mask, String)>, Ending> {
    let setup = env.setup();
    frontend.blocking(move || Masker::of(&setup).list()).await
}

fn describe((mask, place): &(Mask, String)) -> String {
    format!("{mask}  (from {place})")
}
