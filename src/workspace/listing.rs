//! Lists a workspace's files: for the search tools, the file picker and the model's first look.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use tokio_util::sync::CancellationToken;

use super::{Class, Entry, Location, Next, Readable, Workspace};

/// What a walk has come across: anything but a folder, or a folder that it leaves out.
pub struct WalkedFile {
    pub location: Location,
    /// Only a regular file can be read. A link could lead out of the place that was permitted.
    pub readable: Option<Readable>,
    pub is_ignored: bool,
}

/// Shows each file to a visitor, of which each thread makes one. Of what is ignored it gets
/// only the outermost, and nothing of what is hidden.
pub fn visit_files<Visitor: FnMut(WalkedFile) + Send>(
    workspace: &Workspace,
    start: &Readable,
    stop: &CancellationToken,
    mut new_visitor: impl FnMut() -> Visitor,
) {
    let walked = |path: &Path, is_regular: bool| {
        let location = workspace.location_of(path.into());
        WalkedFile {
            readable: is_regular.then(|| Readable(location.clone())),
            location,
            is_ignored: false,
        }
    };
    let start = start.0.real();
    if !start.is_dir() {
        return new_visitor()(walked(start, start.is_file()));
    }
    let walk = workspace.walk_from(start, stop);
    // Whoever names a folder whose content is ignored wants that content.
    let wants_ignored = start != workspace.root && walk.ignores_any_name();
    let is_in_private = workspace.is_hidden_in_home(start);
    walk.run(new_visitor, |visit, entry| {
        let is_hidden =
            entry.is_ignored && (workspace.hides(&entry.path) || entry.path.ends_with(".git"));
        if is_hidden || (entry.kind.is_dir() && workspace.holds_keys(&entry.path)) {
            return Next::Skip;
        }
        let is_private = workspace.is_hidden_in_home(&entry.path) && !is_in_private;
        if is_private || (entry.is_ignored && !wants_ignored) {
            visit(WalkedFile {
                is_ignored: true,
                ..walked(&entry.path, false)
            });
            return Next::Skip;
        }
        if !entry.kind.is_dir() {
            visit(walked(&entry.path, entry.kind.is_file()));
        }
        Next::Enter
    });
}

/// The workspace's paths that no ignore file hides, up to a limit.
pub fn paths(workspace: &Workspace, limit: usize) -> Vec<String> {
    let found = AtomicUsize::new(0);
    let (per_thread, _) =
        workspace
            .walk(&CancellationToken::new())
            .run(Vec::new, |paths, entry| {
                if entry.is_ignored {
                    return Next::Skip;
                }
                if found.fetch_add(1, Ordering::Relaxed) >= limit {
                    return Next::Quit;
                }
                paths.push(name_of(entry, workspace));
                Next::Enter
            });
    let mut paths = per_thread.concat();
    paths.sort_unstable();
    paths
}

/// The names at the top, and apart from them those that git ignores.
pub fn top_entries(workspace: &Workspace) -> (Vec<String>, Vec<String>) {
    let (per_thread, _) =
        workspace
            .walk(&CancellationToken::new())
            .run(Vec::new, |found, entry| {
                if !workspace.hides(&entry.path) && !entry.path.ends_with(".git") {
                    found.push((name_of(entry, workspace), entry.is_ignored));
                }
                Next::Skip
            });
    let mut entries = per_thread.concat();
    entries.sort();
    let (mut plain, mut ignored) = (Vec::new(), Vec::new());
    for (name, is_ignored) in entries {
        if is_ignored {
            ignored.push(name)
        } else {
            plain.push(name)
        }
    }
    (plain, ignored)
}

/// An entry's path as it is listed. A folder's path ends in `/`.
fn name_of(entry: &Entry<'_>, workspace: &Workspace) -> String {
    let mut name = workspace.show(&entry.path);
    if entry.kind.is_dir() {
        name.push('/');
    }
    name
}

/// The real paths that `.redraftignore` hides. Of a hidden folder, only that itself is listed.
pub fn hidden_paths(workspace: &Workspace) -> Vec<PathBuf> {
    if !workspace.hides_anything() {
        return Vec::new();
    }
    let stop = CancellationToken::new();
    let walk = workspace.walk_from(&workspace.extent.top, &stop);
    let (per_thread, _) = walk.run(Vec::new, |paths, entry| {
        if entry.is_ignored && workspace.hides(&entry.path) && !entry.path.ends_with(".git") {
            paths.push(entry.path.clone());
            return Next::Skip;
        }
        match Class::of(entry, &entry.path_from_start()) {
            Class::Source | Class::Ignored => Next::Enter,
            _ => Next::Skip,
        }
    });
    per_thread.concat()
}
