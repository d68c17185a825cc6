//! What counts as a change, and what of that an apply takes by default.

use super::{each_view, set_line};
use crate::support::*;

#[test]
fn an_ignored_file_is_listed_and_stays_staged_until_it_is_named() {
    for world in each_view() {
        world.sh("echo data/ >> .gitignore; mkdir data; echo 1 > data/old; echo 1 > data/gone");
        let run = world.staged([
            set_line(1, "model"),
            shell("echo B=2 >> .env; echo 2 >> data/old; echo 3 > data/new; rm data/gone; echo new > build/out"),
        ]);
        assert_eq!(
            run.staged_files(),
            [
                "modified .env",
                "modified app.py",
                "added data/new",
                "modified data/old"
            ]
        );
        assert_has(world.stage(&["apply"]), "Still staged: 3 files");
        assert_eq!(world.sh("cat .env data/* build/out"), "A=1\n1\n1\nold\n");
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "named with --path: .env, data/new",
        );
        world.stage(&[
            "apply", "--path", ".env", "--path", "data/old", "--path", "data/new",
        ]);
        assert_eq!(
            world.sh("cat .env data/* build/out"),
            "A=1\nB=2\n1\n3\n1\n2\nold\n"
        );
        assert!(world.stages().is_empty());
        world.redraft(&["undo"]).ends_with(0);
        world.redraft(&["stage", "apply"]).ends_with(1);
    }
}

#[test]
fn an_ignored_file_that_both_have_changed_is_never_written_over() {
    for world in each_view() {
        world.sh("echo data/ >> .gitignore; mkdir data; echo 1 > data/db");
        let command = format!("echo model >> data/db; {}", world.pause());
        let child = world.start(&["--mode", "stage", "go"], [shell(&command)]);
        world.during_pause("echo mine >> data/db");
        finish(child).ends_with(0);
        world.staged_again([shell("true")]);
        world
            .redraft(&["stage", "apply", "--path", "data/db"])
            .ends_with(1);
        assert_eq!(world.text("data/db"), "1\nmine\n");
    }
}

#[test]
fn many_changes_in_an_ignored_folder_are_one_row() {
    for world in each_view() {
        world.sh("echo data/ >> .gitignore");
        let run = world.staged([shell(
            "mkdir data; for n in $(seq 150); do echo $n > data/$n; done",
        )]);
        assert_eq!(run.staged_files(), ["added data"]);
        world.stage(&["apply", "--path", "data"]);
        assert_eq!(world.sh("ls data | wc -l").trim(), "150");
    }
}

#[test]
fn a_file_that_is_moved_to_an_ignored_place_is_a_move() {
    for world in each_view() {
        world.sh("printf 'archive/\\n*.log\\n' >> .gitignore; echo kept > src/golden.log; touch src/empty.log; git add -f src; echo S=1 > src/.env; echo only > notes; echo old > report");
        let run = world.staged([shell(
            "mkdir archive; mv notes archive/; mv report build/; mv src lib",
        )]);
        assert!(
            run.staged_files().contains(&"renamed archive/notes".into()),
            "{run:?}"
        );
        world.stage(&["apply"]);
        assert_eq!(
            world.sh("cat archive/notes build/report lib/golden.log lib/empty.log lib/.env"),
            "only\nold\nkept\nS=1\n"
        );
        assert!(!world.project.join("src").exists() && world.stages().is_empty());
    }
}

#[test]
fn a_renamed_folder_leaves_no_cache_under_its_old_name() {
    for world in each_view() {
        world.sh("mkdir src/__pycache__; echo x > src/__pycache__/lib.pyc");
        let before = snapshot(&world.project);
        assert_eq!(
            world.staged([shell("mv src lib")]).staged_files(),
            ["renamed lib/lib.py"]
        );
        world.stage(&["apply"]);
        assert_eq!(
            world.sh("ls . lib"),
            ".:\napp.py\nbuild\nlib\n\nlib:\nlib.py\n"
        );
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(differences(&snapshot(&world.project), &before), [].into());
    }
}

#[test]
fn only_gits_rules_count_and_those_of_the_stage() {
    for world in each_view() {
        world.sh("echo '*.lock' > .ignore; echo old > Cargo.lock; git add .; git commit -qm two");
        let run = world.staged([
            shell("echo new >> Cargo.lock; echo new > other.lock; mkdir dist; echo x > dist/a; echo x > debug.log"),
            shell("printf 'dist\\n*.log\\n' >> .gitignore"),
        ]);
        assert_eq!(
            run.staged_files(),
            [
                "modified .gitignore",
                "modified Cargo.lock",
                "added debug.log",
                "added other.lock"
            ]
        );
        world.stage(&["apply"]);
        assert_eq!(
            world.sh("ls"),
            "Cargo.lock\napp.py\nbuild\nother.lock\nsrc\n"
        );
    }
}

#[test]
fn a_visit_to_a_branch_with_other_ignore_rules_changes_nothing() {
    for world in each_view() {
        world.sh("git checkout -qb other; echo made > .gitignore; git commit -qam other; git checkout -q -");
        world.staged([shell("echo new > made; echo A=test > .env; rm -r build")]);
        for branch in ["other", "-"] {
            world.sh(&format!("git checkout -q {branch}"));
            world.staged_again([shell("true")]);
        }
        world.stage(&["apply"]);
        assert_eq!(world.sh("cat made .env build/out"), "new\nA=1\nold\n");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn what_cannot_be_read_stays_in_the_stage_and_a_read_only_folder_is_no_obstacle() {
    use rustix::thread::{CapabilitySet, remove_capability_from_bounding_set};
    // Root may read anything, so this thread's children lose that power. Others never had it.
    let _ = remove_capability_from_bounding_set(CapabilitySet::DAC_OVERRIDE);
    let _ = remove_capability_from_bounding_set(CapabilitySet::DAC_READ_SEARCH);
    let Some(world) = super::without_namespaces() else {
        return;
    };
    world.sh("chmod 555 src");
    let run = world.staged([shell(
        "chmod u+w src; echo new > src/new; chmod u-w src; echo only > closed; chmod 0 closed",
    )]);
    assert_has(
        run.field("warning", "message").concat(),
        "closed stays in the stage, because it cannot be read",
    );
    world.stage(&["apply"]);
    assert_eq!(
        world.sh("cat src/new; stat -c %a src; chmod 755 src"),
        "new\n555\n"
    );
    world.staged_again([shell("chmod 644 closed")]);
    world.stage(&["apply", "--path", "closed"]);
    assert_eq!(world.text("closed"), "only\n");
}

#[test]
fn staged_work_that_is_moved_among_build_output_is_kept() {
    for world in each_view() {
        world.sh("seq 100 > edited; seq 200 300 > renamed; git add .; git commit -qm two");
        let run = world.staged([
            set_line(1, "model"),
            write("tool", "by a tool\n"),
            shell("echo by a command > made"),
            shell("mv app.py tool made edited build; echo more >> build/edited"),
            shell(
                "mv renamed other; echo more >> other; cp other build/other; echo x >> build/other",
            ),
        ]);
        assert_eq!(
            run.staged_files(),
            [
                "renamed build/app.py",
                "renamed build/edited",
                "added build/made",
                "added build/tool",
                "renamed other"
            ]
        );
        assert_has(world.stage(&["apply"]), "Still staged: 1 file");
        assert_eq!(
            world.sh("cd build; grep -c model app.py; cat tool; tail -n1 edited; ls"),
            "1\nby a tool\nmore\napp.py\nedited\nout\ntool\n"
        );
    }
}

#[test]
fn an_ignored_file_of_the_users_is_never_written_over_by_default() {
    for (command, path) in [
        ("mv src/lib.py .env", ".env"),
        ("echo A=2 > .env; : > .gitignore", ".env"),
        (": > .gitignore; echo new > build/out", "build/out"),
    ] {
        for world in each_view() {
            world.staged([shell(command)]);
            assert_has(
                world.redraft(&["stage", "apply"]).ends_with(1).stderr,
                &format!("{path} (it replaces a file of yours that git ignores)"),
            );
        }
    }
}
