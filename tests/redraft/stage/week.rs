//! A seeded working week. The user saves, commits, stashes, switches branch, pulls and rebases, during
//! turns and between them. Each side writes lines of its own, so the result is known exactly.

use std::process::Command;

use super::each_view;
use crate::support::*;

const FILES: [&str; 3] = ["one.txt", "src/two.txt", "src/deep/three.txt"];
const LINES: usize = 120;
const TURNS: usize = 4;

/// Where the user's uncommitted work is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    OnMain,
    Stashed,
    /// It is stashed, and another branch is checked out.
    Away,
}

/// Makes the steps of both sides, and knows what the project has to hold in the end.
struct Week {
    random: fastrand::Rng,
    place: Place,
    /// The lines that nobody has used yet. They lie far enough apart to be merged.
    free: Vec<(usize, usize)>,
    expected: [Vec<String>; 3],
    new_files: Vec<String>,
}

impl Week {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut free = Vec::from_iter(
            (0..3).flat_map(|file| (0..LINES).step_by(4).map(move |line| (file, line))),
        );
        random.shuffle(&mut free);
        let lines = Vec::from_iter((0..LINES).map(|line| format!("line {line}")));
        Self {
            random,
            place: Place::OnMain,
            free,
            expected: [lines.clone(), lines.clone(), lines],
            new_files: Vec::new(),
        }
    }

    /// Takes a free line. Returns its file, its text, and the text that it is to get.
    fn take_line(&mut self, author: &str, lasts: bool) -> (&'static str, String, String) {
        let (file, line) = self.free.pop().unwrap();
        let text = format!("{author} {line}");
        if lasts {
            self.expected[file][line].clone_from(&text);
        }
        (FILES[file], format!("line {line}"), text)
    }

    fn change_line(&mut self, author: &str, lasts: bool) -> String {
        let (file, old, new) = self.take_line(author, lasts);
        replace(file, &old, &new)
    }

    fn new_file(&mut self, author: &str) -> String {
        let name = format!(
            "{}{author}-{}",
            self.random.choice(["", "src/", "src/deep/"]).unwrap(),
            self.new_files.len()
        );
        self.new_files.push(name.clone());
        format!("echo {name} > {name}")
    }

    fn users_step(&mut self) -> String {
        const STASH: &str = "echo x > unsaved; git stash -qu";
        let (place, script) = match (self.place, self.random.u8(..6)) {
            (Place::OnMain, 0) => (Place::OnMain, self.change_line("user", true)),
            (Place::OnMain, 1) => (Place::OnMain, self.new_file("user")),
            (Place::OnMain, 2) => (
                Place::OnMain,
                format!(
                    "{}; git add -A; git commit -qm mine",
                    self.change_line("user", true)
                ),
            ),
            (Place::OnMain, 3) => (Place::OnMain, self.pull()),
            (Place::OnMain, _) => (Place::Stashed, STASH.into()),
            (Place::Stashed, 0) => (Place::Stashed, self.pull()),
            (Place::Stashed, 1..=3) => (Place::Away, "git switch -q side".into()),
            (Place::Stashed, _) => (Place::OnMain, "git stash pop -q; rm unsaved".into()),
            (Place::Away, 0 | 1) => (
                Place::Away,
                format!(
                    "{}; git commit -qam aside",
                    self.change_line("aside", false)
                ),
            ),
            (Place::Away, 2) => (Place::Away, "git rebase -q main; git gc -q".into()),
            (Place::Away, _) => (Place::Stashed, "git switch -q main".into()),
        };
        self.place = place;
        script
    }

    fn pull(&mut self) -> String {
        let theirs = self.change_line("upstream", true);
        format!(
            "(cd ../upstream; {theirs}; git commit -qam theirs); git pull -q --rebase --autostash ../upstream main"
        )
    }

    fn way_home(&self) -> &'static str {
        match self.place {
            Place::OnMain => "true",
            Place::Stashed => "git stash pop -q; rm unsaved",
            Place::Away => "git switch -q main; git stash pop -q; rm unsaved",
        }
    }

    fn models_step(&mut self) -> Answer {
        const GIT: &str = "git -c user.name=m -c user.email=m@example.com";
        match self.random.u8(..6) {
            0 | 1 => {
                let (file, old, new) = self.take_line("model", true);
                edit(file, &format!("{old}\n"), &format!("{new}\n"))
            }
            2 => shell(&self.new_file("model")),
            3 => shell(&format!(
                "{}; {GIT} stash -q; {GIT} stash pop -q",
                self.change_line("model", true)
            )),
            4 => shell(&format!(
                "{}; {GIT} commit -qam staged",
                self.change_line("model", true)
            )),
            _ => shell(&self.change_line("model", true)),
        }
    }
}

fn replace(file: &str, old: &str, new: &str) -> String {
    format!("sed 's/^{old}$/{new}/' {file} > {file}.new; mv {file}.new {file}")
}

/// Has the user run this script right before the answer is sent.
fn after_script(world: &World, script: String, answer: Answer) -> Answer {
    let mut command = Command::new("sh");
    command
        .args(["-ec", &script])
        .current_dir(&world.project)
        .env_clear()
        .envs(world.environment.clone());
    answer.after(move || assert!(command.output().unwrap().status.success(), "{script}"))
}

#[test]
fn neither_sides_work_is_ever_lost() {
    for seed in 0..if is_thorough() { 200 } else { 5 } {
        for (view, world) in each_view().enumerate() {
            let mut week = Week::new(seed);
            for (file, lines) in FILES.iter().zip(&week.expected) {
                world.put(file, lines.join("\n") + "\n");
            }
            world.sh("mkdir ../user; git config --global user.name u; git config --global user.email u@example.com; git add .; git commit -qm start; git branch -M main; git branch side; git clone -q . ../upstream");
            // The first turn takes out some of the user's uncommitted work, as a stash does too.
            let (file, plain, debug) = week.take_line("debug", false);
            world.sh(&format!(
                "{}; echo temporary > scratch",
                replace(file, &plain, &debug)
            ));
            world.staged([shell(&format!(
                "{}; rm scratch",
                replace(file, &debug, &plain)
            ))]);

            let mut story = format!("seed {seed}, view {view}");
            for _ in 0..TURNS {
                for _ in 0..week.random.u8(..3) {
                    let script = week.users_step();
                    story += &format!("\n{script}");
                    world.sh(&script);
                }
                let mut answers = Vec::new();
                for _ in 0..3 {
                    let script = week.users_step();
                    story += &format!("\n  during: {script}");
                    answers.push(after_script(&world, script, week.models_step()));
                }
                let run = world.staged_again(answers);
                assert_eq!(run.statuses(), ["ok"; 3], "{story}\n{run:?}");
            }
            world.sh(week.way_home());

            let refs = world.sh("git for-each-ref; git stash list");
            let before = snapshot(&world.project);
            let applied = world.redraft(&["stage", "apply"]);
            assert_eq!(applied.code, Some(0), "{story}\n{applied:?}");
            for (file, lines) in FILES.iter().zip(&week.expected) {
                assert_eq!(world.text(file), lines.join("\n") + "\n", "{story}");
            }
            for name in &week.new_files {
                assert_eq!(world.text(name), format!("{name}\n"), "{story}");
            }
            assert_eq!(
                world.sh(
                    "ls | grep -e scratch -e unsaved || true; git for-each-ref; git stash list"
                ),
                refs,
                "{story}"
            );
            world.redraft(&["undo"]).ends_with(0);
            assert_eq!(
                differences(&snapshot(&world.project), &before),
                [].into(),
                "{story}"
            );
        }
    }
}
