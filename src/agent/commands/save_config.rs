//! Writes what the user has chosen into the user's configuration.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;
use toml_edit::{DocumentMut, Item, Table, value};

use crate::config::{Folders, Mode, Settings, toml_file};
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::tools::portable_name;
use crate::{disk, files};

/// What the user has said of a provider.
pub struct ProviderAnswers {
    pub provider: String,
    pub base_url: Option<String>,
    pub key: Option<String>,
}

/// Why the configuration was not saved.
type SaveError = Box<dyn Error + Send + Sync>;

pub fn save(
    model: &str,
    answers: &ProviderAnswers,
    folders: &Folders,
    stop: &CancellationToken,
) -> Result<(), SaveError> {
    change_config(folders, stop, |document| {
        document["model"] = value(model);
        if let Some(base_url) = &answers.base_url {
            provider_table(document, &answers.provider)["base_url"] = value(base_url);
        }
        if let Some(key) = &answers.key {
            let key_file = folders.key_file(&portable_name(&answers.provider));
            disk::store_with_folder(&key_file, key.as_bytes())?;
            provider_table(document, &answers.provider)["api_key_file"] =
                value(key_file.display().to_string());
        }
        Ok(())
    })
}

pub fn save_mode(mode: Mode, folders: &Folders, stop: &CancellationToken) -> Result<(), SaveError> {
    change_config(folders, stop, |document| {
        document["mode"] = value(mode.name());
        Ok(())
    })
}

pub fn save_theme(
    name: &str,
    folders: &Folders,
    stop: &CancellationToken,
) -> Result<(), SaveError> {
    change_config(folders, stop, |document| {
        document["ui"].or_insert(toml_edit::table())["theme"] = value(name);
        Ok(())
    })
}

/// Whatever else is in the file stays as it is, comments and line ends too. This blocks.
fn change_config(
    folders: &Folders,
    stop: &CancellationToken,
    change: impl FnOnce(&mut DocumentMut) -> Result<(), SaveError>,
) -> Result<(), SaveError> {
    let path = files::resolve(Path::new(""), &folders.config_file()).map_err(|(_, error)| error)?;
    let old = files::read_text(&path, "it", u64::MAX)?;
    let exists = old.is_some();
    let old = old.unwrap_or_default();

    // Indexing a document panics where a table is expected and something else stands.
    toml_file::parse::<Settings>(old.view().text(), &path)?;
    let mut document: DocumentMut = old.view().text().parse()?;
    change(&mut document)?;
    let text = document.to_string();
    toml_file::parse::<Settings>(&text, &path)?;

    let new = old.encode(&Diff::new(
        Arc::clone(old.view()),
        Arc::new(Lines::new(text)),
    ))?;
    Ok(disk::write_file(
        &folders.journal(),
        &path,
        exists.then(|| old.bytes()),
        new,
        stop,
    )?)
}

fn provider_table<'a>(document: &'a mut DocumentMut, provider: &str) -> &'a mut Item {
    // An implicit table gets no `[providers]` line of its own.
    let mut providers = Table::new();
    providers.set_implicit(true);
    document["providers"].or_insert(Item::Table(providers))[provider].or_insert(toml_edit::table())
}
