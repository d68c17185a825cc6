//! Git in the stage, and the repository around a package.

use super::{each_kind_for_commands, each_view, set_line};
use crate::support::*;

const COMMIT: &str = "git -c user.name=t -c user.email=t@example.com commit -q";
const STASH: &str = "git -c user.name=t -c user.email=t@example.com stash -q";

/// Runs the `git fetch` that a message names.
fn fetch(world: &World, message: &str) {
    world.sh(message.split('`').nth(1).unwrap());
}

#[test]
fn the_files_and_git_stay_at_the_same_moment_while_the_user_commits() {
    for world in each_view() {
        let command = format!(
            "echo try >> app.py; {}; git checkout -- .; git log --format=%s; git status --short; echo 1 > new; git add new",
            world.pause()
        );
        let child = world.start(&["--mode", "stage", "go"], [shell(&command)]);
        world.during_pause(
            "echo mine >> app.py; git commit -qam two; git gc -q; touch .git/index.lock",
        );
        assert_eq!(finish(child).ends_with(0).outputs(), ["one"]);
        world.sh("rm .git/index.lock");
        world.stage(&["apply"]);
        assert_eq!(world.sh("git status --short"), "?? new\n");
    }
}

#[test]
fn a_commit_on_a_side_branch_is_named_keeps_its_stage_and_outlives_a_discard() {
    for world in each_view() {
        let run = world.staged([shell(&format!(
            "git switch -qc topic; echo 1 >> app.py; {COMMIT} -am heron; git switch -q -"
        ))]);
        assert_has(
            run.field("warning", "message").concat(),
            "Only the stage has its own work on the branch topic",
        );
        assert_eq!(world.stages()[0]["files"], 0);
        fetch(&world, &world.stage(&["discard"]));
        assert_eq!(world.sh("git log --format=%s stage/topic"), "heron\none\n");
        assert!(world.stages().is_empty());
    }
}

#[test]
fn a_commit_of_the_stages_gives_way_to_the_users_and_gets_another_branch() {
    for world in each_view() {
        world.staged([set_line(1, "model"), shell(&format!("{COMMIT} -am heron"))]);
        world.sh("git status --short");
        assert_eq!(
            world
                .staged_again([shell("git status --short; git log -1 --format=%s")])
                .outputs(),
            ["heron"]
        );
        world.sh("echo 2 > src/lib.py; git commit -qam two");
        let run = world.staged_again([shell(
            "git status --short; git log --format=%s; git log --all --format=%s --grep heron",
        )]);
        assert_eq!(run.outputs(), [" M app.py\ntwo\none\nheron"]);
        fetch(&world, &world.stage(&["apply"]));
        assert_has(world.sh("git log --all --format=%s"), "heron");
    }
}

#[test]
fn the_files_of_a_stash_have_a_caution_until_it_is_popped() {
    for world in each_view() {
        world.put("src/lib.py", "a week of work\n");
        world.staged([shell(STASH), set_line(1, "model")]);
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "src/lib.py (it changed along with a stash",
        );
        world.staged_again([shell("git stash pop -q; echo more >> src/lib.py")]);
        world.stage(&["apply"]);
        assert_eq!(world.text("src/lib.py"), "a week of work\nmore\n");
    }
}

#[test]
fn the_files_of_a_stash_that_was_dropped_keep_their_caution() {
    for world in each_view() {
        world.put("src/lib.py", "a week of work\n");
        world.staged([
            shell(STASH),
            set_line(1, "model"),
            shell("git stash drop -q"),
        ]);
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "src/lib.py (it changed along with a stash",
        );
        world.stage(&["apply", "--path", "app.py"]);
        assert_eq!(world.text("src/lib.py"), "a week of work\n");
    }
}

#[test]
fn git_reads_but_never_writes_in_a_linked_worktree_with_a_reftable() {
    for mut world in each_view() {
        let init =
            "rm -rf .git; git init -q -b main --ref-format=reftable 2> /dev/null || echo old";
        if world.sh(init) == "old\n" {
            return skip("this git has no reftable");
        }
        world.sh("git add .; git commit -qm one; git worktree add -q ../linked");
        let git_folder = world.project.join(".git");
        let real = snapshot(&git_folder);
        world.project = world.project.with_file_name("linked");
        let work = format!("git log --format=%s; {COMMIT} -am two 2> /dev/null || echo refused");
        let run = world.staged([set_line(1, "model"), shell(&work)]);
        assert_eq!(run.outputs()[1], "one\nrefused");
        assert_eq!(snapshot(&git_folder), real);
    }
}

#[test]
fn a_linked_worktree_and_a_submodule_have_a_git_of_their_own() {
    for mut world in each_view() {
        world.sh("git clone -q . ../library; git -c protocol.file.allow=always submodule -q add ../library sub; git commit -qm two; git worktree add -q ../linked");
        let real = snapshot(&world.project.join(".git"));
        let work = shell(&format!(
            "echo 1 >> sub/app.py; git status --short; cd sub; {COMMIT} -am inner; git log --format=%s"
        ));
        let run = world.staged([work]);
        assert_eq!(run.outputs(), [" m sub\ninner\none"]);
        assert_has(
            run.field("warning", "message").concat(),
            "in .git/modules/sub",
        );

        let main = std::mem::replace(&mut world.project, world.root.join("linked"));
        let run = world.staged([
            set_line(1, "model"),
            shell(&format!(
                "{COMMIT} -am three; git status -sb; git log --format=%s"
            )),
        ]);
        assert_eq!(run.outputs()[1], "## linked\nthree\ntwo\none");
        assert_eq!(snapshot(&main.join(".git")), real);
        fetch(&world, &world.stage(&["apply"]));
    }
}

#[test]
fn a_package_is_staged_with_its_repository() {
    for mut world in each_view() {
        let top = world.project.clone();
        let before = snapshot(&top);
        world.project = top.join("src");
        let run = world.staged([
            shell("echo x >> lib.py; mkdir ../tools; echo lock > ../tools/all.lock; git add ..; git status --short"),
            edit("../app.py", "= 1\n", "= model\n"),
        ]);
        assert_eq!(run.outputs()[0], "M  lib.py\nA  ../tools/all.lock");
        assert_eq!(
            run.staged_files(),
            [
                "modified ../app.py",
                "added ../tools/all.lock",
                "modified lib.py"
            ]
        );
        assert_eq!(snapshot(&top), before);
        world.put("../../staged.patch", world.stage(&["diff"]));
        world.sh("cd ..; git apply --check ../staged.patch; cd src; git apply ../../staged.patch; grep -q x lib.py; git checkout -q .");

        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "../app.py (it is outside the project)",
        );
        world.stage(&[
            "apply",
            "--path",
            "../app.py",
            "--path",
            "../tools",
            "--path",
            ".",
        ]);
        assert_eq!(
            world.sh("git status --short"),
            " M ../app.py\n M lib.py\n?? ../tools/\n"
        );
        for _ in 0..2 {
            world.redraft(&["undo"]).ends_with(0);
            assert_eq!(
                world.sh("git status --short; ls .."),
                "app.py\nbuild\nsrc\n"
            );
        }
        assert!(world.stages().is_empty());
    }
}

#[test]
fn a_home_under_version_control_is_not_staged_with_a_project_in_it() {
    for mut world in each_kind_for_commands() {
        world
            .environment
            .push(("HOME", world.project.clone().into()));
        world.project = world.project.join("src");
        let run = world.staged([shell("echo x >> lib.py; echo x >> ../app.py")]);
        assert_eq!(run.staged_files(), ["modified lib.py"]);
        assert_eq!(world.text("../app.py"), numbered(40));
    }
}

#[test]
fn commits_and_stashes_are_found_in_a_reftable_too() {
    for world in each_view() {
        if world
            .sh("rm -rf .git; git init -q -b main --ref-format=reftable 2> /dev/null || echo old")
            == "old\n"
        {
            return skip("this git has no reftable");
        }
        world.sh("git add .; git commit -qm one; for n in $(seq 300); do echo create refs/tags/v$n HEAD; done | git update-ref --stdin; echo mine > src/lib.py");
        let run = world.staged([
            set_line(1, "model"),
            shell(&format!("{COMMIT} -m heron app.py; git tag zulu")),
            shell(STASH),
        ]);
        assert_has(
            run.field("warning", "message").concat(),
            "Only the stage has its own work on the branch main, a stash, the ref tags/zulu.",
        );
        assert_has(world.server.situation().concat(), "Git branch: main");
        world.sh("git commit -q --allow-empty -m two");
        assert_eq!(
            world.staged_again([shell("git log --format=%s")]).outputs(),
            ["two\none"]
        );
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "along with a stash",
        );
        fetch(&world, &world.stage(&["discard"]));
        assert_has(world.sh("git log --all --format=%s"), "heron");
    }
}

#[test]
fn earlier_stashes_annotated_tags_and_commits_on_no_branch_are_kept_too() {
    for world in each_view() {
        world.sh(&format!(
            "echo users-own >> app.py; {STASH}; echo first >> app.py; echo second >> src/lib.py"
        ));
        let git = "git -c user.name=t -c user.email=t@example.com";
        world.staged([shell(&format!(
            "{git} stash push -q app.py; {git} stash -q; {git} tag -a v1 -m v1
             git checkout -q --detach; {COMMIT} --allow-empty -m left; git checkout -q -
             git worktree add -q --detach build/tree; cd build/tree; {COMMIT} --allow-empty -m beside"
        ))]);
        world.sh("git commit -q --allow-empty -m two; git stash drop -q");
        world.staged_again([shell("true")]);
        let message = world.stage(&["discard"]);
        assert_has(&message, "an earlier stash");
        fetch(&world, &message);
        assert_eq!(
            world.sh(
                "git tag; git log --all --format=%s | grep -x 'left\\|beside' | sort
                      git grep -h 'first\\|second\\|users-own' $(git rev-list --all) | sort -u"
            ),
            "stage/v1\nbeside\nleft\nfirst\nsecond\n"
        );
    }
}

#[test]
fn the_files_of_a_nested_repository_do_not_leave_its_git_data_by_default() {
    for world in each_view() {
        world.sh("git init -q inner; echo 1 > inner/file");
        world.staged([shell("mv inner other")]);
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "other/file (its submodule or nested repository",
        );
    }
}

#[test]
fn a_package_that_the_user_moves_takes_only_its_own_changes_along() {
    for mut world in each_view() {
        let top = world.project.clone();
        world.project = top.join("src");
        world.staged([shell(
            "echo x >> lib.py; echo y > ../new; echo z >> ../app.py",
        )]);
        world.stage(&["apply", "--path", "../app.py"]);
        world.sh("cd ..; mkdir deep; git mv src deep/src");
        world.project = top.join("deep/src");
        assert_has(
            world.redraft(&["undo"]).ends_with(1).stderr,
            "which lay at src then",
        );
        assert_eq!(
            world.staged_again([shell("cat ../../new")]).outputs(),
            ["y"]
        );
        world.stage(&["apply"]);
        assert_eq!(
            world.sh("tail -qn1 lib.py ../../new ../../app.py; ls .."),
            "x\ny\nz\nsrc\n"
        );
    }
}

#[test]
fn a_stage_can_move_its_own_package_and_no_undo_then_deletes_that() {
    for mut world in each_view() {
        let top = world.project.clone();
        world.project = top.join("src");
        let run = world.staged([shell("git mv ../src ../ui"), shell("cat ui/lib.py")]);
        assert_eq!(run.outputs()[1], "lib = 1");
        world.stage(&["apply"]);
        world.project = top.join("ui");
        world
            .run(&["--resume", &run.field("done", "session")[0], "hi"], [])
            .ends_with(0);
        assert_has(
            world.redraft(&["undo"]).ends_with(1).stderr,
            "which lay at src then",
        );
        assert_eq!(world.text("lib.py"), "lib = 1\n");
    }
}

#[test]
fn a_packed_ref_follows_the_user_after_git_in_the_stage_has_written_it() {
    for world in each_view() {
        world.sh(&format!("echo mine >> src/lib.py; {STASH}; git gc -q"));
        world.staged([shell(&format!(
            "echo x >> app.py; {STASH}; git stash pop -q; {COMMIT} -am staged"
        ))]);
        world.sh("git stash drop -q; git commit -q --allow-empty -m two; git gc -q");
        let run = world.staged_again([shell(
            "echo y >> app.py; git stash list; git log --format=%s",
        )]);
        assert_eq!(run.outputs(), ["two\none"]);
        assert_has(world.stage(&["apply"]), "-in-stage-");
    }
}
