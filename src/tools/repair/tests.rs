//! Tries the repair by tables, and on calls that need none.

use proptest::prelude::*;
use serde_json::{Value, json};

use super::{parse_arguments, repair};
use crate::conversation::ToolSpec;
use crate::tools::{Registry, remote_tool};

fn registry() -> Registry {
    let parameters = json!({
        "properties": {
            "id": { "type": "integer" },
            "query": { "type": "string" },
            "dryRun": { "anyOf": [{ "type": "boolean" }, { "type": "null" }] },
            "tags": { "type": "array", "items": { "type": "string" } },
            "either": { "type": ["string", "number"] },
            "filter": { "$ref": "#/$defs/filter" },
        },
        "$defs": { "filter": { "type": "object", "properties": { "ids": { "type": "array", "items": { "type": "integer" } } } } },
    });
    Registry::new(
        vec![remote_tool(
            "s",
            &ToolSpec {
                name: "t".into(),
                parameters,
                ..ToolSpec::default()
            },
        )],
        Default::default(),
    )
}

fn repaired(name: &str, arguments: &str) -> (String, Value, bool) {
    let tools = registry();
    let (tool, arguments) = repair(
        tools.find(name).unwrap(),
        parse_arguments(arguments).unwrap(),
        &tools,
    );
    let is_valid = tool.check(&arguments).is_ok();
    (tool.spec().name, arguments, is_valid)
}

#[test]
fn what_has_one_meaning_is_repaired() {
    let edit = json!({ "path": "a", "edits": [{ "old_text": "x", "new_text": "y" }] });
    let patch = |path| json!({ "input": format!("*** Begin Patch\n*** Delete File: {path}\n*** End Patch") });
    for (name, arguments, meant, expected) in [
        (
            "Edit",
            r#"{"file_path":"a","old_string":"x","new_string":"y"}"#,
            "edit_file",
            edit.clone(),
        ),
        (
            "edit_file",
            r#"{"path":"a","edits":{"oldText":"x","newText":"y"}}"#,
            "edit_file",
            edit.clone(),
        ),
        (
            "edit_file",
            r#"{"path":"a","edits":"{\"old_text\":\"x\",\"new_text\":\"y\"}"}"#,
            "edit_file",
            edit.clone(),
        ),
        (
            "edit_file",
            r#"{"path":"a","edits":["{\"old_text\":\"x\",\"new_text\":\"y\"}"]}"#,
            "edit_file",
            edit,
        ),
        (
            "functions.read_file",
            r#""{\"path\":7,\"limit\":\"5\"}""#,
            "read_file",
            json!({ "path": "7", "limit": 5 }),
        ),
        (
            "write",
            "{\"path\":\"a\",\"text\":\"1\n\t\\\"2\"}",
            "write_to_file",
            json!({ "path": "a", "content": "1\n\t\"2" }),
        ),
        (
            "Glob",
            r#"{"pattern":"*.rs"}"#,
            "list_files",
            json!({ "glob": "*.rs" }),
        ),
        (
            "shell",
            r#"{"command":["ls","a b"],"workdir":"src"}"#,
            "execute_command",
            json!({ "command": "ls 'a b'", "cwd": "src" }),
        ),
        (
            "bash",
            r#"{"command":["bash","-lc","ls | wc"]}"#,
            "execute_command",
            json!({ "command": "ls | wc" }),
        ),
        (
            "shell",
            r#"{"command":["apply_patch","*** Begin Patch\n*** Delete File: a\n*** End Patch"]}"#,
            "apply_patch",
            patch("a"),
        ),
        (
            "execute_command",
            r#"{"command":"apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: a\n*** End Patch\nEOF\n"}"#,
            "apply_patch",
            patch("a"),
        ),
        (
            "mcp__s__t",
            r#"{"id":"4","dry_run":"True","tags":"one","either":"5","filter":"{\"ids\":\"[1,\\\"2\\\"]\"}"}"#,
            "mcp__s__t",
            json!({ "id": 4, "dryRun": true, "tags": ["one"], "either": "5", "filter": { "ids": [1, 2] } }),
        ),
    ] {
        assert_eq!(
            repaired(name, arguments),
            (meant.into(), expected, true),
            "{arguments}"
        );
    }
}

#[test]
fn other_agents_stock_arguments_are_translated() {
    let search = r#"{"pattern":"a","-C":2,"-n":true,"-i":true,"output_mode":"content"}"#;
    let meant = json!({ "pattern": "(?i)a", "context": 2, "files_only": false });
    assert_eq!(
        repaired("Grep", search),
        ("search_files".into(), meant, true)
    );
    assert_eq!(
        repaired("read_file", r#"{"path":"a","offset":10.0}"#)
            .1
            .to_string(),
        r#"{"path":"a","offset":10}"#
    );
    let meant = json!({ "command": "ls", "timeout_seconds": 2 });
    assert_eq!(
        repaired("shell", r#"{"command":"ls","timeout_ms":1500}"#),
        ("execute_command".into(), meant, true)
    );
}

#[test]
fn what_has_two_meanings_is_left_to_be_refused() {
    for (name, arguments) in [
        (
            "write_to_file",
            r#"{"path":"a","file_path":"b","content":""}"#,
        ),
        ("write_to_file", r#"{"path":"a","content":{"port":81}}"#),
        ("write_to_file", r#"{"path":"a","content":1.10}"#),
        ("execute_command", r#"{"command":"ls","timeout":5000}"#),
        ("execute_command", r#"{"command":["ls -l"]}"#),
        (
            "edit_file",
            r#"{"path":"a","edits":[],"old_text":"x","new_text":"y"}"#,
        ),
        ("mcp__s__t", r#"{"id":"4.5"}"#),
        ("mcp__s__t", r#"{"tags":"[\"cut"}"#),
    ] {
        assert!(!repaired(name, arguments).2, "{arguments}");
    }
    let more = r#"{"command":"apply_patch <<EOF\n*** Begin Patch\n*** End Patch\nEOF\nrm x"}"#;
    assert_eq!(repaired("execute_command", more).0, "execute_command");
}

proptest! {
    #![proptest_config(crate::seeded())]

    /// The texts look like the JSON, numbers and switches that a repair would convert.
    #[test]
    fn a_valid_call_is_never_altered(
        texts in prop::collection::vec(r#"[0-9]{1,3}|true|null|\[1\]|\{"a":1\}|"x"|\PC{0,12}"#, 3),
        number in 0u32..100,
        switch: bool,
    ) {
        let [a, b, c] = &texts[..] else { unreachable!() };
        for (name, arguments) in [
            ("write_to_file", json!({ "path": a, "content": b, "continues": switch, "description": c })),
            ("edit_file", json!({ "path": a, "edits": [{ "old_text": b, "new_text": c, "replace_all": null }] })),
            ("search_files", json!({ "pattern": a, "glob": b, "context": number })),
            ("execute_command", json!({ "command": a, "cwd": b, "background": switch })),
            ("mcp__s__t", json!({ "id": number, "tags": [a], "either": b, "Query": c, "dry_run": a })),
        ] {
            prop_assert_eq!(repaired(name, &arguments.to_string()), (name.into(), arguments, true));
        }
    }
}
