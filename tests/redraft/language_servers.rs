//! Language servers, against a small one of our own. `tests/sdk/languages.py` has a real one.

use crate::support::*;

const SERVER: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/tests/fixtures/servers/language.py"
);

fn settings(arguments: &[&str]) -> String {
    let command = [&[python(), "-B", SERVER], arguments].concat();
    format!("[lsp.toy]\ncommand = {command:?}\nextensions = [\"toy\"]")
}

fn world(arguments: &[&str]) -> World {
    let world = World::new();
    world.configure(&settings(arguments));
    world.put("a.toy", "one\nBAD old\nthree\n");
    world
}

/// These answers keep a turn going, since what a server finds late is told at a later step.
fn waits() -> impl Iterator<Item = Answer> {
    (0..150).map(|n| shell(&format!("sleep 0.1 # {n}")))
}

/// All that the model is told in a turn. On a busy machine an error comes late, so the turn goes on
/// until the model has heard `awaited`.
fn told_until(
    world: &World,
    mode: &str,
    answers: impl IntoIterator<Item = Answer>,
    awaited: &str,
) -> String {
    let mut child = world.start(&["--mode", mode, "go"], answers.into_iter().chain(waits()));
    let mut events = child.stdout.take().unwrap();
    std::thread::spawn(move || std::io::copy(&mut events, &mut std::io::sink()));
    let told = || {
        world
            .server
            .requests()
            .last()
            .map(|request| request.body["messages"].to_string())
            .unwrap_or_default()
    };
    until(awaited, || told().contains(awaited));
    world.server.script([]);
    assert!(child.wait().unwrap().success());
    told()
}

#[test]
fn the_model_hears_of_the_errors_that_its_change_introduces_and_of_no_others() {
    for kind in ["push", "pull"] {
        let world = world(&[kind]);
        let answers = [
            edit("a.toy", "one", "one\nODD"),
            write("b.txt", "BAD"),
            edit("a.toy", "three", "BAD new"),
        ];
        let told = told_until(&world, "full", answers, "a.toy:4: BAD new");
        assert_eq!(told.matches("a.toy:").count(), 1, "{told}");
        assert!(!told.contains("b.txt:"));
    }
}

#[test]
fn a_server_that_is_still_loading_holds_nothing_up_and_its_errors_come_later() {
    let world = World::new();
    let loaded = world.root.join("loaded");
    world.configure(&settings(&["pull", loaded.to_str().unwrap()]));
    let answers = [
        write("a.toy", "BAD new\n"),
        write("b.toy", "fine\n"),
        shell(&format!("touch {}", loaded.display())),
    ];
    let told = told_until(&world, "full", answers, "An earlier change introduced");
    assert_has(&told, "a.toy:1: BAD new");
    assert!(!told.contains("This change introduces"));
}

#[test]
fn errors_that_come_late_join_the_open_review() {
    let world = World::new();
    let loaded = world.root.join("loaded");
    world.configure(&settings(&["pull", loaded.to_str().unwrap()]));
    let terminal = world.asking([write("a.toy", "BAD new\n")]);
    terminal.see("y yes");
    world.put(&loaded, "");
    terminal.see("a.toy:1: BAD new");
}

#[test]
fn a_sub_agent_hears_of_its_own_errors() {
    let world = world(&["pull"]);
    let answers = [
        call("delegate", json!({ "task": "break it" })),
        write("b.toy", "BAD new\n"),
    ];
    let told = told_until(&world, "full", answers, "b.toy:1: BAD new");
    assert!(!told.contains("BAD new"), "the parent heard of it: {told}");
}

#[test]
fn the_review_shows_the_errors_before_anything_is_written() {
    let world = world(&["pull"]);
    let gate = Gate::default();
    let mut terminal = world.asking([
        write("b.toy", "fine\n"),
        edit("a.toy", "three", "BAD new").held_after(0, &gate),
    ]);
    terminal.answer("y");
    gate.wait_until_reached();
    gate.open();
    terminal.see("✗ a.toy:3: BAD new");
    assert!(!world.text("a.toy").contains("new"));
    terminal.answer("y");
    terminal.see("+1 -1, 1 error");
}

#[test]
fn a_server_that_fails_is_reported_once_and_the_changes_land() {
    let world = world(&["pull"]);
    let writes =
        || ["b.toy", "c.toy", "d.toy", "e.toy", "f.toy"].map(|path| write(path, "CRASH\n"));
    let run = world.turn(writes());
    assert_eq!(run.statuses(), ["ok"; 5]);
    assert_has(
        run.only("warning"),
        "exit code 1: out of cheese. Install or mend it, or remove [lsp.toy]",
    );

    let world = World::new();
    world.configure("[lsp.pyright]\ncommand = [\"no-such-server\"]");
    let run = world.turn([write("a.py", "1\n"), write("b.py", "2\n")]);
    assert_has(run.only("warning"), "no-such-server");
    assert_eq!(world.entries(), ["a.py", "b.py"]);
}

#[test]
fn a_server_that_refuses_to_check_is_not_taken_to_have_found_nothing() {
    let world = world(&["pull"]);
    let answers = [write("b.toy", "REFUSE\n")];
    world.server.script(answers.into_iter().chain(waits()));
    let terminal = world.terminal(&["--mode", "full", "go"], size(200, 200));
    terminal.see("because it refused to work");
}

#[test]
fn an_entry_needs_a_preset_or_a_command_and_a_projects_own_needs_trust() {
    let world = World::new();
    world.configure("[lsp.pyrite]");
    let run = world.redraft(&["run", "go"]).ends_with(2);
    assert_has(
        run.stderr,
        "lsp.pyrite needs `command` and `extensions`, or the name of a preset: pyright",
    );

    world.configure("");
    world.put(".redraft/config.toml", settings(&["pull"]));
    let run = world.turn([write("a.toy", "BAD one\n")]);
    assert_has(run.only("warning"), "not trusted");
    assert!(!run.outputs()[0].contains("BAD"));
    world.redraft(&["trust"]).ends_with(0);
    told_until(
        &world,
        "full",
        [write("b.toy", "BAD two\n")],
        "b.toy:1: BAD two",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_server_cannot_write_to_the_project_and_sees_the_stage() {
    let Some(world) = sandboxed() else {
        return;
    };
    world.configure(&settings(&["pull"]));
    told_until(
        &world,
        "full",
        [write("a.toy", "WRITE\n")],
        "a.toy:1: cannot write",
    );
    assert_eq!(world.entries(), ["a.toy"]);

    for kind in ["auto", "copy"] {
        world.configure(&format!(
            "{}\n[stage]\nkind = \"{kind}\"",
            settings(&["pull"])
        ));
        world.put("near", "the real text");
        let answers = [
            shell("echo the staged text > near"),
            write("b.toy", "PEEK near\n"),
        ];
        told_until(
            &world,
            "stage",
            answers,
            "b.toy:1: it holds the staged text",
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_stages_review_has_the_errors_that_are_left_whoever_made_them() {
    let Some(world) = sandboxed() else {
        return;
    };
    world.configure(&settings(&["pull"]));
    world.put("a.toy", "BAD old\n");
    world.server.script([
        write("b.toy", "BAD mended\n"),
        edit("b.toy", "BAD ", ""),
        shell("echo BAD new >> a.toy"),
    ]);
    let terminal = world.terminal(&["--mode", "stage", "go"], size(80, 24));
    terminal.see("✗ a.toy:2: BAD new");
    assert_eq!(
        terminal.text().matches("error").count(),
        1,
        "{}",
        terminal.text()
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_windows_sessions_share_one_server_which_outlasts_the_session_that_started_it() {
    let world = World::new();
    // The server's second argument has to exist, and tells it from those of other tests.
    let mark = world.put("mark", "").display().to_string();
    world.configure(&settings(&["pull", &mark]));
    let servers = || {
        world.sh(&format!(
            "ps -A -o pid= -o args= | grep '[p]ull {mark}' || true"
        ))
    };
    let mut terminal = world.asking([write("a.toy", "BAD first\n")]);
    terminal.see("a.toy:1: BAD first");
    let started = servers();
    assert_eq!(started.lines().count(), 1, "{started}");

    terminal.submit("/new");
    terminal.see_no("BAD first");
    world.server.script([write("b.toy", "BAD second\n")]);
    terminal.command("go", "b.toy:1: BAD second");
    assert_eq!(servers(), started);

    terminal.press("\x0e", "a.toy:1: BAD first");
    terminal.send("\x1b");
    terminal.see("Stopped.");
    terminal.command("/close", "b.toy:1: BAD second");
    world.server.script([write("c.toy", "BAD third\n")]);
    terminal.answer("n");
    terminal.see("c.toy:1: BAD third");
    assert_eq!(servers(), started);
    terminal.send("\x1b");
    terminal.see("Stopped.");
    terminal.submit("/quit");
    terminal.exit_code();
    until("the server to end", || servers().is_empty());
}

#[test]
fn a_server_that_refuses_to_start_is_quoted() {
    let world = world(&["broken"]);
    let run = world.turn(
        [edit("a.toy", "one", "BAD")]
            .into_iter()
            .chain(waits().take(10)),
    );
    assert_has(
        run.only("warning"),
        "it refused to work: the compiler is missing",
    );
}

#[test]
fn pyright_is_given_the_projects_virtual_environment_where_there_is_a_sandbox() {
    let Some(mut world) = sandboxed() else {
        return;
    };
    let script = format!("exec {} -B {SERVER} push", python());
    let server = world.put_program("../pyright-langserver", &script);
    world.configure(&format!("[lsp.pyright]\ncommand = [{server:?}]"));
    world.put(".venv/pyvenv.cfg", "");
    told_until(
        &world,
        "full",
        [write("a.py", "SETTINGS\n")],
        "/project/.venv/bin/python",
    );
    if cfg!(all(target_os = "linux", debug_assertions)) {
        world
            .environment
            .push(("REDRAFT_TEST_SANDBOX", "no-landlock".into()));
        world.server.forget_requests();
        told_until(&world, "full", [write("b.py", "SETTINGS\n")], "set to {}");
    }
}
