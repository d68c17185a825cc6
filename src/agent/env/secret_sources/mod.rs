//! Keeps a project's secrets up to date with the places that they come from.

mod configured;
mod hidden_text;
mod project_search;
mod searched_folders;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

pub use configured::Places;
use hidden_text::HiddenText;
use project_search::{MAX_READ_BYTES, fingerprint};
use searched_folders::SearchedFolders;

use crate::config::Folders;
use crate::files::{Fingerprint, entries_in, expand_home, read_authored, read_authored_up_to};
use crate::policy::{Grant, Grants};
use crate::secrets::{self, Origin, Secret, Secrets, is_secret_file};
use crate::workspace::Workspace;
use crate::{disk, lock};

/// These are watched even while they are not there, since a command or the user may make them next.
const USUAL_FILES: [&str; 2] = [".env", ".env.local"];

/// The secrets of one launch, and what has been read to find them. A clone is the same.
#[derive(Clone, Debug)]
pub struct SecretSources {
    known: Secrets,
    is_search_due: Arc<AtomicBool>,
    /// This is held while files are read, so that no text is masked before they are known.
    read: Arc<Mutex<AlreadyRead>>,
    warnings: Arc<Mutex<Vec<String>>>,
}

/// What need not be read again until it changes.
#[derive(Default)]
struct AlreadyRead {
    files: BTreeMap<PathBuf, Fingerprint>,
    folders: Option<SearchedFolders>,
    hidden: HiddenText,
    /// For each value that looks like a word, this says whether the project's files have it.
    words: HashMap<String, bool>,
}

impl std::fmt::Debug for AlreadyRead {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_list().entries(self.files.keys()).finish()
    }
}

impl SecretSources {
    pub fn new(folders: &Folders) -> Self {
        let salt_file = folders.salt_file();
        Self {
            known: Secrets::new(move || salt_in(&salt_file)),
            is_search_due: Arc::default(),
            read: Arc::default(),
            warnings: Arc::default(),
        }
    }

    /// The secrets as they were when a text was last masked.
    pub fn known(&self) -> &Secrets {
        &self.known
    }

    /// Has this file read before the next text is masked, and whenever it has changed. This blocks.
    pub fn watch(&self, file: PathBuf) {
        lock(&self.read).files.entry(file).or_default();
    }

    /// What the last search has to tell the user.
    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.warnings))
    }

    /// Has the project searched before the next text is masked.
    pub fn search_again(&self) {
        self.is_search_due.store(true, Ordering::Relaxed);
    }

    /// Whether a file of secrets may have come since the last search. This blocks.
    pub fn is_search_outdated(&self) -> bool {
        let folders = &lock(&self.read).folders;
        folders.as_ref().is_some_and(SearchedFolders::is_outdated)
    }

    /// Learns what needs no search of the project, so that it is known before any server is started.
    /// The search waits for the next text that is masked, so it does not slow the launch.
    pub fn follow_reload(&self, places: &Places<'_>) {
        self.search_again();
        let mut secrets = configured::keys(places);
        secrets.extend(configured::in_variables_and_settings(places));
        secrets.retain(|secret| !secret.is_word());
        self.known.learn(secrets);
    }

    pub fn catch_up(&self, places: &Places<'_>) {
        let mut read = lock(&self.read);
        let grants = Grants::of(places.project).list();
        self.known
            .set_released(grants.iter().filter_map(Grant::released));
        self.known.learn(configured::keys(places));

        let mut secrets = Vec::new();
        let mut files = Vec::from_iter(read.files.keys().cloned());
        files.extend(readable_in_home(&grants, places));
        if self.is_search_due.swap(false, Ordering::Relaxed) {
            secrets = configured::in_variables_and_settings(places);
            files.extend(self.search(&mut read, places.workspace));
        }
        secrets.extend(read.secrets_in_changed(files, places.workspace));
        self.known
            .learn(read.without_everyday_words(secrets, places.workspace));
    }

    /// Learns from these files of secrets, and from a stage's versions of the known ones.
    pub fn look_at(&self, mut files: Vec<PathBuf>, workspace: &Workspace, places: &Places<'_>) {
        let mut read = lock(&self.read);
        if workspace.is_stage() {
            files.extend(read.files.keys().map(|path| workspace.place_of(path)));
        }
        let secrets = read.secrets_in_changed(files, workspace);
        self.known
            .learn(read.without_everyday_words(secrets, places.workspace));
    }

    /// A long history takes seconds, so a search reads only the recent part of it.
    pub fn read_whole_history(&self, workspace: &Workspace) {
        if let Some(lines) = lock(&self.read).hidden.catch_up_with_history(workspace) {
            self.known.set_hidden_lines(lines);
        }
    }

    /// Learns from a text that the model is about to be shown, in whole or in part.
    pub fn learn_from(&self, path: &str, text: &str, places: &Places<'_>) {
        let secrets = if is_secret_file(path.as_ref()) {
            secrets::in_file(text, Origin::PlaceForSecrets, path)
        } else {
            secrets::keys_in(text, path)
        };
        let secrets = lock(&self.read).without_everyday_words(secrets, places.workspace);
        self.known.learn(secrets);
    }

    /// Learns the lines of hidden files, and returns the files of secrets.
    fn search(&self, read: &mut AlreadyRead, workspace: &Workspace) -> Vec<PathBuf> {
        let (found, folders) = project_search::find_files(workspace);
        read.folders = Some(folders);
        if let Some(lines) = read.hidden.catch_up(found.hidden, workspace) {
            self.known.set_hidden_lines(lines);
        }
        let warning = |list: &PathBuf| {
            format!(
                "{} hides nothing while redraft runs above its folder; move its lines to the \
                 .redraftignore here",
                workspace.show(list)
            )
        };
        *lock(&self.warnings) = found.lists_below.iter().map(warning).collect();

        let mut files = Vec::from(USUAL_FILES.map(|name| workspace.root().join(name)));
        files.extend(found.with_secrets);
        files.extend(
            workspace
                .repository()
                .map(|found| found.common_folder().join("config")),
        );
        files.extend(
            workspace
                .git_places()
                .into_iter()
                .filter(|place| place.is_file()),
        );
        files
    }
}

impl AlreadyRead {
    fn secrets_in_changed(&mut self, files: Vec<PathBuf>, workspace: &Workspace) -> Vec<Secret> {
        let mut secrets = Vec::new();
        for file in files {
            let now = fingerprint(&file);
            let before = self.files.insert(file.clone(), now);
            if before.is_some_and(|before| before.matches(now)) {
                continue;
            }
            let origin = if is_secret_file(&file) {
                Origin::PlaceForSecrets
            } else {
                Origin::Elsewhere
            };
            if let Ok(Some(text)) = read_authored_up_to(&file, MAX_READ_BYTES) {
                secrets.extend(secrets::in_file(&text, origin, &workspace.show(&file)));
            }
        }
        secrets
    }

    /// To mask the password `postgres` would blot out half of a project that uses that database.
    fn without_everyday_words(
        &mut self,
        mut secrets: Vec<Secret>,
        workspace: &Workspace,
    ) -> Vec<Secret> {
        let words = secrets.iter().filter(|secret| secret.is_word());
        let mut words = Vec::from_iter(words.map(|secret| secret.value.as_str()));
        words.retain(|word| !self.words.contains_key(*word));
        words.sort_unstable();
        words.dedup();
        if !words.is_empty() {
            let everyday = project_search::everyday_words(&words, workspace);
            for word in words {
                self.words.insert(word.into(), everyday.contains(word));
            }
        }
        secrets.retain(|secret| self.words.get(&secret.value) != Some(&true));
        secrets
    }
}

/// Commands read these unasked, so what they print of them has to be masked.
fn readable_in_home(grants: &[Grant], places: &Places<'_>) -> Vec<PathBuf> {
    let configured = places.settings.sandbox.readable.iter().map(String::as_str);
    let places = configured.chain(grants.iter().filter_map(Grant::readable));
    let mut files = Vec::new();
    for place in places.map(expand_home) {
        files.extend(entries_in(&place).map(|entry| entry.path()));
        files.push(place);
    }
    files.retain(|path| path.is_file());
    files
}

/// If the salt cannot be stored, a later run has other masks, and the model reads a file again.
fn salt_in(file: &Path) -> String {
    if let Ok(Some(salt)) = read_authored(file) {
        return salt;
    }
    let salt = oauth2::CsrfToken::new_random().into_secret();
    let _ = disk::store_with_folder(file, salt.as_bytes());
    salt
}
