//! Seeded runs of turns, the user's own edits, undo and redo, over odd trees.

use super::{round_trip, unasked};
use crate::support::*;

const ODD_TREE: &str = "\
    mkdir -p a/b e src/cache; echo 1 > a/x; printf 'x\\r\\n\\0' > a/b/y; echo 3 > z; chmod 751 z
    ln -s z l; ln a/x twin; chmod 700 a/b; seq 9000 > big; seq 2 9000 > 'a/with space'
    printf 'cache/\\n*.key\\n' > .gitignore; echo c > src/cache/c; echo k > my.key
    printf 'top\\r\\n%s\\r\\n' 1 > src/crlf";

const PATHS: [&str; 14] = [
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
];

fn odd_world(round: u64) -> World {
    let world = World::new();
    world.sh(ODD_TREE);
    world.put("notes", numbered(200));
    if round % 2 == 1 {
        world.sh("git init -q; git add a; git commit -qm one");
    }
    world
}

/// One call. Its number makes each content and each command unique.
fn random_call(random: &mut fastrand::Rng, paths: &[&str], number: usize) -> Answer {
    let one = random.choice(paths).unwrap();
    let other = random.choice(paths).unwrap();
    let command = match random.u8(..11) {
        0 | 1 => return write(one, &format!("{number}\n")),
        2 => return edit("notes", &format!("= {number}\n"), "= 'model'\n"),
        3 => format!("rm -r {one}"),
        4 => format!("mv {one} {other}"),
        5 => format!("test -f {one} && chmod 600 {one} || chmod 750 {one}"),
        6 => format!("rm -rf {one}; ln -s e {one}"),
        7 => format!("rm -rf {one}; mkdir -p {one}"),
        8 => format!("seq {number} 7000 >> {one}"),
        9 => "ls".into(),
        _ => format!("rm -rf {one}; echo {number} > {one}"),
    };
    shell(&format!("{command} # {number}"))
}

#[test]
fn undo_is_exact_and_undo_then_redo_is_the_identity() {
    for round in 0..if is_thorough() { 300 } else { 10 } {
        let mut random = fastrand::Rng::with_seed(round);
        let world = odd_world(round);
        world.sh("rm -r .gitignore");
        let mut calls: Vec<Answer> = (0..6)
            .map(|number| random_call(&mut random, &PATHS, number))
            .collect();
        calls.push(write("surely", "changed\n"));
        round_trip(&world, calls);
    }
}

/// What a user would expect of undo and redo, with the trees that they would expect.
struct Expectation {
    world: World,
    /// Each entry has the tree that reversing it should bring back.
    done: Vec<Entry>,
    undone: Vec<Entry>,
    /// The numbers of the lines that the user has changed in `notes`.
    users_lines: Vec<usize>,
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
        let mut tree = snapshot(&self.world.project);
        tree.retain(|path, _| path != ".git" && !path.starts_with(".git/"));
        tree
    }

    fn turn(&mut self, mut calls: Vec<Answer>, number: usize) {
        let tree = self.tree();
        calls.push(write("stamp", &format!("{number}\n")));
        let run = unasked(&self.world, calls);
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
        // What a command adds to ignored files is outside undo, as the manual says.
        let content = |tree: &Tree, path: &str| tree.get(path).map(|(_, content)| content.clone());
        let is_ignored = |path: &str| path.contains("cache") || path.contains(".key");
        let is_addition = |path: &str| {
            content(&expected, path)
                .is_none_or(|old| content(&tree, path).is_some_and(|new| new.starts_with(&old)))
        };
        // A new file stays if it may hold the only copy of something, and so do the folders above
        // it.
        let is_named_extra = |path: &str| {
            !expected.contains_key(path)
                && (said.contains("may hold")
                    || said.contains("holds other files")
                    || said.contains("elsewhere before"))
        };
        let is_explained =
            |path: &String| (is_ignored(path) && is_addition(path)) || is_named_extra(path);
        let was_told = was_warned || self.has_heard_of_eviction || said.contains("Left as it is");
        assert!(
            was_told || wrong.iter().all(is_explained),
            "{wrong:?} differ, untold:\n{}",
            self.log
        );
        false
    }
}

#[test]
fn after_each_step_the_tree_is_the_expected_one_or_the_user_was_told() {
    let mut exact_steps = 0;
    let rounds = if is_thorough() { 300 } else { 10 };
    for round in 0..rounds {
        let mut random = fastrand::Rng::with_seed(round);
        let world = odd_world(round);
        let quota = random.choice([80_000, 200_000, 2_000_000]).unwrap();
        world.configure(&format!("[limits]\nundo_bytes = {quota}"));
        let mut expectation = Expectation {
            world,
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
                    expectation.turn(calls.collect(), step);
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
