//! Machines that refuse namespaces, or have an old Landlock or none.
#![cfg(debug_assertions)]

use std::os::unix::net::UnixListener;

use super::*;

#[test]
fn without_namespaces_files_and_ports_stay_guarded_and_everyone_is_told_once() {
    for lack in ["no-namespaces", "no-namespaces old-landlock"] {
        let Some(world) = on_kernel_with(lack) else {
            return;
        };
        let (_service, port) = users_service();
        let run = world.turn([shell("touch f"), shell("touch ../new"), connect_to(port)]);
        assert_eq!(run.statuses(), ["ok", "failed", "failed"]);
        let warnings = run.field("warning", "message");
        assert_eq!(warnings.len(), 1);
        assert_has(&warnings[0], "`redraft doctor` has the remedy");
        assert_has(
            world.server.situation().pop().unwrap(),
            "server needs `outside_sandbox`",
        );
        assert_has(world.redraft(&["doctor"]).stdout, "To mend that");
    }
}

#[test]
fn an_old_landlock_gives_commands_their_own_unix_sockets_and_no_others() {
    let Some(world) = on_kernel_with("old-landlock") else {
        return;
    };
    let users = UnixListener::bind(world.root.join("agent.sock")).unwrap();
    users.set_nonblocking(true).unwrap();
    drop(UnixListener::bind(world.project.join("dead.sock")).unwrap());
    let connect = |path: &str| {
        python(&format!(
            "from socket import *; socket(AF_UNIX).connect('{path}')"
        ))
    };
    let run = world.turn([
        python(
            "import os, threading; from socket import *
own = socket(AF_UNIX); own.bind('own.sock'); own.listen(); os.rename('own.sock', 'moved.sock')
threading.Thread(target=lambda: socket(AF_UNIX).connect(os.path.abspath('moved.sock'))).start()
own.accept(); create_connection((server := create_server(('127.0.0.1', 0))).getsockname())
os.remove('moved.sock'); os.symlink('../agent.sock', 'moved.sock')",
        ),
        connect("../agent.sock"),
        connect("./moved.sock"),
        connect("./dead.sock"),
        python("from socket import *; socket(AF_UNIX, SOCK_DGRAM)"),
    ]);
    let expected = [
        "[No output.]",
        "PermissionError",
        "PermissionError",
        "ConnectionRefusedError",
        "kept it from opening a Unix socket",
    ];
    for (index, part) in expected.into_iter().enumerate() {
        assert_has(&run.outputs()[index], part);
    }
    assert!(
        users.accept().is_err(),
        "the user's service saw a connection"
    );
    assert_has(world.redraft(&["doctor"]).stdout, "need Landlock 9");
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
    assert_has(world.redraft(&["doctor"]).stdout, "`lsm=`");
}

#[test]
fn under_bwrap_commands_have_their_own_loopback_sockets_and_terminals() {
    for (lack, mode) in [("only-bwrap", "auto"), ("only-bwrap old-landlock", "stage")] {
        let Some(mut world) = on_kernel_with(lack) else {
            return;
        };
        if !std::path::Path::new("/usr/bin/bwrap").exists() {
            return skip_without_sandbox("bwrap is not installed");
        }
        world.drops_root = crate::undo::can_drop_root();
        world.sh("true");
        let (_service, port) = users_service();
        let own = python(
            "import os; from socket import *
create_connection((server := create_server(('127.0.0.1', 0))).getsockname())
own = socket(AF_UNIX); own.bind('s'); own.listen(); socket(AF_UNIX).connect('s'); os.remove('s')
os.openpty(); open('made', 'w')",
        );
        let run = world.run(
            &["--mode", mode, "go"],
            [own, shell("touch ../new"), connect_to(port)],
        );
        assert_eq!(run.statuses()[0], "ok", "{}", run.stdout);
        assert_eq!(run.statuses()[2], "failed", "{}", run.stdout);
        assert!(!world.root.join("new").exists() && !run.stdout.contains("gets no namespaces"));
        assert_eq!(world.project.join("made").exists(), mode == "auto");
        assert_has(world.redraft(&["doctor"]).stdout, "namespaces from bwrap");

        world.configure("[sandbox]\nnetwork = true");
        assert_eq!(
            world
                .run(&["--mode", mode, "go"], [connect_to(port)])
                .statuses(),
            ["ok"]
        );
    }
}

#[test]
#[cfg(debug_assertions)]
fn root_keeps_no_more_capabilities_without_a_container_than_in_one() {
    let kept = |lack| {
        let run = on_kernel_with(lack)?.turn([shell("grep CapEff /proc/self/status")]);
        Some(run.outputs())
    };
    assert_eq!(kept("no-namespaces"), kept(""));
}
