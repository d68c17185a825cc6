//! What a check has, and what it leaves.

use super::{each_shop, mend, shop};
use crate::support::*;

#[test]
fn a_check_lacks_what_is_never_applied() {
    for world in each_shop() {
        for place in ["build/rate", ".env", "$TMPDIR/rate"] {
            let uses = edit("price.sh", "* 2", &format!("* $(cat {place})"));
            let run = world.staged([
                shell(&format!("echo 2 > {place}")),
                uses,
                shell("make test"),
            ]);
            assert_eq!(run.statuses(), ["ok"; 3]);
            assert_eq!(run.check()["verdict"], "failed", "{place}");
        }
    }
}

#[test]
fn what_a_run_leaves_reaches_neither_the_stage_nor_the_project_nor_the_next_run() {
    for world in each_shop() {
        world.check_with(
            r#"set -e; [ "$CI" = 1 ]; [ ! -e litter ]; [ ! -e $TMPDIR/litter ]; [ -e src/lib.py ]
            [ $(cat .env) = A=1 ]; [ $(grep -c . price.sh) = 2 ]
            touch litter $TMPDIR/litter; rm -r src; echo B > .env; echo '# more' >> price.sh"#,
        );
        let before = snapshot(&world.project);
        assert_eq!(world.staged([mend()]).judgement(), "passed (result)");
        let run = world.staged_again([write("notes.md", "x\n")]);
        assert_eq!(run.judgement(), "passed (result)");
        assert_eq!(run.staged_files(), ["added notes.md", "modified price.sh"]);
        assert!(differences(&before, &snapshot(&world.project)).is_empty());
        world.stage(&["apply"]);
        assert_eq!(world.text("price.sh").lines().count(), 9);
        assert!(
            !walk(&world.home.join("stages"))
                .iter()
                .any(|path| path.ends_with("stage.json"))
        );
    }
}

#[test]
fn a_later_run_builds_only_what_has_changed_and_takes_no_other_build_for_its_own() {
    for world in each_shop() {
        let rules = "test: build/a build/b\n\tgrep -q good build/a\nbuild/%: %\n\tcp $< $@\n";
        world.put("Makefile", rules);
        world.sh("echo good > a; echo b > b");
        let built = |run: &Run, on: usize| {
            let output = run.check()["runs"][on]["output"].to_string();
            ["cp a", "cp b"].map(|step| output.contains(step))
        };
        let run = world.staged([edit("a", "good", "good too")]);
        assert_eq!(built(&run, 0), [true, true]);
        let run = world.staged_again([edit("a", "good too", "bad")]);
        assert_eq!(run.judgement(), "failed (result project result)");
        assert_eq!([0, 1, 2].map(|on| built(&run, on)), [[true, false]; 3]);

        // The user's own build is newer than the staged file.
        world.staged([edit("a", "good", "bad")]);
        world.sh("make test; echo x > notes");
        world.refuses_apply(&[]);

        // The user's own build is of a version that they have taken back.
        world.sh("echo bad > a; make build/a; until [ a -nt build/a ]; do echo good > a; done");
        assert_eq!(
            world.staged([write("other", "x\n")]).judgement(),
            "passed (result)"
        );
    }
}

#[test]
fn no_build_of_a_file_that_is_gone_is_used() {
    for world in each_shop() {
        // Like `tsc`, this never removes old output.
        world.check_with("cp js/* build/ && cd build && sh main.js");
        world.sh("mkdir js; echo '. ./util.js' > js/main.js; echo : > js/util.js");
        let run = world.staged([shell("mv js/util.js js/helpers.js")]);
        assert_eq!(run.judgement(), "failed (result project result)");

        world.staged([write("js/new.js", ":\n"), edit("js/main.js", "util", "new")]);
        world.refuses_apply(&["--path", "js/main.js"]);
        world.check_with("cat build/out && cp js/* build/ && cd build && for file in *.js; do sh $file || exit 1; done");
        let run = world.staged([write("js/bad.js", "exit 1\n")]);
        assert_eq!(run.judgement(), "failed (result project result)");
    }
}

#[test]
fn the_users_build_of_a_changed_source_is_withheld() {
    for world in each_shop() {
        world.sh("echo : > src/main.js; echo : > src/util.js; cp src/*.js build/");
        world.check_with("sh build/main.js");
        let check = world.staged([edit("src/main.js", ":", "exit 1")]).check();
        assert_eq!(check["verdict"], "still_failing");
        assert_has(check["remarks"].to_string(), "does not get build/main.js");

        world.check_with("cp src/*.js build/; sh build/main.js && sh build/util.js");
        assert_eq!(
            world.staged([edit("src/main.js", ":", "true")]).judgement(),
            "passed (result)"
        );
        let run = world.staged([shell("rm src/util.js")]);
        assert_eq!(run.judgement(), "failed (result project result)");
    }
}

#[test]
fn pythons_compiled_files_never_stand_for_another_version() {
    for world in each_shop() {
        world.put("rate.py", "RATE = 2\n");
        let python = format!("{} -c 'import rate; assert rate.RATE == 2'", python());
        world.check_with(&python);
        let run = world.staged([edit("rate.py", "2", "3").after({
            let (project, python) = (world.project.clone(), python.clone());
            move || {
                // The user's version gets the second in which the stage's is written.
                let script = format!("touch rate.py; {python}");
                let mut command = std::process::Command::new("sh");
                assert!(
                    command
                        .args(["-c", &script])
                        .current_dir(project)
                        .status()
                        .unwrap()
                        .success()
                );
            }
        })]);
        assert_eq!(run.judgement(), "failed (result project result)");
    }
}

#[test]
fn a_check_has_the_stages_packages_and_their_caches_and_no_other_cache() {
    for world in each_shop() {
        world.sh("mkdir -p ~/.cache; echo {} > package.json; echo node_modules >> .gitignore");
        let cache = "${XDG_CACHE_HOME:-$HOME/.cache}";
        world.check_with(&format!(
            "cat node_modules/dep/index.js {cache}/pip/wheel && [ ! -e {cache}/helper ]"
        ));
        let install = format!(
            "mkdir -p node_modules/dep {cache}/pip {cache}/helper; echo x > node_modules/dep/index.js; \
             echo x > {cache}/pip/wheel; echo '{{\"name\": \"x\"}}' > package.json"
        );
        assert_eq!(
            world.staged([shell(&install)]).judgement(),
            "passed (result)"
        );
    }
}

#[test]
fn a_kill_during_a_check_leaves_no_verdict_and_loses_nothing() {
    let Some(world) = shop("") else { return };
    world.check_with(&format!(
        "echo junk >> price.sh; {}; [ $(grep -c junk price.sh) = 1 ]",
        world.pause()
    ));
    let mut child = world.start(&["--mode", "stage", "go"], [mend()]);
    until("the check", || world.signals().join("ready").exists());
    child.kill().unwrap();
    child.wait().unwrap();
    world.during_pause("true");
    assert_eq!(world.stages()[0]["verdict"], "unchecked");
    assert_has(
        world.redraft(&["stage", "apply"]).ends_with(0).stderr,
        "Checks passed",
    );
    assert!(!world.text("price.sh").contains("junk"));
}
