//! Machines that refuse namespaces, or have an old Landlock or none.
#![cfg(debug_assertions)]

use super::*;

fn on_kernel_with(lack: &str) -> Option<World> {
    let mut world = contained()?;
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", lack.into()));
    Some(world)
}

#[test]
fn without_namespaces_files_and_ports_stay_guarded_and_everyone_is_told_once() {
    for lack in ["no-namespaces", "no-namespaces old-landlock"] {
        let Some(world) = on_kernel_with(lack) else {
            return;
        };
        let (_service, port) = users_service();
        let run = world.turn([shell("touch f"), shell("touch ../new"), connect_to(port)]);
        assert_eq!(run.statuses(), ["ok", "failed", "failed"]);
        assert_has(run.only("warning"), "`redraft doctor` has the remedy");
        assert_has(
            world.server.situation().pop().unwrap(),
            "can open no socket",
        );
        assert_has(world.redraft(&["doctor"]).stdout, "To mend that");
    }
}

#[test]
fn an_old_landlock_has_a_loopback_and_no_unix_sockets() {
    let Some(world) = on_kernel_with("old-landlock") else {
        return;
    };
    let run = world.turn([
        python("import socket; socket.create_server(('127.0.0.1', 0))"),
        python("import socket; socket.socket(socket.AF_UNIX)"),
    ]);
    assert_eq!(run.statuses(), ["ok", "failed"]);
    assert_has(&run.outputs()[1], "kept it from opening a Unix socket");
    assert_has(
        world.redraft(&["doctor"]).stdout,
        "Landlock before version 9",
    );
}

#[test]
fn without_landlock_every_command_asks() {
    let Some(world) = on_kernel_with("no-landlock") else {
        return;
    };
    let run = world.turn([shell("touch f"), shell("ls")]);
    assert_eq!(run.statuses(), ["rejected"; 2]);
    assert_has(&run.outputs()[0], "there is no sandbox here");
    assert!(world.entries().is_empty());
}
