//! `auto` mode. These need Landlock; without it they check that `auto` asks and says why.

use crate::support::*;

fn sandboxed() -> Option<World> {
    let world = World::new();
    let output = world.turn([shell("true")]).outputs().remove(0);
    if output == "[No output.]" {
        return Some(world);
    }
    assert_has(output, "there is no sandbox here");
    None
}

#[test]
fn a_command_writes_in_the_project_and_temporary_folders_only() {
    let Some(world) = sandboxed() else { return };
    let outside = world.put("../outside", "kept");
    let home = world.home.display();
    let allowed = "mkdir -p a/b && echo x > a/f && mv a/f a/b && echo x > $(mktemp) 2>/dev/null \
                   && cat ../outside";
    let refused = [
        "echo x > ../new".into(),
        "rm ../outside".into(),
        format!("echo x >> {home}/config.toml"),
        format!("mkdir {home}/tools"),
    ];
    let run = world.turn(
        [shell(allowed)]
            .into_iter()
            .chain(refused.iter().map(|command| shell(command))),
    );
    assert_eq!(
        run.statuses(),
        ["ok", "failed", "failed", "failed", "failed"]
    );
    assert_has(&run.outputs()[1], "The sandbox may have blocked this");
    assert!(outside.exists() && !world.root.join("new").exists());
}

#[test]
fn there_is_no_network_unless_it_is_configured() {
    let Some(world) = sandboxed() else { return };
    let own = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let connect = || {
        shell(&format!(
            "exec 3<>/dev/tcp/127.0.0.1/{}",
            own.local_addr().unwrap().port()
        ))
    };
    assert_eq!(world.turn([connect()]).statuses(), ["failed"]);
    world.configure("[sandbox]\nnetwork = true");
    assert_eq!(world.turn([connect()]).statuses(), ["ok"]);
}

#[test]
fn git_can_commit() {
    let Some(world) = sandboxed() else { return };
    let commit = "git init -q && touch f && git add f && git -c user.name=t -c \
                  user.email=t@example.com commit -qm first && git log --format=%s";
    assert!(world.turn([shell(commit)]).outputs()[0].ends_with("first"));
}

#[test]
fn a_blocked_command_can_run_again_outside_with_consent() {
    let Some(world) = sandboxed() else { return };
    world.server.script([shell("echo x > ../new")]);
    let mut terminal = world.terminal(&["--mode", "auto", "go"], size(100, 30));
    terminal.see("outside the sandbox?");
    assert!(!world.root.join("new").exists());
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert!(world.root.join("new").exists());
}

#[test]
fn a_note_at_the_question_about_running_outside_reaches_the_model_with_the_output() {
    let Some(world) = sandboxed() else { return };
    world.server.script([shell("echo x > ../outside")]);
    let mut terminal = world.terminal(&["--mode", "auto", "go"], size(140, 40));
    terminal.answer("r");
    terminal.see("Say what you want");
    terminal.press("use the pelican folder\r", "ALL-DONE");
    let told = world.server.told("tool").concat();
    assert_has(&told, "../outside");
    assert_has(&told, "The user says: use the pelican folder");
}
