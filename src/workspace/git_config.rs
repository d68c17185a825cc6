//! Reads the few settings of git's that matter for ignoring files and for reading its objects.

use std::path::{Path, PathBuf};

use gix_config::Source;
use gix_config::file::includes::{self, conditional};
use gix_config::file::{Metadata, init};
use gix_config::path::interpolate;

/// Git's configuration as it holds in one place. One that cannot be parsed counts as empty.
pub struct GitConfig(gix_config::File);

impl GitConfig {
    pub fn outside_repositories() -> Self {
        Self::load(None, Vec::new())
    }

    /// The user's own configuration, with what it includes for this repository.
    pub fn of_user(git_folder: Option<&Path>) -> Self {
        Self::load(git_folder, Vec::new())
    }

    pub fn of_repository(git_folder: &Path, common_folder: &Path) -> Self {
        let own_files = vec![
            (Source::Local, common_folder.join("config")),
            (Source::Worktree, git_folder.join("config.worktree")),
        ];
        Self::load(Some(git_folder), own_files)
    }

    /// The files of the user's own configuration. What a repository's names is left out, since that
    /// could be any file.
    pub fn users_files(git_folder: Option<&Path>) -> Vec<PathBuf> {
        let config = Self::of_user(git_folder);
        let mut files: Vec<PathBuf> = shared_files().into_iter().map(|(_, path)| path).collect();
        files.extend(
            config
                .0
                .sections()
                .filter_map(|section| section.meta().path.clone()),
        );
        files.extend(config.excludes_file());
        files.extend(config.attributes_file());
        files.retain(|file| file.is_file());
        files
    }

    /// The user's own configuration as one text, with what it includes here written out.
    pub fn users_text(git_folder: Option<&Path>) -> String {
        let config = Self::of_user(git_folder);
        let sections = config.0.sections().filter(|section| {
            let name = section.header().name().to_ascii_lowercase();
            matches!(section.meta().source, Source::User | Source::Git)
                && !name.starts_with(b"include")
        });
        sections
            .map(|section| format!("{}\n", section.to_bstring()))
            .collect()
    }

    fn load(git_folder: Option<&Path>, own_files: Vec<(Source, PathBuf)>) -> Self {
        let mut files = shared_files();
        files.extend(own_files);
        files.retain(|(_, path)| path.is_file());

        let home = std::env::home_dir();
        let includes = includes::Options::follow(
            interpolate::Context {
                home_dir: home.as_deref(),
                ..Default::default()
            },
            conditional::Context {
                git_dir: git_folder,
                branch_name: None,
            },
        );
        let files = files
            .into_iter()
            .map(|(source, path)| Metadata::from(source).at(path));
        let loaded = gix_config::File::from_paths_metadata(
            files,
            init::Options {
                includes,
                ..Default::default()
            },
        );
        Self(loaded.ok().flatten().unwrap_or_default())
    }

    pub fn hash(&self) -> gix_hash::Kind {
        match self.0.string("extensions.objectFormat") {
            Some(name) if name == "sha256" => gix_hash::Kind::Sha256,
            _ => gix_hash::Kind::Sha1,
        }
    }

    /// The git folder of a submodule names its working tree.
    pub fn working_tree(&self) -> Option<PathBuf> {
        self.0
            .path("core.worktree")?
            .interpolate(Default::default())
            .ok()
    }

    /// A path that is not absolute starts at the git folder.
    pub fn included_by_repository(&self) -> Vec<PathBuf> {
        let includes = self.0.sections().filter(|section| {
            let name = section.header().name().to_ascii_lowercase();
            section.meta().source == Source::Local && name.starts_with(b"include")
        });
        let paths = includes.flat_map(|section| section.values("path"));
        paths.map(|path| path.to_string().into()).collect()
    }

    pub fn hooks_folder(&self) -> Option<PathBuf> {
        self.path("core.hooksPath")
    }

    pub fn ignores_case(&self) -> bool {
        matches!(self.0.boolean("core.ignoreCase"), Ok(Some(true)))
    }

    /// The value `input`, which is no boolean, converts too.
    pub fn converts_line_ends(&self) -> bool {
        !matches!(self.0.boolean("core.autocrlf"), Ok(None | Some(false)))
    }

    /// The user's ignore file for all repositories.
    pub fn excludes_file(&self) -> Option<PathBuf> {
        self.user_file("core.excludesFile", "ignore")
    }

    /// The user's attributes for all repositories.
    pub fn attributes_file(&self) -> Option<PathBuf> {
        self.user_file("core.attributesFile", "attributes")
    }

    fn user_file(&self, key: &str, usual_name: &str) -> Option<PathBuf> {
        self.path(key)
            .or_else(|| gix_path::env::xdg_config(usual_name, &mut gix_path::env::var))
    }

    fn path(&self, key: &str) -> Option<PathBuf> {
        let path = self.0.path(key)?;
        let home = std::env::home_dir();
        path.interpolate(interpolate::Context {
            home_dir: home.as_deref(),
            ..Default::default()
        })
        .ok()
    }
}

/// The files that hold for all repositories, whether they exist or not.
fn shared_files() -> Vec<(Source, PathBuf)> {
    let mut files = Vec::new();
    for source in [Source::System, Source::Git, Source::User] {
        // To find the system's file on Windows, gix would run git.
        if cfg!(windows) && source == Source::System {
            continue;
        }
        if let Some(path) = source.storage_location(&mut gix_path::env::var) {
            files.push((source, path));
        }
    }
    files
}
