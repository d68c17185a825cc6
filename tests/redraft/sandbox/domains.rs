//! Sandboxed commands reach the network through a proxy, one host at a time.

use super::site::Site;
use super::*;

const SHOP: &str = "[sandbox]\ndomains = ['*.shop.test']";

#[test]
fn a_listed_domain_is_reached_and_a_script_is_told_of_any_other() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    for (lack, mode) in [
        ("", "auto"),
        ("", "stage"),
        ("no-namespaces", "auto"),
        ("only-bwrap", "auto"),
        ("old-landlock", "auto"),
    ] {
        let world = on_kernel_with(lack).unwrap();
        world.configure(SHOP);
        let commands = [
            site.curl("-H 'Host: other.test'", "A.shop.test."),
            site.curl("-p", "b.shop.test"),
            site.curl("-o /dev/null", "other.test"),
            site.curl("--noproxy '*'", "192.0.2.10"),
        ];
        let run = world.run(
            &["--mode", mode, "go"],
            commands.iter().map(|command| shell(command)),
        );
        assert_eq!(run.outputs()[1], "served");
        assert_has(&run.outputs()[2], "kept it from reaching other.test");
        assert_eq!(run.statuses()[3], "failed");
        assert_has(run.only("warning"), "add \"other.test\" to sandbox.domains");
    }
    assert!(
        site.heads()
            .iter()
            .all(|head| head.contains(".shop.test") && !head.contains("other")),
        "{:?}",
        site.heads()
    );
}

#[test]
fn no_name_leads_to_the_users_own_machine() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    world.configure("[sandbox]\ndomains = ['*']");
    let hosts = [
        "inward.shop.test",
        "own.shop.test",
        "localhost",
        "127.1",
        "[::ffff:127.0.0.1]",
        "0.0.0.0",
    ];
    let both_ways = |host| {
        shell(&format!(
            "{}; {}",
            site.curl("--noproxy ''", host),
            site.curl("-p --noproxy ''", host)
        ))
    };
    for output in world.turn(hosts.map(both_ways)).outputs() {
        assert_has(output, "which leads to this machine");
    }
    assert_eq!(site.heads(), [""; 0]);
}

#[test]
fn hosts_that_are_wanted_together_are_one_question_and_the_command_runs_once() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    let script = format!(
        "echo ran >> log; curl -s -Z --parallel-immediate {{a,b,a}}.shop.test:{}",
        site.port
    );
    let mut terminal = in_auto(&world, [shell(&script)]);
    terminal.see("Approve reaching these hosts?");
    assert!(site.heads().is_empty());
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_eq!((site.heads().len(), world.text("log")), (3, "ran\n".into()));
    assert_has(&world.turn([shell(&script)]).outputs()[0], "nobody is here");
}

#[test]
fn a_host_is_allowed_for_the_project_or_everywhere_until_that_is_revoked() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let mut world = World::new();
    let commands = || ["a.shop.test", "b.shop.test"].map(|host| shell(&site.curl("-f", host)));
    let mut terminal = in_auto(&world, commands());
    terminal.answer("a");
    terminal.see("b.shop.test\n");
    until("the first page", || site.heads().len() == 1);
    terminal.answer("e");
    terminal.see("ALL-DONE");
    assert_eq!(world.turn(commands()).statuses(), ["ok"; 2]);

    world.project = world.root.join("another");
    world.put("file", "");
    assert_eq!(world.turn(commands()).statuses(), ["failed", "ok"]);
    world
        .redraft(&["rules", "--revoke", "domain:b.shop.test"])
        .ends_with(0);
    assert_eq!(world.turn(commands()).statuses(), ["failed"; 2]);
}

#[test]
fn a_no_is_asked_once_and_its_note_reaches_the_model() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    let mut terminal = in_auto(
        &world,
        [shell(
            &[site.curl("-p", "other.test"), site.curl("-p", "other.test")].join("; "),
        )],
    );
    terminal.answer("r");
    terminal.see("Say what you want");
    terminal.press("use the mirror\r", "ALL-DONE");
    assert_has(
        world.server.told("tool").concat(),
        "reaching other.test. The user says: use the mirror",
    );
    assert!(site.heads().is_empty());
}

#[test]
fn a_question_goes_with_its_command_and_with_esc() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    let gives_up = format!(
        "{} & until [ -e go ]; do sleep 0.05; done; kill $!",
        site.curl("", "other.test")
    );
    let mut terminal = in_auto(
        &world,
        [shell(&gives_up), shell(&site.curl("", "a.shop.test"))],
    );
    terminal.see("Approve reaching");
    world.put("go", "");
    until("the next command", || world.server.requests().len() == 2);
    assert_has(
        world.server.told("tool").concat(),
        "other.test: the user has not answered",
    );
    terminal.wait_until("the next question", |screen| {
        screen.contents().matches("a.shop.test").count() == 3
    });
    terminal.send("\x1b");
    terminal.see_no("Approve");
    terminal.wait_until_idle();
    assert!(site.heads().is_empty() && !terminal.text().contains("sandbox.domains"));
}

#[test]
fn a_job_asks_after_its_turn_has_ended() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    let mut terminal = in_auto(
        &world,
        [job(&format!("{} > page", site.curl("", "a.shop.test")))],
    );
    until("the turn's last request", || {
        world.server.requests().len() == 2
    });
    terminal.see("ALL-DONE");
    terminal.answer("y");
    until("the page", || world.text("page") == "served\n");
}

#[test]
fn a_check_that_was_only_implied_asks_even_for_a_listed_host_and_only_once() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    world.configure(SHOP);
    world.put(
        "Makefile",
        format!("test:\n\t{}\n", site.curl("-f", "a.shop.test")),
    );
    let script = world.run(&["--mode", "stage", "go"], [write("new.txt", "x\n")]);
    assert_has(&script.stdout, "kept it from reaching a.shop.test");
    assert!(site.heads().is_empty());

    world.server.script([write("other.txt", "x\n")]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(200, 40));
    terminal.see("Approve reaching this host?");
    terminal.answer("y");
    terminal.see("Checks passed");
    let script = world.run(&["--mode", "stage", "go"], [write("third.txt", "x\n")]);
    assert_eq!(script.field("check", "verdict"), ["passed"]);
}

#[test]
fn the_users_own_proxy_is_used_with_a_password_that_commands_never_get() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let (mut world, company) = (World::new(), Site::start());
    world.configure(SHOP);
    let address = format!("http://me:walnut@127.0.0.1:{}", company.port);
    world.environment.extend([
        ("ALL_PROXY", address.into()),
        ("NO_PROXY", "b.shop.test".into()),
    ]);
    let commands = [
        site.curl("", "unlisted.shop.test"),
        site.curl("-p", "a.shop.test"),
        site.curl("", "b.shop.test"),
        "env | grep -c 'waln[u]t'".into(),
        site.curl("-f", "other.test"),
        site.curl("-f", "inward.shop.test"),
    ];
    let run = world.turn(commands.iter().map(|command| shell(command)));
    assert_eq!(run.outputs()[..3], ["served"; 3]);
    assert_eq!(run.statuses()[3..], ["failed"; 3]);
    let heads = company.heads();
    assert_eq!((heads.len(), site.heads().len()), (3, 1));
    for (head, start) in heads
        .iter()
        .zip(["GET http://unlisted.shop.test:", "CONNECT a.shop.test:"])
    {
        assert!(
            head.starts_with(start) && head.contains("Basic bWU6d2FsbnV0"),
            "{head}"
        );
    }
}

#[test]
fn a_bad_request_ends_only_its_own_connection() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    world.configure(SHOP);
    let script = format!(
        r#"import os, socket, urllib.request
def connect(): return socket.create_connection(('127.0.0.1', int(os.environ['http_proxy'].split(':')[2])))
idle = [connect() for _ in range(20)]
for request in [b'\x16\x03\x01\0\r\n\r\n', b'GET / HTTP/1.1\r\n\r\n', b'CONNECT a.shop.test HTTP/1.1\r\n\r\n', b'CONNECT a\0.shop.test:80 HTTP/1.1\r\n\r\n']:
    client = connect(); client.sendall(request); print(client.recv(12)[-3:].decode())
try:
    client = connect(); client.sendall(b'GET http://a.shop.test/ HTTP/1.1\r\nA: ')
    while True: client.sendall(b'a' * 65536)
except OSError: print('cut')
print(urllib.request.urlopen('http://a.shop.test:{}').read().decode())"#,
        site.port
    );
    assert_eq!(
        world.turn([python(&script)]).outputs(),
        ["400\n400\n400\n400\ncut\nserved"]
    );
}

#[test]
fn a_program_that_goes_round_the_proxy_gets_the_model_a_note_and_the_user_no_question() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = World::new();
    let direct = shell(&site.curl("--noproxy '*'", "192.0.2.10"));
    let outputs = world
        .turn([direct, shell("printf 'Could not resolve %s' host; false")])
        .outputs();
    assert_has(&outputs[0], "tried the network without the proxy");
    assert_eq!(outputs[1], "Could not resolve host\n[exit code 1]");
}

#[test]
#[cfg(debug_assertions)]
fn without_namespaces_a_command_gets_no_socket_but_one_to_the_proxy() {
    let Some(site) = Site::in_own_network() else {
        return;
    };
    let world = on_kernel_with("no-namespaces").unwrap();
    let target = format!("('192.0.2.10', {})", site.port);
    let attempts = [
        format!("socket().connect({target})"),
        format!("socket().sendto(b'x', MSG_FASTOPEN, {target})"),
        format!("socket(AF_INET, SOCK_STREAM, 262).connect({target})"),
        "socket(AF_INET, SOCK_DGRAM)".into(),
        "socket(AF_UNIX)".into(),
        "socket().listen()".into(),
        "socket().setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'')".into(),
        "socket().setsockopt(SOL_SOCKET, 62, 0)".into(),
    ];
    let run = world.turn(
        attempts
            .iter()
            .map(|attempt| python(&format!("from socket import *; {attempt}"))),
    );
    for output in run.outputs() {
        assert_has(output, "PermissionError");
    }
    assert!(site.heads().is_empty());
}

#[test]
#[cfg(debug_assertions)]
fn without_namespaces_each_socket_is_tied_to_loopback_and_has_its_flags() {
    let Some(world) = on_kernel_with("no-namespaces") else {
        return;
    };
    let script = "from socket import *; import os\n\
        for s in socket(), socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK): \
        print(s.getsockopt(SOL_SOCKET, SO_BINDTODEVICE, 16), os.get_blocking(s.fileno()), s.get_inheritable())";
    let run = world.turn([python(script)]);
    assert_eq!(
        run.outputs()[0],
        "b'lo\\x00' True False\nb'lo\\x00' False False"
    );
}

#[test]
fn a_domain_that_could_never_match_is_an_error() {
    let world = World::new();
    world.configure("[sandbox]\ndomains = ['https://index.test/simple']");
    let run = world.redraft(&["run", "go"]).ends_with(2);
    assert_has(run.stderr, "must be a host alone");
}
