//! A copy runs the staged code or fails, and its own path stays in it.

use super::{each_view, project_for_commands, set_line, without_namespaces};
use crate::support::*;

#[test]
fn what_names_the_project_by_its_path_runs_the_staged_code_or_fails() {
    for world in each_view() {
        world.sh(&format!(
            "{} -m venv --without-pip .venv; echo $PWD/src > $(echo .venv/lib/*/site-packages)/app.pth
             printf '#!%s/.venv/bin/python\\nimport lib; print(lib.lib)' $PWD > .venv/bin/app; chmod +x .venv/bin/app
             ln -s $PWD/src linked; echo \"cat $PWD/src/lib.py\" > tracked.sh",
            python()
        ));
        let run = world.staged([
            edit("src/lib.py", "1", "2"),
            shell(".venv/bin/app; cat linked/lib.py"),
            shell("sh tracked.sh"),
        ]);
        assert_eq!(run.outputs()[1], "2\nlib = 2");
        assert!(!run.outputs()[2].contains("lib = 1"), "{run:?}");
        assert_eq!(run.staged_files(), ["modified src/lib.py"]);
    }
}

#[test]
fn the_copys_own_path_never_lands_unseen() {
    let Some(world) = without_namespaces() else {
        return;
    };
    world.staged([shell(
        r"ln -s $PWD/app.py link; echo root=$PWD > settings; printf '\0%s' $PWD > binary",
    )]);
    assert_has(
        world.redraft(&["stage", "apply"]).ends_with(1).stderr,
        "binary (a binary file holds the path of the stage's copy)",
    );
    world.stage(&["apply", "--path", "link", "--path", "settings"]);
    assert_eq!(
        world.sh("readlink link; cat settings"),
        format!("{0}/app.py\nroot={0}\n", world.project.display())
    );
}

#[cfg(debug_assertions)]
#[cfg(target_os = "linux")]
#[test]
fn a_stage_goes_on_when_the_machine_stops_allowing_its_kind() {
    let Some(mut world) = project_for_commands("auto", "") else {
        return;
    };
    let install = "mkdir -p node_modules/new; echo 1 > node_modules/new/index.js; echo 1 > package.json; git branch topic";
    world.staged([set_line(1, "model"), shell(install)]);
    let look =
        || shell("grep -c model app.py; cat node_modules/new/index.js; git branch --list topic");
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", "no-namespaces".into()));
    assert_eq!(world.staged_again([look()]).outputs(), ["1\n1\n  topic"]);
    world.environment.pop();
    assert_eq!(world.staged_again([look()]).outputs(), ["1\n1\n  topic"]);
    world.stage(&["apply"]);
    assert_eq!(world.text("node_modules/new/index.js"), "1\n");
}

#[test]
fn a_stage_follows_the_users_ignored_folders_and_is_not_charged_for_them() {
    for kind in super::KINDS {
        let Some(world) = project_for_commands(kind, "[limits]\nstage_bytes = 300000") else {
            return;
        };
        world.staged([set_line(1, "model")]);
        world.sh("head -c 900000 /dev/zero | tr '\\0' x > build/large; rm build/out; mkdir -p src/node_modules/x; echo 1 > src/node_modules/x/a");
        let run = world.staged_again([shell("ls build; cat src/node_modules/x/a"), shell("true")]);
        assert_eq!(run.outputs()[0], "large\n1");
        assert!(!world.server.told("user").concat().contains("quota"));
        assert_eq!(run.staged_files(), ["modified app.py"]);
    }
}

#[test]
fn an_activated_environment_leads_to_the_stages_programs() {
    for mut world in each_view() {
        world.sh("printf '#!/bin/sh\\necho old' > src/tool; chmod +x src/tool");
        let path = format!(
            "{}/src:{}",
            world.project.display(),
            std::env::var("PATH").unwrap()
        );
        world.environment.push(("PATH", path.into()));
        let run = world.staged([edit("src/tool", "old", "new"), shell("env tool")]);
        assert_eq!(run.outputs()[1], "new");
    }
}
