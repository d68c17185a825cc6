//! A check obeys the sandbox and the rules.

use super::super::review::reviewing;
use super::{mend, shop};
use crate::support::*;

#[test]
fn a_deny_rule_holds_even_for_a_check_that_was_asked_for() {
    let Some(world) = shop("[permissions]\ndeny = ['make *']") else {
        return;
    };
    world.check_with("true");
    let run = world.run(&["--mode", "stage", "--check", "make test", "go"], [mend()]);
    assert_has(
        run.ends_with(3).check()["summary"].to_string(),
        "forbidden by a deny rule",
    );
    assert_eq!(world.runs_of_check(), 0);
}

#[cfg(all(debug_assertions, target_os = "linux"))]
#[test]
fn with_no_sandbox_a_check_asks_once() {
    let Some(mut world) = shop("") else { return };
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", "no-landlock".into()));
    world.check_with("sh run-tests.sh");
    assert_has(
        world.staged([mend()]).check()["summary"].to_string(),
        "needs your approval",
    );
    assert_eq!(world.runs_of_check(), 0);

    let mut terminal = reviewing(
        &world,
        140,
        40,
        [mend(), write("tests/new.sh", super::FREE)],
    );
    terminal.see("the project's check");
    terminal.answer("y");
    terminal.see("Checks passed");
    assert_eq!(world.runs_of_check(), 2);
}

#[test]
fn a_check_that_the_sandbox_blocks_says_so_and_is_offered_that_place() {
    let Some(world) = shop("") else { return };
    let outside = world.root.join("user/data");
    std::fs::create_dir_all(&outside).unwrap();
    world.check_with(&format!("touch {}/result", outside.display()));
    let check = world.staged([mend()]).check();
    assert_has(
        check["remarks"].to_string(),
        "The sandbox kept the check from writing to",
    );
    assert!(!outside.join("result").exists());

    let mut terminal = reviewing(&world, 140, 40, [mend()]);
    terminal.see("with that place writable");
    terminal.answer("y");
    terminal.see("Checks passed");
    assert!(outside.join("result").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_check_that_was_only_found_gets_no_granted_port_until_it_is_confirmed() {
    if crate::sandbox::contained().is_none() {
        return;
    }
    let database = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = database.local_addr().unwrap().port();
    let Some(world) = shop("") else { return };
    let writable = world.signals();
    world.configure(&format!(
        "[sandbox]\nwritable = [{writable:?}]\nports = [{port}]"
    ));
    world.check_with(&format!("bash -c 'echo > /dev/tcp/127.0.0.1/{port}'"));
    let run = world.staged([mend(), shell("make test")]);
    assert_eq!(run.statuses(), ["ok", "ok"]);
    assert_eq!(run.check()["verdict"], "still_failing");
    world
        .run(&["--mode", "stage", "--check", "make test", "go"], [mend()])
        .ends_with(0);

    let mut terminal = reviewing(&world, 140, 40, [mend()]);
    terminal.see("with that port open");
    terminal.answer("y");
    terminal.see("Checks passed");
    assert_eq!(world.staged([mend()]).judgement(), "passed (result)");
}
