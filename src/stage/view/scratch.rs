//! Keeps a stage's commands from writing to the user's caches and temporary folders, where the
//! user's own builds would find the stage's output.
//!
//! Each such folder gets a private layer, so that builds stay warm. Where there can be none, the
//! stage gets a folder of its own in its place.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use crate::config::variable;
use crate::disk;
use crate::files::{self, Node, resolve};
use crate::process::{self, Container, Mount};
use crate::stage::folder::StageFolder;
use crate::tree::Digest;

/// These folders of `~/.cache` hold downloads, or what is found by the hash of its sources. A stage
/// that could not use them would have to get everything again, and has no network.
const DOWNLOADS: [&str; 11] = [
    "pip",
    "uv",
    "pypoetry/cache",
    "pypoetry/artifacts",
    "pdm",
    "go-build",
    "node",
    "node-gyp",
    "pnpm",
    "yarn",
    "deno",
];
/// These hold installs, which a stage may run and not change.
const INSTALLS: [&str; 6] = [
    "pypoetry/virtualenvs",
    "ms-playwright",
    "Cypress",
    "puppeteer",
    "huggingface",
    "prisma",
];

/// Where the commands of one stage put what is no part of the project.
#[derive(Default)]
pub struct Scratch {
    /// Commands may write these paths.
    pub writable: Vec<PathBuf>,
    /// They may read and write these too, although those lie among redraft's own files.
    pub own_folders: Vec<PathBuf>,
    pub variables: Vec<(&'static str, OsString)>,
    /// The user's folders that have a layer.
    pub layers: Vec<PathBuf>,
    pub own_temporary: Option<(PathBuf, tempfile::TempDir)>,
}

impl Scratch {
    pub fn set_up(
        container: Option<&Container>,
        folder: &StageFolder,
        top: &Path,
    ) -> io::Result<Self> {
        let real = |path: &PathBuf| resolve(top, path).ok().filter(|path| path.exists());
        let mut places: Vec<PathBuf> = process::scratch_places(top)
            .iter()
            .filter_map(real)
            .collect();
        places.retain(|place| !place.starts_with(top));
        // A folder comes before those in it, which get layers of their own if it can have none.
        places.sort();
        places.dedup();
        let mut scratch = Self::default();
        let mut without_layer = Vec::new();
        for place in places {
            if scratch.has_layer(&place) {
                continue;
            }
            if place.is_dir()
                && container
                    .is_some_and(|container| add_layer(container, folder, &place, top).is_ok())
            {
                scratch.layers.push(place);
            } else {
                without_layer.push(place);
            }
        }
        scratch.writable.clone_from(&scratch.layers);
        scratch.replace(without_layer, folder, top)?;
        let usual = resolve(top, &std::env::temp_dir()).unwrap_or_default();
        if !scratch.has_layer(&usual) && !usual.starts_with(top) {
            scratch.add_own_temporary()?;
        }
        scratch.keep_store_of_pnpm(top);
        Ok(scratch)
    }

    fn has_layer(&self, path: &Path) -> bool {
        self.layers.iter().any(|layer| path.starts_with(layer))
    }

    /// The places that can hold build output are replaced. The others hold downloads, and are shared.
    fn replace(
        &mut self,
        mut places: Vec<PathBuf>,
        folder: &StageFolder,
        top: &Path,
    ) -> io::Result<()> {
        let mut take = |path: Option<PathBuf>| {
            let real = resolve(top, &path?).ok()?;
            places.extract_if(.., |place| *place == real).next()
        };
        let home = std::env::home_dir().unwrap_or_default();
        let own = folder.own_caches_folder();
        // A check needs the packages that its stage has downloaded.
        let owners = folder.owner().map(StageFolder::own_caches_folder);
        let named_cache = variable("XDG_CACHE_HOME").map(PathBuf::from);
        let usual_cache = take(Some(home.join(".cache")));
        if let Some(cache) = if named_cache.is_some() {
            take(named_cache).or(usual_cache)
        } else {
            usual_cache
        } {
            self.link_cache(&cache, &own.join("cache"), owners.as_deref())?;
        }
        if take(variable("CARGO_TARGET_DIR").map(PathBuf::from)).is_some() {
            self.variables
                .push(("CARGO_TARGET_DIR", own.join("cargo").into()));
        }
        if let Some(users) = take(Some(home.join(".m2/repository"))) {
            let mut options = format!(
                "{} -Dmaven.repo.local={} -Dmaven.repo.local.tail={}",
                variable("MAVEN_OPTS").unwrap_or_default(),
                own.join("maven").display(),
                users.display()
            );
            if let Some(owners) = &owners {
                options += &format!(",{}", owners.join("maven").display());
            }
            self.variables.push(("MAVEN_OPTS", options.into()));
        }
        // sbt publishes what it has built beside its downloads.
        if let Some(ivy) = take(Some(home.join(".ivy2"))) {
            self.writable
                .extend([ivy.join("cache"), ivy.join(".sbt.ivy.lock")]);
        }
        for temporary in process::temporary_folders() {
            take(Some(temporary));
        }
        disk::make_private_folder(&own)?;
        self.own_folders.extend(
            [own]
                .into_iter()
                .chain(owners.filter(|owners| owners.is_dir())),
        );
        self.writable.extend(places);
        // A hard link from a shared cache would let an edit of a package reach the user's own.
        self.variables.push(("UV_LINK_MODE", "copy".into()));
        Ok(())
    }

    /// It does not lie in the stage's folder, whose path would be too long for a socket's.
    fn add_own_temporary(&mut self) -> io::Result<()> {
        let temporary = disk::scratch_folder()?;
        let real = dunce::canonicalize(temporary.path())?;
        self.variables
            .extend(["TMPDIR", "TMP", "TEMP"].map(|name| (name, real.clone().into())));
        self.writable.push(real.clone());
        self.own_temporary = Some((real, temporary));
        Ok(())
    }

    fn link_cache(&mut self, users: &Path, own: &Path, owners: Option<&Path>) -> io::Result<()> {
        disk::make_private_folder(own)?;
        let own = dunce::canonicalize(own)?;
        let caches = Vec::from_iter(
            [users.to_owned()]
                .into_iter()
                .chain(owners.map(|owners| owners.join("cache"))),
        );
        for name in DOWNLOADS.iter().chain(&INSTALLS) {
            if let Some(cache) = caches.iter().find(|cache| cache.join(name).is_dir()) {
                // The stage may have a folder of its own there by now, and Windows may refuse the link.
                let _ = disk::put(&own.join(name), &Node::Link(cache.join(name).into()));
            }
        }
        self.writable.extend(DOWNLOADS.map(|name| users.join(name)));
        self.variables.push(("XDG_CACHE_HOME", own.into()));
        Ok(())
    }

    /// pnpm starts a new store wherever it cannot link to the usual one, as across two overlays, and
    /// then refuses the packages that came from that.
    fn keep_store_of_pnpm(&mut self, top: &Path) {
        let Ok(Some(modules)) = files::read_authored(&top.join("node_modules/.modules.yaml"))
        else {
            return;
        };
        let value = modules
            .lines()
            .find_map(|line| line.trim().trim_start_matches('"').strip_prefix("storeDir"));
        let store = value.map(|value| Path::new(value.trim_matches(['"', '\'', ':', ' ', ','])));
        // pnpm adds the folder of the store's version itself.
        if let Some(store) = store.and_then(Path::parent) {
            self.variables.extend(
                ["npm_config_store_dir", "pnpm_config_store_dir"].map(|name| (name, store.into())),
            );
            let methods = [
                "npm_config_package_import_method",
                "pnpm_config_package_import_method",
            ];
            self.variables
                .extend(methods.map(|name| (name, "clone-or-copy".into())));
        }
    }
}

/// The folders with the packages that a stage has downloaded, as paths inside its own folder.
pub fn downloads_in(folder: &StageFolder, top: &Path) -> Vec<PathBuf> {
    let packages_in = |cache: PathBuf| {
        let names = DOWNLOADS
            .iter()
            .chain(&INSTALLS)
            .filter(|name| **name != "go-build");
        names.map(move |name| cache.join(name))
    };
    let real = |path: PathBuf| resolve(top, &path).ok();
    let builds = variable("CARGO_TARGET_DIR").map(PathBuf::from);
    let others = Vec::from_iter(
        process::temporary_folders()
            .into_iter()
            .chain(builds)
            .filter_map(real),
    );
    let own = folder.own_caches_folder();
    let mut folders = Vec::from_iter(packages_in(own.join("cache")).chain([own.join("maven")]));
    for place in process::scratch_places(top).into_iter().filter_map(real) {
        let files = layer_of(&place, folder).join("files");
        if is_general_cache(&place, top) {
            folders.extend(packages_in(files));
        } else if !others.contains(&place) {
            folders.push(files);
        }
    }
    folders.sort();
    folders.dedup();
    folders.retain(|found| !found.is_symlink() && files::entries_in(found).next().is_some());
    let inside = |found: &PathBuf| Some(found.strip_prefix(folder.path()).ok()?.to_owned());
    folders.iter().filter_map(inside).collect()
}

fn layer_of(place: &Path, folder: &StageFolder) -> PathBuf {
    folder
        .layers()
        .join(Digest::of(place.as_os_str().as_encoded_bytes()).short())
}

fn is_general_cache(place: &Path, top: &Path) -> bool {
    let named = variable("XDG_CACHE_HOME").and_then(|path| resolve(top, Path::new(&path)).ok());
    place.ends_with(".cache") || named.is_some_and(|named| named == place)
}

fn add_layer(
    container: &Container,
    folder: &StageFolder,
    place: &Path,
    top: &Path,
) -> io::Result<()> {
    // The kernel lets no layer lie inside another.
    if folder.path().starts_with(place) {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    let layer = layer_of(place, folder);
    let is_place = |path: PathBuf| resolve(top, &path).is_ok_and(|real| real == place);
    let mut owners = None;
    // A check starts with no temporary files, and has of its stage's layers only the package caches.
    if let Some(owner) = folder.owner() {
        if process::temporary_folders().into_iter().any(is_place) {
            disk::remove_tree(&layer)?;
        } else if !variable("CARGO_TARGET_DIR")
            .map(PathBuf::from)
            .is_some_and(is_place)
        {
            owners = Some(layer_of(place, owner).join("files")).filter(|files| files.is_dir());
        }
    }
    let (upper, work) = (layer.join("files"), layer.join("work"));
    disk::make_folder_like(place, &upper)?;
    disk::make_folder_like(&upper, &work)?;
    let lower = owners.iter().map(PathBuf::as_path).chain([place]);
    let mount = Mount::Overlay {
        lower: lower.map(Into::into).collect(),
        upper: upper.into(),
        work: work.into(),
    };
    container.mount(place, mount)?;
    if let Some(owners) = owners.filter(|_| is_general_cache(place, top)) {
        hide_all_but_packages(&owners, place, &container.reach(place));
    }
    Ok(())
}

/// Any program may write to the general cache. What only the stage has there, in `owners`, is no
/// package cache unless it has the name of one.
fn hide_all_but_packages(owners: &Path, users: &Path, view: &Path) {
    for name in files::entries_in(owners).map(|entry| entry.file_name()) {
        let mut known = DOWNLOADS.iter().chain(&INSTALLS);
        if !users.join(&name).exists() && !known.any(|known| Path::new(known).starts_with(&name)) {
            let _ = disk::remove_tree(&view.join(name));
        }
    }
}
