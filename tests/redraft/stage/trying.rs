//! Trying a stage before it is taken: the user's own commands, servers and forks.

use super::review::reviewing;
use super::{each_view, project, set_line};
use crate::support::*;

#[test]
fn an_own_command_says_where_it_ran() {
    let world = project("auto", "");
    let mut terminal = world.terminal(&["--mode", "stage"], size(140, 40));
    terminal.command("!echo x > first", "ran in the project");
    world.server.script([set_line(1, "model")]);
    terminal.command("go", "Approve");
    terminal.leave_review();
    terminal.command("!echo x > second", "That ran in the stage");
    terminal.command("!!echo x > third", "without the staged changes");
    assert_eq!(world.sh("git status --short"), "?? first\n?? third\n");
    assert_has(world.stage(&["diff"]), "b/second");
}

#[test]
fn stage_run_sees_the_stage_and_what_it_writes_is_staged() {
    for world in each_view() {
        world.staged([write("new", "staged\n")]);
        assert_eq!(
            world.stage(&["run", "--", "sh", "-c", "cat new; echo mine > tool"]),
            "staged\n"
        );
        world
            .redraft(&["stage", "run", "--", "sh", "-c", "exit 7"])
            .ends_with(7);
        assert_has(
            world
                .redraft(&["stage", "run", "--", "no-such-tool"])
                .stderr,
            "no-such-tool",
        );
        assert_eq!(world.sh("git status --short"), "");
        assert_has(world.stage(&["diff"]), "+mine");
    }
}

#[test]
fn stage_run_works_beside_an_open_review_which_shows_its_changes() {
    for world in each_view() {
        let mut terminal = reviewing(&world, 140, 40, [write("new", "staged\n")]);
        assert_eq!(
            world.stage(&["run", "--", "sh", "-c", "cat new; echo mine > tool"]),
            "staged\n"
        );
        terminal.see("[x] tool");
        terminal.answer("y");
        terminal.see("Applied 2 files");
        assert_eq!(world.text("tool"), "mine\n");
    }
}

#[cfg(unix)]
#[test]
fn an_open_review_follows_a_link_that_is_pointed_elsewhere() {
    for world in each_view() {
        let terminal = reviewing(&world, 140, 40, [shell("ln -s first-target link")]);
        terminal.see("first-target");
        world.stage(&["run", "--", "ln", "-sfn", "second-target", "link"]);
        terminal.see("second-target");
    }
}

#[test]
fn a_fork_has_a_stage_of_its_own_beside_the_first_session() {
    let world = project("auto", "");
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [write("new", "staged\n"), write(".mcp.json", "{}")],
    );
    terminal.leave_review();
    terminal.command("/fork", "›2 Fork 1: go");
    terminal.see("1 go");
    terminal.command("/stage", "[ ] .mcp.json  caution");
    terminal.see("[x] new");
    terminal.answer("d");
    terminal.see("Discarded the stage");
    terminal.command("/resume", "2 files staged");
    assert_eq!(world.stages().len(), 1);
}

#[test]
fn mode_switches_by_name_and_asks_before_it_leaves_a_stage() {
    let world = project("auto", "");
    let mut terminal = world.terminal(&[], size(140, 40));
    terminal.command("/mode sage", "stage");
    terminal.command("/mode stage", "stage · ");
    world.server.script([write("new", "x")]);
    terminal.command("go", "Approve");
    terminal.leave_review();
    terminal.command("/mode auto", "without the 1 staged file");
}

#[test]
fn one_key_makes_a_job_of_a_running_command() {
    let Some(world) = super::project_for_commands("auto", "") else {
        return;
    };
    world.server.script([shell(&format!(
        "echo begun-$((1+1)); {}; echo late > file",
        world.pause()
    ))]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(140, 40));
    terminal.see("ctrl+b background");
    terminal.see("begun-2");
    terminal.press("\x02", "goes on as job 1");
    terminal.see("ALL-DONE");
    assert_has(world.server.told("tool").concat(), "begun-2");
    assert!(!terminal.text().contains("Use `jobs`"));
    world.during_pause("true");
    terminal.see_no("1 job");
    terminal.command("/stage", "[x] file");
}

#[cfg(target_os = "linux")]
#[test]
fn a_staged_server_gets_a_free_port_and_can_start_again_in_the_project() {
    use std::io::Read;
    use std::net::{TcpListener, TcpStream};

    let Some(world) = super::overlay() else {
        return;
    };
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = taken.local_addr().unwrap().port();
    let server = format!(
        "import socket\ns = socket.create_server(('127.0.0.1', {port}))\nwhile True: s.accept()[0].send(open('page', 'rb').read())\n"
    );
    world.put("serve.py", server);
    let fetch = |port: u16| {
        let mut page = String::new();
        TcpStream::connect(("127.0.0.1", port))
            .and_then(|mut stream| stream.read_to_string(&mut page))
            .ok()?;
        Some(page)
    };
    let mut terminal = reviewing(
        &world,
        140,
        40,
        [write("page", "staged"), job("python3 serve.py")],
    );
    terminal.see("Try it at http://localhost:");
    let text = terminal.text();
    let (_, address) = text.split_once("Try it at http://localhost:").unwrap();
    let other: u16 = address.split(':').next().unwrap().parse().unwrap();
    assert_ne!(other, port);
    assert_eq!(fetch(other).as_deref(), Some("staged"));

    drop(taken);
    terminal.answer("y");
    terminal.see("Start again in the project");
    terminal.answer("1");
    until("the server in the project", || {
        fetch(port).as_deref() == Some("staged")
    });
}
