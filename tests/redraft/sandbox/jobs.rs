//! Commands in the background: their start, their input and their end.

use super::*;

fn wait_for_job() -> Answer {
    call(
        "jobs",
        json!({ "action": "read", "id": 1, "wait_seconds": 20 }),
    )
}

fn write_to_job(input: &str) -> Answer {
    call(
        "jobs",
        json!({ "action": "write", "id": 1, "input": input }),
    )
}

#[test]
fn a_job_that_dies_at_once_is_reported_by_its_call_alone() {
    let Some(world) = sandboxed() else { return };
    let run = world.turn([job("echo no such module; exit 3"), shell("true")]);
    assert_eq!(run.statuses(), ["failed", "ok"]);
    assert_has(&run.outputs()[0], "no such module\n[exit code 3]");
    assert_eq!(world.server.told("user").concat(), "go");
}

#[test]
fn a_job_takes_input_and_a_wait_ends_with_it() {
    let Some(world) = sandboxed() else { return };
    let run = world.turn([
        job("read name; echo hello $name; exit 4"),
        write_to_job("you\n"),
        wait_for_job(),
        write_to_job("more\n"),
    ]);
    assert_has(run.outputs()[1..3].concat(), "hello you");
    assert_has(&run.outputs()[2], "exit code 4");
    assert_has(&run.outputs()[3], "takes no more input");
}

#[test]
fn waiting_is_no_loop() {
    let Some(world) = sandboxed() else { return };
    let wait = || {
        call(
            "jobs",
            json!({ "action": "read", "id": 1, "wait_seconds": 1 }),
        )
    };
    let run = world.turn([job("cat"), wait(), wait(), wait(), wait(), shell("true")]);
    assert_eq!(run.statuses(), ["ok"; 6]);
}

#[test]
fn esc_ends_a_wait_and_leaves_the_job() {
    let Some(world) = sandboxed() else { return };
    let wait = call(
        "jobs",
        json!({ "action": "read", "id": 1, "wait_seconds": 600 }),
    );
    world.server.script([job("cat"), wait]);
    let mut terminal = world.terminal(&["--mode", "auto", "go"], size(120, 30));
    terminal.see("jobs   read");
    terminal.press(ESC, "Stopped.");
    terminal.command("/jobs", "job 1 (running): cat");
}

#[test]
fn deny_rules_hold_for_input_even_in_pieces() {
    let world = World::new();
    world.configure("[permissions]\ndeny = ['touch *']");
    let answers = [
        job("tee log"),
        write_to_job("touch a\n"),
        write_to_job("tou"),
        write_to_job("ch b\n"),
    ];
    let run = world.run(&["--mode", "full", "go"], answers);
    assert_eq!(run.statuses(), ["ok", "rejected", "ok", "rejected"]);
    assert_eq!(world.text("log"), "tou");
}

#[test]
fn input_to_a_job_outside_the_sandbox_asks() {
    let world = World::new();
    world.configure("[permissions]\nallow = ['tee *']");
    let run = world.run(&["go"], [job("tee log"), write_to_job("touch a\n")]);
    assert_eq!(run.statuses(), ["ok", "rejected"]);
}

#[test]
fn the_model_hears_once_of_a_job_that_has_ended() {
    let Some(world) = sandboxed() else { return };
    world.server.script([job(
        "until [ -e done ]; do sleep 0.02; done; echo built; exit 5",
    )]);
    let mut terminal = world.terminal(&["--mode", "auto", "go"], size(120, 30));
    terminal.see("ALL-DONE");
    world.put("done", "");
    terminal.see("exit code 5");
    world.server.script([shell("true"), say("SECOND")]);
    terminal.command("and now?", "SECOND");
    let told = world.server.told("user").concat();
    assert_eq!(
        told.matches("This has ended: job 1 (exit code 5)").count(),
        1
    );
    assert_has(told, "ended:\nbuilt");
}
