//! Nothing is lost: each step of I/O fails in turn, the process is killed at random, and instances
//! race.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};

use crate::support::*;

/// No space, I/O error, no permission, read-only.
const ERRORS: [i32; 4] = if cfg!(windows) {
    [112, 1117, 5, 19]
} else {
    [28, 5, 13, 30]
};

/// Runs `trial` with each step failing, until one has no step left to fail. The error varies with
/// the step.
pub fn each_fault(trial: impl Fn(&dyn Fn(&World, &[&str]) -> Run) -> Run) {
    some_faults(1, trial);
}

/// Like [`each_fault`], but a quick run tries only one step in `stride`.
pub fn some_faults(stride: usize, trial: impl Fn(&dyn Fn(&World, &[&str]) -> Run) -> Run) {
    let every_error = is_thorough();
    let stride = if every_error { 1 } else { stride };
    for (lasting, shift) in ["once", "onwards"]
        .into_iter()
        .flat_map(|lasting| (0..if every_error { 4 } else { 1 }).map(move |shift| (lasting, shift)))
    {
        let faulty = |step: usize| {
            let fault = format!("{step} {} {lasting}", ERRORS[(step + shift) % 4]);
            println!("the fault {fault}");
            trial(&|world, arguments| {
                world
                    .command(arguments)
                    .env("REDRAFT_TEST_FAULT", &fault)
                    .output()
                    .unwrap()
                    .into()
            })
            .stderr
            .contains("fault: ")
        };
        assert!(
            (0..)
                .step_by(stride)
                .take_while(|&step| faulty(step))
                .count()
                * stride
                > 10
        );
    }
}

/// Kills the command at each step in turn, each time in a new world, until it has none left. The run
/// that is not killed is checked too.
pub fn each_kill(arguments: &[&str], make: impl Fn() -> World, check: impl Fn(&World, usize)) {
    some_kills(1, arguments, make, check);
}

/// Like [`each_kill`], but a quick run tries only one step in `stride`.
pub fn some_kills(
    stride: usize,
    arguments: &[&str],
    make: impl Fn() -> World,
    check: impl Fn(&World, usize),
) {
    for step in (0..).step_by(if is_thorough() { 1 } else { stride }) {
        println!("a kill at step {step}");
        let world = make();
        let is_killed = world.is_killed_at(step, arguments);
        check(&world, step);
        if !is_killed {
            return assert!(step > 10);
        }
    }
}

pub fn strays(world: &World) -> Vec<std::path::PathBuf> {
    let is_stray = |path: &std::path::PathBuf| {
        let is_note = path.is_file()
            && ["journal", "transactions"]
                .iter()
                .any(|name| path.parent().unwrap().ends_with(name));
        is_note || path.extension().is_some_and(|ending| ending == "tmp")
    };
    walk(&world.root).into_iter().filter(is_stray).collect()
}

#[test]
fn a_fault_at_any_step_of_a_write_or_a_save_leaves_old_or_new_and_one_report() {
    each_fault(|run_faulty| {
        let world = World::new();
        world.put("plain", "old\n");
        std::fs::hard_link(world.put("linked", "old\n"), world.project.join("twin")).unwrap();
        let edits = json!([{ "old_text": "old", "new_text": "the new" }]);
        let changes = [
            ("edit_file", json!({ "path": "plain", "edits": edits })),
            ("edit_file", json!({ "path": "linked", "edits": edits })),
            (
                "write_to_file",
                json!({ "path": "d/e/f", "content": "the new\n" }),
            ),
        ];
        world.server.script([calls(&changes)]);
        let run = run_faulty(&world, &["run", "--json", "--mode", "auto", "go"]).ends_with(0);
        let (statuses, saved) = (run.statuses(), run.events("done")[0]["saved"] == true);
        assert!(
            statuses.len() == 3
                && run.events("warning").len() <= 1
                && run.events("error").is_empty(),
            "{run:?}"
        );
        let reports =
            run.events("warning").len() + statuses.iter().filter(|status| *status != "ok").count();
        assert!(
            if saved {
                world.message_files().len() == 7
            } else {
                reports > 0
            },
            "{run:?}"
        );
        // A file with another link is written in place, and a lasting fault leaves mending it to
        // the next start.
        let torn = !["old\n", "the new\n"].contains(&&*world.text("twin"));
        assert_eq!(run.outputs()[1].contains("half written"), torn, "{run:?}");
        let next = if world.message_files().is_empty() {
            world.turn([])
        } else {
            world.next_turn([])
        };
        assert_eq!(next.events("warning").len(), usize::from(torn), "{next:?}");
        assert!(statuses[2] != "ok" || world.text("d/e/f") == "the new\n");
        let expected = |status: &String| if status == "ok" { "the new\n" } else { "old\n" };
        assert_eq!(
            [world.text("plain"), world.text("twin")],
            [expected(&statuses[0]), expected(&statuses[1])],
            "{run:?}"
        );
        assert_eq!(
            (world.entries().len(), strays(&world)),
            (if statuses[2] == "ok" { 6 } else { 3 }, vec![]),
            "{run:?}"
        );
        run
    });
}

#[test]
fn a_fault_at_any_step_of_an_undo_leaves_whole_files_and_it_can_be_finished_and_redone() {
    each_fault(|run_faulty| {
        let world = World::new();
        ["a", "b"]
            .iter()
            .for_each(|name| drop(world.put(name, "old\n")));
        let before = snapshot(&world.project);
        world.turn([
            edit("a", "old", "new"),
            edit("b", "old", "new"),
            write("d/c", "x"),
        ]);
        let (after, run) = (snapshot(&world.project), run_faulty(&world, &["undo"]));
        let now = snapshot(&world.project);
        assert!(
            now.iter().all(|(path, entry)| [&before, &after]
                .iter()
                .any(|state| state.get(path) == Some(entry))),
            "{run:?}"
        );
        assert!(
            now == before || now == after || run.stderr.contains("try again to finish"),
            "{run:?}"
        );
        assert_eq!(
            run.stderr.matches("error: ").count(),
            usize::from(run.code != Some(0)),
            "{run:?}"
        );
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!((snapshot(&world.project), strays(&world)), (before, vec![]));
        world.redraft(&["redo"]).ends_with(0);
        assert_eq!(snapshot(&world.project), after, "{run:?}");
        run
    });
}

#[test]
fn an_undo_that_is_killed_at_any_step_lands_whole_or_not_at_all() {
    let untouched = || {
        let world = World::new();
        world.put("a", "old\n");
        world.put("b", "old\n");
        world
    };
    let changed = || {
        let world = untouched();
        world.turn([
            edit("a", "old", "new"),
            edit("b", "old", "new"),
            write("d/c", "x"),
        ]);
        world
    };
    let [before, after] = [untouched(), changed()].map(|world| snapshot(&world.project));
    each_kill(&["undo"], changed, |world, step| {
        world.turn([]);
        let now = snapshot(&world.project);
        assert!(
            now == before || now == after,
            "killed at step {step}: {now:?}"
        );
        assert!(
            walk(&world.home.join("journal"))
                .iter()
                .all(|path| path.is_dir()),
            "killed at step {step}"
        );
    });
}

#[test]
fn a_kill_at_a_random_moment_loses_nothing_that_was_acknowledged() {
    let trials = if is_thorough() { 50 } else { 2 };
    let (mut random, version) = (fastrand::Rng::with_seed(11), |n: usize| {
        numbered(50).replace("value", &format!("v{n}"))
    });
    for _ in 0..trials {
        let (world, mut acknowledged) = (World::new(), Vec::new());
        world.turn([write("d/f", &version(0))]);
        for _ in 0..20 {
            let mut child = world.start(
                &["--mode", "full", "-c", "go"],
                [read("d/f")]
                    .into_iter()
                    .chain((1..9).map(|n| write("d/f", &version(n)))),
            );
            let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
            let early: Vec<_> = lines.by_ref().take(random.usize(..16)).collect();
            std::thread::sleep(std::time::Duration::from_micros(random.u64(..4000)));
            child.kill().and_then(|()| child.wait()).unwrap();
            let events = early
                .into_iter()
                .chain(lines)
                .filter_map(|line| serde_json::from_str::<Value>(&line.ok()?).ok());
            acknowledged.extend(
                events
                    .filter(|event| event["type"] == "tool_result")
                    .map(|event| event["id"].to_string()),
            );
            assert!(
                (0..9).any(|n| world.text("d/f") == version(n)),
                "a torn file"
            );
        }
        assert!(world.next_turn([]).events("warning").is_empty());
        let stored: String = world
            .message_files()
            .iter()
            .map(|path| std::fs::read_to_string(path).unwrap())
            .collect();
        assert!(
            acknowledged
                .iter()
                .all(|id| stored.contains(&format!("\"call\":{id}")))
        );
        assert_eq!(world.entries(), ["d", "d/f"]);
        // Another instance may be writing there, so those go only once they are old.
        let shelves = ["copies", "bases", "spares", "staged"];
        for stray in strays(&world) {
            let folder = stray.parent().unwrap();
            assert!(
                shelves.iter().any(|name| folder.ends_with(name)),
                "{stray:?}"
            );
        }
    }
}

#[test]
fn an_undo_that_was_killed_half_way_is_finished_and_can_be_redone() {
    let world = World::new();
    ["a", "b"]
        .iter()
        .for_each(|name| drop(world.put(name, "old\n")));
    world.turn([edit("a", "old", "new"), edit("b", "old", "new")]);
    world.redraft(&["undo"]).ends_with(0);
    std::fs::remove_file(world.message_files().pop().unwrap()).unwrap();
    world.put("b", "new\n");
    assert_has(world.redraft(&["redo"]).ends_with(1).stderr, "undo again");
    for (command, text) in [("undo", "old\n"), ("redo", "new\n"), ("undo", "old\n")] {
        world.redraft(&[command]).ends_with(0);
        assert_eq!([world.text("a"), world.text("b")], [text; 2]);
    }
}

#[test]
fn a_killed_writers_unfinished_copy_goes() {
    let world = World::new();
    world.turn([write("a", "1")]);
    let copies = walk(&world.home)
        .into_iter()
        .find(|path| path.ends_with("bases"))
        .unwrap();
    std::fs::File::create(copies.join(".redraft-0.tmp"))
        .unwrap()
        .set_modified(std::time::UNIX_EPOCH)
        .unwrap();
    world.turn([write("b", "2")]);
    assert!(strays(&world).is_empty());
}

#[test]
fn eight_instances_lose_no_session_and_no_edit() {
    let world = World::new();
    world.put("f", numbered(80));
    let servers: Vec<_> = (0..8).map(|_| Server::start()).collect();
    world.configure(
        &servers
            .iter()
            .enumerate()
            .map(|(n, server)| format!("[providers.p{n}]\nbase_url = \"{}/v1\"\n", server.url))
            .collect::<String>(),
    );
    let start = |(n, server): (usize, &Server)| {
        server.script((0..5).map(|step| {
            edit(
                "f",
                &format!("value_{} =", n * 10 + step * 2),
                &format!("done_{n}_{step} ="),
            )
        }));
        world
            .command(&[
                "run",
                "--json",
                "--mode",
                "auto",
                "--model",
                &format!("p{n}/m"),
                "go",
            ])
            .spawn()
            .unwrap()
    };
    let runs: Vec<_> = servers
        .iter()
        .enumerate()
        .map(start)
        .collect::<Vec<_>>()
        .into_iter()
        .map(finish)
        .collect();
    assert_eq!(
        runs.iter().flat_map(Run::statuses).collect::<HashSet<_>>(),
        ["ok".into()].into()
    );
    assert_eq!(
        (
            world.text("f").matches("done_").count(),
            world.redraft(&["sessions"]).stdout.lines().count()
        ),
        (40, 8)
    );
}
