//! The user goes on working while the agent works in the stage.

use super::{app_with, each_kind, each_kind_for_commands, set_line};
use crate::support::*;

#[test]
fn a_save_reaches_the_next_command_and_read_also_while_a_job_runs() {
    for world in each_kind_for_commands() {
        let run = world.staged([
            job("cd src; exec sleep 100"),
            shell("cat src/lib.py; ls late; touch .gitignore"),
            world.saving("src/lib.py", "lib = 2\n", shell("cat src/lib.py")),
            world.saving("late", "late\n", read("late")),
            world.saving(
                ".gitignore",
                "# mine\n.env\nbuild/\n",
                shell("head -1 .gitignore"),
            ),
            set_line(30, "model"),
            world.saving(
                "app.py",
                &app_with(&[(3, "mine")]),
                shell("grep -c 'mine\\|model' app.py"),
            ),
        ]);
        let outputs = run.outputs();
        assert_eq!(
            [&outputs[2], &outputs[3], &outputs[4], &outputs[6]],
            ["lib = 2", "late\n", "# mine", "2"]
        );
        assert_eq!(run.staged_files(), ["modified app.py"]);
        assert!(!world.stage(&["diff"]).contains("mine"));
        world.stage(&["apply"]);
        assert_eq!(
            world.text("app.py"),
            app_with(&[(3, "mine"), (30, "model")])
        );
    }
}

#[test]
fn a_save_or_a_move_during_the_command_that_changes_the_file_is_a_conflict_that_undo_keeps() {
    let users_steps = ["sed -i s/3/mine/ app.py", "mv app.py moved.py"];
    for (users_step, world) in users_steps
        .into_iter()
        .flat_map(|step| each_kind_for_commands().map(move |world| (step, world)))
    {
        let signal = world.root.join("tmp/signal");
        std::fs::create_dir(&signal).unwrap();
        let command = format!(
            "echo model >> app.py; touch {0}/begun; until [ -e {0}/saved ]; do sleep 0.01; done",
            signal.display()
        );
        let child = world.start(&["--mode", "stage", "go"], [shell(&command)]);
        until("the command to begin", || signal.join("begun").exists());
        world.sh(users_step);
        std::fs::write(signal.join("saved"), "").unwrap();
        finish(child).ends_with(0);
        let before = snapshot(&world.project);
        for _ in 0..2 {
            assert_has(
                world.redraft(&["stage", "apply"]).ends_with(1).stderr,
                "conflict with the stage in app.py",
            );
            world.stage(&["discard"]);
            world.redraft(&["undo"]).ends_with(0);
        }
        assert_eq!(snapshot(&world.project), before);
    }
}

#[test]
fn a_new_file_of_the_users_survives_in_a_folder_that_the_stage_has_deleted_or_replaced() {
    for command in ["rm -r src", "rm -r src; mkdir src; echo other > src/other"] {
        for world in each_kind_for_commands() {
            let run = world.staged([
                shell(command),
                world.saving("src/mine", "mine\n", shell("cat src/mine")),
            ]);
            assert_eq!(run.outputs()[1], "mine");
            world.put("src/later", "later\n");
            world.stage(&["apply"]);
            assert_eq!(
                [world.text("src/mine"), world.text("src/later")],
                ["mine\n", "later\n"]
            );
            assert!(!world.project.join("src/lib.py").exists() && world.stages().is_empty());
        }
    }
}

#[test]
fn what_the_user_deletes_stays_deleted() {
    for world in each_kind_for_commands() {
        world.staged([shell("touch src/lib.py; echo new > src/new")]);
        world.sh("rm -r src .env");
        assert_eq!(world.staged_again([shell("ls src")]).outputs(), ["new"]);
        world.stage(&["apply"]);
        assert_eq!(world.sh("ls src"), "new\n");
    }
}

#[test]
fn the_users_ignored_file_and_their_commit_reach_the_stage() {
    for world in each_kind_for_commands() {
        world.staged([
            set_line(1, "model"),
            shell("echo STAGE=1 > .env; git add app.py; git reset -q"),
        ]);
        world.sh(
            "echo A=2 > .env; echo lib = 2 > src/lib.py; git commit -qam two; git pack-refs --all",
        );
        let run = world.staged_again([shell("cat .env; git log --format=%s; git status --short")]);
        assert_eq!(run.outputs(), ["A=2\ntwo\none\n M app.py"]);
    }
}

#[test]
fn a_branch_that_was_made_in_the_stage_outlasts_the_users_use_of_git() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "model"), shell("git branch mine")]);
        world.sh("git branch theirs; git pack-refs --all");
        assert_eq!(
            world
                .staged_again([shell("git log --format=%s mine")])
                .outputs(),
            ["one"]
        );
    }
}

#[test]
fn a_staged_file_is_newer_than_what_the_user_has_built_meanwhile() {
    for world in each_kind_for_commands() {
        world.staged([set_line(1, "model")]);
        world.put("build/out", "built from the real files");
        assert_eq!(
            world
                .staged_again([shell("test app.py -nt build/out")])
                .statuses(),
            ["ok"]
        );
    }
}

#[test]
fn a_merge_keeps_a_files_encoding_and_line_ends() {
    for world in each_kind() {
        let file = |first: &str, last: &str| -> Vec<u8> {
            format!("\u{feff}{first}\r\né\r\n{last}\r\n")
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        };
        world.put("wide", file("a", "z"));
        world.staged([edit("wide", "z", "model")]);
        world.put("wide", file("mine", "z"));
        world.stage(&["apply"]);
        assert_eq!(world.bytes("wide"), file("mine", "model"));
    }
}

#[test]
fn a_save_inside_an_ignored_folder_survives_a_file_tools_edit() {
    for world in each_kind_for_commands() {
        world.put("build/notes", numbered(40));
        let edit = edit("build/notes", "= 30\n", "= model\n");
        world.staged([
            shell("touch build/notes"),
            world.saving("build/notes", &app_with(&[(3, "mine")]), edit),
        ]);
        world.stage(&["apply"]);
        assert_eq!(
            world.text("build/notes"),
            app_with(&[(3, "mine"), (30, "model")])
        );
    }
}

#[test]
fn a_job_that_writes_what_it_read_before_a_save_does_not_take_the_save_back() {
    for first_step in ["true", "sed -i s/30/model/ app.py"] {
        for world in each_kind_for_commands() {
            let stale_job = "text=$(cat app.py); touch build/read; until [ -e $TMPDIR/go ]; do sleep 0.01; done; \
                             printf '%s\\njob\\n' \"$text\" > app.py; touch $TMPDIR/written";
            let saved = app_with(&[(3, "mine")]);
            world.staged([
                shell(first_step),
                job(stale_job),
                shell("until [ -e build/read ]; do sleep 0.01; done"),
                world.saving("app.py", &saved, read("app.py")),
                shell("touch $TMPDIR/go; until [ -e $TMPDIR/written ]; do sleep 0.01; done"),
            ]);
            assert_has(
                world.redraft(&["stage", "apply"]).ends_with(1).stderr,
                "app.py (you saved it while a job or command ran",
            );
            assert_has(
                world.redraft(&["stage", "diff"]).stderr,
                "app.py has a caution",
            );
            world.stage(&["discard"]);
            world.redraft(&["undo"]).ends_with(0);
            world.redraft(&["stage", "apply"]).ends_with(1);
            assert_eq!(world.text("app.py"), saved);
        }
    }
}

#[test]
fn a_save_needs_no_caution_before_a_job_after_it_or_under_a_file_tools_edit() {
    for world in each_kind_for_commands() {
        world.put("later", "old\n");
        world.staged([
            world.saving("src/lib.py", "lib = 2\n", job("exec sleep 100")),
            shell("echo more >> src/lib.py"),
            world.saving("app.py", &app_with(&[(3, "mine")]), set_line(30, "model")),
            world.saving(
                "later",
                "mine\n",
                call("jobs", json!({ "action": "stop", "id": 1 })),
            ),
            shell("echo more >> later"),
        ]);
        world.stage(&["apply"]);
        assert_eq!(
            world.sh("cat src/lib.py later"),
            "lib = 2\nmore\nmine\nmore\n"
        );
        assert_eq!(
            world.text("app.py"),
            app_with(&[(3, "mine"), (30, "model")])
        );
    }
}
