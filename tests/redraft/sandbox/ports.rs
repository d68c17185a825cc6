//! Ports that lead into the sandbox, and out of it.

use std::io::Read;
use std::net::TcpStream;

use super::*;

/// Greets each client, on all addresses as many development servers do.
fn server(world: &World, port: u16) -> Answer {
    let script = format!(
        "import socket
server = socket.create_server(('0.0.0.0', {port}))
while True: server.accept()[0].sendall(b'hello')"
    );
    world.put("server.py", script);
    job("python3 server.py")
}

fn fetch(port: u16) -> String {
    format!("until cat </dev/tcp/127.0.0.1/{port}; do sleep 0.05; done 2>/dev/null")
}

#[test]
fn a_jobs_port_serves_commands_and_the_user_until_the_job_ends() {
    let Some(world) = contained() else { return };
    let port = users_service().1;
    world
        .server
        .script([server(&world, port), shell(&fetch(port))]);
    let mut terminal = world.terminal(&["--mode", "auto", "go"], size(120, 30));
    terminal.see("ALL-DONE");
    terminal.see(&format!("localhost:{port}"));
    assert_eq!(world.server.told("tool")[1], "hello");

    let mut greeting = String::new();
    TcpStream::connect(("127.0.0.1", port))
        .unwrap()
        .read_to_string(&mut greeting)
        .unwrap();
    assert_eq!(greeting, "hello");
    // This address would be taken if the port were open on all of them.
    TcpListener::bind(("127.0.0.2", port)).unwrap();

    terminal.command("/jobs stop 1", "(stopped)");
    until("the port to close", || {
        TcpStream::connect(("127.0.0.1", port)).is_err()
    });
}

#[test]
fn a_port_that_the_user_has_taken_is_the_jobs_for_commands() {
    let Some(world) = contained() else { return };
    let (_service, port) = users_service();
    world
        .server
        .script([server(&world, port), shell(&fetch(port))]);
    let terminal = world.terminal(&["--mode", "auto", "go"], size(160, 30));
    terminal.see("ALL-DONE");
    terminal.see("outside the sandbox");
    assert_eq!(world.server.told("tool")[1], "hello");
}

#[test]
fn a_wait_for_a_job_ends_at_once_if_its_port_is_open() {
    let Some(world) = contained() else { return };
    let port = users_service().1;
    let wait = call(
        "jobs",
        json!({ "action": "read", "id": 1, "wait_seconds": 600 }),
    );
    world
        .server
        .script([server(&world, port), shell(&fetch(port)), wait]);
    world
        .terminal(&["--mode", "auto", "go"], size(120, 30))
        .see("ALL-DONE");
    assert_has(&world.server.told("tool")[2], &format!("localhost:{port}"));
}

#[test]
fn hooks_and_sub_agents_share_the_loopback() {
    let Some(world) = contained() else { return };
    let port = users_service().1;
    world.configure(&format!(
        "[[hooks]]\non = 'after_tool'\ntools = ['delegate']\ncommand = '{}'",
        fetch(port)
    ));
    let run = world.turn([
        server(&world, port),
        call("delegate", json!({ "task": "fetch" })),
        shell(&format!("{} > fetched", fetch(port))),
    ]);
    assert_eq!(world.text("fetched"), "hello");
    assert_has(run.outputs().pop().unwrap(), "hello");
}

#[test]
fn only_the_configured_ports_of_the_user_are_open() {
    let Some(world) = contained() else { return };
    let (_database, open) = users_service();
    let (_other, closed) = users_service();
    world.configure(&format!("[sandbox]\nports = [{open}]"));
    let run = world.turn([connect_to(open), connect_to(closed), connect_to(open)]);
    assert_eq!(run.statuses(), ["ok", "failed", "ok"]);
    assert_has(&run.outputs()[1], &format!("your own port {closed}"));
}
