//! In an editor, the review is one request for permission.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use super::{app_with, project_for_commands, set_line};
use crate::support::*;

/// Runs one staged turn, answers each request with `choice`, and returns all that redraft sent.
pub fn turn_in_editor(world: &World, choice: &str) -> Vec<Value> {
    let mut child = world
        .command(&["acp"])
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = child.stdin.take().unwrap();
    let mut send = |message: Value| writeln!(input, "{message}").unwrap();
    send(json!({ "id": "new", "method": "session/new", "params": { "cwd": world.project } }));
    let mut received = Vec::new();
    for line in BufReader::new(child.stdout.take().unwrap()).lines() {
        let message: Value = serde_json::from_str(&line.unwrap()).unwrap();
        received.push(message.clone());
        if message["id"] == "new" {
            let session = &message["result"]["sessionId"];
            send(
                json!({ "id": "mode", "method": "session/set_mode", "params": { "sessionId": session, "modeId": "stage" } }),
            );
            let prompt =
                json!({ "sessionId": session, "prompt": [{ "type": "text", "text": "go" }] });
            send(json!({ "id": "turn", "method": "session/prompt", "params": prompt }));
        } else if message["method"] == "session/request_permission" && choice == "cancel" {
            send(json!({ "method": "session/cancel", "params": message["params"] }));
        } else if message["method"] == "session/request_permission" {
            send(
                json!({ "id": message["id"], "result": { "outcome": { "outcome": "selected", "optionId": choice } } }),
            );
        } else if message["id"] == "turn" {
            break;
        }
    }
    drop(input);
    assert!(child.wait().unwrap().success());
    received
}

#[test]
fn one_request_has_all_the_diffs_at_the_projects_own_paths() {
    for (choice, stop_reason, is_applied, files_left) in [
        ("yes", "end_turn", true, json!(1)),
        ("all", "end_turn", true, Value::Null),
        ("no", "end_turn", false, json!(2)),
        ("discard", "end_turn", false, Value::Null),
        ("cancel", "cancelled", false, json!(2)),
    ] {
        let Some(world) =
            project_for_commands("auto", "[check]\ncommands = ['grep -q model app.py']")
        else {
            return;
        };
        world
            .server
            .script([set_line(1, "model"), write("src/lib.py", "unread\n")]);
        let received = turn_in_editor(&world, choice);
        let requests: Vec<_> = received
            .iter()
            .filter(|message| message["method"] == "session/request_permission")
            .collect();
        assert_eq!(requests.len(), 1);
        let content = requests[0]["params"]["toolCall"]["content"]
            .as_array()
            .unwrap();
        let paths: Vec<_> = content
            .iter()
            .filter_map(|block| block["path"].as_str())
            .collect();
        assert_eq!(
            paths,
            ["app.py", "src/lib.py"].map(|name| world.project.join(name).display().to_string())
        );
        assert_has(
            requests[0].to_string(),
            "Checks passed: grep -q model app.py",
        );
        assert!(!json!(received).to_string().contains("/proc/"));

        assert_eq!(
            received.last().unwrap()["result"]["stopReason"],
            stop_reason
        );
        assert_eq!(
            world.text("app.py") == app_with(&[(1, "model")]),
            is_applied,
            "{choice}"
        );
        assert_eq!(json!(world.stages())[0]["files"], files_left, "{choice}");
    }
}
