//! The undo of a staged turn takes back what its commands did in ignored folders.

use super::dependencies::{INSTALL, LIST, UPGRADED, upgrade, with_packages};
use super::{each_kind_for_commands, each_view, set_line};
use crate::support::*;

fn install(package: &str) -> Answer {
    shell(&format!("{INSTALL} install {package}"))
}

fn with_data(world: &World) {
    world.sh("echo data >> .gitignore; mkdir data; echo good > data/kept.csv");
}

impl World {
    fn in_stage(&self, script: &str) -> String {
        self.stage(&["run", "--", "sh", "-c", script])
    }

    fn step(&self, step: &str) -> String {
        self.redraft(&[step]).ends_with(0).stdout
    }
}

#[test]
fn an_install_that_was_undone_does_not_come_with_a_later_manifest() {
    for world in each_view() {
        with_packages(&world);
        let before = world.sh(LIST);
        world.staged([set_line(1, "one")]);
        world.staged_again([upgrade()]);
        assert_has(world.step("undo"), "node_modules/");
        let run = world.staged_again([shell(&format!("echo 3 > package.json; {LIST}"))]);
        assert_eq!(run.outputs(), [before.trim_end()]);
        assert_eq!(
            run.staged_files(),
            ["modified app.py", "modified package.json"]
        );
        world.stage(&["apply"]);
        assert_eq!(world.sh(LIST), before);
    }
}

#[test]
fn each_install_goes_back_to_the_one_before_and_comes_again_as_packages() {
    for world in each_view() {
        with_packages(&world);
        world.staged([upgrade()]);
        world.staged_again([install("upgraded 3"), shell("rm -r node_modules/new")]);
        for step in ["undo", "undo", "redo", "redo", "undo"] {
            let said = world.step(step);
            assert!(!said.contains("Not "), "{said}");
        }
        assert_eq!(
            world.staged_again([shell("true")]).staged_files(),
            ["modified node_modules", "modified package.json"]
        );
        world.stage(&["apply"]);
        assert_eq!(world.sh(LIST), UPGRADED);
    }
}

#[test]
fn a_turn_that_only_wrote_in_an_ignored_folder_is_a_step_and_its_redo_is_not_taken() {
    for world in each_view() {
        with_data(&world);
        world.staged([set_line(1, "one")]);
        world.staged_again([shell("echo bad | tee data/kept.csv > data/new.csv")]);
        assert_has(world.step("undo"), "data/kept.csv");
        let run = world.staged_again([shell("cat data/*")]);
        assert_eq!(run.outputs(), ["good"]);
        assert_eq!(run.staged_files(), ["modified app.py"]);

        world.staged_again([shell("echo bad > data/kept.csv")]);
        world.step("undo");
        world.in_stage("true");
        world.step("redo");
        assert_has(world.stage(&["apply"]), "Still staged: 1 file");
        assert_eq!(world.text("data/kept.csv"), "good\n");
    }
}

#[test]
fn an_edit_of_what_a_command_has_just_made_goes_back_with_it() {
    for world in each_view() {
        with_packages(&world);
        with_data(&world);
        world.staged([
            upgrade(),
            shell("echo 1 > data/new.csv"),
            read("node_modules/upgraded/lib/index.js"),
            edit("node_modules/upgraded/lib/index.js", "2", "patched"),
            read("data/new.csv"),
            edit("data/new.csv", "1", "edited"),
        ]);
        world.step("undo");
        let run = world.staged_again([shell(&format!("ls data; {LIST}"))]);
        assert_eq!(
            run.outputs(),
            [format!("kept.csv\n{}", world.sh(LIST).trim_end())]
        );
        assert!(world.stages().is_empty());
    }
}

#[test]
fn the_undo_of_an_edit_in_a_staged_package_leaves_the_package() {
    for world in each_view() {
        with_packages(&world);
        world.staged([upgrade()]);
        world.staged_again([
            shell("true"),
            read("node_modules/new/lib/index.js"),
            edit("node_modules/new/lib/index.js", "1", "patched"),
            shell("true"),
            read("node_modules/upgraded/lib/index.js"),
            edit("node_modules/upgraded/lib/index.js", "2", "patched"),
        ]);
        world.step("undo");
        let review = world.redraft(&["stage", "diff"]).stderr;
        assert!(!review.contains("edited"), "{review}");
        world.stage(&["apply"]);
        assert_eq!(world.sh(LIST), UPGRADED);
        assert!(world.project.join("node_modules/new/package.json").exists());
    }
}

#[test]
fn undo_leaves_what_the_user_has_installed_in_the_stage() {
    for world in each_view() {
        with_packages(&world);
        world.staged([set_line(1, "one")]);
        world.in_stage(&format!("{INSTALL} install mine 1"));
        world.staged_again([install("new 1"), install("upgraded 2")]);
        assert_has(world.step("undo"), "node_modules/");
        assert_eq!(
            world.in_stage("ls node_modules"),
            "kept\nmine\nold\nupgraded\n"
        );
    }
}

#[test]
fn undo_goes_back_even_if_the_user_has_replaced_the_same_package() {
    for world in each_view() {
        with_packages(&world);
        world.staged([set_line(1, "one")]);
        world.staged_again([upgrade()]);
        world.sh(&format!("{INSTALL} install upgraded 9"));
        let users = world.sh(LIST);
        world.step("undo");
        let run = world.staged_again([shell(&format!("echo 3 > package.json; {LIST}"))]);
        assert_eq!(run.outputs(), [users.trim_end()]);
        assert_eq!(
            run.staged_files(),
            ["modified app.py", "modified package.json"]
        );
    }
}

#[test]
fn a_deleted_folder_of_packages_comes_back_whole() {
    for world in each_view() {
        with_packages(&world);
        world.staged([upgrade()]);
        world.staged_again([shell("rm -r node_modules")]);
        for step in ["undo", "redo", "undo"] {
            let said = world.step(step);
            assert!(!said.contains("Left as it is"), "{said}");
            world.in_stage("true");
        }
        let run = world.staged_again([shell(LIST)]);
        assert_eq!(run.outputs(), [UPGRADED.trim_end()]);
        world.stage(&["apply"]);
        assert_eq!(world.sh(LIST), UPGRADED);
    }
}

#[test]
fn the_summary_of_a_turn_names_the_ignored_file_and_the_folder_of_packages() {
    let Some(world) = each_kind_for_commands().next() else {
        return;
    };
    with_packages(&world);
    with_data(&world);
    world
        .server
        .script([install("new 1"), shell("echo bad > data/kept.csv")]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(160, 50));
    terminal.see("[ ] node_modules");
    terminal.answer("n");
    terminal.see("data/kept.csv  +1 -1  by a command");
    terminal.see("Also changed: node_modules");
}

#[test]
fn diff_does_not_say_of_an_install_that_it_has_changed_no_file() {
    let Some(world) = each_kind_for_commands().next() else {
        return;
    };
    with_packages(&world);
    world.server.script([install("new 1")]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(160, 50));
    terminal.see("[ ] node_modules");
    terminal.answer("n");
    terminal.see_no("Approve?");
    terminal.command("/diff", "The last step has changed no source file");
}

#[test]
fn an_install_goes_back_after_a_later_turn_has_edited_its_packages() {
    for world in each_view() {
        with_packages(&world);
        let before = world.sh(LIST);
        world.staged([set_line(1, "one")]);
        world.staged_again([upgrade()]);
        world.staged_again([
            read("node_modules/new/lib/index.js"),
            edit("node_modules/new/lib/index.js", "1", "patched"),
            write("node_modules/new/more/added.js", "added\n"),
            read("node_modules/upgraded/lib/index.js"),
            edit("node_modules/upgraded/lib/index.js", "2", "patched"),
        ]);
        let patched = world.in_stage(LIST);
        let review = || world.redraft(&["stage", "diff"]).stderr;
        assert_has(
            review(),
            "edited: new/lib/index.js, new/more/added.js, upgraded/lib/index.js",
        );
        for (steps, expected) in [
            (["undo", "undo"], &before),
            (["redo", "redo"], &patched),
            (["undo", "undo"], &before),
        ] {
            for step in steps {
                let said = world.step(step);
                assert!(!said.contains("Not ") && !said.contains("Left"), "{said}");
            }
            assert_eq!(&world.in_stage(LIST), expected);
        }
        let run = world.staged_again([shell("echo 3 > package.json")]);
        assert_eq!(
            run.staged_files(),
            ["modified app.py", "modified package.json"]
        );
    }
}

#[test]
fn an_edited_package_is_named_and_taken_for_as_long_as_it_has_the_edit() {
    for world in each_view() {
        with_packages(&world);
        let file = "node_modules/new/lib/index.js";
        let is_named = || {
            let review = world.redraft(&["stage", "diff"]).stderr;
            review.contains("edited: new/lib/index.js")
        };
        world.staged([install("new 1")]);
        world.staged_again([read(file), edit(file, "1", "patched")]);
        world.staged_again([install("new 2")]);
        assert!(!is_named());
        for (step, has_edit) in [("undo", true), ("undo", false), ("redo", true)] {
            let said = world.step(step);
            assert_eq!(is_named(), has_edit, "{said}");
        }
        for step in ["discard", "apply"] {
            world.stage(&[step]);
            world.step("undo");
            assert!(is_named(), "after {step}");
        }
        world.stage(&["apply"]);
        assert_eq!(world.text(file), "patched\n");
    }
}

#[test]
fn an_edit_of_a_package_goes_back_beside_what_the_user_has_installed_since() {
    for world in each_view() {
        world.sh("echo node_modules >> .gitignore");
        let file = "node_modules/new/lib/index.js";
        world.staged([install("new 1"), shell("echo 1 > package.json")]);
        world.staged_again([read(file), edit(file, "1", "patched")]);
        world.in_stage(&format!("{INSTALL} install mine 5"));
        let both = "cat node_modules/*/lib/index.js";
        for (step, expected) in [
            ("undo", "5\n1\n"),
            ("redo", "5\npatched\n"),
            ("undo", "5\n1\n"),
        ] {
            let said = world.step(step);
            assert!(!said.contains("Left"), "{said}");
            assert_eq!(world.in_stage(both), expected);
        }
        world.stage(&["apply"]);
        assert_eq!(world.sh(both), "5\n1\n");
    }
}

#[test]
fn a_package_stays_whole_if_the_user_has_changed_the_same_line_as_the_agent() {
    for world in each_view() {
        with_packages(&world);
        let file = "node_modules/new/lib/index.js";
        world.staged([install("new 1")]);
        world.staged_again([
            read(file),
            edit(file, "1", "patched"),
            write("node_modules/new/added.js", "added\n"),
        ]);
        world.in_stage(&format!("echo mine > {file}"));
        let run = world.redraft(&["undo"]);
        assert_has(run.stdout + &run.stderr, "it has changed since");
        let left = world.in_stage(&format!("cat {file} node_modules/new/added.js"));
        assert_eq!(left, "mine\nadded\n");
    }
}

#[test]
fn undo_mixes_no_edit_into_a_version_that_the_user_has_installed_since() {
    for world in each_view() {
        with_packages(&world);
        let file = "node_modules/new/lib/index.js";
        world.staged([install("new 1")]);
        world.staged_again([read(file), edit(file, "1", "2")]);
        world.in_stage(&format!("{INSTALL} install new 2"));
        let run = world.redraft(&["undo"]);
        assert_has(run.stdout + &run.stderr, "it has changed since");
        assert_eq!(world.in_stage(&format!("cat {file}")), "2\n");
    }
}

#[test]
fn a_new_folder_of_packages_comes_whole_if_the_same_turn_has_written_in_it() {
    let file = "node_modules/new/lib/added.js";
    let installs = || shell(&format!("{INSTALL} install other 1; echo 1 > package.json"));
    for writes_first in [false, true] {
        for world in each_view() {
            world.sh("echo node_modules >> .gitignore");
            let mut steps = [installs(), write(file, "added\n")];
            if writes_first {
                steps.reverse();
            }
            world.staged(steps);
            let said = world.stage(&["apply"]);
            assert!(!said.contains("Still staged"), "{said}");
            assert_eq!(world.sh("cat node_modules/*/lib/*"), "added\n1\n");
            world.step("undo");
            assert!(!world.project.join("node_modules").exists());
        }
    }
}

#[test]
fn many_edits_of_a_package_in_one_turn_keep_no_copy_for_each() {
    for world in each_view() {
        with_packages(&world);
        let edits = (0..5).map(|n| write(&format!("node_modules/new/{n}.js"), "added\n"));
        world.staged(Vec::from_iter([install("new 1")].into_iter().chain(edits)));
        let copies = world.sh(&format!(
            "find '{}' -path '*/bulks/*' -name package.json",
            world.home.display()
        ));
        assert_eq!(copies.lines().count(), 2, "{copies}");
    }
}
