//! A scratch home, a scratch project and a server, and the binary run among them.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;

use super::{Answer, Server};

pub const BINARY: &str = env!("CARGO_BIN_EXE_redraft");

pub struct World {
    pub root: PathBuf,
    pub home: PathBuf,
    pub project: PathBuf,
    pub server: Server,
    pub environment: Vec<(&'static str, OsString)>,
    /// The mode in which the tests of undo run their turns.
    pub undo_mode: &'static str,
    /// If the tests run as root, scripts and redraft run as an ordinary user.
    pub drops_root: bool,
    _scratch: tempfile::TempDir,
}

impl World {
    pub fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(scratch.path()).unwrap();
        let (home, project, temporary) =
            (root.join("home"), root.join("project"), root.join("tmp"));
        [&home, &project, &temporary]
            .into_iter()
            .for_each(|folder| fs::create_dir(folder).unwrap());
        let mut environment = vec![
            ("REDRAFT_HOME", home.clone().into()),
            ("HOME", root.join("user").into()),
        ];
        environment.extend([
            ("TMPDIR", temporary.into()),
            ("TERM", "xterm-256color".into()),
            // A sign-in would otherwise open the real browser on macOS and Windows.
            ("BROWSER", "no-such-browser".into()),
        ]);
        environment.extend(
            ["PATH", "SystemRoot"]
                .into_iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        let world = Self {
            root,
            home,
            project,
            server: Server::start(),
            environment,
            undo_mode: "full",
            drops_root: false,
            _scratch: scratch,
        };
        world.configure("");
        world
    }

    /// `more` follows the provider's table.
    pub fn configure(&self, more: &str) {
        let provider = format!(
            "[providers.test]\napi = \"openai-chat\"\nbase_url = \"{}/v1\"",
            self.server.url
        );
        fs::write(
            self.home.join("config.toml"),
            format!("model = \"test/scripted\"\n{provider}\n{more}\n"),
        )
        .unwrap();
    }

    pub fn put(&self, path: impl AsRef<Path>, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.project.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, bytes).unwrap();
        path
    }

    #[cfg(unix)]
    pub fn put_program(&self, path: impl AsRef<Path>, script: &str) -> PathBuf {
        let path = self.put(path, format!("#!/bin/sh\n{script}\n"));
        fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        path
    }

    /// Makes this script the user's editor, named by `VISUAL` or `EDITOR`.
    #[cfg(unix)]
    pub fn set_editor(&mut self, variable: &'static str, script: &str) {
        let editor = self.put_program("../editor", script);
        self.environment.push((variable, editor.into()));
    }

    /// Runs a script in the project as the user would, and returns what it printed.
    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let git = "git() { command git -c user.name=t -c user.email=t@example.com \
           -c protocol.file.allow=always \"$@\"; }";
        let mut command = self.users_command("sh");
        command
            .args(["-ec", &format!("{git}; {script}")])
            .current_dir(&self.project);
        let output = command
            .env_clear()
            .envs(self.environment.clone())
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "{script}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    fn users_command(&self, program: &str) -> Command {
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut command = Command::new(program);
        #[cfg(unix)]
        if self.drops_root && rustix::process::geteuid().is_root() {
            use std::os::unix::fs::{MetadataExt, lchown};
            use std::os::unix::process::CommandExt;

            const USER: u32 = 4242;
            for path in walk(&self.root).iter().chain([&self.root]) {
                if path
                    .symlink_metadata()
                    .is_ok_and(|found| found.uid() != USER)
                {
                    let _ = lchown(path, Some(USER), Some(USER));
                }
            }
            command.uid(USER).gid(USER);
        }
        command
    }

    pub fn bytes(&self, path: &str) -> Vec<u8> {
        fs::read(self.project.join(path)).unwrap()
    }

    pub fn text(&self, path: &str) -> String {
        String::from_utf8(self.bytes(path)).unwrap()
    }

    /// Every file and folder in the project.
    pub fn entries(&self) -> Vec<String> {
        let relative = |path: &PathBuf| {
            path.strip_prefix(&self.project)
                .unwrap()
                .to_str()
                .unwrap()
                .replace('\\', "/")
        };
        walk(&self.project).iter().map(relative).collect()
    }

    pub fn message_files(&self) -> Vec<PathBuf> {
        walk(&self.home.join("sessions"))
            .into_iter()
            .filter(|path| path.extension().is_some_and(|end| end == "json"))
            .collect()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.users_command(BINARY);
        command
            .args(arguments)
            .current_dir(&self.project)
            .env_clear()
            .envs(self.environment.iter().cloned());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn redraft(&self, arguments: &[&str]) -> Run {
        self.command(arguments).output().unwrap().into()
    }

    /// Kills redraft at this step of its writes. Returns false if it has ended well before that.
    pub fn is_killed_at(&self, step: usize, arguments: &[&str]) -> bool {
        let mut command = self.command(arguments);
        command.env("REDRAFT_TEST_FAULT", format!("{step} 9 kill"));
        !command.output().unwrap().status.success()
    }

    /// Starts `run --json` with these arguments.
    pub fn start(&self, arguments: &[&str], answers: impl IntoIterator<Item = Answer>) -> Child {
        self.server.script(answers);
        self.command(&[&["run", "--json"], arguments].concat())
            .spawn()
            .unwrap()
    }

    pub fn run(&self, arguments: &[&str], answers: impl IntoIterator<Item = Answer>) -> Run {
        finish(self.start(arguments, answers))
    }

    /// A turn in `auto` mode that has to end normally.
    #[track_caller]
    pub fn turn(&self, answers: impl IntoIterator<Item = Answer>) -> Run {
        self.run(&["--mode", "auto", "go"], answers).ends_with(0)
    }

    /// The same, in the newest session.
    #[track_caller]
    pub fn next_turn(&self, answers: impl IntoIterator<Item = Answer>) -> Run {
        self.run(&["--mode", "auto", "--continue", "go on"], answers)
            .ends_with(0)
    }
}

pub fn walk(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .collect();
    paths.extend(
        paths
            .clone()
            .iter()
            .filter(|path| !path.is_symlink())
            .flat_map(|path| walk(path)),
    );
    paths.sort();
    paths
}

/// Each path's permissions and content, or a link's target.
pub type Tree = BTreeMap<String, (fs::Permissions, Vec<u8>)>;

pub fn differences(one: &Tree, other: &Tree) -> BTreeSet<String> {
    let paths = one.keys().chain(other.keys());
    paths
        .filter(|path| one.get(*path) != other.get(*path))
        .cloned()
        .collect()
}

pub fn snapshot(folder: &Path) -> Tree {
    let entry = |path: PathBuf| {
        let target = path
            .read_link()
            .map(|target| target.into_os_string().into_encoded_bytes());
        let content = target.or_else(|_| fs::read(&path)).unwrap_or_default();
        (
            path.strip_prefix(folder).unwrap().display().to_string(),
            (path.symlink_metadata().unwrap().permissions(), content),
        )
    };
    walk(folder).into_iter().map(entry).collect()
}

pub fn finish(child: Child) -> Run {
    child.wait_with_output().unwrap().into()
}

#[cfg(unix)]
pub fn signal(process: u32, signal: rustix::process::Signal) {
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(process as i32).unwrap(),
        signal,
    )
    .unwrap();
}

#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Run {
    #[track_caller]
    pub fn ends_with(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    pub fn events(&self, kind: &str) -> Vec<Value> {
        let events = self
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<Value>(line).unwrap());
        events.filter(|event| event["type"] == kind).collect()
    }

    pub fn field(&self, kind: &str, name: &str) -> Vec<String> {
        self.events(kind)
            .iter()
            .map(|event| event[name].as_str().unwrap().into())
            .collect()
    }

    pub fn statuses(&self) -> Vec<String> {
        self.field("tool_result", "status")
    }

    pub fn outputs(&self) -> Vec<String> {
        self.field("tool_result", "output")
    }

    /// The message of the one event of this kind.
    #[track_caller]
    pub fn only(&self, kind: &str) -> String {
        let mut messages = self.field(kind, "message");
        // This one depends on the machine, and not on what is tested.
        messages.retain(|message| !message.contains("the sandbox gets no namespaces here"));
        assert_eq!(messages.len(), 1, "{}", self.stdout);
        messages.concat()
    }
}
