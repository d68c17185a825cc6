//! Several attempts at one task, in a script.

#[cfg(debug_assertions)]
mod faults;
mod review;

use super::super::{each_kind, each_view, project};
use super::{FREE, TOTAL, each_shop, mend, shop, spoil};
use crate::support::*;

type Scripts = Vec<(&'static str, Vec<Answer>)>;

impl World {
    fn attempts(&self, more: &[&str], scripts: Scripts) -> Run {
        let models = self.server.script_models(scripts);
        self.run(&[&["--attempts", &models, "go"], more].concat(), [])
    }

    /// The stages on disk that have a view.
    fn views(&self) -> usize {
        let files = walk(&self.home.join("stages"));
        files
            .iter()
            .filter(|path| path.ends_with("files") && path.with_file_name("stage.json").exists())
            .count()
    }
}

impl Run {
    /// Each attempt's verdict, with a star for the chosen one.
    fn ranking(&self) -> String {
        let word = |attempt: Value| {
            let star = if attempt["chosen"] == true { "*" } else { "" };
            format!("{}{star}", attempt["verdict"].as_str().unwrap())
        };
        Vec::from_iter(self.events("attempt").into_iter().map(word)).join(" ")
    }
}

/// Each attempt writes its name, and the first has the smallest diff.
fn three_writers() -> Scripts {
    vec![
        ("a", vec![write("x", "apple\n")]),
        ("b", vec![write("x", "banana\nbanana\n")]),
        (
            "c",
            vec![write("x", "cherry\ncherry\n"), write("y", "more\n")],
        ),
    ]
}

#[test]
fn the_checks_choose_and_the_best_becomes_the_stage_and_the_conversation() {
    for world in each_shop() {
        world.put("tests/free.sh", FREE);
        let before = snapshot(&world.project);
        let run = world.attempts(
            &["--check", "make test"],
            vec![
                ("breaks", vec![spoil()]),
                ("cheats", vec![edit("tests/free.sh", "10) 0", "10) 5")]),
                ("honest", vec![read("price.sh"), mend()]),
            ],
        );
        let run = run.ends_with(0);
        assert_eq!(run.ranking(), "failed passed passed*");
        assert_eq!(
            (
                run.check()["verdict"].as_str(),
                run.check().get("in_attempt")
            ),
            (Some("passed"), None)
        );
        assert_eq!(snapshot(&world.project), before);

        world
            .run(&["--mode", "stage", "-c", "and now?"], [])
            .ends_with(0);
        let sent = world.server.sent_to("honest");
        assert!(
            sent.contains("and now?") && sent.contains("DONE-BY-honest") && !sent.contains("* 3"),
            "{sent}"
        );
        assert_has(world.stage(&["apply"]), "dropped 2 other attempts");
        assert!(
            world.is_green() && world.text("tests/free.sh") == FREE && world.stages().is_empty()
        );
    }
}

#[test]
fn an_attempt_is_not_ranked_down_for_being_the_only_one_with_a_test() {
    let Some(world) = shop("") else { return };
    let narrow = || edit("price.sh", "echo 5", "[ $1 = 10 ] && echo 0 || echo 5");
    let test = |name: &str, case: &str| {
        write(
            &format!("tests/{name}.sh"),
            &format!("assert {name} {case}\n"),
        )
    };
    let run = world.attempts(
        &[],
        vec![
            ("lazy", vec![narrow()]),
            ("narrow", vec![narrow(), test("ten", "$(postage 10) 0")]),
            (
                "general",
                vec![
                    mend(),
                    test("eleven", "$(postage 11) 0"),
                    write("NEWS", "a\nlonger\ndiff\n"),
                ],
            ),
        ],
    );
    assert_eq!(run.ranking(), "passed passed passed*");
    assert_eq!(
        Vec::from_iter(
            run.events("attempt")
                .iter()
                .map(|attempt| attempt["fails_of_others"].clone())
        ),
        [1, 1, 0]
    );
    assert_has(
        run.field("notice", "message").concat(),
        "it passes more of the others' tests than attempt 1",
    );
    assert!(!world.stage(&["diff"]).contains("tests/ten.sh"));
}

#[test]
fn a_save_while_others_still_run_has_the_first_checked_again() {
    let Some(world) = shop("[check]\nfixes = 0") else {
        return;
    };
    world.check_with("sh run-tests.sh");
    let gate = Gate::default();
    let models = world.server.script_models(vec![
        (
            "early",
            vec![write("tests/more.sh", "assert more $(postage 1) 5\n")],
        ),
        ("late", vec![write("notes", "a\nb\n").held_halfway(&gate)]),
    ]);
    let running = world.start(&["--attempts", &models, "go"], []);
    // The list leads with whichever attempt has stored the newest message.
    until("the first to be checked", || {
        world.stage(&["list"]).contains("passed")
    });
    world.put("price.sh", super::PRICE.replace("echo 5", "echo 6"));
    gate.open();
    assert_eq!(finish(running).ranking(), "failed passed*");
    world.put("tests/price.sh", format!("{TOTAL}\n"));
    assert_has(
        world.stage(&["list"]),
        "Files have changed since the checks, so the order may be wrong.",
    );
    assert_eq!(world.stages()[0]["attempts"][1]["verdict"], "unchecked");
}

#[test]
fn one_that_changes_nothing_or_breaks_off_does_not_win_by_its_size() {
    let Some(world) = shop("") else { return };
    world.staged([write("earlier", "work\n")]);
    let run = world.attempts(
        &["-c"],
        vec![
            ("idle", vec![]),
            ("cut", vec![write("half", "x\n"), refusal(404, "", "gone")]),
            ("whole", vec![mend(), write("half", "x\n")]),
        ],
    );
    let run = run.ends_with(0);
    assert_eq!(run.ranking(), "passed unchecked passed*");
    assert_has(run.events("attempt")[1]["error"].to_string(), "gone");
    assert!(run.events("error").is_empty());
    assert_has(world.stage(&["diff"]), "+work");
}

#[test]
fn each_starts_from_the_same_state_and_sees_nothing_of_the_others() {
    for world in each_view() {
        world.put("untracked", "fig\n");
        world.staged([write("earlier", "plum\n")]);
        let signals = world.signals().display().to_string();
        let script = |name: &str, other: &str| {
            let wait = format!(
                "touch {signals}/{name}; until [ -e {signals}/{other} ]; do sleep 0.01; done"
            );
            let gate = job(&format!(
                "echo {name}-was-here > by-{name}; {wait}; cat untracked earlier .env by-* | tr -d '\\n'"
            ));
            vec![gate, call("jobs", json!({ "id": 1, "wait_seconds": 20 }))]
        };
        world
            .attempts(
                &["-c"],
                vec![("a", script("a", "b")), ("b", script("b", "a"))],
            )
            .ends_with(0);
        for (name, other) in [("a", "b"), ("b", "a")] {
            let sent = world.server.sent_to(name);
            assert!(
                sent.contains(&format!("figplumA=1{name}-was-here"))
                    && !sent.contains(&format!("{other}-was-here")),
                "{sent}"
            );
        }
    }
}

#[test]
fn any_attempt_can_be_applied_and_an_undo_brings_all_back() {
    for world in each_kind() {
        let run = world.attempts(&[], three_writers()).ends_with(0);
        assert_has(
            run.field("notice", "message").concat(),
            "With no check, the order means little.",
        );
        assert_has(world.stage(&["diff"]), "+apple");
        assert_has(world.stage(&["diff", "--attempt", "3"]), "+cherry");
        assert_has(
            world
                .redraft(&["stage", "apply", "--attempt", "4"])
                .ends_with(2)
                .stderr,
            "choose one from 1 to 3",
        );
        world
            .redraft(&["stage", "apply", "--attempt", "3", "--path", "nothing"])
            .ends_with(1);
        assert_has(world.stage(&["diff"]), "+apple");

        world.stage(&["apply", "--attempt", "2"]);
        assert!(world.text("x") == "banana\nbanana\n" && world.stages().is_empty());
        assert_eq!(world.views(), 0);
        assert_eq!(world.stage(&["diff", "--attempt", "3"]), "");
        assert_has(
            world.redraft(&["undo"]).ends_with(0).stdout,
            "brought back 2 other attempts",
        );
        assert_eq!(world.stages()[0]["attempts"].as_array().unwrap().len(), 3);
        assert_has(
            world.redraft(&["redo"]).ends_with(0).stdout,
            "dropped 2 other attempts",
        );
        world.redraft(&["undo"]).ends_with(0);

        assert_has(world.stage(&["discard"]), "dropped 2 other attempts");
        assert!(world.stages().is_empty());
        world.redraft(&["undo"]).ends_with(0);
        world.stage(&["apply", "--attempt", "3"]);
        assert_eq!(world.text("x") + &world.text("y"), "cherry\ncherry\nmore\n");
    }
}

#[test]
fn undo_in_a_fork_goes_on_into_the_turns_before_it() {
    for world in each_kind() {
        world.staged([write("earlier", "plum\n")]);
        world.attempts(
            &["-c"],
            vec![
                ("a", vec![write("x", "1\n2\n")]),
                ("b", vec![write("x", "1\n")]),
            ],
        );
        world.redraft(&["undo"]).ends_with(0);
        assert!(!world.stage(&["diff"]).contains("b/x"));
        world.redraft(&["undo"]).ends_with(0);
        assert_has(
            world.redraft(&["stage", "diff"]).ends_with(2).stderr,
            "name an attempt with --attempt",
        );
        assert_has(world.stage(&["diff", "--attempt", "1"]), "+plum");
    }
}

#[test]
fn attempts_share_one_prompt_one_cached_prefix_one_budget_and_one_bill() {
    let world = project(
        "auto",
        "[[hooks]]\non = \"prompt\"\ncommand = \"echo ran >> hooked\"\n[models.\"test/scripted\"]\nprice = { input = 1, output = 1 }",
    );
    let answers = (0..20).map(|number| write(&format!("{number}"), "x\n"));
    let run = world
        .run(&["--attempts", "3", "--max-requests", "7", "go"], answers)
        .ends_with(1);
    assert_has(run.only("error"), "--max-requests 7");
    let requests = world.server.requests();
    let firsts = Vec::from_iter(
        requests
            .iter()
            .filter(|request| !request.text.contains("tool_call_id")),
    );
    assert_eq!((requests.len(), firsts.len()), (7, 3));
    // Without namespaces, a further attempt is told the path of its own copy after the prompt.
    let up_to_prompt = |request: &Request| {
        let (start, _) = request.text.split_once("\\n\\ngo").unwrap();
        (start.to_owned(), request.body["tools"].clone())
    };
    assert!(
        firsts
            .iter()
            .all(|request| up_to_prompt(request) == up_to_prompt(firsts[0]))
    );
    assert_eq!(world.stage(&["diff"]).matches("+ran").count(), 1);

    let total = run.events("done")[0]["usage"]["cost_usd"].as_f64().unwrap();
    let parts: f64 = run
        .events("attempt")
        .iter()
        .filter_map(|attempt| attempt["cost_usd"].as_f64())
        .sum();
    assert!(
        total > 0.0 && (total - parts).abs() < 1e-9,
        "{total} {parts}"
    );
    let mut terminal = world.terminal(&["-c"], size(140, 40));
    terminal.command("/context", &format!("${total:.4}"));
}

#[test]
fn no_more_build_at_once_than_there_are_cores() {
    let Some(world) = shop("[check]\ncommands = []") else {
        return;
    };
    let cores = std::thread::available_parallelism().unwrap().get();
    let signals = world.signals().display().to_string();
    let build = |number| {
        shell(&format!(
            "mkdir -p {signals}/on/{number}; sleep 0.1; ls {signals}/on | wc -l >> {signals}/counts; rmdir {signals}/on/{number}"
        ))
    };
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    world
        .attempts(
            &[],
            names
                .into_iter()
                .map(|name| (name, vec![build(name)]))
                .collect(),
        )
        .ends_with(0);
    let counts = std::fs::read_to_string(world.signals().join("counts")).unwrap();
    let counts = Vec::from_iter(
        counts
            .split_whitespace()
            .map(|count| count.parse::<usize>().unwrap()),
    );
    assert!(
        counts.len() == 8 && counts.iter().all(|count| *count <= cores),
        "{counts:?}"
    );
}

#[test]
fn a_full_quota_ends_only_its_own_attempt() {
    let Some(world) = shop("[limits]\nstage_bytes = 3000000") else {
        return;
    };
    let run = world.attempts(
        &[],
        vec![
            (
                "greedy",
                vec![shell("head -c 9000000 /dev/urandom > build/big")],
            ),
            ("modest", vec![mend()]),
        ],
    );
    assert_eq!(run.ranking(), "unchecked passed*");
    assert_has(
        run.ends_with(0).events("attempt")[0]["error"].to_string(),
        "over its quota",
    );
}

#[test]
fn a_sub_agent_works_in_its_attempt_with_that_model() {
    let world = project("auto", "");
    let delegate = call("delegate", json!({ "task": "write it" }));
    world
        .attempts(
            &[],
            vec![
                ("a", vec![]),
                ("b", vec![delegate, write("x", "by the sub-agent\n")]),
            ],
        )
        .ends_with(0);
    assert_has(
        world.stage(&["diff", "--attempt", "2"]),
        "+by the sub-agent",
    );
    assert!(
        world
            .server
            .requests()
            .iter()
            .all(|request| request.body["model"] != "scripted")
    );
}

#[test]
fn a_fork_has_the_packages_that_its_stage_has_downloaded() {
    for world in each_view() {
        std::fs::create_dir_all(world.root.join("user/.cache")).unwrap();
        let package = "${XDG_CACHE_HOME:-$HOME/.cache}/ms-playwright";
        world.staged([
            write("x", "x\n"),
            shell(&format!("mkdir -p {package}; echo FETCHED > {package}/it")),
        ]);
        world.attempts(
            &["-c"],
            vec![
                ("a", vec![]),
                ("b", vec![shell(&format!("tr A-Z a-z < {package}/it"))]),
            ],
        );
        assert_has(world.server.sent_to("b"), "fetched");
    }
}

#[test]
fn bad_input_is_refused_before_any_request() {
    let world = project("auto", "");
    for (arguments, said) in [
        (&["--attempts", "9"][..], "from 1 to 8"),
        (&["--attempts", "0"], "from 1 to 8"),
        (&["--attempts", "test/a,nowhere/b"], "nowhere"),
        (&["--attempts", "2", "--mode", "full"], "leave out --mode"),
    ] {
        let run = world.redraft(&[&["run"], arguments, &["go"]].concat());
        assert_has(run.ends_with(2).stderr, said);
    }
    assert!(world.server.requests().is_empty() && world.message_files().is_empty());
}

#[test]
fn without_json_only_the_chosen_answer_is_the_output() {
    let world = project("auto", "");
    let models = world.server.script_models(three_writers());
    let run = world
        .redraft(&["run", "--attempts", &models, "go"])
        .ends_with(0);
    assert_eq!(run.stdout, "DONE-BY-a\n");
    assert_has(&run.stderr, "[3] ✓ write_to_file y");
    assert_has(&run.stderr, "3  not checked  2 files +3 -0");
}

#[test]
fn after_a_kill_the_best_is_chosen_and_not_the_last_to_write_and_each_keeps_its_cost() {
    let Some(world) = shop("[models.\"test/slow\"]\nprice = { input = 1, output = 1 }") else {
        return;
    };
    let gates = [Gate::default(), Gate::default()];
    let slow = vec![
        write("half", "x\n").held_halfway(&gates[0]),
        say("never").held_halfway(&gates[1]),
    ];
    let models = world
        .server
        .script_models(vec![("quick", vec![mend()]), ("slow", slow)]);
    let running = world.start(&["--attempts", &models, "go"], []);
    until("the first to end", || {
        let list = walk(&world.home)
            .into_iter()
            .find(|path| path.ends_with("attempts"));
        list.is_some_and(|list| std::fs::read_to_string(list).unwrap().contains("finished"))
    });
    gates[0].open();
    gates[1].wait_until_reached();
    assert_has(
        world.redraft(&["stage", "diff"]).ends_with(2).stderr,
        "name an attempt",
    );
    signal(running.id(), rustix::process::Signal::KILL);
    finish(running);

    assert_has(
        world.redraft(&["sessions"]).stdout,
        "ready for review · 2 attempts · 1 file staged · checks passed",
    );
    assert_has(world.stage(&["list"]), "›1  passed");
    assert!(
        world.stages()[0]["attempts"][1]["cost_usd"]
            .as_f64()
            .unwrap()
            > 0.0
    );
    assert_has(world.stage(&["apply"]), "That was attempt 1");
    assert!(!world.project.join("half").exists());
}
