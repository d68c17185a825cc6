//! `execute_command` and its jobs.

#[cfg(unix)]
use rustix::process::Signal;

use crate::support::*;

fn unasked(world: &World, answers: impl IntoIterator<Item = Answer>) -> Run {
    world.run(&["--mode", "full", "go"], answers).ends_with(0)
}

#[cfg(unix)]
#[test]
fn a_failing_test_is_made_to_pass() {
    let world = World::new();
    world.put("lib/sum.sh", "sum() {\n\techo $(($1 - $2))\n}\n");
    world.put_program(
        "test.sh",
        ". lib/sum.sh\n[ \"$(sum 2 3)\" = 5 ] && echo passed || { echo 'sum is wrong' >&2; exit \
         3; }",
    );
    let search = call("search_files", json!({ "pattern": "^sum\\(" }));
    let run = unasked(
        &world,
        [
            shell("./test.sh"),
            search,
            read("lib/sum.sh"),
            edit("lib/sum.sh", "$1 - $2", "$1 + $2"),
            shell("./test.sh"),
        ],
    );
    assert_eq!(run.statuses(), ["failed", "ok", "ok", "ok", "ok"]);
    assert_eq!(
        [&run.outputs()[0], &run.outputs()[4]],
        ["sum is wrong\n[exit code 3]", "passed"]
    );
}

#[cfg(unix)]
#[test]
fn a_command_has_no_input_no_terminal_no_editor_and_no_keys() {
    let mut world = World::new();
    world.environment.extend([
        ("MY_KEY", "walnut".into()),
        ("ANTHROPIC_API_KEY", "walnut".into()),
        ("KEPT", "hazel".into()),
    ]);
    world.configure("api_key_env = \"MY_KEY\"");
    let run = unasked(
        &world,
        ["cat", "read x </dev/tty", "eval \"$EDITOR\" file", "env"].map(shell),
    );
    assert_eq!(run.statuses(), ["ok", "failed", "failed", "ok"]);
    assert_eq!(run.outputs()[0], "[No output.]");
    assert_has(&run.outputs()[2], "no editor can open here");
    assert!(run.outputs()[3].contains("hazel") && !run.outputs()[3].contains("walnut"));
}

#[cfg(unix)]
#[test]
fn a_timeout_stops_the_whole_group_and_keeps_the_output() {
    let world = World::new();
    let command =
        "set -m; (trap '' TERM; exec sleep 100) & echo $! > child; set +m; echo partial; wait";
    let run = unasked(
        &world,
        [call(
            "execute_command",
            json!({ "command": command, "timeout_seconds": 1 }),
        )],
    );
    assert_has(&run.outputs()[0], "partial\n[It timed out after 1 s");
    assert!(!is_running(&world.text("child")));
}

#[cfg(unix)]
#[test]
fn what_a_command_leaves_running_neither_holds_it_up_nor_outlives_it() {
    let world = World::new();
    assert_has(
        &unasked(&world, [shell("sleep 100 & echo $! > child")]).outputs()[0],
        "left running was stopped",
    );
    assert!(!is_running(&world.text("child")));
}

#[test]
fn a_flood_keeps_its_start_and_end() {
    let output = unasked(
        &World::new(),
        [shell(
            "echo first; head -c 50000000 /dev/zero; echo; echo last",
        )],
    )
    .outputs()
    .remove(0);
    assert!(
        output.starts_with("first")
            && output.ends_with("last")
            && output.contains("50 MB")
            && output.len() <= 50_000
    );
}

#[cfg(unix)]
#[test]
fn sigterm_stops_commands_and_jobs() {
    let world = World::new();
    let job = call(
        "execute_command",
        json!({ "command": "echo $$ > job; sleep 100", "background": true }),
    );
    let child = world.start(
        &["--mode", "full", "go"],
        [
            job,
            shell("until [ -s job ]; do :; done; sleep 100 & echo $! > a; mv a child; wait"),
        ],
    );
    until("the command to start", || {
        world.project.join("child").exists()
    });
    signal(child.id(), Signal::TERM);
    assert_eq!(
        finish(child).ends_with(130).statuses(),
        ["ok", "interrupted"]
    );
    assert!(!is_running(&world.text("child")) && !is_running(&world.text("job")));
}

#[test]
fn a_job_can_be_listed_read_and_stopped() {
    let world = World::new();
    let jobs = |action: &str, id: u8| call("jobs", json!({ "action": action, "id": id }));
    let job = call(
        "execute_command",
        json!({ "command": "echo ready; touch up; sleep 100", "background": true }),
    );
    let answers = [
        job,
        shell("until [ -e up ]; do :; done"),
        jobs("list", 0),
        jobs("stop", 1),
        jobs("read", 1),
        jobs("read", 2),
    ];
    let expected = [
        "job 1",
        "",
        "job 1 (running): echo ready",
        "100\nready",
        "(stopped)",
        "no job 2",
    ];
    unasked(&world, answers)
        .outputs()
        .iter()
        .zip(expected)
        .for_each(|(output, part)| assert_has(output, part));
}

#[cfg(unix)]
#[test]
fn output_shows_while_a_command_runs_and_escape_stops_it() {
    let world = World::new();
    let mut terminal = world.asking([shell(
        "echo $$ > shell; printf '\\033[31mlive-%s\\n' 1; sleep 100",
    )]);
    terminal.answer("y");
    terminal.see("│ live-1");
    terminal.send(ESC);
    terminal.see("Stopped");
    assert!(!is_running(&world.text("shell")));
}

#[test]
fn a_change_to_hooks_or_the_ignore_file_is_pointed_out() {
    let run = unasked(
        &World::new(),
        [
            shell("mkdir -p .git/hooks; touch .git/hooks/pre-commit .redraftignore"),
            shell("true"),
        ],
    );
    assert_has(run.only("warning"), ".git/hooks/pre-commit, .redraftignore");
}

#[test]
fn a_hook_for_powershell_objects_by_a_programs_exit_code() {
    let world = World::new();
    if std::process::Command::new("pwsh")
        .arg("-Version")
        .output()
        .is_err()
    {
        return skip("pwsh is not installed");
    }
    for (script, expected) in [
        ("git -c 'alias.no=!exit 2' no", "rejected"),
        ("git --version; 'é'", "ok"),
    ] {
        world.configure(&format!(
            "[[hooks]]\non = \"before_tool\"\nshell = \"powershell\"\ncommand = \"{script}\""
        ));
        let run = world.turn([call("list_files", json!({}))]);
        assert_eq!(run.statuses(), [expected]);
        assert!(!run.outputs()[0].contains("exit code 1"), "{run:?}");
    }
}
