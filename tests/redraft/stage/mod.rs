//! Stage mode. Most tests run once with an overlay and once with a copy.
//!
//! Where the machine gives no namespaces, the first kind is a copy too. The tests in which the model
//! runs commands need a sandbox, since commands ask without one. All others run on every system.

#[cfg(unix)]
mod checks;
mod choices;
mod commits;
mod conflicts;
mod copies;
mod counted;
mod dependencies;
mod editor;
#[cfg(debug_assertions)]
mod faults;
mod git;
mod leaks;
mod making;
mod random;
mod review;
mod saves;
mod scripting;
mod tree;
mod trying;
mod undo;
mod undo_of_ignored;
mod upkeep;
mod view;
mod week;
mod writers;

use crate::support::*;

const KINDS: &[&str] = if cfg!(target_os = "linux") {
    &["auto", "copy"]
} else {
    &["copy"]
};

/// A small repository, with an ignored file and an ignored folder.
fn project(kind: &str, more: &str) -> World {
    fill(World::new(), kind, more)
}

fn project_for_commands(kind: &str, more: &str) -> Option<World> {
    Some(fill(sandboxed()?, kind, more))
}

fn fill(world: World, kind: &str, more: &str) -> World {
    let signals = world.signals();
    std::fs::create_dir(&signals).unwrap();
    world.configure(&format!(
        "[sandbox]\nwritable = [{signals:?}]\n[stage]\nkind = \"{kind}\"\n{more}"
    ));
    world.put("app.py", numbered(40));
    world.put("src/lib.py", "lib = 1\n");
    world.put(".gitignore", ".env\nbuild/\n");
    world.sh("git init -q; git add .; git commit -qm one; echo A=1 > .env; mkdir build; echo old > build/out");
    world
}

fn with_identity(world: World) -> World {
    world
        .sh("git config user.name Tester; git config user.email t@example.com; git branch -M main");
    world
}

/// Both kinds, and a copy at a path of its own, which is what a machine without namespaces gets.
fn each_view() -> impl Iterator<Item = World> {
    each_kind_for_commands().chain(without_namespaces())
}

fn without_namespaces() -> Option<World> {
    let mut world = project_for_commands("copy", "").filter(|_| cfg!(debug_assertions))?;
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", "no-namespaces".into()));
    Some(world)
}

fn each_kind() -> impl Iterator<Item = World> {
    KINDS.iter().map(|kind| project(kind, ""))
}

fn each_kind_for_commands() -> impl Iterator<Item = World> {
    KINDS
        .iter()
        .filter_map(|kind| project_for_commands(kind, ""))
}

#[cfg(target_os = "linux")]
fn overlay() -> Option<World> {
    crate::sandbox::contained()?;
    project_for_commands("overlay", "")
}

impl World {
    /// Commands can write here for real, so a test and a command can wait for each other.
    fn signals(&self) -> std::path::PathBuf {
        self.root.join("signals")
    }

    /// A command that gives the signal `ready`, and then waits for the signal `go`.
    fn pause(&self) -> String {
        format!(
            "touch {0}/ready; until [ -e {0}/go ]; do sleep 0.01; done",
            self.signals().display()
        )
    }

    /// Has the user run this script once a command has paused, and then lets that go on.
    fn during_pause(&self, script: &str) {
        until("the command to pause", || {
            self.signals().join("ready").exists()
        });
        self.sh(script);
        std::fs::write(self.signals().join("go"), "").unwrap();
    }

    #[track_caller]
    fn staged(&self, answers: impl IntoIterator<Item = Answer>) -> Run {
        self.run(&["--mode", "stage", "go"], answers).ends_with(0)
    }

    #[track_caller]
    fn staged_again(&self, answers: impl IntoIterator<Item = Answer>) -> Run {
        self.run(&["--mode", "stage", "-c", "go on"], answers)
            .ends_with(0)
    }

    /// Runs `redraft stage`, which has to succeed, and returns what it printed.
    #[track_caller]
    fn stage(&self, arguments: &[&str]) -> String {
        self.redraft(&[&["stage"], arguments].concat())
            .ends_with(0)
            .stdout
    }

    fn stages(&self) -> Vec<Value> {
        serde_json::from_str(&self.stage(&["list", "--json"])).unwrap()
    }

    /// Saves a file as an editor does, by a rename, right before the answer is sent.
    fn saving(&self, path: &str, text: &str, answer: Answer) -> Answer {
        let (path, text) = (self.project.join(path), text.to_owned());
        answer.after(move || save(&path, &text))
    }
}

fn save(path: &std::path::Path, text: &str) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    let temporary = path.with_extension("saving");
    std::fs::write(&temporary, text).unwrap();
    std::fs::rename(temporary, path).unwrap();
}

impl Run {
    /// Each file of the `staged` event, as "change path".
    fn staged_files(&self) -> Vec<String> {
        let events = self.events("staged");
        let files = events
            .iter()
            .flat_map(|event| event["files"].as_array().unwrap());
        files
            .map(|file| {
                format!(
                    "{} {}",
                    file["change"].as_str().unwrap(),
                    file["path"].as_str().unwrap()
                )
            })
            .collect()
    }
}

/// The lines of `app.py`, with the given ones changed.
fn app_with(changes: &[(usize, &str)]) -> String {
    let mut text = numbered(40);
    for (line, value) in changes {
        text = text.replace(&format!("= {line}\n"), &format!("= {value}\n"));
    }
    text
}

fn set_line(line: usize, value: &str) -> Answer {
    edit("app.py", &format!("= {line}\n"), &format!("= {value}\n"))
}
