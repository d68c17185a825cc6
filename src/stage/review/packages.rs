//! Says which packages have come and gone in a dependency folder, and which manifests go with it.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use crate::effect::FileChange;
use crate::files::{self, Node, visit_below};
use crate::text::diff::Diff;
use crate::text::lines::Lines;
use crate::text::{count, first_and_more};
use crate::tree::show_relative;

const MAX_IN_LABEL: usize = 4;

/// The family of tools that a dependency folder belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecosystem {
    Node,
    Python,
    Other,
}

impl Ecosystem {
    pub fn of_folder(folder: &Path) -> Self {
        match folder
            .file_name()
            .and_then(|name| name.to_str())
            .unwrap_or_default()
        {
            "node_modules" | "bower_components" | ".yarn" => Self::Node,
            "vendor" | "Pods" | ".bundle" | "deps" | "renv" | ".terraform" => Self::Other,
            // An environment can have any name.
            _ => Self::Python,
        }
    }

    /// Whether a file at this path says which packages its folder is to hold.
    pub fn has_manifest_at(self, path: &str) -> bool {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let names: &[&str] = match self {
            Self::Node => &[
                "package.json",
                "package-lock.json",
                "npm-shrinkwrap.json",
                "pnpm-lock.yaml",
                "pnpm-workspace.yaml",
                "yarn.lock",
                "bun.lock",
                "bun.lockb",
                "deno.json",
                "deno.lock",
                "bower.json",
            ],
            Self::Python => &[
                "pyproject.toml",
                "uv.lock",
                "poetry.lock",
                "pdm.lock",
                "pylock.toml",
                "Pipfile",
                "Pipfile.lock",
                "setup.py",
                "setup.cfg",
                "environment.yml",
                "environment.yaml",
                "pixi.toml",
                "pixi.lock",
            ],
            Self::Other => &[
                "composer.json",
                "composer.lock",
                "go.mod",
                "go.sum",
                "Gemfile",
                "Gemfile.lock",
                "Cargo.toml",
                "Cargo.lock",
                "Podfile",
                "Podfile.lock",
                "mix.exs",
                "mix.lock",
                "renv.lock",
                ".terraform.lock.hcl",
            ],
        };
        let is_requirements = name.contains("requirements") || folder.ends_with("requirements");
        names.contains(&name) || (self == Self::Python && is_requirements)
    }
}

/// A few words for the folder's row, and a diff with a line for each package that goes or comes.
/// Where no package is known, the lines are paths.
pub fn describe(folder: &Path, parts: &[FileChange], is_dependency: bool) -> (String, Diff) {
    let (mut going, mut coming) = (BTreeSet::new(), BTreeSet::new());
    let mut other_paths = Vec::new();
    for part in parts.iter().filter(|part| !part.is_about_folder()) {
        let path = part.location.real();
        let (before, after) = (
            packages_at(path, &part.before),
            packages_at(path, &part.after),
        );
        if before == after {
            other_paths.push((
                show_relative(path.strip_prefix(folder).unwrap_or(path)),
                part,
            ));
        }
        going.extend(before);
        coming.extend(after);
    }
    for packages in [&mut going, &mut coming] {
        drop_names_without_version(packages);
    }
    let mut changes = Vec::from_iter(
        coming
            .difference(&going)
            .map(|package| format!("+{package}")),
    );
    changes.extend(
        going
            .difference(&coming)
            .map(|package| format!("-{package}")),
    );
    let (label, old, new) = if changes.is_empty() || !is_dependency {
        let paths_with = |has_side: fn(&FileChange) -> bool| {
            let paths = other_paths.iter().filter(|(_, part)| has_side(part));
            Vec::from_iter(paths.map(|(path, part)| {
                if part.before == Node::Absent || part.after == Node::Absent {
                    path.clone()
                } else {
                    format!("{path} (changed)")
                }
            }))
        };
        let what = if is_dependency {
            "dependencies"
        } else {
            "ignored by git"
        };
        let label = format!("{what}: {} changed", count(parts.len(), "path"));
        (
            label,
            paths_with(|part| part.after == Node::Absent),
            paths_with(|part| part.after != Node::Absent),
        )
    } else {
        let label = format!(
            "dependencies: {}",
            first_and_more(changes.into_iter(), MAX_IN_LABEL).join(", ")
        );
        (
            label,
            going.difference(&coming).cloned().collect(),
            coming.difference(&going).cloned().collect(),
        )
    };
    let lines = |names: Vec<String>| {
        Arc::new(Lines::new(
            names.iter().map(|name| format!("{name}\n")).collect(),
        ))
    };
    (label, Diff::new(lines(old), lines(new)))
}

/// A link to a package has only its name, which adds nothing where the version is known too.
fn drop_names_without_version(packages: &mut BTreeSet<String>) {
    let with_version = packages
        .iter()
        .filter_map(|package| package.split_once(' '));
    for name in Vec::from_iter(with_version.map(|(name, _)| name.to_owned())) {
        packages.remove(&name);
    }
}

/// The packages, each with its version, that a node has which is to lie at `path`.
fn packages_at(path: &Path, node: &Node) -> BTreeSet<String> {
    let mut packages = BTreeSet::new();
    match node {
        Node::Bulk(bulk) => {
            packages.extend(package(path, &bulk.path));
            visit_below(&bulk.path, &mut |inside, found| {
                let at = path.join(inside.strip_prefix(&bulk.path).unwrap_or(inside));
                let own = found.is_dir().then(|| package(&at, inside)).flatten();
                // A package's own files are no packages, and they are most of the folder.
                let is_end = own.is_some()
                    || at
                        .parent()
                        .is_some_and(|above| above.ends_with("site-packages"));
                packages.extend(own);
                !is_end
            });
        }
        Node::File { bytes, .. }
            if path.ends_with("package.json") && path.parent().is_some_and(is_node_package) =>
        {
            packages.extend(node_package(bytes));
        }
        // pnpm links each direct dependency to its store.
        Node::Link(_) if is_node_package(path) => {
            let shown = show_relative(path);
            packages.extend(shown.rsplit("node_modules/").next().map(str::to_owned));
        }
        _ => {}
    }
    packages
}

/// The package that the folder `content` is, once it lies at `path`.
fn package(path: &Path, content: &Path) -> Option<String> {
    let name = path.file_name()?.to_str()?;
    if let Some((package, version)) = name
        .strip_suffix(".dist-info")
        .and_then(|name| name.split_once('-'))
    {
        return Some(format!("{package} {version}"));
    }
    if is_node_package(path) {
        return node_package(
            &files::read_bytes(&content.join("package.json"), "", 1_000_000).ok()??,
        );
    }
    // Composer has a folder for each maker, and cargo one for each crate. Ruby names the version.
    let is_vendored = ["composer.json", "Cargo.toml", "go.mod", "mix.exs"]
        .iter()
        .any(|file| content.join(file).exists());
    let above = path.parent()?;
    (is_vendored || above.ends_with("gems") && name.contains('-') || above.ends_with("Pods"))
        .then(|| name.to_owned())
}

fn is_node_package(folder: &Path) -> bool {
    let is_scope = |folder: &&Path| {
        folder
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"@"))
    };
    let above = folder.parent();
    let modules = above.filter(is_scope).and_then(Path::parent).or(above);
    modules.is_some_and(|modules| modules.ends_with("node_modules"))
}

fn node_package(manifest: &[u8]) -> Option<String> {
    let manifest: serde_json::Value = serde_json::from_slice(manifest).ok()?;
    let version = manifest["version"].as_str().unwrap_or_default();
    Some(
        format!("{} {version}", manifest["name"].as_str()?)
            .trim_end()
            .into(),
    )
}
