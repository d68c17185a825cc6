//! Tools that a manifest describes. Loading one runs nothing.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::context::{Context, ToolError};
use super::entry::{Entry, LoadError, Source};
use super::schema::Schema;
use super::tool::{Proposal, Tool, ToolKind, portable_name};
use crate::config::toml_file;
use crate::conversation::ToolSpec;
use crate::effect::{Effect, Program, Run};
use crate::tree::Digest;

const MAX_IN_A_FOLDER: usize = 100;

/// The file `tools/NAME.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    description: String,
    command: Vec<String>,
    parameters: Option<Value>,
    timeout_seconds: Option<std::num::NonZeroU32>,
}

/// A manifest as it was understood. It depends on the text alone.
struct Parsed {
    manifest: Manifest,
    schema: Schema,
}

/// Parsed manifests by real path and content, so that a changed one cannot be mistaken for what it
/// was.
#[derive(Clone, Default)]
pub struct Cache(HashMap<(PathBuf, Digest), Arc<Parsed>>);

/// Loads folders of manifests. It parses only those that the last load did not have.
pub struct Loader<'a> {
    previous: &'a Cache,
    loaded: Cache,
}

impl<'a> Loader<'a> {
    pub fn new(previous: &'a Cache) -> Self {
        Self {
            previous,
            loaded: Cache::default(),
        }
    }

    /// Returns the cache for the next load.
    pub fn finish(self) -> Cache {
        self.loaded
    }

    /// Every link on the way is followed afresh.
    pub fn folder(&mut self, folder: &Path, source: Source) -> Vec<Entry> {
        let manifests = match manifests_in(folder) {
            Ok(manifests) => manifests,
            Err(_) if folder.symlink_metadata().is_err() => return Vec::new(),
            Err(error) => {
                let tool = Err(LoadError::UnreadableFolder(folder.into(), error));
                return vec![Entry {
                    name: "*".into(),
                    source,
                    path: folder.into(),
                    tool,
                }];
            }
        };
        let mut entries = Vec::new();
        for (name, path) in manifests {
            let (path, tool) = match dunce::canonicalize(&path) {
                _ if entries.len() >= MAX_IN_A_FOLDER => {
                    (path, Err(LoadError::TooMany(MAX_IN_A_FOLDER)))
                }
                Ok(real) => (real.clone(), self.load(&name, &real, source)),
                Err(error) => (path.clone(), Err(LoadError::DanglingLink(path, error))),
            };
            entries.push(Entry {
                name,
                source,
                path,
                tool,
            });
        }
        entries
    }

    fn load(
        &mut self,
        name: &str,
        real: &Path,
        source: Source,
    ) -> Result<Arc<dyn Tool>, LoadError> {
        if portable_name(name) != name {
            return Err(LoadError::BadName);
        }
        let text = toml_file::read(real)?.ok_or(LoadError::Removed)?;
        let key = (real.to_owned(), Digest::of(&text));
        let parsed = match self.previous.0.get(&key) {
            Some(parsed) => Arc::clone(parsed),
            None => Arc::new(parse(&text, real)?),
        };
        self.loaded.0.insert(key, Arc::clone(&parsed));

        let folder = real.parent().unwrap_or(real);
        let mut command = Vec::new();
        let mut pinned = Vec::new();
        for word in &parsed.manifest.command {
            let Some(path) = word.strip_prefix("./").map(|rest| folder.join(rest)) else {
                command.push(word.into());
                continue;
            };
            if command.is_empty() {
                check_program(&path)?;
            }
            // What the user trusted is what may run, so a project's files are checked again before
            // each run.
            if source == Source::Project
                && let Some(digest) = crate::files::digest(&path)
            {
                pinned.push((path.clone(), digest));
            }
            command.push(path.into());
        }
        Ok(Arc::new(CustomTool {
            name: name.into(),
            parsed,
            command,
            pinned,
        }))
    }
}

/// The paths of a folder's manifests, by the names of their tools.
fn manifests_in(folder: &Path) -> io::Result<BTreeMap<String, PathBuf>> {
    let mut manifests = BTreeMap::new();
    for entry in dunce::canonicalize(folder)?.read_dir()? {
        let entry = entry?;
        // A leading dot marks an editor's or a file manager's own files.
        if let Some(name) = entry.file_name().to_string_lossy().strip_suffix(".toml")
            && !name.starts_with('.')
        {
            manifests.insert(name.to_owned(), entry.path());
        }
    }
    Ok(manifests)
}

fn parse(text: &str, path: &Path) -> Result<Parsed, LoadError> {
    let mut manifest: Manifest = toml_file::parse(text, path)?;
    if manifest.command.first().is_none_or(String::is_empty) {
        return Err(LoadError::NoCommand(path.into()));
    }
    let parameters = manifest.parameters.take().unwrap_or_else(|| json!({}));
    let schema = Schema::compile(parameters)
        .map_err(|error| LoadError::BadParameters(path.into(), error))?;
    Ok(Parsed { manifest, schema })
}

fn check_program(path: &Path) -> Result<(), LoadError> {
    let metadata = path
        .metadata()
        .map_err(|error| LoadError::ProgramMissing(path.into(), error))?;
    let is_executable = cfg!(windows) || crate::files::mode(&metadata) & 0o111 != 0;
    if metadata.is_file() && is_executable {
        Ok(())
    } else {
        Err(LoadError::NotExecutable(path.into()))
    }
}

/// A tool that runs a program, with its arguments as JSON on standard input.
struct CustomTool {
    name: String,
    parsed: Arc<Parsed>,
    command: Vec<OsString>,
    pinned: Vec<(PathBuf, Digest)>,
}

impl Tool for CustomTool {
    fn spec(&self) -> ToolSpec {
        let Parsed { manifest, schema } = &*self.parsed;
        ToolSpec {
            name: self.name.clone(),
            description: manifest.description.clone(),
            parameters: schema.portable.clone(),
            text_grammar: None,
        }
    }

    fn subject(&self) -> &str {
        self.parsed.schema.first_property()
    }

    fn kind(&self) -> ToolKind {
        ToolKind::Command
    }

    fn check(&self, arguments: &Value) -> Result<(), ToolError> {
        self.parsed.schema.check(arguments)
    }

    fn propose(&self, arguments: &Value, context: &Context) -> Result<Proposal, ToolError> {
        let timeout = match self.parsed.manifest.timeout_seconds {
            Some(seconds) => Duration::from_secs(seconds.get().into()),
            None => context.limits.command(),
        };
        let program = Program::Tool {
            name: self.name.clone(),
            command: self.command.clone(),
            pinned: self.pinned.clone(),
            input: format!("{arguments}\n"),
        };
        Ok(Proposal::Effect(Effect::Run(Arc::new(Run::new(
            program,
            Some(timeout),
        )))))
    }
}
