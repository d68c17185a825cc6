//! Undo, redo and rewind.

mod basics;
// These need modes, links, and names that only Unix has.
#[cfg(unix)]
mod exact;
#[cfg(debug_assertions)]
mod faults;
mod git;
mod ignored;
#[cfg(target_os = "linux")]
mod journal;
mod late;
#[cfg(target_os = "linux")]
mod later;
#[cfg(unix)]
mod random;
mod room;
mod scan;
mod sessions;

use std::path::PathBuf;

use crate::support::*;

/// One way in which commands are recorded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Way {
    Journal,
    JournalAsUser,
    JournalWithoutNamespaces,
    Scan,
}

impl Way {
    pub fn world(self) -> World {
        println!("recorded by {self:?}");
        let mut world = World::new();
        world.drops_root = self != Self::Journal && can_drop_root();
        if self != Self::Scan {
            world.undo_mode = "auto";
        }
        if self == Self::JournalWithoutNamespaces {
            world
                .environment
                .push(("REDRAFT_TEST_SANDBOX", "no-namespaces".into()));
        }
        for name in [
            "GIT_AUTHOR_NAME",
            "GIT_AUTHOR_EMAIL",
            "GIT_COMMITTER_NAME",
            "GIT_COMMITTER_EMAIL",
        ] {
            world.environment.push((name, "t".into()));
        }
        world
    }
}

/// The ways that this machine has.
pub fn ways() -> Vec<Way> {
    [journals(), vec![Way::Scan]].concat()
}

pub fn journals() -> Vec<Way> {
    static HAS_JOURNAL: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        sandboxed().is_some_and(|world| world.redraft(&["doctor"]).stdout.contains("journal"))
    });
    if *HAS_JOURNAL {
        vec![
            Way::Journal,
            Way::JournalAsUser,
            Way::JournalWithoutNamespaces,
        ]
    } else {
        if cfg!(target_os = "linux") {
            skip_without_sandbox("no call can be held");
        }
        Vec::new()
    }
}

/// The binary may lie in root's own home.
pub fn can_drop_root() -> bool {
    static CAN: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
        let mut world = World::new();
        world.drops_root = true;
        world.command(&["--version"]).output().is_ok()
    });
    *CAN
}

impl World {
    /// A turn in which nothing asks, in the newest session if there is one.
    fn start_unasked(&self, answers: impl IntoIterator<Item = Answer>) -> std::process::Child {
        let mut arguments = vec!["--mode", self.undo_mode, "go"];
        if !self.message_files().is_empty() {
            arguments.push("--continue");
        }
        self.start(&arguments, answers)
    }

    #[track_caller]
    fn undo(&self) -> String {
        self.redraft(&["undo"]).ends_with(0).stdout
    }

    /// Runs the user's script while a command waits in [`PAUSE`].
    fn while_paused(&self, script: &str) {
        until("the command to pause", || {
            self.root.join("tmp/ready").exists()
        });
        self.sh(script);
        std::fs::write(self.root.join("tmp/go"), "").unwrap();
    }
}

/// A command waits here for [`World::while_paused`].
const PAUSE: &str = "touch ../tmp/ready; until test -e ../tmp/go; do sleep 0.01; done";

#[track_caller]
pub fn unasked(world: &World, answers: impl IntoIterator<Item = Answer>) -> Run {
    finish(world.start_unasked(answers)).ends_with(0)
}

/// What a run has warned of, but for what depends on the machine.
fn warnings(run: &Run) -> Vec<String> {
    let mut warnings = run.field("warning", "message");
    warnings.retain(|warning| !warning.contains("gets no namespaces"));
    warnings
}

/// The project's files, and what git says of it.
fn state(world: &World) -> Tree {
    let mut tree = snapshot(&world.project);
    let is_gits = |path: &str| path.split(['/', '\\']).any(|part| part == ".git");
    let repositories = Vec::from_iter(tree.keys().filter(|path| path.ends_with(".git")).cloned());
    for folder in &repositories {
        let said = world.sh(&format!(
            "export GIT_DIR='{folder}'; git for-each-ref | grep -v refs/remotes/ || :; git symbolic-ref -q HEAD || git rev-parse HEAD
             git log -g --format='%H %gs' refs/stash 2>/dev/null || :; git ls-files --stage -v; git config --local --list
             git fsck --no-dangling --no-progress 2>&1 | grep -v ^notice || :"
        ));
        tree.get_mut(folder).unwrap().1 = said.into();
    }
    tree.retain(|path, _| !is_gits(path) || repositories.contains(path));
    tree
}

/// Checks that the turn changes something, that undo takes it back exactly, and that redo makes it
/// again.
#[track_caller]
pub fn round_trip(world: &World, answers: impl IntoIterator<Item = Answer>) -> Run {
    let before = state(world);
    let run = unasked(world, answers);
    let after = state(world);
    assert_ne!(before, after, "{}", run.stdout);
    for (command, expected) in [("undo", &before), ("redo", &after), ("undo", &before)] {
        let said = world.redraft(&[command]).ends_with(0).stdout;
        let now = state(world);
        let text = |tree: &Tree, path| {
            tree.get(path)
                .map(|(_, bytes)| String::from_utf8_lossy(bytes).into_owned())
        };
        for path in &differences(&now, expected) {
            assert_eq!(
                text(&now, path),
                text(expected, path),
                "{path} after the {command}:
{said}
{}",
                run.stdout
            );
        }
        assert!(
            now == *expected,
            "modes differ after:
{said}"
        );
    }
    run
}

/// The files that hold what recorded changes have replaced.
fn copies(world: &World) -> Vec<PathBuf> {
    let mut files = walk(&world.home.join("projects"));
    files.retain(|path| path.parent().unwrap().ends_with("copies"));
    files
}
