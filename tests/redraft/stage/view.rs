//! Everything works in the same view, and nothing reaches the project.

#[cfg(target_os = "linux")]
use super::overlay;
use super::{KINDS, each_kind_for_commands, each_view, project_for_commands, set_line};
use crate::support::*;

#[test]
fn tools_commands_jobs_and_sub_agents_share_one_view_and_the_project_is_untouched() {
    for world in each_kind_for_commands() {
        let before = snapshot(&world.project);
        let run = world.staged([
            write("new.txt", "from-a-tool\n"),
            shell("cat new.txt .env; echo from-a-command > made.txt; rm src/lib.py .env; echo new > build/out"),
            job("cat made.txt"),
            call("delegate", json!({ "task": "look" })),
            shell("cat made.txt > sub.txt"),
            say("done"),
            call("search_files", json!({ "pattern": "from-a-command|lib =" })),
            read(&world.project.join("sub.txt").display().to_string()),
            call("execute_command", json!({ "command": "ls ..; git status --short", "cwd": "src" })),
        ]);
        let outputs = run.outputs();
        assert_eq!(outputs[1], "from-a-tool\nA=1");
        assert_has(&outputs[2], "from-a-command");
        assert!(
            outputs[4].contains("made.txt")
                && outputs[4].contains("sub.txt")
                && !outputs[4].contains("lib.py"),
            "{outputs:?}"
        );
        assert_eq!(outputs[5], "from-a-command\n");
        assert_has(&outputs[6], "?? ../new.txt");
        assert_eq!(snapshot(&world.project), before);
        assert_eq!(
            run.staged_files(),
            [
                "added made.txt",
                "added new.txt",
                "deleted src/lib.py",
                "added sub.txt"
            ]
        );
        assert!(!run.stdout.contains("/proc/"), "{}", run.stdout);
        assert_has(world.server.situation().concat(), "Do not commit");
    }
}

#[test]
fn hooks_and_custom_tools_run_in_the_stage() {
    for kind in KINDS {
        let hook = "[[hooks]]\non = \"after_tool\"\ncommand = \"cat > hook-input; echo formatted >> app.py\"";
        let Some(world) = project_for_commands(kind, hook) else {
            return;
        };
        world.put(
            "../home/tools/stamp.toml",
            "description = \"d\"\ncommand = [\"sh\", \"-c\", \"grep -c one app.py | tee stamp\"]",
        );
        let before = snapshot(&world.project);
        let run = world.staged([
            set_line(1, "one"),
            shell("tail -1 app.py; grep -c \"$PWD\" hook-input"),
            call("stamp", json!({})),
        ]);
        assert!(
            run.outputs()[2].starts_with("1\n")
                && run.staged_files().contains(&"added stamp".into()),
            "{run:?}"
        );
        assert!(run.outputs()[1].starts_with("formatted\n1\n"), "{run:?}");
        assert_eq!(snapshot(&world.project), before);
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.stages(), [] as [Value; 0]);
    }
}

#[test]
fn no_link_and_no_absolute_path_leads_out_of_the_stage() {
    for world in each_kind_for_commands() {
        let root = world.project.display();
        world.sh(&format!(
            "ln -s {root}/src inside; ln -s {root} {}/way-back",
            world.root.display()
        ));
        let before = snapshot(&world.project);
        let run = world.staged([
            write("inside/a", "a"),
            write(&format!("{}/way-back/b", world.root.display()), "b"),
            write(&format!("{root}/../project/c"), "c"),
            shell(&format!("echo d > {root}/d; echo e > inside/e; true")),
        ]);
        assert_eq!(snapshot(&world.project), before);
        for file in ["added src/a", "added b", "added c"] {
            assert!(run.staged_files().contains(&file.into()), "{run:?}");
        }
    }
}

#[test]
fn what_is_hidden_stays_hidden_whatever_the_stage_does_to_the_rules() {
    for world in each_kind_for_commands() {
        world.put(".redraftignore", "/secret\n");
        world.put("secret", "walnut\n");
        let run = world.staged([
            shell("rm .redraftignore; echo app.py >> .gitignore; echo more >> app.py"),
            read("secret"),
            call("search_files", json!({ "pattern": "walnut" })),
        ]);
        assert_eq!(run.statuses()[1], "rejected");
        assert!(!run.outputs()[2].contains("secret"), "{run:?}");
        assert_eq!(
            run.staged_files(),
            [
                "modified .gitignore",
                "deleted .redraftignore",
                "modified app.py"
            ]
        );
    }
}

#[test]
fn an_ignored_file_counts_only_if_a_file_tool_wrote_it_and_a_new_cache_never_does() {
    for world in each_kind_for_commands() {
        let run = world.staged([
            edit(".env", "1", "2"),
            write("build/deep/kept", "x"),
            shell("echo B=1 >> .env; rm build/out; mkdir .cache; touch .cache/CACHEDIR.TAG app.py"),
        ]);
        assert_eq!(
            run.staged_files(),
            ["modified .env", "added build/deep/kept"]
        );
        world.stage(&["apply"]);
        assert_eq!(
            [
                world.text(".env"),
                world.text("build/out"),
                world.text("build/deep/kept")
            ],
            ["A=2\nB=1\n", "old\n", "x"]
        );
    }
}

#[test]
fn another_sessions_stage_cannot_be_read() {
    for world in each_kind_for_commands() {
        world.staged([write("private", "walnut")]);
        let search = format!("grep -rl walnut {}/stages; echo end", world.home.display());
        assert!(
            !world.staged([shell(&search)]).outputs()[0]
                .lines()
                .any(|line| line.starts_with('/'))
        );
    }
}

#[test]
fn a_folder_can_be_renamed_in_one_call() {
    for world in each_view() {
        world.sh("mkdir -p src/deep; ln -s ../lib.py src/deep/link; chmod +x src/lib.py; git add .; git commit -qm two");
        let rename = format!("{} -c 'import os; os.rename(\"build\", \"out\")'", python());
        let run = world.staged([
            shell("git mv src lib && test -x lib/deep/link"),
            shell(&format!("{rename} && mv out/out built && rmdir out")),
        ]);
        assert_eq!(run.statuses(), ["ok", "ok"], "{run:?}");
        world.stage(&["apply"]);
        assert_eq!(
            world.sh("ls; cat lib/deep/link"),
            "app.py\nbuild\nbuilt\nlib\nlib = 1\n"
        );
    }
}

#[cfg(debug_assertions)]
#[cfg(target_os = "linux")]
#[test]
fn a_rename_works_beside_the_broker_of_sockets_and_for_the_users_own_command() {
    let Some(mut world) = overlay() else { return };
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", "old-landlock".into()));
    assert_eq!(world.staged([shell("git mv src lib")]).statuses(), ["ok"]);
    let mut terminal = world.terminal(&["--mode", "stage"], size(100, 30));
    terminal.command("!git mv src core && echo moved-$((1+1))", "moved-2");
}

#[test]
fn the_users_command_and_one_outside_the_sandbox_get_the_view_and_so_do_mentions() {
    for world in each_kind_for_commands() {
        let before = snapshot(&world.project);
        let outside =
            json!({ "command": "echo unconfined-$((1+1)) > o.txt", "outside_sandbox": true });
        world.server.script([call("execute_command", outside)]);
        let mut terminal = world.terminal(&["--mode", "stage", "go"], size(140, 40));
        terminal.see("This runs in the stage, even outside the sandbox");
        terminal.answer("y");
        terminal.see("Staged");
        terminal.see("in the stage");
        terminal.answer("n");
        terminal.see_no("Approve");
        terminal.command("!cat o.txt; touch mine.txt", "2 files staged");
        terminal.wait_until_idle();
        terminal.press("look at @min", "mine.txt");
        terminal.press("\x15see @o.txt \r", "Approve");
        assert_eq!(
            world
                .server
                .told("user")
                .concat()
                .matches("unconfined-2")
                .count(),
            2
        );
        assert_eq!(snapshot(&world.project), before);
    }
}
