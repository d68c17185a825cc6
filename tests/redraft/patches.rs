//! `apply_patch`, beside all that the other file tools work with.

#[cfg(debug_assertions)]
use crate::faults::{each_fault, each_kill, strays};
use crate::support::*;

const USES_PATCHES: &str = "[models.\"test/scripted\"]\nedit_tool = \"patch\"";
const FOUR_FILES: &str = "\
*** Update File: shop.py
@@ def second():
-    return 1
+    return 2
*** Update File: run.bat
*** Move to: bin/run.bat
 echo café
-echo two
+echo é
*** Delete File: gone.txt
*** Add File: docs/note.md
+# Note
";

fn whole(body: &str) -> String {
    format!("*** Begin Patch\n{body}*** End Patch\n")
}

fn patch(body: &str) -> Answer {
    call("apply_patch", json!({ "input": whole(body) }))
}

fn world(more: &str) -> World {
    let world = World::new();
    world.configure(&format!("{USES_PATCHES}\n{more}"));
    world.put(
        "shop.py",
        "\u{feff}def first():\n    return 1\n\ndef second():\n    return 1",
    );
    world.put("run.bat", b"echo caf\xe9\r\necho two\r\n");
    world.put("gone.txt", "bye\n");
    world
}

#[track_caller]
fn assert_patched(world: &World) {
    assert_eq!(
        world.entries(),
        ["bin", "bin/run.bat", "docs", "docs/note.md", "shop.py"]
    );
    assert_eq!(
        world.text("shop.py"),
        "\u{feff}def first():\n    return 1\n\ndef second():\n    return 2"
    );
    assert_eq!(world.bytes("bin/run.bat"), b"echo caf\xe9\r\necho \xe9\r\n");
}

#[test]
fn a_patch_keeps_each_files_bytes_and_is_one_step_of_undo() {
    let world = world("");
    let before = snapshot(&world.project);
    world.turn([read("gone.txt"), patch(FOUR_FILES)]);
    assert_patched(&world);
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(snapshot(&world.project), before);
}

#[cfg(debug_assertions)]
#[test]
fn a_fault_at_any_step_of_a_patch_lands_all_or_nothing() {
    each_fault(|run_faulty| {
        let world = world("");
        let before = snapshot(&world.project);
        world.server.script([patch(FOUR_FILES)]);
        let run = run_faulty(&world, &["run", "--json", "--mode", "full", "go"]).ends_with(0);
        let is_whole_at_once = snapshot(&world.project) == before || run.statuses() == ["ok"];
        assert!(
            is_whole_at_once || run.outputs()[0].contains("left changed"),
            "{run:?}"
        );
        // A lasting fault also stops the way back, so the next start finishes that.
        world.turn([]);
        if run.statuses() == ["ok"] {
            assert_patched(&world);
        } else {
            assert_eq!(snapshot(&world.project), before, "{run:?}");
        }
        assert_eq!(strays(&world), [] as [std::path::PathBuf; 0], "{run:?}");
        run
    });
}

#[cfg(debug_assertions)]
#[test]
fn a_patch_that_is_killed_at_any_step_lands_whole_or_not_at_all() {
    let before = snapshot(&world("").project);
    let scripted = || {
        let world = world("");
        world.server.script([patch(FOUR_FILES)]);
        world
    };
    each_kill(&["run", "--mode", "full", "go"], scripted, |world, _| {
        // Any start clears up after a kill.
        world.turn([]);
        if snapshot(&world.project) != before {
            assert_patched(world);
        }
    });
}

#[test]
fn a_patch_with_one_fault_changes_nothing_and_names_the_fault() {
    let world = world("");
    let before = snapshot(&world.project);
    let faults = [
        (
            FOUR_FILES.replace("-echo two", "-echo three"),
            "in run.bat, the lines of chunk 1 are not in the file",
        ),
        (
            FOUR_FILES.replace("@@ def second():\n", ""),
            "fits at line 2 and at line 5",
        ),
        (
            FOUR_FILES.replace("+# Note", "# Note"),
            "has to start with +",
        ),
        (
            FOUR_FILES.replace("bin/run.bat", "shop.py"),
            "shop.py exists",
        ),
        (
            FOUR_FILES.replace("shop.py", "shops.py"),
            "the nearest is shop.py",
        ),
        (FOUR_FILES.replace("+echo é", "+echo 日"), "run.bat"),
        (
            "*** Update File: shop.py\n@@ def typo():\n+x\n".into(),
            "heading of chunk 1 is not in the file",
        ),
        (
            format!("{FOUR_FILES}*** Add File: docs/note.md\n+x\n"),
            "adds docs/note.md, which an earlier part",
        ),
    ];
    let run = world.turn(
        [read("gone.txt")]
            .into_iter()
            .chain(faults.iter().map(|(body, _)| patch(body))),
    );
    assert_eq!(run.statuses()[1..], ["failed"; 8]);
    for (output, (_, expected)) in run.outputs()[1..].iter().zip(faults) {
        assert_has(output, expected);
    }
    assert_eq!(snapshot(&world.project), before);
}

#[test]
fn deleting_an_unread_file_and_a_protected_path_ask_even_in_auto() {
    let world = world("");
    let run = world.turn([
        patch("*** Delete File: gone.txt\n"),
        patch("*** Add File: .git/hooks/pre-commit\n+x\n"),
    ]);
    assert_eq!(run.statuses(), ["rejected"; 2]);
    assert_eq!(world.entries(), ["gone.txt", "run.bat", "shop.py"]);
}

#[test]
fn a_patch_through_the_shell_is_a_change_for_any_model() {
    let world = world("");
    world.configure("");
    let command = format!("apply_patch <<'EOF'\n{}EOF\n", whole(FOUR_FILES));
    // In this mode a command would have to ask.
    let run = world.run(
        &["--mode", "edits", "go"],
        [read("gone.txt"), shell(&command)],
    );
    assert_eq!(run.field("tool_result", "name")[1], "apply_patch");
    assert_patched(&world);
}

#[test]
fn each_model_is_offered_its_own_tool_and_a_session_can_switch() {
    let world = world("");
    world.configure("");
    let offers = |name: &str| {
        world.server.requests().pop().unwrap().body["tools"]
            .to_string()
            .contains(&format!("\"{name}\""))
    };
    world
        .run(
            &["--mode", "auto", "--model", "test/gpt-5.5", "go"],
            [patch("*** Add File: a\n+1\n")],
        )
        .ends_with(0);
    assert!(offers("apply_patch") && !offers("edit_file"));
    world.next_turn([edit("a", "1", "2")]);
    assert!(offers("edit_file") && !offers("apply_patch"));
    assert_eq!(world.text("a"), "2\n");
}

#[test]
fn on_the_responses_protocol_a_patch_is_free_text_both_ways() {
    let world = World::new();
    world.configure(&format!(
        "[providers.r]\napi = \"openai-responses\"\nbase_url = \"{}/v1\"",
        world.server.url
    ));
    let stream = include_str!("../fixtures/written/openai-responses-patch.txt");
    world.run(
        &[
            "--mode",
            "auto",
            "--max-requests",
            "2",
            "--model",
            "r/gpt-5.5",
            "go",
        ],
        [raw(200, "", stream), raw(200, "", stream)],
    );
    assert_eq!(world.text("a.py"), "print(\"é\")\n");
    let body = world.server.requests().pop().unwrap().body;
    let of_type = |list: &str, kind: &str| {
        body[list]
            .as_array()
            .unwrap()
            .iter()
            .find(|item| item["type"] == kind)
            .unwrap()
            .clone()
    };
    assert_eq!(of_type("tools", "custom")["name"], "apply_patch");
    assert_eq!(
        of_type("input", "custom_tool_call")["input"],
        whole("*** Add File: a.py\n+print(\"é\")\n")
    );
    assert_has(
        of_type("input", "custom_tool_call_output").to_string(),
        "Created a.py",
    );
}

#[cfg(unix)]
#[test]
fn hooks_for_the_other_file_tools_run_for_each_file() {
    let hooks = "[[hooks]]\non = \"after_tool\"\ntools = [\"edit_file\", \"write_to_file\"]\ncommand = \"grep -o '.path.:[^,]*'\"\n\
                 [[hooks]]\non = \"before_tool\"\ntools = [\"write_to_file\"]\ncommand = \"! grep -q secret || exit 2\"";
    let world = world(hooks);
    let guarded = format!("{FOUR_FILES}*** Add File: secret\n+x\n");
    let run = world.run(
        &["--mode", "full", "go"],
        [read("gone.txt"), patch(&guarded), patch(FOUR_FILES)],
    );
    assert_eq!(run.statuses(), ["ok", "rejected", "ok"]);
    assert_patched(&world);
    let outputs = run.outputs();
    let seen: Vec<&str> = outputs[2]
        .lines()
        .filter_map(|line| line.strip_prefix("\"path\":"))
        .collect();
    assert_eq!(seen, ["\"shop.py\"", "\"bin/run.bat\"", "\"docs/note.md\""]);
}

#[cfg(unix)]
#[test]
fn a_patch_streams_file_by_file_and_esc_leaves_nothing() {
    let world = world("");
    let before = snapshot(&world.project);
    let added: String = numbered(100)
        .lines()
        .map(|line| format!("+{line}\n"))
        .collect();
    let gate = Gate::default();
    let mut terminal = world
        .asking([
            patch(&format!("{FOUR_FILES}*** Add File: long.py\n{added}")).held_halfway(&gate),
        ]);
    terminal.see("value_30 = 30");
    terminal.see("long.py");
    terminal.send(ESC);
    terminal.wait_until_idle();
    assert_eq!(snapshot(&world.project), before);
}

#[cfg(unix)]
#[test]
fn a_save_during_the_review_is_merged_into_a_patch() {
    let world = world("");
    world.put("long.py", numbered(40));
    let mut terminal = world.asking([patch("*** Update File: long.py\n*** Move to: moved.py\n-value_3 = 3\n+value_3 = 'model'\n*** Add File: b\n+b\n")]);
    terminal.wait_until_armed();
    world.put("long.py", numbered(40).replace("= 30\n", "= 'user'\n"));
    terminal.press("y", "renamed from long.py, merged");
    terminal.answer("y");
    terminal.see("ALL-DONE");
    assert_eq!(
        world.text("moved.py"),
        numbered(40)
            .replace("= 30\n", "= 'user'\n")
            .replace("= 3\n", "= 'model'\n")
    );
    assert!(!world.project.join("long.py").exists());
}

#[cfg(target_os = "linux")]
#[test]
fn a_patch_in_a_stage_reaches_the_project_only_by_the_apply() {
    for kind in ["auto", "copy"] {
        let world = world(&format!("[stage]\nkind = \"{kind}\""));
        let before = snapshot(&world.project);
        world
            .run(
                &["--mode", "stage", "go"],
                [read("gone.txt"), patch(FOUR_FILES)],
            )
            .ends_with(0);
        assert_eq!(snapshot(&world.project), before);
        world.redraft(&["stage", "apply"]).ends_with(0);
        assert_patched(&world);
    }
}

#[cfg(unix)]
#[test]
fn replacing_a_link_does_not_write_to_the_file_behind_it() {
    let world = World::new();
    world.sh("echo real > target; ln -s target link");
    let replace = patch("*** Delete File: link\n*** Add File: link\n+own\n");
    let run = world.turn([read("target"), replace]);
    assert_has(&run.outputs()[1], "link is a link");
    assert_eq!(world.text("target"), "real\n");
}

#[cfg(unix)]
#[test]
fn files_that_trade_places_keep_their_bytes_and_modes_and_are_undone() {
    let world = world("");
    world.sh("chmod +x run.bat; ln run.bat ../other-name");
    let before = snapshot(&world.project);
    let run = world.turn([
        read("gone.txt"),
        patch(
            "*** Delete File: gone.txt\n\
             *** Update File: shop.py\n*** Move to: gone.txt\n\
             *** Update File: run.bat\n*** Move to: shop.py\n-echo two\n+echo 2\n\
             *** Add File: run.bat\n+one\n\
             *** Update File: run.bat\n-one\n+two\n\
             *** Update File: shop.py\n-echo 2\n+echo 3\n",
        ),
    ]);
    assert_eq!(run.statuses(), ["ok"; 2], "{}", run.stdout);
    assert_eq!(world.bytes("shop.py"), b"echo caf\xe9\r\necho 3\r\n");
    assert_eq!(world.text("run.bat"), "two\n");
    assert!(world.text("gone.txt").starts_with("\u{feff}def first"));
    world.sh("test -x shop.py; test ! -x run.bat; grep -q 'echo two' ../other-name");
    world.redraft(&["undo"]).ends_with(0);
    assert_eq!(snapshot(&world.project), before);
}

#[cfg(unix)]
#[test]
fn a_link_in_a_patch_never_stands_in_for_what_it_leads_to() {
    let world = World::new();
    world.sh("echo a > real; ln -s real link; mkdir d; echo a > d/f; ln -s d folder");
    let run = world.turn([
        read("real"),
        read("d/f"),
        patch("*** Update File: link\n-a\n+b\n*** Delete File: real\n"),
        patch("*** Delete File: folder\n*** Add File: folder/f\n+b\n"),
    ]);
    assert_has(&run.outputs()[3], "folder is a link");
    world.sh("test -L link; test ! -e real; grep -q a d/f");
}
