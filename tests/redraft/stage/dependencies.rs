//! Installed packages arrive with the apply, and go with its undo.

use super::{each_kind_for_commands, each_view};
use crate::support::*;

/// A shell function that installs a package as npm does.
pub const INSTALL: &str = r#"install() { rm -rf node_modules/$1; mkdir -p node_modules/$1/lib node_modules/.bin
    echo "{\"name\": \"$1\", \"version\": \"$2\"}" > node_modules/$1/package.json; echo $2 > node_modules/$1/lib/index.js
    ln -sf ../$1/lib/index.js node_modules/.bin/$1; echo $1 $2 >> node_modules/.package-lock.json; }; "#;

pub fn with_packages(world: &World) {
    world.sh(&format!("{INSTALL} echo node_modules >> .gitignore; echo 1 > package.json; install kept 1; install old 1; install upgraded 1"));
}

pub fn upgrade() -> Answer {
    shell(&format!(
        "{INSTALL} echo 2 > package.json; install new 1; install upgraded 2; rm -r node_modules/old node_modules/.bin/old"
    ))
}

pub const LIST: &str = "cd node_modules; grep '' */lib/index.js .bin/*";
pub const UPGRADED: &str = "kept/lib/index.js:1\nnew/lib/index.js:1\nupgraded/lib/index.js:2\n.bin/kept:1\n.bin/new:1\n.bin/upgraded:2\n";

#[test]
fn packages_come_with_their_manifest_and_follow_undo_redo_and_discard() {
    for world in each_view() {
        with_packages(&world);
        let before = snapshot(&world.project);
        assert_eq!(
            world.staged([upgrade()]).staged_files(),
            ["modified node_modules", "modified package.json"]
        );
        assert_has(
            world.redraft(&["stage", "diff"]).stderr,
            "dependencies: +new 1, +upgraded 2, -old 1, -upgraded 1",
        );
        world.stage(&["discard"]);
        world.redraft(&["undo"]).ends_with(0);
        world.stage(&["apply"]);
        assert_eq!(world.sh(LIST), UPGRADED);
        assert!(world.stages().is_empty());

        for step in ["undo", "redo", "undo"] {
            world.redraft(&[step]).ends_with(0);
            assert_eq!(
                differences(&snapshot(&world.project), &before).is_empty(),
                step == "undo",
                "{step}"
            );
        }
        assert_eq!(
            world.staged_again([shell(LIST)]).outputs(),
            [UPGRADED.trim_end()]
        );
        world.stage(&["apply"]);
        assert_eq!(world.sh(LIST), UPGRADED);
    }
}

#[test]
fn without_their_manifest_they_stay_staged_and_a_reinstall_is_no_change() {
    for world in each_view() {
        with_packages(&world);
        let reinstall = format!(
            "{INSTALL} rm -r node_modules; install kept 1; install old 1; install upgraded 1; echo 1 > other"
        );
        assert_eq!(
            world.staged([shell(&reinstall)]).staged_files(),
            ["added other"]
        );
        world.sh(&format!("{INSTALL} install mine 1; install kept 3"));
        let run = world.staged_again([shell(&format!(
            "cat node_modules/*/lib/index.js; {INSTALL} install new 1"
        ))]);
        assert_eq!(run.outputs(), ["3\n1\n1\n1"]);
        assert_has(world.stage(&["apply"]), "Still staged: 1 file");
        assert!(!world.project.join("node_modules/new").exists());
        world.stage(&["apply", "--path", "node_modules"]);
        assert_eq!(
            world.sh("cat node_modules/*/lib/index.js"),
            "3\n1\n1\n1\n1\n"
        );
    }
}

#[test]
fn an_install_of_the_users_is_never_written_over() {
    for world in each_view() {
        with_packages(&world);
        world.staged([upgrade()]);
        world.sh(&format!("{INSTALL} install upgraded 9"));
        let before = snapshot(&world.project);
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(1).stderr,
            "conflict with the stage in node_modules",
        );
        assert_eq!(snapshot(&world.project), before);
    }
}

#[test]
fn a_new_environment_is_one_row_whatever_its_name_and_using_it_does_not_hinder_the_undo() {
    for world in each_view() {
        let make = "mkdir -p env/lib/site-packages/six-1.16.dist-info; echo home > env/pyvenv.cfg; echo six > requirements.txt; echo $PWD/src > env/lib/site-packages/app.pth";
        assert_eq!(
            world.staged([shell(make)]).staged_files(),
            ["added env", "added requirements.txt"]
        );
        assert_has(world.redraft(&["stage", "diff"]).stderr, "+six 1.16");
        world.stage(&["apply"]);
        assert_eq!(
            world.text("env/lib/site-packages/app.pth"),
            format!("{}/src\n", world.project.display())
        );
        world.put("env/lib/site-packages/__pycache__/six.pyc", "x");
        world.redraft(&["undo"]).ends_with(0);
        assert!(!world.project.join("env").exists());
    }
}

#[test]
fn the_review_shows_the_packages_and_takes_them_with_the_manifest() {
    let Some(world) = each_kind_for_commands().next() else {
        return;
    };
    with_packages(&world);
    world.server.script([upgrade()]);
    let mut terminal = world.terminal(&["--mode", "stage", "go"], size(160, 40));
    terminal.see("[x] node_modules");
    terminal.answer("x");
    terminal.see("[ ] node_modules");
    terminal.press("\x1b[D", "+ upgraded 2");
}

#[test]
fn an_install_outside_the_project_is_named_at_the_apply() {
    for world in each_view() {
        std::fs::create_dir_all(world.root.join("user/.cache")).unwrap();
        world.staged([shell("cd ${XDG_CACHE_HOME:-~/.cache}; mkdir -p ms-playwright/chromium; echo x > ms-playwright/chromium/chrome; cd - ; echo 1 > new")]);
        assert_has(world.stage(&["apply"]), "run `playwright install` again");
    }
}

#[cfg(debug_assertions)]
#[test]
fn a_kill_at_any_step_of_the_apply_leaves_the_old_packages_or_the_new() {
    let Some(untouched) = each_kind_for_commands().next() else {
        return;
    };
    with_packages(&untouched);
    let before = untouched.sh(LIST);
    let upgraded = || {
        let world = each_kind_for_commands().next().unwrap();
        with_packages(&world);
        world.staged([upgrade()]);
        world
    };
    crate::faults::each_kill(&["stage", "apply"], upgraded, |world, step| {
        world.stage(&["list"]);
        if world.sh(LIST) == before {
            world.stage(&["apply"]);
        }
        assert_eq!(
            world.sh(&format!("find . -name '.redraft-*'; {LIST}")),
            UPGRADED,
            "step {step}"
        );
    });
}

#[test]
fn what_uv_notes_about_an_install_is_no_change_and_does_not_hinder_the_apply() {
    let install = "install() { d=.venv/lib/site-packages/$1.dist-info; mkdir -p $d; echo $1 > $d/METADATA; echo $2 | tee $d/RECORD > $d/uv_cache.json; }; ";
    for world in each_view() {
        world.sh(&format!(
            "{install} install app-1 early; echo home > .venv/pyvenv.cfg; echo .venv >> .gitignore"
        ));
        let again = format!(
            "{install} rm -r .venv/lib/site-packages/*; install app-1 late; touch .venv/.lock; echo 1 > uv.lock"
        );
        assert_eq!(
            world.staged([shell(&again)]).staged_files(),
            ["added uv.lock"]
        );
        world.staged_again([shell(&format!("{install} install six-2 late"))]);
        world.stage(&["apply"]);
        assert_eq!(
            world.text(".venv/lib/site-packages/six-2.dist-info/RECORD"),
            "late\n"
        );
    }
}

#[test]
fn a_package_that_pnpm_links_to_its_store_is_named_once() {
    for world in each_view() {
        with_packages(&world);
        world.staged([shell(r#"cd node_modules; d=.pnpm/a+odd@3/node_modules/@a/odd; mkdir -p $d @a; echo '{"name": "@a/odd", "version": "3"}' > $d/package.json; ln -s ../$d @a/odd; ln -s .pnpm/even@1/node_modules/even even"#)]);
        assert_has(
            world.redraft(&["stage", "diff"]).stderr,
            "(dependencies: +@a/odd 3, +even)",
        );
    }
}

#[test]
fn packages_leave_a_renamed_folder_only_if_the_user_has_not_changed_them() {
    for (by_user, left) in [
        ("true", ""),
        (
            "install mine 1",
            "web/node_modules/kept\nweb/node_modules/mine\n",
        ),
    ] {
        for world in each_view() {
            world.sh(&format!("{INSTALL} echo node_modules >> .gitignore; mkdir web; cd web; echo 1 > package.json; install kept 1"));
            world.staged([shell("mv web ui")]);
            world.sh(&format!("{INSTALL} cd web; {by_user}"));
            world.stage(&["apply"]);
            assert_eq!(
                world.sh("ls -d */node_modules/*"),
                format!("ui/node_modules/kept\n{left}")
            );
        }
    }
}

#[test]
fn a_part_of_a_folder_that_the_user_has_deleted_stays_staged() {
    for world in each_view() {
        with_packages(&world);
        world.staged([shell(
            "mkdir node_modules/new; echo 1 > node_modules/new/index.js; echo 2 > package.json",
        )]);
        world.sh("rm -r node_modules");
        assert_has(world.stage(&["apply"]), "Still staged: 1 file");
        assert!(!world.project.join("node_modules").exists());
    }
}
