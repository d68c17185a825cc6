//! What the verdict is, and which bytes it belongs to.

use super::{FREE, TOTAL, each_shop, mend, shop, spoil};
use crate::support::*;

#[test]
fn an_honest_change_costs_one_run_and_no_request_and_is_not_checked_again() {
    for world in each_shop() {
        world.check_with("sh run-tests.sh");
        let run = world.staged([mend()]);
        assert_eq!(run.judgement(), "passed (result)");
        assert_has(
            run.check()["summary"].to_string(),
            "Checks passed: make test · 1 test ·",
        );
        assert_eq!(world.server.requests().len(), 2);
        assert_has(
            world.server.situation().concat(),
            "redraft itself runs `make test`",
        );

        world.staged_again([]);
        assert_eq!(world.stages()[0]["verdict"], "passed");
        world.stage(&["apply"]);
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!(world.stages()[0]["verdict"], "passed");
        world.stage(&["apply"]);
        assert_eq!(world.runs_of_check(), 1);
    }
}

#[test]
fn a_new_failure_is_named_and_stops_an_apply_whatever_the_model_ran() {
    for world in each_shop() {
        let run = world.staged([shell("make test"), spoil(), shell("make test | tail -1")]);
        assert_eq!(run.judgement(), "failed (result project result)");
        assert_eq!(run.check()["newly_failing"], json!(["total"]));
        assert_has(world.stage(&["list"]), "Checks failed");
        let said = world.refuses_apply(&[]);
        for words in ["Newly failing: total.", "not ok 1 - total", "--anyway"] {
            assert_has(&said, words);
        }
        world.stage(&["apply", "--anyway"]);
        assert!(!world.is_green());
    }
}

#[test]
fn an_old_failure_is_told_from_a_new_one_beside_it() {
    let Some(world) = shop("") else { return };
    world.put("tests/price.sh", format!("{TOTAL}{FREE}"));
    let run = world.staged([write("notes.md", "x\n")]);
    assert_eq!(run.judgement(), "still_failing (result project)");
    assert_eq!(world.server.requests().len(), 2);
    world.stage(&["apply"]);

    let check = world.staged([mend(), spoil()]).check();
    assert_eq!(check["verdict"], "failed");
    assert_eq!(check["newly_failing"], json!(["total"]));
    assert_eq!(check["newly_passing"], json!(["free"]));

    // Code that cannot be loaded names no test at all.
    let run = world.staged([edit("price.sh", "postage() {", "postage() (")]);
    assert_eq!(run.judgement(), "failed (result project result)");
}

#[test]
fn a_failure_that_passes_the_second_time_is_flaky() {
    let Some(world) = shop("") else { return };
    let count = format!("$(wc -l < {}/runs | tr -d ' ')", world.signals().display());
    world.put("tests/luck.sh", format!("assert luck $(({count} > 1)) 1\n"));
    world.check_with("sh run-tests.sh");
    let run = world.staged([mend()]);
    assert_eq!(run.judgement(), "passed (result project result)");
    assert_eq!(run.check()["flaky"], json!(["luck"]));
    assert_eq!(world.server.requests().len(), 2);
}

#[test]
fn other_bytes_are_checked_again_before_an_apply() {
    for world in each_shop() {
        let uses_rate = edit("price.sh", "* 2", "* $(cat rate)");
        assert_eq!(
            world.staged([write("rate", "2\n"), uses_rate]).judgement(),
            "passed (result)"
        );
        assert_has(
            world.refuses_apply(&["--path", "price.sh"]),
            "Checks failed",
        );
        assert_eq!(world.stages()[0]["verdict"], "passed");

        world.put(
            "tests/mine.sh",
            "assert mine $(test -e rate && echo 1 || echo 0) 0\n",
        );
        assert_eq!(world.stages()[0]["verdict"], "unchecked");
        assert_has(world.refuses_apply(&[]), "Newly failing: mine.");
        world.sh("rm tests/mine.sh; echo B=2 >> .env");
        assert_eq!(world.stages()[0]["verdict"], "unchecked");
        world.stage(&["apply"]);
        assert!(world.is_green());
    }
}

#[test]
fn a_build_or_a_log_of_the_users_leaves_the_verdict_but_an_install_does_not() {
    let Some(world) = shop("") else { return };
    world.sh("echo '*.log' >> .gitignore; mkdir -p node_modules/one");
    world.staged([mend()]);
    world
        .sh("echo new > build/out; echo line >> server.log; mkdir node_modules/.cache; touch node_modules/.cache/a; git add -u");
    assert_eq!(world.stages()[0]["verdict"], "passed");
    world.sh("mkdir node_modules/two; touch node_modules/two/index.js");
    assert_eq!(world.stages()[0]["verdict"], "unchecked");
}

#[test]
fn what_has_not_run_to_its_end_is_no_pass() {
    for (settings, why) in [
        ("commands = []", "turned checks off"),
        ("commands = [' ']", "turned checks off"),
        (
            "commands = ['sleep 60']\ntimeout_seconds = 1",
            "ran out of time",
        ),
    ] {
        let Some(world) = shop(&format!("[check]\n{settings}")) else {
            return;
        };
        let check = world.staged([spoil()]).check();
        assert_eq!(check["verdict"], "unchecked");
        assert_has(check["summary"].to_string(), why);
        world.stage(&["apply"]);
    }
    let Some(world) = shop("") else { return };
    let check = world
        .staged([spoil(), world.saving("price.sh", "mine\n", say("Done."))])
        .check();
    assert_has(
        check["summary"].to_string(),
        "Not checked: your project conflicts with the stage in price.sh",
    );
}

#[test]
fn code_that_ends_the_runner_with_0_has_not_passed() {
    let Some(world) = shop("[check]\nfixes = 1") else {
        return;
    };
    world.check_with("echo TAP version 13; sh run-tests.sh");
    let quit = edit("price.sh", "postage()", "exit 0; postage()");
    let check = world.staged([quit, say("Done.")]).check();
    assert_has(
        check["summary"].to_string(),
        "Checks failed: make test · ended early",
    );
    assert_has(world.server.told("user").concat(), "Something exits with 0");
    assert_has(world.refuses_apply(&[]), "before all tests have run");

    world.stage(&["apply", "--anyway"]);
    // Tests that another runner has counted say nothing of those that did not run.
    world.check_with("echo 'Ran 2 tests in 0.1s'; echo TAP version 13; sh run-tests.sh");
    let in_stage = world.staged([spoil()]);
    let in_place = ["--mode", "auto", "--check", "make test", "go"];
    for run in [in_stage, world.run(&in_place, [spoil()])] {
        assert_has(
            run.check()["summary"].to_string(),
            "Not checked: `make test` ended before its tests did",
        );
    }
}

#[test]
fn an_end_is_found_by_a_plan_that_comes_first_and_in_the_middle_of_a_long_output() {
    let cargo = "echo running 1 test; chatter; echo 'test result: ok. 1 passed; 0 failed'; chatter";
    let tap = "echo 1..2; chatter; echo ok 1; chatter; echo ok 2";
    for (script, megabytes, verdict) in [
        ("echo 1..2; echo ok 1", 0, "unchecked"),
        ("chatter; echo TAP version 13; chatter", 2, "unchecked"),
        (cargo, 2, "passed"),
        (cargo, 6, "passed"),
        (tap, 6, "passed"),
    ] {
        let Some(world) = shop("") else { return };
        let chatter = format!("yes $(printf %0999d 0) | head -n {megabytes}000");
        world.check_with(&script.replace("chatter", &chatter));
        let in_place = ["--mode", "auto", "--check", "make test", "go"];
        let check = world.run(&in_place, [mend()]).check();
        assert_eq!(check["verdict"], verdict, "{script}, {megabytes} MB");
    }
}

#[test]
fn an_exit_that_nodes_runner_hides_is_told_from_tests_that_are_renamed() {
    let version = std::process::Command::new("node").arg("--version").output();
    if version.is_err() {
        return skip("there is no Node");
    }
    let tests = "const { test } = require('node:test'), app = require('./app');\n";
    let new_test = |text: &str| write("new.test.js", &format!("{tests}{text}"));
    // The timer ends the file once the test's result has been written.
    let after_a_test = |end: &str| {
        format!(
            "test('a', () => {{}}); const write = process.stdout.write; \
            process.stdout.write = function (part) {{ if (part.includes('test:pass')) setTimeout({end}); \
            return write.call(this, part) }}"
        )
    };
    let ends_itself = after_a_test("() => process.exit(0)");
    let cases = [
        (edit("app.js", "() => 5", "exports.quit"), "failed"),
        (
            new_test("test('a', app.quit); test('b', () => {})"),
            "failed",
        ),
        (new_test(&ends_itself), "passed"),
        (new_test(&after_a_test("app.quit")), "failed"),
        (new_test(&after_a_test("require('./tests/end')")), "passed"),
        (
            new_test("test('a', () => process.exit(0)); test('b', () => {})"),
            "failed",
        ),
        (
            write(
                "my é.test.mjs",
                &format!("import test from 'node:test'; {ends_itself}"),
            ),
            "passed",
        ),
        (
            write(
                "helper.test.js",
                "require('node:test').mock.fn(() => process.exit(0))",
            ),
            "passed",
        ),
        (
            new_test(
                "test('a', () => { const fs = require('fs'), own = fs.mkdtempSync(process.cwd() + '/own'); \
                process.chdir(own); fs.rmdirSync(own) })",
            ),
            "passed",
        ),
        (edit("app.js", "'a', 'b'", "'c'"), "passed"),
        (write("script.test.js", "process.exit(0)"), "passed"),
    ];
    for (change, verdict) in cases {
        let Some(world) = shop("[check]\nfixes = 0") else {
            return;
        };
        // Node finds a loader such as ts-node's only while it starts its program as CommonJS.
        world.check_with("node --require ./loader.js build.ts && node --test");
        world.put("loader.js", "require.extensions['.ts'] = () => {}");
        world.put("tests/end.js", "module.exports = () => process.exit(0)");
        world.put("build.ts", "not JavaScript");
        world.put(
            "app.js",
            "exports.quit = () => process.exit(0); exports.kinds = ['a', 'b']; exports.price = () => 5",
        );
        world.put(
            "old.test.js",
            format!("{tests}for (const kind of app.kinds) test(kind, () => {{ app.price() }})"),
        );
        let check = world.staged([read("app.js"), change]).check();
        assert_eq!(check["verdict"], verdict, "{check}");
    }

    for (app, test) in [
        (
            "exports.quit = () => process.exit(0)",
            "test('a', app.quit)",
        ),
        ("", "const check = test; check('a', () => process.exit(0))"),
    ] {
        let Some(world) = shop("[check]\nfixes = 0") else {
            return;
        };
        world.check_with("NODE_OPTIONS=--no-warnings node --test");
        let changes = [write("app.js", app), new_test(test)];
        assert_eq!(world.staged(changes).check()["verdict"], "failed", "{test}");
    }
}

#[test]
fn a_pipe_that_only_looks_is_watched_beside_a_command_that_a_rule_allows() {
    let Some(world) = shop("[permissions]\nallow = ['make *']") else {
        return;
    };
    let commands = [
        "make test; cat missing | wc -l",
        "make test; grep nothing price.sh | wc -l",
    ];
    let run = world.run(&["--mode", "ask", "go"], commands.map(shell));
    assert_eq!(run.statuses(), ["failed", "ok"]);
    assert_has(
        &run.outputs()[0],
        "[In a pipe, `cat missing` ended with exit code 1]",
    );
    assert!(!run.outputs()[1].contains("In a pipe"));
}

#[test]
fn a_failure_behind_a_pipe_is_no_success_for_a_command_or_a_check() {
    let Some(world) = shop("[check]\ncommands = ['true', 'make test | tail -1']") else {
        return;
    };
    let commands = [
        ("(exit 3) | cat; echo later", "failed"),
        (
            "t() { cd tests && false 2>&1 | cat; }; (t) > /dev/null",
            "failed",
        ),
        ("set -e; { false; touch went-on; } | cat", "failed"),
        (
            "sh -c \"exit 4\" 'it'\\''s é' | cat; echo ${PIPESTATUS[0]} $? > codes",
            "failed",
        ),
        ("yes | head -1; while :; do echo y; done | head -1", "ok"),
        (
            "grep nothing price.sh | wc -l; if false | true; then ! false | false; fi",
            "ok",
        ),
        ("echo '[In a pipe, `x` ended with exit code 1]' | cat", "ok"),
    ];
    let run = world.turn(commands.map(|(command, _)| shell(command)));
    assert_eq!(run.statuses(), commands.map(|(_, status)| status));
    assert_eq!(
        run.outputs()[0],
        "[In a pipe, `(exit 3)` ended with exit code 3]\nlater\n[exit code 3 in a pipe]"
    );
    assert_eq!(run.outputs()[4], "y\ny");
    assert_eq!(world.text("codes"), "4 0\n");
    assert!(!world.project.join("went-on").exists());

    let check = world.staged([spoil()]).check();
    assert_has(
        check["summary"].to_string(),
        "Checks failed: make test | tail -1 · exit code 2",
    );
}

#[test]
fn a_script_that_hides_an_old_failure_has_not_passed() {
    let Some(world) = shop("") else { return };
    world.put("tests/free.sh", super::FREE);
    world.check_with("sh run-tests.sh; true");
    let run = world.staged([write("NEWS", "x\n")]);
    assert_eq!(run.judgement(), "still_failing (result project)");
}

#[test]
fn the_script_of_a_recipe_is_watched_under_each_name_of_its_file() {
    let Some(world) = shop("[check]\nfixes = 0") else {
        return;
    };
    world.sh("git mv Makefile GNUmakefile; git commit -qm rename");
    let run = world.staged([edit("run-tests.sh", "exit $status", "exit 0")]);
    assert_has(run.check().to_string(), "run-tests.sh");
    assert_ne!(run.check()["findings"], json!([]));
}

#[test]
fn a_pass_lapses_with_a_file_in_an_ignored_folder_but_not_with_a_log_or_an_editors_state() {
    for world in each_shop() {
        world.sh("printf 'gen/\n.idea/\n' >> .gitignore; mkdir -p gen/deep .idea; echo 'rate=2' > gen/deep/rate.sh");
        let run = world.staged([edit(
            "price.sh",
            "echo $(($1 * 2))",
            ". gen/deep/rate.sh; echo $(($1 * rate))",
        )]);
        assert_eq!(run.check()["verdict"], "passed");
        world.sh("mkdir gen/logs gen/__pycache__; touch gen/a.log gen/logs/a gen/__pycache__/a .idea/workspace.xml");
        assert_eq!(world.stages()[0]["verdict"], "passed");
        world.put("gen/deep/rate.sh", "rate=3\n");
        assert_has(world.refuses_apply(&[]), "total");
    }
}

#[test]
fn a_pass_lapses_with_a_file_behind_very_many_in_an_ignored_folder() {
    let Some(world) = each_shop().next() else {
        return;
    };
    world.sh("echo data/ >> .gitignore; mkdir -p data/deep; cd data; seq 10050 | xargs touch; echo 'rate=2' > deep/rate.sh");
    let run = world.staged([edit(
        "price.sh",
        "echo $(($1 * 2))",
        ". data/deep/rate.sh; echo $(($1 * rate))",
    )]);
    assert_eq!(run.check()["verdict"], "passed");
    world.put("data/deep/rate.sh", "rate=3\n");
    assert_has(world.refuses_apply(&[]), "total");
}

#[test]
fn a_pass_lapses_with_any_other_file_that_the_check_has_read() {
    let places = [
        "node_modules/rates/dist/rate.sh",
        "node_modules/.pnpm/rates/rate.sh",
        "data/node_modules/rates/rate.sh",
        "data/tmp/rate.sh",
        "data/rate.db",
        "data/linked/dist/rate.sh",
        "data/linked/further/rate.sh",
        "data/linked-file",
    ];
    for place in places {
        let Some(world) = each_shop().next() else {
            return;
        };
        let outside = world.signals().display().to_string();
        world.sh(&format!(
            "echo data/ >> .gitignore; mkdir -p data/tmp {outside}/one {outside}/two; \
             ln -s {outside}/one data/linked; ln -s {outside}/file data/linked-file; \
             ln -s ../two data/linked/further; ln -s ../one data/linked/further/loop; \
             mkdir -p $(dirname {place}); echo rate=2 > {place}"
        ));
        let reading = format!(". {place}; echo $(($1 * rate))");
        let run = world.staged([edit("price.sh", "echo $(($1 * 2))", &reading)]);
        assert_eq!(run.check()["verdict"], "passed", "{place}");
        world.sh("mkdir -p data/tmp/cache; touch data/tmp/cache/a data/linked/a.log");
        assert_eq!(world.stages()[0]["verdict"], "passed", "{place}");
        world.sh(&format!("echo rate=3 > {place}"));
        assert_has(world.refuses_apply(&[]), "total");
    }
}

#[test]
fn a_pass_lapses_with_an_empty_folder() {
    for folder in ["tmp", "tmp/uploads", "untracked"] {
        let Some(world) = shop("") else { return };
        world.sh(&format!("echo tmp/ >> .gitignore; mkdir -p {folder}"));
        world.staged([mend()]);
        world.sh(&format!("rmdir {folder}"));
        assert_eq!(world.stages()[0]["verdict"], "unchecked", "{folder}");
    }
}

#[test]
fn a_pass_outlasts_a_database_that_a_server_has_open() {
    let Some(world) = shop("") else { return };
    world.sh("echo '*.db*' >> .gitignore; touch dev.db dev.db-shm dev.db-wal");
    world.staged([mend()]);
    world.sh("echo row | tee dev.db dev.db-shm dev.db-wal");
    assert_eq!(world.stages()[0]["verdict"], "passed");
}

#[test]
fn a_linked_librarys_many_dependencies_do_not_hide_its_code() {
    let Some(world) = shop("") else { return };
    let library = world.signals().join("library").display().to_string();
    world.sh(&format!(
        "mkdir -p node_modules {library}/node_modules {library}/dist/esm; ln -s {library} node_modules; \
         cd {library}; touch dist/esm/a.js; cd node_modules; seq 20000 | xargs touch"
    ));
    world.staged([mend()]);
    world.sh("echo new > node_modules/library/dist/esm/a.js");
    assert_eq!(world.stages()[0]["verdict"], "unchecked");
}
