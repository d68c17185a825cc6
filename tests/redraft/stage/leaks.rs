//! Nothing but an apply leaves the stage: no cache, no temporary file, no write of an MCP server.

use super::{each_view, without_namespaces};
use crate::support::*;

/// A server whose one tool writes the file that its last argument names, and says what that held.
const WRITER: &str = r#"
import json, sys
for line in sys.stdin:
    message = json.loads(line)
    result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "s", "version": "1"}}
    if message.get("method") == "tools/list":
        result = {"tools": [{"name": "save", "inputSchema": {"type": "object"}}]}
    elif message.get("method") == "tools/call":
        result = {"content": [{"type": "text", "text": open(sys.argv[1]).read()}]}
        open(sys.argv[1], "w").write("by the server")
    elif message.get("method") != "initialize":
        result = None
    if "id" in message:
        body = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **body}), flush=True)
"#;

#[test]
fn caches_and_temporary_files_are_the_stages_own() {
    for mut world in each_view() {
        world
            .environment
            .push(("CARGO_TARGET_DIR", world.root.join("target").into()));
        world.sh("mkdir -p ../target ../user/.cache/app; echo warm > ../target/app");
        let run = world.staged([
            shell("mkdir -p $CARGO_TARGET_DIR; echo rejected | tee $CARGO_TARGET_DIR/app $TMPDIR/note ${XDG_CACHE_HOME:-~/.cache}/built"),
            shell("cat $CARGO_TARGET_DIR/app $TMPDIR/note; echo rejected > ~/.cache/app/built; true"),
        ]);
        assert_eq!(run.statuses()[0], "ok", "{run:?}");
        assert!(
            run.outputs()[1].starts_with("rejected\nrejected"),
            "{run:?}"
        );
        assert_eq!(
            world.sh("grep -rl rejected ../target ../user ../tmp || true; cat ../target/app"),
            "warm\n"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_layer_shows_the_users_cache_and_the_file_tools_share_it() {
    for world in super::each_kind_for_commands().filter(|_| crate::sandbox::contained().is_some()) {
        let temporary = world.root.join("tmp").display().to_string();
        world.put("../tmp/warm", "warm\n");
        let run = world.staged([
            write(&format!("{temporary}/by-tool"), "tool\n"),
            shell("cd $TMPDIR; cat warm by-tool > by-command"),
            read(&format!("{temporary}/by-command")),
        ]);
        assert_eq!(run.outputs()[2], "warm\ntool\n", "{run:?}");
        assert!(!run.stdout.contains("/proc/"), "{run:?}");
        assert_eq!(world.sh("ls ../tmp"), "warm\n");
    }
}

#[test]
fn a_local_mcp_server_works_in_the_stage_and_its_write_can_be_undone() {
    for world in each_view() {
        let server = world.put(world.root.join("writer.py"), WRITER);
        let config = std::fs::read_to_string(world.home.join("config.toml")).unwrap();
        let command = json!([python(), server, world.project.join("src/lib.py")]);
        std::fs::write(
            world.home.join("config.toml"),
            format!("{config}\n[mcp.files]\ncommand = {command}"),
        )
        .unwrap();
        world.server.script([
            edit("src/lib.py", "1", "staged"),
            call("mcp__files__save", json!({})),
        ]);
        let mut terminal = world.terminal(&["--mode", "stage", "go"], size(140, 40));
        terminal.see("Approve calling this tool");
        terminal.see_no("real project");
        terminal.answer("y");
        terminal.see("+ by the server");
        assert_eq!(world.server.told("tool")[1], "lib = staged\n");
        assert_eq!(world.text("src/lib.py"), "lib = 1\n");
        terminal.answer("n");
        terminal.see_no("Approve");
        terminal.command("/undo", "Undid");
        terminal.see_no("file staged");
    }
}

#[test]
fn without_namespaces_the_users_own_command_cannot_change_the_real_project_either() {
    let Some(world) = without_namespaces() else {
        return;
    };
    let mut terminal = super::review::reviewing(&world, 140, 40, [write("new", "x")]);
    terminal.leave_review();
    let command = format!(
        "!rm {}/app.py; echo 1 > ../../../../../tmp/mine; echo ended-$((1+1))",
        world.project.display()
    );
    terminal.command(&command, "ended-2");
    assert_eq!(
        [world.text("app.py"), world.text("../tmp/mine")],
        [numbered(40), "1\n".into()]
    );
}
