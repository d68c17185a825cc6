//! Several sessions in one window.

use super::*;

#[test]
fn a_question_in_another_session_notifies_and_takes_no_key() {
    let (world, gate) = (World::new(), Gate::default());
    let mut terminal = world.asking([
        write("first", "1\n").held_halfway(&gate),
        say("second-answer"),
    ]);
    gate.wait_until_reached();
    terminal.press("/new\r", "1 go: working");
    terminal.command("another matter", "second-answer");
    terminal.send("\x1b[O");
    terminal.command("/jobs", "no jobs");
    gate.open();
    terminal.see("1 go: waiting for you");
    until("a notification", || {
        terminal.output().contains("redraft: waiting for you")
    });
    terminal.press("y", "› y");
    assert!(world.entries().is_empty());

    terminal.press(CTRL_N, "Approve this change?");
    terminal.answer("y");
    terminal.see("›1 go: done");
    assert_eq!(world.entries(), ["first"]);
    terminal.press(CTRL_N, "› y");
}

#[test]
fn two_stages_run_at_once_and_each_is_applied_alone() {
    let (world, gate) = (World::new(), Gate::default());
    let mut terminal = working(
        &world,
        "stage",
        [write("a", "1\n").held_halfway(&gate), write("b", "2\n")],
    );
    gate.wait_until_reached();
    terminal.press("/new\r", "›2 new session");
    terminal.command("second", "Staged 1 file");
    gate.open();
    terminal.see("1 go: waiting for you");
    terminal.answer("y");
    terminal.see("Applied");
    assert_eq!(world.entries(), ["b"]);
    terminal.command("/sessions", "waiting for you · 1 file staged");
    terminal.press("\r", "›1 go");
    terminal.answer("y");
    until("the second apply", || world.entries() == ["a", "b"]);
}

#[cfg(unix)]
#[test]
fn a_session_is_found_by_resume_closed_by_itself_and_a_signal_ends_them_all() {
    let (world, gate) = (World::new(), Gate::default());
    let mut terminal = world.asking([say("slow answer").held_halfway(&gate)]);
    gate.wait_until_reached();
    terminal.press("/new\r", "›2 new session");
    terminal.command("/resume", "Sessions");
    terminal.press("\r", "›1 go");
    terminal.press("/new\r", "›3 new session");
    terminal.submit("/close");
    terminal.see_no("3 new session");
    terminal.command("other", "ALL-DONE");
    terminal.command("/quit", "A turn is still running");
    signal(terminal.id(), rustix::process::Signal::TERM);
    terminal.exit_code();
    assert_eq!(terminal.output().matches("redraft --resume").count(), 2);
}

#[test]
fn a_key_that_the_user_has_bound_stays_theirs() {
    let world = World::new();
    world.configure("[keys]\nhelp = \"ctrl+n\"");
    let mut terminal = idle(&world, &[]);
    terminal.press(CTRL_N, "these keys");
    assert!(!terminal.text().contains("clashes"));
}

#[cfg(unix)]
#[test]
fn a_cleared_session_takes_its_jobs_with_it() {
    let world = World::new();
    let job = json!({ "command": "echo $$ > pid; exec sleep 100", "background": true });
    world
        .server
        .script([call("execute_command", job), say("It runs.")]);
    let mut terminal = world.terminal(&["--mode", "full", "go"], size(100, 30));
    terminal.see("It runs.");
    terminal.wait_until_idle();
    terminal.command("/clear", "Stopped the last session's 1 job.");
    assert!(!is_running(&world.text("pid")));

    world
        .server
        .script([call("jobs", json!({ "action": "list" })), say("Listed.")]);
    terminal.command("what runs?", "Listed.");
    let request = world.server.requests().pop().unwrap().body.to_string();
    assert!(
        request.contains("There are no jobs.") && !request.contains("sleep 100"),
        "{request}"
    );
}
