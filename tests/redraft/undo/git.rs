//! Undo covers git's own data, and leaves what the user has done with it since.

use super::{Way, journals, round_trip, state, unasked, warnings, ways};
use crate::support::*;

/// Two commits, a branch, a tag, three stashes, and work that is half added.
const REPOSITORY: &str = "\
    git init -qb main; mkdir src; echo 1 > src/a; echo 1 > 'b c'; git add .; git commit -qm one
    git checkout -qb idea; echo idea > src/a; git commit -qam idea; git checkout -q main
    echo 2 > src/a; git commit -qam two; git tag -am first v1
    for n in 3 4 5; do echo $n > 'b c'; git stash -qm stash$n; done
    echo added > added; git add added";

fn repository(way: Way) -> World {
    let world = way.world();
    world.sh(REPOSITORY);
    world
}

fn log(world: &World, name: &str) -> String {
    world
        .sh(&format!("git log --format=%s {name}"))
        .replace('\n', " ")
}

#[test]
fn what_a_command_does_to_gits_data_is_undone_and_redone_exactly() {
    for way in [ways()[0], Way::Scan] {
        for commands in [
            &["git reset -q --hard HEAD~1"][..],
            &["git stash drop -q 'stash@{1}'", "git stash -q"],
            &[
                "git stash clear; git branch -D idea; git tag -d v1; git reflog expire --expire=now --all; git gc -q --prune=now",
            ],
            &[
                "git checkout -qb topic; git mv src lib",
                "git commit -qm moved",
                "git branch -m topic topic/better",
            ],
            &["git checkout -q --detach; git commit -qm adrift"],
            &["git reset -q; git merge idea || :"],
            &[
                "git reset -q; git rebase idea || git rebase --abort; git remote add origin ../nowhere",
            ],
            &["git rm -qrf --cached .; echo more >> 'b c'; git add 'b c'"],
            &[
                "git worktree add -q beside -b other; cd beside; git commit -q --allow-empty -m there",
            ],
            &[
                "git init -q inner; cd inner; echo 1 > f; git add f",
                "cd inner; git commit -qm one; git status",
            ],
            &[
                "rm -rf .git; git init -q",
                "git add .; git commit -qm afresh",
            ],
            &["git commit -qm three", "rm -rf .git src"],
            &["git update-index --skip-worktree src/a; git update-index --assume-unchanged added"],
            &["git sparse-checkout set nothing"],
            &["echo broken > .git/index"],
        ] {
            println!("{commands:?}");
            let world = repository(way);
            if commands[0].contains("broken") {
                let before = state(&world);
                unasked(&world, [shell(commands[0])]);
                world.undo();
                assert_eq!(state(&world), before);
            } else {
                round_trip(&world, commands.iter().map(|command| shell(command)));
            }
        }
    }
}

#[test]
fn a_merge_that_was_begun_is_over_and_one_that_was_given_up_is_back() {
    for way in ways() {
        let world = repository(way);
        world.sh("git reset -q");
        unasked(&world, [shell("git merge idea")]);
        world.undo();
        world.sh("! git rev-parse -q --verify MERGE_HEAD; ! git merge idea");
        round_trip(&world, [shell("git merge --abort")]);
        assert_has(world.sh("git status"), "both modified:   src/a");
    }
}

#[test]
fn a_reftable_and_a_linked_working_tree_go_back_too() {
    for way in ways() {
        let commands = || {
            [shell(
                "echo 2 > f; git commit -qam two; git branch -D idea; git checkout -qb topic",
            )]
        };
        let start = "echo 1 > f; git add f; git commit -qm one; git branch idea";
        let world = way.world();
        // Git has reftables from its version 2.45.
        world.sh(&format!(
            "git init -q --ref-format=reftable || git init -q; {start}"
        ));
        round_trip(&world, commands());

        let world = way.world();
        world.sh(&format!(
            "git init -q ../main; cd ../main; {start}; git worktree add -qb here ../project"
        ));
        round_trip(&world, commands());
    }
}

#[test]
fn a_refs_log_comes_back_and_no_object_is_taken_for_lost() {
    for way in ways() {
        let world = repository(way);
        let logs = "git log -g --format=%gs idea main | grep -v redraft";
        let before = world.sh(logs);
        let command = "git branch -m idea other; git reflog expire --expire=now main; touch src/a; git add -A; git write-tree";
        assert_eq!(warnings(&unasked(&world, [shell(command)])), [""; 0]);
        world.undo();
        assert_eq!(world.sh(logs), before);
    }
}

#[test]
fn looking_at_git_is_no_change() {
    for way in ways() {
        let world = repository(way);
        world.sh("git clone -q . ../tmp/origin; git remote add origin ../tmp/origin; touch src/a");
        unasked(&world, [shell("sh -c 'git status; git fetch -q origin'")]);
        assert_has(world.undo(), "nothing to undo");
    }
}

#[test]
fn what_the_user_has_done_since_stays() {
    for way in ways() {
        for (command, since, said, main) in [
            (
                "git commit -qm model",
                "git commit -q --allow-empty -m mine",
                "the branch main (it has moved since",
                "mine model two one ",
            ),
            (
                "git commit -qm model",
                "git push -q origin main",
                "the branch main (it has been pushed",
                "model two one ",
            ),
            (
                "git commit -qm model; git push -q origin main",
                "true",
                "it has been pushed",
                "model two one ",
            ),
            (
                "git commit -qm model; git checkout -qb topic",
                "git worktree add -q ../other main",
                "main (it is checked out elsewhere",
                "model two one ",
            ),
            (
                "git checkout -qb topic",
                "git commit -qm mine",
                "HEAD, on the branch topic",
                "two one ",
            ),
        ] {
            let world = repository(way);
            world.sh("git init -q --bare ../tmp/origin; git remote add origin ../tmp/origin; git push -q origin main");
            unasked(&world, [shell(command)]);
            world.sh(since);
            let asked = "git rev-parse HEAD origin/main; git ls-files --stage";
            let before = world.sh(asked);
            assert_has(world.undo(), said);
            assert_eq!(
                (log(&world, "main"), world.sh(asked)),
                (main.into(), before),
                "{command}; {since}"
            );
        }
    }
}

#[test]
fn a_pull_goes_back_though_the_remote_has_its_commits() {
    for way in ways() {
        let world = repository(way);
        world.sh(
            "git clone -q --bare . ../tmp/origin; git remote add origin ../tmp/origin; git commit -qm pushed; git push -q origin main
             git clone -q ../tmp/origin ../other; cd ../other; echo new > theirs; git add .; git commit -qm theirs; git push -q",
        );
        round_trip(&world, [shell("git pull -q --ff-only origin main")]);
        assert_eq!(log(&world, "origin/main"), "theirs pushed two one ");
    }
}

#[test]
fn the_users_later_stash_and_added_file_stay_and_so_does_what_they_committed() {
    for way in ways() {
        let world = repository(way);
        unasked(
            &world,
            [shell(
                "git stash drop -q; echo x | tee one two; git add one two",
            )],
        );
        world.sh("git commit -qm mine one; echo 6 > 'b c'; git stash -qm stash6 -- 'b c'; echo y > own; git add own");
        world.undo();
        assert_eq!(
            world.sh("git stash list --format=%gs | cut -c10-"),
            "stash6\nstash5\nstash4\nstash3\n"
        );
        assert_eq!(world.sh("git diff --cached --name-only"), "added\nown\n");
    }
}

#[test]
fn a_new_repository_stays_once_the_user_has_committed_in_it() {
    for way in ways() {
        let world = way.world();
        unasked(&world, [shell("git init -q")]);
        world.sh("git commit -q --allow-empty -m mine");
        let before = state(&world);
        assert_has(
            world.undo(),
            ".git/ as a whole (you have worked in it since)",
        );
        assert_eq!(state(&world), before);

        let world = repository(way);
        unasked(&world, [shell("rm -rf .git; git init -qb main")]);
        world.sh("git commit -q --allow-empty -m mine");
        assert_has(
            world.undo(),
            "the branch main (it has moved since; it was at",
        );
        assert_eq!(
            [log(&world, "main"), log(&world, "idea")],
            ["mine ", "idea one "]
        );
    }
}

#[test]
fn with_gits_lock_taken_nothing_changes_and_the_next_try_works() {
    for way in ways() {
        let world = repository(way);
        let before = state(&world);
        unasked(&world, [shell("echo 3 > src/a; git commit -qam three")]);
        let after = state(&world);
        world.put(".git/index.lock", "");
        assert_has(world.redraft(&["undo"]).ends_with(1).stderr, "index.lock");
        assert_eq!(state(&world), after);
        world.sh("rm .git/index.lock");
        world.undo();
        assert_eq!(state(&world), before);
    }
}

#[test]
fn a_file_that_the_user_meant_to_add_is_so_again() {
    for way in ways() {
        for command in ["git reset -q", "git add .", "git reset -q --hard"] {
            let world = repository(way);
            world.sh("echo new > 'src/[new] file'; git add -N src");
            round_trip(&world, [shell(command)]);
            assert_has(world.sh("git status -s"), " A \"src/[new] file\"");
        }
    }
}

#[test]
fn every_stash_in_a_reftable_comes_back() {
    for way in [ways()[0], Way::Scan] {
        for command in [
            "git stash clear",
            "git stash drop -q stash@{1}",
            "git stash -q; git stash drop -q stash@{2}; git pack-refs",
        ] {
            let world = way.world();
            // So many entries fill several blocks of the logs.
            world.sh(&format!(
                "git init -qb main --ref-format=reftable || git init -qb main; {REPOSITORY}
                 for n in $(seq 200); do echo create refs/heads/b$n HEAD; done | git update-ref --stdin
                 git pack-refs"
            ));
            let stashes = world.sh("git stash list --format='%H %gs'");
            round_trip(&world, [shell(command)]);
            assert_eq!(world.sh("git stash list --format='%H %gs'"), stashes);
        }
    }
}

#[test]
fn a_repository_that_is_replaced_in_two_steps_goes_back_whole() {
    for way in journals() {
        let world = repository(way);
        world.sh("git worktree add -qb mine ../mine");
        // A journal may find this state in the middle of an `rm -rf .git`.
        let empty = "rm -rf .git/refs/*/* .git/refs/stash .git/logs .git/index";
        round_trip(&world, [empty, "rm -rf .git; git init -qb main"].map(shell));
    }
}
