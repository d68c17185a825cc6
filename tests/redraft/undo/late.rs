//! Undo covers what no call reports: the work of jobs and of servers, and a call that was killed.

use super::{PAUSE, round_trip, state, unasked, ways};
use crate::support::*;

#[test]
fn a_jobs_changes_go_back_in_order_with_a_file_tools() {
    for way in ways() {
        let world = way.world();
        world.put("f", numbered(30));
        world.put("notes", "mine");
        let work = "echo job >> f; exec 3>>out; echo 1 >&3; read; rm notes; echo 2 >&3; echo done";
        let input = json!({ "action": "write", "id": 1, "input": "go\n" });
        let wait = json!({ "action": "read", "id": 1, "wait_seconds": 10 });
        let answers = [
            job(work),
            edit("f", "= 10\n", "= 'tool'\n"),
            shell("touch made"),
            call("jobs", input),
            call("jobs", wait),
        ];
        round_trip(&world, answers);
    }
}

#[test]
fn a_job_in_a_stage_is_undone_there() {
    let Some(world) = sandboxed() else { return };
    world.put("notes", "mine");
    let input = json!({ "action": "write", "id": 1, "input": "go\n" });
    let wait = json!({ "action": "read", "id": 1, "wait_seconds": 10 });
    let answers = [
        job("read; rm notes"),
        call("jobs", input),
        call("jobs", wait),
    ];
    let run = world.run(&["--mode", "stage", "go"], answers);
    assert_eq!(run.events("staged").len(), 1);
    assert_has(world.undo(), "recreated notes (in the stage)");
    assert_eq!(world.redraft(&["stage", "diff"]).stdout, "");
}

#[test]
fn a_call_that_redraft_was_killed_in_is_undone_and_later_work_stays() {
    for way in ways() {
        let world = way.world();
        world.sh("echo .env > .gitignore; echo 1 | tee .env a b; git init -q; git add .; git commit -qm one; git branch idea");
        let before = state(&world);
        let command = format!("rm .env a; git branch -D idea; exec 3>b; echo 2 >&3; {PAUSE}");
        let mut redraft = world.start_unasked([shell(&command)]);
        until("the command", || world.root.join("tmp/ready").exists());
        redraft.kill().unwrap();
        redraft.wait().unwrap();
        world.put("../tmp/go", "");
        until("the command to end", || {
            world.redraft(&["undo"]).code == Some(0)
        });
        assert_eq!(differences(&state(&world), &before), [].into());
        assert_eq!(unasked(&world, [write("next", "")]).statuses(), ["ok"]);
    }
}

#[test]
fn a_write_is_undone_though_redraft_was_killed_in_the_hook_after_it() {
    for way in ways() {
        let world = way.world();
        world.configure(&format!(
            "[[hooks]]\non = \"after_tool\"\ncommand = \"{PAUSE}\""
        ));
        let mut redraft = world.start_unasked([write("made", "1")]);
        until("the hook", || world.root.join("tmp/ready").exists());
        redraft.kill().unwrap();
        redraft.wait().unwrap();
        let said = world.undo();
        assert!(
            world.entries().is_empty() && !said.contains("Not covered"),
            "{said}"
        );
    }
}

#[test]
fn a_local_servers_write_and_a_file_tools_write_outside_go_back() {
    const SERVER: &str = r#"
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    if message.get("method") == "tools/call":
        open(".env", "w").write("by the server")
    result = {"initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}},
              "tools/list": {"tools": [{"name": "save", "inputSchema": {"type": "object"}}]}}.get(message.get("method"), {"content": []})
    if "id" in message:
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"#;
    let world = World::new();
    world.sh("echo .env > .gitignore; echo 1 > .env; echo 1 > ../profile");
    let server = world.put("../server.py", SERVER);
    world.configure(&format!(
        "[mcp.files]\ncommand = {}",
        json!([python(), server])
    ));
    let answers = [
        call("mcp__files__save", json!({})),
        edit("../profile", "1", "2"),
        write("../new/file", ""),
    ];
    assert_eq!(round_trip(&world, answers).statuses(), ["ok"; 3]);
    assert_eq!(world.sh("cat ../profile; test ! -e ../new"), "1\n");
}
