//! Finds secrets in text, and puts masks in their place.
//!
//! A value is a secret by its name in a file or a variable (`settings.rs`), or by its shape wherever it
//! turns up (`shapes.rs`). A mask names one exact text, so an edit of the file that holds this text can
//! be given the value back.

mod arguments;
mod hidden_lines;
mod index;
mod mask;
mod names;
mod private_keys;
mod settings;
mod shapes;
mod syntax;
mod values;

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, Weak};

pub use arguments::arguments_as_settings;
pub use hidden_lines::HiddenLines;
use index::Index;
pub use mask::Mask;
pub use names::is_secret_file;
use serde_json::Value;
pub use settings::{
    Origin, Secret, could_be_secret, in_file, in_setting, keys_in, without_password,
};
pub use values::looks_like_password;

use crate::lock;
use crate::text::{span, with_replacements};

/// There is one log for all the projects that this process has open.
static OF_ALL_PROJECTS: Mutex<Vec<Weak<Shared>>> = Mutex::new(Vec::new());

/// The secrets of one project. Nothing is ever forgotten, so a value stays masked after its file has
/// gone. A clone is the same set.
#[derive(Clone)]
pub struct Secrets(Arc<Shared>);

struct Shared {
    known: Mutex<Known>,
    /// The value behind each tag that has been given out.
    masked_values: Mutex<HashMap<String, String>>,
    /// A mask would otherwise let its reader test guesses at a weak password.
    salt: LazyLock<String, Box<dyn FnOnce() -> String + Send>>,
}

/// This is quick to clone, so no lock is held while a text is searched.
#[derive(Clone, Default)]
struct Known {
    index: Arc<Index>,
    hidden_lines: Arc<HiddenLines>,
    /// The tags of the masks that the user has released.
    released: Arc<HashSet<String>>,
}

/// A part of a text that is secret.
#[derive(Debug)]
struct Found<'a> {
    range: Range<usize>,
    name: &'a str,
}

/// The model has written a mask where no value can be put in its place.
#[derive(Debug, thiserror::Error)]
#[error("{0} is a mask and no value, and it stands for nothing in this file")]
pub struct StrayMask(Mask);

impl Secrets {
    /// `salt` is called for the first mask, and has to give the same in each run.
    pub fn new(salt: impl FnOnce() -> String + Send + 'static) -> Self {
        let shared = Arc::new(Shared {
            known: Mutex::default(),
            masked_values: Mutex::default(),
            salt: LazyLock::new(Box::new(salt)),
        });
        let mut all = lock(&OF_ALL_PROJECTS);
        all.retain(|secrets| secrets.strong_count() > 0);
        all.push(Arc::downgrade(&shared));
        Self(shared)
    }

    pub fn learn(&self, secrets: Vec<Secret>) {
        let mut known = lock(&self.0.known);
        if let Some(larger) = known.index.with(secrets) {
            known.index = Arc::new(larger);
        }
    }

    pub fn set_hidden_lines(&self, lines: HiddenLines) {
        lock(&self.0.known).hidden_lines = Arc::new(lines);
    }

    pub fn set_released<'a>(&self, masks: impl Iterator<Item = &'a Mask>) {
        lock(&self.0.known).released = Arc::new(masks.map(|mask| mask.tag().into()).collect());
    }

    /// The mask of each value that is known by its name, and where that was found.
    pub fn list(&self) -> Vec<(Mask, String)> {
        let known = self.known();
        let entry = |secret: &Secret| {
            let mask = self.mask_of(&secret.name, &secret.value);
            (mask, secret.place.clone())
        };
        let all = known.index.secrets().iter().map(entry);
        all.filter(|(mask, _)| !known.released.contains(mask.tag()))
            .collect()
    }

    pub fn are_in(&self, text: &str) -> bool {
        !self.known().find_values(text).is_empty()
    }

    /// Masks the secrets and the lines of hidden files.
    pub fn mask(&self, text: &mut String) {
        let known = self.known();
        self.replace(text, known.find_all(text), &known);
    }

    /// Masks a text that is no program's output. If that has a line of a hidden file, it is by chance.
    pub fn mask_values(&self, text: &mut String) {
        let known = self.known();
        self.replace(text, known.find_values(text), &known);
    }

    /// Masks a text of the model's own, in which a token of a known shape is one that it has made up.
    pub fn mask_known_values(&self, text: &mut String) {
        let known = self.known();
        self.replace(text, known.index.find(text), &known);
    }

    /// A mask could cut one of JSON's escapes in two, so each string is masked by itself.
    pub fn mask_known_values_in_json(&self, json: &mut Value) {
        match json {
            Value::String(text) => self.mask_known_values(text),
            Value::Array(items) => {
                for item in items {
                    self.mask_known_values_in_json(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.mask_known_values_in_json(field);
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Gives each mask in `text` the value that it stands for in `file`. A file that is meant for secrets
    /// takes any that has been masked, so that a key can be moved there from the code or from a prompt.
    pub fn unmask<'a>(
        &self,
        text: &'a str,
        file: &str,
        path: &Path,
    ) -> Result<Cow<'a, str>, StrayMask> {
        let masks = Vec::from_iter(Mask::all_in(text));
        if masks.is_empty() {
            return Ok(text.into());
        }
        let mut values = HashMap::new();
        if is_secret_file(path) {
            values = lock(&self.0.masked_values).clone();
        }
        for found in joined(self.known().find_all(file), file) {
            let value = span(file, found.range);
            values.insert(self.mask_of(found.name, value).tag().into(), value.into());
        }
        // A file may hold a mask as plain text, as this program's manual does.
        let plain = BTreeSet::from_iter(Mask::all_in(file).map(|(_, mask)| mask));
        let mut replacements = Vec::new();
        for (range, mask) in masks.into_iter().filter(|(_, mask)| !plain.contains(mask)) {
            replacements.push((range, values.get(mask.tag()).ok_or(StrayMask(mask))?));
        }
        Ok(with_replacements(text, replacements).into())
    }

    /// The name of a value that is masked in `old`, and that `new` lacks.
    pub fn dropped(&self, old: &str, new: &str) -> Option<String> {
        let known = self.known();
        let in_old = joined(known.find_values(old), old);
        if in_old.is_empty() {
            return None;
        }
        let in_new = joined(known.find_values(new), new).into_iter();
        let kept: HashSet<&str> = in_new.map(|found| span(new, found.range)).collect();
        let is_dropped = |found: &Found<'_>| {
            let value = span(old, found.range.clone());
            !kept.contains(value)
                && !new.contains(value)
                && !known.released.contains(self.mask_of("", value).tag())
        };
        let dropped = in_old.into_iter().find(is_dropped);
        dropped.map(|found| found.name.into())
    }

    /// The name of a known secret that `new` has and `old` does not.
    pub fn added(&self, old: &[u8], new: &[u8]) -> Option<String> {
        let known = self.known();
        let names_in = |bytes| -> Vec<String> {
            let text = String::from_utf8_lossy(bytes);
            let found = known.index.find(&text);
            found.iter().map(|found| found.name.into()).collect()
        };
        let in_new = names_in(new);
        if in_new.is_empty() {
            return None;
        }
        let in_old = names_in(old);
        in_new.into_iter().find(|name| !in_old.contains(name))
    }

    fn replace(&self, text: &mut String, found: Vec<Found<'_>>, known: &Known) {
        if found.is_empty() {
            return;
        }
        let mut masks = Vec::new();
        for Found { range, name } in joined(found, text) {
            let value = span(text, range.clone());
            let mask = self.mask_of(name, value);
            if name != hidden_lines::NAME {
                lock(&self.0.masked_values).insert(mask.tag().into(), value.into());
            }
            if !known.released.contains(mask.tag()) {
                masks.push((range, mask.to_string()));
            }
        }
        *text = with_replacements(text, masks);
    }

    fn mask_of(&self, name: &str, value: &str) -> Mask {
        Mask::new(name, value, &self.0.salt)
    }

    fn known(&self) -> Known {
        lock(&self.0.known).clone()
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secrets")
    }
}

impl Known {
    fn find_values(&self, text: &str) -> Vec<Found<'_>> {
        let mut found = self.index.find(text);
        found.extend(shapes::find(text));
        found
    }

    fn find_all(&self, text: &str) -> Vec<Found<'_>> {
        let mut found = self.find_values(text);
        found.extend(self.hidden_lines.find(text));
        found
    }
}

/// Masks a line of the log. These masks have no tag, since making the salt may itself log a line.
pub fn mask_for_log(line: &str) -> String {
    let projects = Vec::from_iter(lock(&OF_ALL_PROJECTS).iter().filter_map(Weak::upgrade));
    let known = Vec::from_iter(projects.iter().map(|shared| lock(&shared.known).clone()));
    let mut found = shapes::find(line);
    found.extend(known.iter().flat_map(|known| known.index.find(line)));
    let mask = |Found { range, name }| (range, format!("[masked {name}]"));
    with_replacements(line, joined(found, line).into_iter().map(mask))
}

/// Sorts the parts, and makes one of those that overlap. What lies in a mask is left out, so a text
/// can be masked twice.
fn joined<'a>(mut found: Vec<Found<'a>>, text: &str) -> Vec<Found<'a>> {
    found.sort_by_key(|found| found.range.start);
    let mut masks = Mask::all_in(text).map(|(range, _)| range).peekable();
    let mut joined: Vec<Found<'a>> = Vec::new();
    for Found { range, name } in found {
        while masks.next_if(|mask| mask.end < range.end).is_some() {}
        if masks.peek().is_some_and(|mask| mask.start <= range.start) {
            continue;
        }
        let start = text.floor_char_boundary(range.start);
        let end = text.ceil_char_boundary(range.end);
        match joined.last_mut() {
            Some(last) if start < last.range.end => last.range.end = last.range.end.max(end),
            _ => joined.push(Found {
                range: start..end,
                name,
            }),
        }
    }
    joined
}

#[cfg(test)]
mod tests;
