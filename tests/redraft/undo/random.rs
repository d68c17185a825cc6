//! Seeded runs of turns that damage odd trees and git's data, beside the user's own saves and commits.

use super::{PAUSE, Way, round_trip, state, ways};
use crate::support::*;

const ODD_TREE: &str = "\
    mkdir -p a/b e src/cache; echo 1 > a/x; printf 'x\\r\\n\\0' > a/b/y; echo 3 > z; chmod 751 z
    ln -s z l; ln a/x twin; chmod 700 a/b; seq 9000 > big; seq 2 9000 > 'a/with space'
    printf 'cache/\\n*.key\\nbuild/\\n' > .gitignore; mkdir build; echo o > build/out
    echo c > src/cache/c; echo k > my.key
    printf 'top\\r\\n%s\\r\\n' 1 > src/crlf";

const PATHS: [&str; 17] = [
    "a",
    "a/x",
    "a/b",
    "a/b/y",
    "z",
    "l",
    "e",
    "new",
    "new/deep/w",
    "twin",
    "big",
    "src",
    "src/crlf",
    "my.key",
    "src/cache",
    "build",
    "build/out",
];

/// `N` stands for the call's number.
const GIT_COMMANDS: [&str; 12] = [
    "git add -A . ':!notes' ':!own'",
    "git add a z; git commit -qm N --allow-empty",
    "git reset -q HEAD~1",
    "git checkout -qb bN",
    "git checkout -q --detach",
    "git branch -D idea",
    "git tag tN; git tag -d v1",
    "git stash drop",
    "git stash -q -- a",
    "git clean -fdXq",
    "git rm -qrf a",
    "git reflog expire --expire-unreachable=now HEAD; git repack -adq",
];

/// The rounds take the ways in turn. The user commits to the branch `mine`, in a working tree of its own.
fn odd_world(round: u64) -> (World, Way) {
    let way = ways()[round as usize % ways().len()];
    let world = way.world();
    world.sh(ODD_TREE);
    world.put("notes", numbered(200));
    world.sh(
        "git init -q; git commit -qm one --allow-empty; git tag v1; git add a; git commit -qm two; git branch idea
         echo 2 >> a/b/y; git stash -q; git worktree add -qb mine ../mine",
    );
    (world, way)
}

/// One call. Its number makes each content and each command unique.
fn random_call(random: &mut fastrand::Rng, paths: &[&str], number: usize) -> Answer {
    let one = random.choice(paths).unwrap();
    let other = random.choice(paths).unwrap();
    let command = match random.u8(..16) {
        0 | 1 => return write(one, &format!("{number}\n")),
        2 => return edit("notes", &format!("= {number}\n"), "= 'model'\n"),
        3 => format!("rm -r {one}"),
        4 => format!("mv {one} {other}"),
        5 => format!("test -f {one} && chmod 600 {one} || chmod 750 {one}"),
        6 => format!("rm -rf {one}; ln -s e {one}"),
        7 => format!("rm -rf {one}; mkdir -p {one}"),
        8 => format!("seq {number} 7000 >> {one}"),
        9 => "ls".into(),
        10..15 => random
            .choice(GIT_COMMANDS)
            .unwrap()
            .replace('N', &number.to_string()),
        _ => format!("rm -rf {one}; echo {number} > {one}"),
    };
    shell(&format!("{command} # {number}"))
}

#[test]
fn undo_is_exact_and_undo_then_redo_is_the_identity() {
    for round in 0..if is_thorough() { 300 } else { 12 } {
        let mut random = fastrand::Rng::with_seed(round);
        let (world, _) = odd_world(round);
        let mut calls: Vec<Answer> = (0..6)
            .map(|number| random_call(&mut random, &PATHS, number))
            .collect();
        if random.u8(..4) == 0 {
            calls.insert(random.usize(..6), shell("rm -rf .git; git init -q"));
        }
        calls.push(write("surely", "changed\n"));
        round_trip(&world, calls);
    }
}

/// What a user would expect of undo and redo, with the trees that they would expect.
struct Expectation {
    world: World,
    way: Way,
    /// Each entry has the tree that reversing it should bring back.
    done: Vec<Entry>,
    undone: Vec<Entry>,
    /// The numbers of the lines that the user has changed in `notes`.
    users_lines: Vec<usize>,
    /// The user's newest commit, and what they last saved as `own`.
    users_work: String,
    has_heard_of_eviction: bool,
    is_cramped: bool,
    log: String,
}

struct Entry {
    tree: Tree,
    /// The user was warned, while the turn ran, that undo would not be whole.
    was_warned: bool,
}

impl Expectation {
    fn tree(&self) -> Tree {
        let mut tree = state(&self.world);
        tree.remove("own");
        let git = &mut tree.get_mut(".git").unwrap().1;
        let lines = git.split_inclusive(|&byte| byte == b'\n');
        *git = lines
            .filter(|line| !line.ends_with(b"refs/heads/mine\n"))
            .flatten()
            .copied()
            .collect();
        tree
    }

    fn users_work(&self) -> String {
        self.world
            .sh("git rev-parse mine; cat own 2>/dev/null || :")
    }

    fn turn(&mut self, mut calls: Vec<Answer>, number: usize, meanwhile: bool) {
        let tree = self.tree();
        calls.push(write(&format!("stamp{number}"), ""));
        let users =
            format!("echo {number} > own; git -C ../mine commit -qm {number} --allow-empty");
        // A scan could not tell the user's work from the command's.
        let meanwhile = meanwhile && self.way != Way::Scan;
        if meanwhile {
            self.world.sh("rm -f ../tmp/ready ../tmp/go");
            calls.push(shell(&format!(
                "echo {number} >> my.log; {PAUSE}; echo {number} >> my.log"
            )));
        }
        let redraft = self.world.start_unasked(calls);
        if meanwhile {
            self.world.while_paused(&users);
        }
        let run = finish(redraft).ends_with(0);
        if !meanwhile {
            self.world.sh(&users);
        }
        self.users_work = self.users_work();
        let warnings = run.field("warning", "message").join("\n");
        self.log += &format!(
            "turn {:?}\n{warnings}\n",
            run.events("tool_call")
                .iter()
                .map(|call| call["arguments"].to_string())
                .collect::<Vec<_>>()
        );
        self.has_heard_of_eviction |= warnings.contains("oldest changes");
        self.done.push(Entry {
            tree,
            was_warned: warnings.contains("cannot bring back"),
        });
        self.undone.clear();
    }

    fn edit_as_user(&mut self, line: usize) {
        self.users_lines.push(line);
        self.world
            .put("notes", self.with_users_edits(&self.world.bytes("notes")));
    }

    fn with_users_edits(&self, notes: &[u8]) -> Vec<u8> {
        let mut text = String::from_utf8(notes.to_vec()).unwrap();
        for line in &self.users_lines {
            text = text.replace(&format!("= {line}\n"), "= 'user'\n");
        }
        text.into()
    }

    /// Returns false once the user has been told of a loss, since no tree is expected after that.
    fn reverse(&mut self, command: &str) -> bool {
        let stack = if command == "undo" {
            &mut self.done
        } else {
            &mut self.undone
        };
        let Some(Entry {
            tree: mut expected,
            was_warned,
        }) = stack.pop()
        else {
            return true;
        };
        let notes = &mut expected.get_mut("notes").unwrap().1;
        *notes = self.with_users_edits(notes);

        let before = self.tree();
        let run = self.world.redraft(&[command]);
        let said = run.stdout + &run.stderr;
        self.log += &said;
        let tree = self.tree();
        assert_eq!(self.users_work(), self.users_work, "{}", self.log);
        let notes = &tree["notes"].1;
        assert_eq!(
            *notes,
            self.with_users_edits(notes),
            "the user's edit is lost:\n{}",
            self.log
        );

        // With little room the base of a merge may be gone. Undo then asks, and changes nothing.
        if self.is_cramped && said.contains("conflict with it") {
            assert_eq!(tree, before);
            return false;
        }

        let wrong = differences(&tree, &expected);
        if wrong.is_empty() {
            let other = if command == "undo" {
                &mut self.undone
            } else {
                &mut self.done
            };
            other.push(Entry {
                tree: before,
                was_warned: was_warned || said.contains("no room"),
            });
            self.has_heard_of_eviction |= said.contains("oldest changes");
            return true;
        }
        let was_told = was_warned || self.has_heard_of_eviction || said.contains("Left as it is");
        assert!(
            self.is_cramped && was_told,
            "{wrong:?} differ:\n{}",
            self.log
        );
        false
    }
}

#[test]
fn after_each_step_the_tree_is_the_expected_one_or_the_user_was_told() {
    let mut exact_steps = 0;
    let rounds = if is_thorough() { 300 } else { 12 };
    for round in 0..rounds {
        let mut random = fastrand::Rng::with_seed(round);
        let (world, way) = odd_world(round);
        let quota = random.choice([200_000, 50_000_000, 50_000_000]).unwrap();
        world.configure(&format!("[limits]\nundo_bytes = {quota}"));
        let mut expectation = Expectation {
            world,
            way,
            users_work: String::new(),
            done: Vec::new(),
            undone: Vec::new(),
            users_lines: Vec::new(),
            has_heard_of_eviction: false,
            is_cramped: quota < 1_000_000,
            log: format!("round {round}, quota {quota}\n"),
        };

        for step in 0..14 {
            match random.u8(..8) {
                0..3 => {
                    let numbers = step * 3..step * 3 + random.usize(1..=3);
                    let calls = numbers.map(|number| random_call(&mut random, &PATHS, number));
                    expectation.turn(calls.collect(), step, random.bool());
                }
                3 => expectation.edit_as_user(100 + step * 3),
                4..7 if !expectation.reverse("undo") => break,
                7 if !expectation.reverse("redo") => break,
                _ => exact_steps += 1,
            }
        }
    }
    assert!(
        exact_steps > 3 * rounds,
        "only {exact_steps} steps were checked"
    );
}
