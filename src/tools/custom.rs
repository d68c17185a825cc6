//! Tools that a manifest describes. Loading one runs nothing.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

use super::schema::Schema;
use super::{Context, Proposal, Tool, ToolError};
use crate::config::toml_file;
use crate::conversation::effect::{Effect, Program, Run};
use crate::conversation::{Digest, ToolSpec};
use crate::files::read_authored;
use crate::text::cause;

const MAX_IN_A_FOLDER: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    BuiltIn,
    User,
    Project,
    Mcp,
}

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

/// Manifests by real path and content, so a changed one cannot be mistaken for what it was.
#[derive(Default)]
pub struct Cache(HashMap<(PathBuf, Digest), Arc<Parsed>>);

/// One manifest's fate.
pub struct Entry {
    pub name: String,
    pub source: Source,
    /// The real path, if it has one.
    pub path: PathBuf,
    pub tool: Result<Arc<dyn Tool>, String>,
}

pub struct Loader<'a> {
    pub previous: &'a Cache,
    pub cache: Cache,
}

impl Loader<'_> {
    /// Every link on the way is followed afresh.
    pub fn folder(&mut self, folder: &Path, source: Source) -> Vec<Entry> {
        let listed = dunce::canonicalize(folder)
            .and_then(|real| std::fs::read_dir(real)?.map(|entry| Ok(entry?.path())).collect());
        let paths: Vec<PathBuf> = match listed {
            Ok(paths) => paths,
            Err(_) if folder.symlink_metadata().is_err() => return Vec::new(),
            Err(error) => {
                let problem = format!("{} cannot be read: {}", folder.display(), cause(&error));
                return vec![Entry { name: "*".into(), source, path: folder.into(), tool: Err(problem) }];
            }
        };
        let named = |path: PathBuf| Some((path.file_name()?.to_string_lossy().strip_suffix(".toml")?.to_owned(), path));
        // A leading dot marks an editor's or a file manager's own files.
        let manifests: BTreeMap<_, _> =
            paths.into_iter().filter_map(named).filter(|(name, _)| !name.starts_with('.')).collect();
        let entry = |(index, (name, path)): (usize, (String, PathBuf))| match dunce::canonicalize(&path) {
            _ if index >= MAX_IN_A_FOLDER => {
                Entry { name, source, path, tool: Err(format!("a folder may hold {MAX_IN_A_FOLDER} tools")) }
            }
            Ok(real) => Entry { tool: self.load(&name, &real, source), name, source, path: real },
            Err(error) => {
                Entry { tool: Err(format!("{} leads nowhere: {}", path.display(), cause(&error))), name, source, path }
            }
        };
        manifests.into_iter().enumerate().map(entry).collect()
    }

    fn load(&mut self, name: &str, real: &Path, source: Source) -> Result<Arc<dyn Tool>, String> {
        if super::portable(name) != name {
            return Err(
                "its name must start with a letter, and be at most 64 letters, digits, _ or -; rename it".into()
            );
        }
        let text = read_authored(real).map_err(|error| error.to_string())?.ok_or("it was removed while loading")?;
        let key = (real.to_owned(), Digest::of(&text));
        let parsed = self.previous.0.get(&key).cloned().map_or_else(|| parse(&text, real).map(Arc::new), Ok)?;
        self.cache.0.insert(key, Arc::clone(&parsed));

        let folder = real.parent().unwrap_or(real);
        let (mut command, mut pinned) = (Vec::new(), Vec::new());
        for word in &parsed.manifest.command {
            let Some(path) = word.strip_prefix("./").map(|rest| folder.join(rest)) else {
                command.push(word.into());
                continue;
            };
            if command.is_empty() {
                check_program(&path)?;
            }
            // What the user trusted is what may run, so a project's files are checked again before each run.
            pinned.extend(
                (source == Source::Project).then(|| Some((path.clone(), crate::files::digest(&path)?))).flatten(),
            );
            command.push(path.into());
        }
        Ok(Arc::new(CustomTool { name: name.into(), parsed, command, pinned }))
    }
}

fn parse(text: &str, path: &Path) -> Result<Parsed, String> {
    let mut manifest: Manifest = toml_file::parse(text, path).map_err(|error| error.to_string())?;
    if manifest.command.first().is_none_or(String::is_empty) {
        return Err(format!("{}: `command` must name a program", path.display()));
    }
    let parameters = manifest.parameters.take().unwrap_or_else(|| json!({}));
    Ok(Parsed {
        schema: Schema::compile(parameters).map_err(|why| format!("{}: `parameters` {why}", path.display()))?,
        manifest,
    })
}

fn check_program(path: &Path) -> Result<(), String> {
    let metadata = path
        .metadata()
        .map_err(|error| format!("its program {} cannot be found: {}", path.display(), cause(&error)))?;
    #[cfg(unix)]
    let runs = std::os::unix::fs::MetadataExt::mode(&metadata) & 0o111 != 0;
    #[cfg(not(unix))]
    let runs = true;
    (metadata.is_file() && runs)
        .then_some(())
        .ok_or_else(|| format!("its program {} is not an executable file; try chmod +x", path.display()))
}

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
            parameters: schema.source.clone(),
        }
    }

    fn subject(&self) -> &str {
        self.parsed.schema.first_property()
    }

    fn propose(&self, arguments: Value, context: &Context) -> Result<Proposal, ToolError> {
        self.parsed.schema.check(&arguments)?;
        let timeout = self.parsed.manifest.timeout_seconds.map(|seconds| Duration::from_secs(seconds.get().into()));
        let (name, command, pinned) = (self.name.clone(), self.command.clone(), self.pinned.clone());
        let program = Program::Tool { name, command, pinned, input: format!("{arguments}\n") };
        Ok(Proposal::Effect(Effect::Run(Arc::new(Run {
            program,
            timeout: timeout.or(Some(context.limits.command())),
            background: false,
        }))))
    }
}
