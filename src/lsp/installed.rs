//! Fits a language server's settings to what a project has installed.

use std::path::{Path, PathBuf};

use crate::config::LanguageServer;
use crate::process::installed;

const TYPESCRIPT_SERVER: [&str; 2] = ["typescript-language-server", "--stdio"];
const VIRTUAL_ENVIRONMENTS: [&str; 3] = [".venv", "venv", "env"];

/// A `tsserver` or a `pythonPath` that the user has set stays as it is. With no `root`, none of the
/// project's own programs is used.
pub fn fitted(server: &LanguageServer, root: Option<&Path>) -> LanguageServer {
    let mut server = server.clone();
    if server.command == TYPESCRIPT_SERVER
        && !server.settings.contains_key("tsserver")
        && let Some(compiler) = typescript_with_own_server(root)
    {
        server.command = vec![
            compiler.display().to_string(),
            "--lsp".into(),
            "--stdio".into(),
        ];
        // These settings are meant for the other program.
        server.settings.clear();
    }
    let is_pyright = server.command.iter().any(|word| word.contains("pyright"));
    if is_pyright && let Some(python) = root.and_then(python_of) {
        let section = match server
            .settings
            .get_mut("python")
            .and_then(|section| section.as_object_mut())
        {
            Some(section) => section,
            None => &mut server.settings,
        };
        section
            .entry("pythonPath")
            .or_insert(python.display().to_string().into());
    }
    server
}

/// From version 7 on, `tsc` is a language server, and the package lacks the `tsserver` that
/// typescript-language-server runs on. The project's own TypeScript counts first.
fn typescript_with_own_server(root: Option<&Path>) -> Option<PathBuf> {
    let name = if cfg!(windows) { "tsc.cmd" } else { "tsc" };
    let own = root.map(|root| root.join("node_modules/.bin").join(name));
    let compiler = own
        .filter(|own| own.is_file())
        .or_else(|| installed("tsc".as_ref()))?;
    // The program is a link into the package, or a script that stands near it.
    let real = dunce::canonicalize(&compiler).ok()?;
    let near =
        ["..", "../typescript", "node_modules/typescript"].map(|path| real.with_file_name(path));
    let package = near
        .into_iter()
        .find(|folder| folder.join("package.json").is_file())?;
    (!package.join("lib/tsserver.js").exists()).then_some(compiler)
}

/// Tools such as uv never activate an environment, so the Python on `PATH` lacks its packages.
fn python_of(root: &Path) -> Option<PathBuf> {
    if crate::config::variable("VIRTUAL_ENV").is_some() {
        return None;
    }
    let python = if cfg!(windows) {
        "Scripts/python.exe"
    } else {
        "bin/python"
    };
    let mut folders = VIRTUAL_ENVIRONMENTS.iter().map(|name| root.join(name));
    Some(
        folders
            .find(|folder| folder.join("pyvenv.cfg").is_file())?
            .join(python),
    )
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn project(files: &[&str]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for file in files.iter().map(|file| root.path().join(file)) {
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, "").unwrap();
        }
        root
    }

    #[test]
    fn typescript_serves_itself_once_it_has_no_tsserver() {
        let server = LanguageServer {
            command: TYPESCRIPT_SERVER.map(String::from).into(),
            ..LanguageServer::default()
        };
        let files = [
            "node_modules/.bin/tsc",
            "node_modules/.bin/tsc.cmd",
            "node_modules/typescript/package.json",
            "node_modules/typescript/lib/tsserver.js",
        ];
        assert_eq!(fitted(&server, Some(project(&files).path())), server);
        assert_eq!(
            fitted(&server, Some(project(&files[..3]).path())).command[1..],
            ["--lsp", "--stdio"]
        );
    }

    #[test]
    fn a_python_that_the_user_has_named_stays() {
        let server: LanguageServer = serde_json::from_value(json!({
            "command": ["pyright-langserver"],
            "settings": { "python": { "pythonPath": "mine" } },
        }))
        .unwrap();
        assert_eq!(
            fitted(&server, Some(project(&[".venv/pyvenv.cfg"]).path())),
            server
        );
    }
}
