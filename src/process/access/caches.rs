//! Lists the caches of package managers and build tools, which sandboxed commands may write.
//!
//! A folder that also holds a tool's programs or settings is never listed whole.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::config::variable;
use crate::process::programs::installed;

/// Each row has the programs that use some folders, and those folders from the home folder.
const BY_PROGRAM: [(&[&str], &[&str]); 14] = [
    (&["npm", "pnpm", "yarn"], &[".npm"]),
    (&["pnpm"], &[PNPM_STORE, ".local/state/pnpm"]),
    (&["yarn"], &[".yarn/berry"]),
    (&["bun"], &[".bun/install/cache"]),
    (&["go"], &["go/pkg"]),
    (&["mvn", "mvnw"], &[".m2/repository", ".m2/wrapper"]),
    (
        &["gradle", "gradlew"],
        &[
            ".gradle/caches",
            ".gradle/daemon",
            ".gradle/native",
            ".gradle/notifications",
            ".gradle/workers",
            ".gradle/wrapper",
            ".gradle/.tmp",
        ],
    ),
    (&["sbt"], &[".ivy2", ".sbt/boot"]),
    (&["dotnet"], &[".nuget/packages", ".local/share/NuGet"]),
    (&["bundle"], &[".bundle/cache"]),
    (
        &["dart", "flutter"],
        &[".pub-cache/hosted", ".pub-cache/hosted-hashes"],
    ),
    (&["mix"], &[".hex/packages"]),
    (&["cabal"], &[".cabal/packages"]),
    (&["conda", "mamba"], &[".conda/pkgs"]),
];

/// These are never made, since each tool would then prefer them to `.cache`.
const ONLY_IF_THERE: [&str; 4] = [
    ".ccache",
    ".composer/cache",
    "Library/Caches",
    "Library/Developer/Xcode/DerivedData",
];

const PNPM_STORE: &str = if cfg!(target_os = "macos") {
    "Library/pnpm/store"
} else {
    ".local/share/pnpm/store"
};

/// Each of these variables moves a cache elsewhere.
const VARIABLES: [&str; 13] = [
    "XDG_CACHE_HOME",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "POETRY_CACHE_DIR",
    "npm_config_cache",
    "NPM_CONFIG_CACHE",
    "YARN_CACHE_FOLDER",
    "DENO_DIR",
    "GOCACHE",
    "GOMODCACHE",
    "CARGO_TARGET_DIR",
    "CCACHE_DIR",
    "SCCACHE_DIR",
];

/// These tools keep only what they can make or fetch again in a folder of the common cache.
const IN_COMMON_CACHE: &str = "\
    bazel black ccache clangd composer Cypress deno go-build golangci-lint gopls mesa_shader_cache \
    ms-playwright node node-gyp pip pip-tools pipenv pnpm pre-commit pypoetry sccache typescript uv \
    yarn zig";

/// A place that a tool writes to, and would make for itself if the sandbox let it.
pub enum Cache {
    Folder(PathBuf),
    LockFile(PathBuf),
}

impl Cache {
    pub fn path(&self) -> &Path {
        match self {
            Self::Folder(path) | Self::LockFile(path) => path,
        }
    }
}

/// The caches that exist.
pub fn all(project: &Path) -> Vec<PathBuf> {
    let caches = known()
        .into_iter()
        .map(|(_, cache)| project.join(cache.path()));
    caches.filter(|path| path.exists()).collect()
}

/// The real paths of the caches that can be filled again. Any program may keep something of its own
/// in the common one.
pub fn refillable_caches() -> Vec<PathBuf> {
    let mut caches = Vec::new();
    for (_, cache) in known() {
        let Ok(path) = dunce::canonicalize(cache.path()) else {
            continue;
        };
        let is_common = cache.path().ends_with(".cache")
            || cache.path().ends_with("Library/Caches")
            || variable("XDG_CACHE_HOME").is_some_and(|named| cache.path() == Path::new(&named));
        if is_common {
            caches.extend(IN_COMMON_CACHE.split(' ').map(|name| path.join(name)));
        } else {
            caches.push(path);
        }
    }
    caches
}

/// The caches that do not exist yet, of the tools that are installed or that the project brings.
pub fn missing_caches(project: &Path) -> Vec<Cache> {
    // Several caches belong to one program, and a search of `PATH` can be slow.
    let mut found = HashMap::new();
    let mut is_there = |name: &&'static str| {
        *found
            .entry(*name)
            .or_insert_with(|| installed(name.as_ref()).is_some() || project.join(name).is_file())
    };
    let mut missing = Vec::new();
    for (creation, cache) in known() {
        if cache.path().exists() || cache.path().starts_with(project) {
            continue;
        }
        let is_wanted = match creation {
            Creation::Always => true,
            Creation::Never => false,
            Creation::IfInstalled(programs) => programs.iter().any(&mut is_there),
        };
        if is_wanted {
            missing.push(cache);
        }
    }
    missing
}

/// When a missing cache is made.
#[derive(Clone, Copy)]
enum Creation {
    Always,
    /// It is made if one of these programs is there to use it.
    IfInstalled(&'static [&'static str]),
    Never,
}

fn known() -> Vec<(Creation, Cache)> {
    let named = |name| {
        variable(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    let mut caches = Vec::new();
    for folder in VARIABLES.into_iter().filter_map(named) {
        caches.push((Creation::Always, Cache::Folder(folder)));
    }

    if let Some(folder) = per_user_cache(&std::env::temp_dir()) {
        caches.push((Creation::Never, Cache::Folder(folder)));
    }
    let home = std::env::home_dir().filter(|home| home.is_dir());
    if let Some(home) = &home {
        caches.push((Creation::Always, Cache::Folder(home.join(".cache"))));
        for folder in ONLY_IF_THERE {
            caches.push((Creation::Never, Cache::Folder(home.join(folder))));
        }
        for (programs, folders) in BY_PROGRAM {
            for folder in folders {
                caches.push((
                    Creation::IfInstalled(programs),
                    Cache::Folder(home.join(folder)),
                ));
            }
        }
    }

    if let Some(cargo) = named("CARGO_HOME").or(home.map(|home| home.join(".cargo"))) {
        let creation = Creation::IfInstalled(&["cargo"]);
        for folder in ["registry", "git"] {
            caches.push((creation, Cache::Folder(cargo.join(folder))));
        }
        for file in [".package-cache", ".package-cache-mutate"] {
            caches.push((creation, Cache::LockFile(cargo.join(file))));
        }
        for file in [".global-cache", ".global-cache-journal"] {
            caches.push((Creation::Never, Cache::LockFile(cargo.join(file))));
        }
    }
    caches
}

/// On macOS, clang and swift keep their modules in the folder `C` beside the user's temporary one.
fn per_user_cache(temporary: &Path) -> Option<PathBuf> {
    let is_of_macos = ["/var/folders", "/private/var/folders"]
        .iter()
        .any(|top| temporary.starts_with(top));
    (is_of_macos && temporary.ends_with("T")).then(|| temporary.with_file_name("C"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_macos_has_a_cache_beside_the_temporary_folder() {
        for (temporary, expected) in [
            ("/var/folders/ab/cd/T/", Some("/var/folders/ab/cd/C")),
            ("/tmp/T", None),
        ] {
            assert_eq!(
                super::per_user_cache(temporary.as_ref()),
                expected.map(Into::into)
            );
        }
    }
}
