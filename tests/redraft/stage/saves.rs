//! The user goes on working while the agent works in the stage.

use super::{app_with, each_kind, each_kind_for_commands, each_view, set_line};
use crate::support::*;

#[test]
fn a_save_reaches_the_stage_with_the_next_message_and_not_before() {
    for world in each_view() {
        let look = || shell("cat src/*.py; grep -c 'mine\\|model' app.py");
        let run = world.staged([
            set_line(30, "model"),
            world.saving("src/lib.py", "lib = 2\n", read("src/lib.py")),
            world.saving("src/late.py", "late\n", shell("touch app.py")),
            world.saving("app.py", &app_with(&[(3, "mine")]), look()),
        ]);
        assert_eq!(
            [&run.outputs()[1], &run.outputs()[3]],
            ["lib = 1\n", "lib = 1\n1"]
        );
        assert_eq!(run.staged_files(), ["modified app.py"]);
        assert!(!world.stage(&["diff"]).contains("+value_3 = mine"));
        assert_eq!(world.staged_again([look()]).outputs(), ["late\nlib = 2\n2"]);
        world.stage(&["apply"]);
        assert_eq!(
            world.text("app.py"),
            app_with(&[(3, "mine"), (30, "model")])
        );
    }
}

#[test]
fn a_save_during_the_command_that_changes_the_file_is_merged() {
    for world in each_view() {
        let command = format!("echo model >> app.py; {}", world.pause());
        let child = world.start(&["--mode", "stage", "go"], [shell(&command)]);
        world.during_pause("sed 's/= 3$/= mine/' app.py > new; mv new app.py");
        finish(child).ends_with(0);
        world.stage(&["apply"]);
        assert_eq!(world.text("app.py"), app_with(&[(3, "mine")]) + "model\n");
    }
}

#[test]
fn a_file_that_the_user_has_moved_is_a_conflict_that_undo_keeps() {
    for world in each_kind() {
        world.staged([set_line(1, "model")]);
        world.sh("mv app.py moved.py");
        let before = snapshot(&world.project);
        for _ in 0..2 {
            let refused = world.redraft(&["stage", "apply"]).ends_with(1);
            assert_has(refused.stderr, "conflict with the stage in app.py");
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
            world.staged([shell(command)]);
            world.put("src/mine", "mine\n");
            assert_eq!(
                world.staged_again([shell("cat src/mine")]).outputs(),
                ["mine"]
            );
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
fn a_file_that_the_user_makes_during_a_turn_is_neither_deleted_nor_written_over() {
    for world in each_view() {
        let run = world.staged([
            set_line(1, "model"),
            world.saving("deleted", "mine\n", shell("rm -f deleted")),
            world.saving("written", "mine\n", shell("echo model > written")),
        ]);
        assert!(!run.staged_files().concat().contains("deleted"), "{run:?}");
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "conflict with the stage in written",
        );
        world.stage(&["apply", "--path", "app.py"]);
        assert_eq!(world.sh("cat deleted written"), "mine\nmine\n");
    }
}

#[test]
fn a_change_that_the_project_has_for_a_while_is_still_staged_afterwards() {
    for world in each_view() {
        world.put("app.py", app_with(&[(3, "debug")]));
        world.put("scratch", "temporary\n");
        world.staged([shell(
            "sed 's/debug/3/; s/= 30$/= model/' app.py > new; mv new app.py; rm scratch",
        )]);
        world.sh(
            "git stash -qu; sed 's/= 20$/= mine/' app.py > new; mv new app.py; git commit -qam two",
        );
        let run = world.staged_again([shell("grep -c mine app.py"), set_line(10, "later")]);
        assert_eq!(run.outputs()[0], "1");
        world.sh("git stash pop -q");
        world.stage(&["apply"]);
        assert_eq!(
            world.text("app.py"),
            app_with(&[(10, "later"), (20, "mine"), (30, "model")])
        );
        assert!(!world.project.join("scratch").exists());
    }
}

#[test]
fn an_apply_changes_no_other_name_of_a_file() {
    for world in each_kind() {
        world.sh("ln app.py ../backup.py; ln app.py twin.py");
        world.staged([set_line(1, "model")]);
        world.stage(&["apply"]);
        assert_eq!(world.text("app.py"), app_with(&[(1, "model")]));
        assert_eq!(
            [world.text("../backup.py"), world.text("twin.py")],
            [numbered(40), numbered(40)]
        );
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
        world.staged([set_line(1, "model"), shell("git add app.py; git reset -q")]);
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
    for world in each_kind_for_commands() {
        let stale_job = format!(
            "text=$(cat app.py); {}; printf '%s\\njob\\n' \"$text\" > app.py; touch build/written",
            world.pause()
        );
        let answers = [write("new", "x"), job(&stale_job)];
        let mut terminal = super::review::reviewing(&world, 140, 40, answers);
        terminal.leave_review();
        until("the job to read", || world.signals().join("ready").exists());
        let saved = app_with(&[(3, "mine")]);
        world.put("app.py", &saved);
        let go = world.signals().join("go");
        let let_it_write = format!(
            "!touch {}; until [ -e build/written ]; do sleep 0.01; done",
            go.display()
        );
        terminal.command(&let_it_write, "2 files staged");
        terminal.wait_until_idle();
        terminal.submit("/quit");
        terminal.exit_code();

        let refused = world.redraft(&["stage", "apply"]).ends_with(1);
        assert_has(refused.stderr, "app.py (it takes back a save of yours");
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

#[test]
fn the_agent_may_change_a_line_that_the_user_has_just_saved_and_a_command_may_not_revert_it_unseen()
{
    for (command, code) in [
        ("sed s/mine/better/ app.py > new; mv new app.py", 0),
        ("git checkout -- app.py", 1),
    ] {
        for world in each_kind_for_commands() {
            world.staged([write("first", "")]);
            world.put("app.py", app_with(&[(3, "mine")]));
            world.staged_again([shell(command)]);
            world.redraft(&["stage", "apply"]).ends_with(code);
        }
    }
}

#[test]
fn a_file_that_the_user_adds_during_a_turn_waits_for_the_next_message() {
    for world in each_view() {
        let project = world.project.clone();
        let look = || shell("git status --short; cat new/mine.py || true");
        let run = world.staged([
            shell("test -e mine.py || echo none"),
            look().after(move || {
                ["mine.py", "new/mine.py"]
                    .iter()
                    .for_each(|path| super::save(&project.join(path), "mine\n"))
            }),
            set_line(1, "model"),
        ]);
        assert_eq!(
            run.outputs()[1],
            "cat: new/mine.py: No such file or directory"
        );
        assert_eq!(run.staged_files(), ["modified app.py"]);
        assert_eq!(
            world.staged_again([look()]).outputs(),
            [" M app.py\n?? mine.py\n?? new/\nmine"]
        );
        world.stage(&["apply"]);
        assert_eq!(world.text("mine.py"), "mine\n");
    }
}

#[test]
fn a_build_of_the_users_during_a_turn_is_not_taken_for_the_stages() {
    let build = "[ build/out -nt src/lib.py ] || { mkdir -p build; cp src/lib.py build/out; }; cat build/out";
    for start in ["true", "rm -r build"] {
        for world in each_view() {
            world.sh(start);
            let out = world.project.join("build/out");
            let by_user = move || {
                std::fs::create_dir_all(out.parent().unwrap()).unwrap();
                std::fs::write(out, "lib = 1\n").unwrap();
            };
            let run = world.staged([edit("src/lib.py", "1", "2"), shell(build).after(by_user)]);
            assert_eq!(run.outputs()[1], "lib = 2");
        }
    }
}

#[test]
fn a_line_that_the_stage_took_out_and_a_stash_brought_back_gets_no_caution() {
    for world in each_view() {
        world.sh("echo debug >> app.py");
        world.staged([edit("app.py", "debug\n", "")]);
        world.sh("git stash -q");
        world.staged_again([shell("true")]);
        world.sh("git stash pop -q");
        world.staged_again([shell("sed '1s/^/model /' app.py > new; mv new app.py")]);
        world.stage(&["apply"]);
        assert_eq!(world.sh("grep -c 'debug\\|model' app.py"), "1\n");
    }
}

#[test]
fn a_git_command_that_takes_out_uncommitted_work_gets_a_caution() {
    for world in each_kind_for_commands() {
        world.sh("git config core.autocrlf true; rm src/lib.py; git checkout -q src/lib.py");
        world.put("app.py", app_with(&[(3, "added")]));
        world.sh("git add app.py");
        world.put(
            "app.py",
            app_with(&[(3, "added"), (9, "saved")]).replace('\n', "\r\n"),
        );
        for (command, takes_it_out) in [
            ("git checkout .", true),
            ("git reset -q --hard; echo more >> app.py", true),
            ("git stash -q; git stash drop -q", true),
            (
                "git stash -q; git stash pop -q; echo more >> app.py; echo more >> src/lib.py",
                false,
            ),
        ] {
            let mut answers = vec![shell(command)];
            if takes_it_out {
                answers.push(edit("app.py", "value_30 ", "renamed "));
            }
            world.staged(answers);
            let warnings = world.redraft(&["stage", "diff"]).stderr;
            assert_eq!(
                warnings.contains("has a caution"),
                takes_it_out,
                "{command}: {warnings}"
            );
            world.stage(&["discard"]);
        }
    }
}

#[test]
fn a_secret_that_a_command_copies_into_a_source_gets_a_caution() {
    for world in each_kind_for_commands() {
        world.put(".env", "API_TOKEN=q8Zr2LmX0vTb7KpW4nYd\n");
        world.staged([shell("cp .env example; cp .env build/copy")]);
        let refused = world.redraft(&["stage", "apply"]).ends_with(1);
        assert_has(refused.stderr, "example (it brings a secret (API_TOKEN)");
        world.staged_again([shell("echo API_TOKEN= > example")]);
        world.stage(&["apply"]);
        assert_eq!(world.text("example"), "API_TOKEN=\n");
    }
}
