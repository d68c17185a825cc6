//! What a command in `auto` mode can reach, and what it cannot.

use std::os::unix::net::UnixListener;

use rustix::process::Signal;

use super::*;

#[test]
fn a_command_writes_in_the_project_and_temporary_folders_only() {
    let Some(world) = sandboxed() else { return };
    let outside = world.put("../outside", "kept");
    let home = world.home.display();
    let allowed = "mkdir -p a/b && echo x > a/f && mv a/f a/b && echo x > $(mktemp) 2>/dev/null \
                   && cat ../outside";
    let run = world.turn([
        shell(allowed),
        shell("echo x > ../new"),
        shell("rm ../outside"),
        shell(&format!("echo x >> {home}/config.toml")),
        shell(&format!("mkdir {home}/tools")),
    ]);
    assert_eq!(
        run.statuses(),
        ["ok", "failed", "failed", "failed", "failed"]
    );
    assert_has(&run.outputs()[1], "The sandbox kept it from writing to");
    assert!(outside.exists() && !world.root.join("new").exists());
}

#[test]
fn redrafts_own_records_cannot_be_read_but_its_tools_can() {
    let Some(world) = sandboxed() else { return };
    world.put("../home/tools/helper.sh", "walnut");
    let run = world.turn(
        [
            "cat ../home/config.toml",
            "cat ../home/sessions/*/*/*.json",
            "cat ../home/tools/helper.sh",
        ]
        .map(shell),
    );
    assert_eq!(run.statuses(), ["failed", "failed", "ok"]);
}

#[test]
fn there_is_no_network_unless_it_is_configured() {
    let Some(world) = sandboxed() else { return };
    let (_service, port) = users_service();
    assert_eq!(world.turn([connect_to(port)]).statuses(), ["failed"]);
    world.configure("[sandbox]\nnetwork = true");
    assert_eq!(world.turn([connect_to(port)]).statuses(), ["ok"]);
}

#[test]
fn a_command_has_its_own_loopback_sockets_terminals_and_shared_memory() {
    let Some(world) = contained() else { return };
    let run = world.turn([python(
        "import multiprocessing, os, socket
from multiprocessing import shared_memory
socket.create_connection((server := socket.create_server(('127.0.0.1', 0))).getsockname())
for address in ['own.sock', '\\0own']:
    listener = socket.socket(socket.AF_UNIX); listener.bind(address); listener.listen()
    socket.socket(socket.AF_UNIX).connect(address)
leader, follower = os.openpty()
os.write(follower, b'x'); assert os.read(leader, 1) == b'x'
shared_memory.SharedMemory(create=True, size=8).unlink()
with multiprocessing.get_context('fork').Pool(2) as pool: print(pool.map(abs, [-1, -2]))
# On a busy machine the tracker of shared memory would outlast the command, which is reported.
multiprocessing.resource_tracker._resource_tracker._stop()",
    )]);
    assert_eq!(run.outputs(), ["[1, 2]"]);
}

#[test]
fn the_users_sockets_and_processes_are_out_of_reach() {
    let Some(world) = contained() else { return };
    let _agent = UnixListener::bind(world.project.join("agent.sock")).unwrap();
    let run = world.turn([
        python("import socket; socket.socket(socket.AF_UNIX).connect('./agent.sock')"),
        shell(&format!("kill -0 {}", std::process::id())),
        shell("cat /proc/1/environ"),
    ]);
    assert_eq!(run.statuses(), ["failed"; 3], "{:?}", run.outputs());
    assert_has(&run.outputs()[0], "PermissionError");
}

#[test]
fn the_users_terminal_is_out_of_reach() {
    let Some(world) = sandboxed() else { return };
    let mut terminal = world.terminal(&["--mode", "auto"], size(120, 30));
    terminal.see("Ask redraft");
    let device = std::fs::read_link(format!("/proc/{}/fd/0", terminal.id())).unwrap();
    let tries = format!(
        "for t in {} /dev/tty; do : <$t || : >$t || echo closed; done 2>/dev/null",
        device.display()
    );
    world.server.script([shell(&tries)]);
    terminal.press("go\r", "ALL-DONE");
    assert_eq!(world.server.told("tool"), ["closed\nclosed"]);
}

/// Each process that has this word in its command line.
fn processes_with(word: &str) -> usize {
    let processes = std::fs::read_dir("/proc").unwrap().flatten();
    let lines = processes.flat_map(|process| std::fs::read(process.path().join("cmdline")));
    lines
        .filter(|line| *line == format!("sleep\0{word}\0").as_bytes())
        .count()
}

#[test]
fn nothing_outlives_a_kill() {
    let Some(world) = contained() else { return };
    for (index, (mode, escape)) in [("auto", "setsid"), ("full", "")].into_iter().enumerate() {
        let mark = format!("9{index}{}", std::process::id());
        let mut redraft = world.start(
            &["--mode", mode, "go"],
            [
                job(&format!("sleep {mark}")),
                shell(&format!("{escape} sleep {mark} & sleep {mark}; :")),
            ],
        );
        until("all three to run", || processes_with(&mark) == 3);
        signal(redraft.id(), Signal::KILL);
        redraft.wait().unwrap();
        until("all three to end", || processes_with(&mark) == 0);
    }
}

#[test]
fn esc_stops_a_command_and_the_next_one_runs() {
    let Some(world) = sandboxed() else { return };
    let mark = format!("8{}", std::process::id());
    world
        .server
        .script([shell(&format!("touch made; sleep {mark}; :"))]);
    let mut terminal = world.terminal(&["--mode", "auto", "go"], size(120, 30));
    until("the command to run", || processes_with(&mark) == 1);
    terminal.press(ESC, "Stopped.");
    until("the command to end", || processes_with(&mark) == 0);
    terminal.command("/undo", "removed   made");
    world.server.script([shell("touch next")]);
    terminal.command("go", "ALL-DONE");
    assert_eq!(world.entries(), ["next"]);
}

#[test]
fn git_commits_wherever_its_folder_is_but_cannot_plant_a_program_outside() {
    let commit = "touch f && git add f && git -c user.name=t -c user.email=t@example.com commit \
                  -qm second && git log -1 --format=%s";
    let layouts = [
        "git init -q $MAIN; cd $MAIN; git commit -q --allow-empty -m first; git worktree add -q \
         $HERE",
        "git init -q $MAIN; mkdir $MAIN/package",
    ];
    for layout in layouts {
        let Some(mut world) = contained() else { return };
        let Some((_kept, main)) = elsewhere() else {
            return;
        };
        world.sh(&format!("MAIN='{}' HERE=$PWD; {layout}", main.display()));
        if main.join("package").exists() {
            world.project = main.join("package");
        }
        let git = main.join(".git");
        let run = world.turn([
            shell(commit),
            shell(&format!("touch {}/hooks/pre-commit", git.display())),
            shell("git config core.fsmonitor planted"),
            shell(&format!("mv {0}/hooks {0}/moved", git.display())),
            shell(&format!("touch {}/beside", main.display())),
        ]);
        assert_eq!(
            run.statuses(),
            ["ok", "failed", "failed", "failed", "failed"],
            "{layout}"
        );
        assert!(run.outputs()[0].ends_with("second"));
    }
}

#[test]
fn a_forged_git_file_opens_no_other_repository() {
    let Some(world) = sandboxed() else { return };
    let Some((_kept, other)) = elsewhere() else {
        return;
    };
    world.sh(&format!("git init -q '{}'", other.display()));
    world.turn([shell(&format!(
        "echo 'gitdir: {}/.git' > .git",
        other.display()
    ))]);
    let run = world.next_turn([shell(&format!("touch {}/.git/planted", other.display()))]);
    assert_eq!(run.statuses(), ["failed"]);
}

#[test]
fn caches_are_made_for_a_command_and_a_link_in_one_opens_nothing() {
    let Some(mut world) = sandboxed() else { return };
    let Some((_kept, user)) = elsewhere() else {
        return;
    };
    world.environment.push(("HOME", user.clone().into()));
    // Only the caches of tools that are there are made.
    world.put("cargo", "");
    world
        .environment
        .push(("PIP_CACHE_DIR", user.join(".cache/pip").into()));
    let run = world.turn([
        shell("touch ~/.cache/f ~/.cargo/registry/f && : >> ~/.cargo/.package-cache"),
        shell("rm -r ~/.cache/pip && ln -s ~ ~/.cache/pip"),
        shell("touch ~/.profile"),
        shell("touch ~/.cargo/config.toml"),
    ]);
    assert_eq!(run.statuses(), ["ok", "ok", "failed", "failed"]);
}

#[test]
fn file_tools_go_where_a_command_could() {
    let Some(world) = sandboxed() else { return };
    let Some((_kept, outside)) = elsewhere() else {
        return;
    };
    let file = world.put(outside.join("notes"), "walnut");
    let temporary = world.root.join("tmp/script.py");
    let calls = || {
        [
            read(file.to_str().unwrap()),
            write(temporary.to_str().unwrap(), "x"),
            write(outside.join("new").to_str().unwrap(), "x"),
            read("../home/config.toml"),
            read("/proc/self/environ"),
        ]
    };
    assert_eq!(
        world.run(&["--mode", "edits", "go"], calls()).statuses(),
        ["rejected"; 5]
    );
    assert_eq!(
        world.turn(calls()).statuses(),
        ["ok", "ok", "rejected", "rejected", "rejected"]
    );
}

#[test]
fn an_ordinary_failure_is_not_blamed_on_the_sandbox() {
    let Some(world) = contained() else { return };
    let closed_port = users_service().1;
    world.put("script.sh", "");
    let (_kept, outside) = elsewhere().unzip();
    let outside = outside.unwrap_or_default();
    world.put(
        "log",
        format!(
            "{}/f: Permission denied\nCould not resolve host: a\n",
            outside.display()
        ),
    );
    let run = world.turn([
        shell("./script.sh"),
        shell("echo 'FAILED test_login: Permission denied for user bob'; exit 1"),
        shell("echo \"PermissionError: Permission denied: '$PWD/data'\"; exit 1"),
        shell("touch /no/such/folder/file"),
        python("raise OSError(101, 'Network is ' + 'unreachable')"),
        shell("cat log | tail -3; false"),
        connect_to(closed_port),
    ]);
    assert_eq!(run.statuses(), ["failed"; 7]);
    assert!(
        !run.outputs().concat().contains("sandbox"),
        "{:?}",
        run.outputs()
    );
}

#[test]
fn a_sub_agent_that_only_plans_takes_nothing_out_of_the_sandbox() {
    let (Some(world), Some((_folder, outside))) = (sandboxed(), elsewhere()) else {
        return;
    };
    let outside = outside.display();
    world.configure(&format!(
        "[permissions]\nallow = ['touch *']\n\
         [[hooks]]\non = 'after_tool'\ncommand = 'touch by-hook {outside}/by-hook'"
    ));
    let planner = "---\ndescription: Plans\npermissionMode: plan\n---\nPlan it.";
    world.put(world.home.join("agents/planner.md"), planner);
    world.put("a.txt", "a\n");
    world.turn([
        call("delegate", json!({ "task": "look", "agent": "planner" })),
        read("a.txt"),
        shell(&format!("touch by-rule {outside}/by-rule")),
        write("a.txt", "edited\n"),
    ]);
    assert_eq!(world.entries(), ["a.txt", "by-hook", "by-rule"]);
    assert_eq!(world.text("a.txt"), "a\n");
    assert_eq!(world.sh(&format!("ls {outside}")), "");
}
