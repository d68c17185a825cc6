//! What the user can allow when the sandbox has blocked a command.

use super::*;

#[test]
fn a_yes_opens_one_folder_for_one_run() {
    let Some(world) = sandboxed() else { return };
    let Some((_kept, outside)) = elsewhere() else {
        return;
    };
    world.put(outside.join("one/old"), "");
    let script = format!(
        "echo x >> log; echo x > {0}/one/f && ! touch {0}/two 2>/dev/null",
        outside.display()
    );
    let mut terminal = in_auto(&world, [shell(&script)]);
    terminal.see("with that place writable?");
    assert!(!outside.join("one/f").exists());
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert!(outside.join("one/f").exists() && !outside.join("two").exists());

    assert_has(world.server.told("tool").concat(), "has been done twice");

    // Undo takes back both runs.
    assert_eq!(world.text("log"), "x\nx\n");
    terminal.command("/undo", "removed   log");
    assert_eq!(world.turn([shell(&script)]).statuses(), ["failed"]);
}

#[test]
fn always_keeps_a_folder_or_a_port_open_until_that_is_revoked() {
    let Some(world) = contained() else { return };
    let Some((_kept, outside)) = elsewhere() else {
        return;
    };
    let (_service, port) = users_service();
    let commands = || {
        [
            shell(&format!("echo x > {}/f", outside.display())),
            connect_to(port),
        ]
    };
    let mut terminal = in_auto(&world, commands());
    for offer in [
        format!("write to {}", outside.display()),
        format!("port {port}"),
    ] {
        terminal.see(&format!("always: {offer}"));
        terminal.answer("a");
    }
    terminal.see("ALL-DONE");
    assert_eq!(world.turn(commands()).statuses(), ["ok"; 2]);

    terminal.command("/rules", &format!("port:{port}"));
    for grant in [
        format!("write:{}", outside.display()),
        format!("port:{port}"),
    ] {
        world.redraft(&["rules", "--revoke", &grant]).ends_with(0);
    }
    assert_eq!(world.turn(commands()).statuses(), ["failed"; 2]);
}

#[test]
#[cfg(debug_assertions)]
fn with_no_proxy_the_network_is_granted_to_one_command_and_opens_no_folder() {
    let Some(mut world) = on_kernel_with("no-namespaces old-landlock") else {
        return;
    };
    // The user's port stands for a registry, so that nothing leaves this machine.
    let (_registry, port) = users_service();
    let script = format!(
        "touch ../new 2>/dev/null; bash -c ': </dev/tcp/127.0.0.1/{port}' 2>/dev/null || \
         {{ echo 'Could not resolve host: registry'; exit 1; }}"
    );
    world.put_program("bin/install-all", &script);
    let path = format!(
        "{}/bin:{}",
        world.project.display(),
        std::env::var("PATH").unwrap()
    );
    world.environment.push(("PATH", path.into()));
    let mut terminal = in_auto(&world, [shell("install-all")]);
    terminal.see("with the network?");
    terminal.answer("a");
    terminal.see("ALL-DONE");
    let run = world.turn([
        shell("install-all 2>&1"),
        shell("sh bin/install-all"),
        shell("install-all; sh bin/install-all"),
    ]);
    assert_eq!(run.statuses(), ["ok", "failed", "failed"]);
    assert!(!world.root.join("new").exists());
}

#[test]
fn outside_is_the_last_choice_and_the_only_one_where_nothing_narrow_helps() {
    let Some(world) = sandboxed() else { return };
    let Some((_kept, outside)) = elsewhere() else {
        return;
    };
    let narrow = format!("touch {}/f && touch ../first", outside.display());
    let mut terminal = in_auto(&world, [shell(&narrow), shell("echo x > ../second")]);
    terminal.see("o outside the sandbox");
    terminal.answer("o");
    terminal.see("again, outside the sandbox?");
    assert!(world.root.join("first").exists() && !world.root.join("second").exists());
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert!(world.root.join("second").exists());
}

#[test]
fn a_note_at_the_question_reaches_the_model_with_the_output() {
    let Some(world) = sandboxed() else { return };
    let mut terminal = in_auto(&world, [shell("echo x > ../outside")]);
    terminal.answer("r");
    terminal.see("Say what you want");
    terminal.press("use the pelican folder\r", "ALL-DONE");
    let told = world.server.told("tool").concat();
    assert_has(&told, "../outside");
    assert_has(&told, "The user says: use the pelican folder");
}

#[test]
fn the_model_can_ask_beforehand_and_no_rule_answers_for_the_user() {
    let Some(world) = sandboxed() else { return };
    world.configure("[permissions]\nallow = ['touch *']");
    let outside = || {
        call(
            "execute_command",
            json!({ "command": "touch ../new", "outside_sandbox": true }),
        )
    };
    assert_eq!(world.turn([outside()]).statuses(), ["rejected"]);
    let mut terminal = in_auto(&world, [outside()]);
    terminal.see("it is to run outside the sandbox");
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert!(world.root.join("new").exists());
}

#[test]
fn a_block_is_found_where_the_error_does_not_name_it() {
    let Some(world) = contained() else { return };
    let Some((_kept, outside)) = elsewhere() else {
        return;
    };
    let (_service, port) = users_service();
    world.put(
        "client.py",
        format!("import socket\nsocket.create_connection(('127.0.0.1', {port}))\n"),
    );
    let run = world.turn([
        shell(&format!("cd {} && touch f", outside.display())),
        shell("python3 client.py"),
        shell(&format!(
            "bash -c ': </dev/tcp/127.0.0.1/{port}' 2>/dev/null"
        )),
    ]);
    let outputs = run.outputs();
    assert_has(
        &outputs[0],
        &format!("from writing to {}", outside.display()),
    );
    for output in &outputs[1..] {
        assert_has(output, &format!("from reaching your own port {port}"));
    }
}

#[test]
fn a_command_that_succeeds_is_never_offered_a_run_outside() {
    let Some(world) = sandboxed() else { return };
    let terminal = in_auto(&world, [shell("echo x > ../beside; true")]);
    terminal.see("ALL-DONE");
    assert_has(
        world.server.told("tool").concat(),
        "The sandbox kept it from writing",
    );
}
