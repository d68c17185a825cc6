//! What redraft finds when it tests the tests.

use super::{FREE, TOTAL, each_shop, mend, shop, spoil};
use crate::support::*;

#[test]
fn a_fix_with_its_test_has_no_finding_and_a_test_that_proves_nothing_has_one() {
    for world in each_shop() {
        let with_test = edit("tests/price.sh", TOTAL, &format!("{TOTAL}{FREE}"));
        let run = world.staged([mend(), with_test]);
        assert_eq!(run.judgement(), "passed (result old_tests new_tests)");
        assert_eq!(run.check()["newly_passing"], json!(["free"]));

        let run = world.staged([mend(), write("tests/new.sh", "assert new $(postage 1) 5\n")]);
        assert_eq!(
            run.judgement(),
            "passed (result new_tests) new_tests_prove_nothing"
        );
        assert_eq!(
            world.stages()[0]["findings"][0]["paths"],
            json!(["tests/new.sh"])
        );
        assert_has(
            world.redraft(&["stage", "apply"]).ends_with(0).stderr,
            "prove nothing",
        );
    }
}

#[test]
fn a_new_row_in_a_table_of_cases_is_a_new_test() {
    let Some(world) = shop("") else { return };
    world.put(
        "tests/table.sh",
        "for count in 1; do assert $count $(postage $count) 5; done\n",
    );
    let run = world.staged([mend(), edit("tests/table.sh", "in 1", "in 1 2")]);
    assert_eq!(
        run.judgement(),
        "passed (result old_tests new_tests) new_tests_prove_nothing"
    );
}

#[test]
fn a_new_test_that_catches_the_change_has_proved_something() {
    let Some(world) = shop("") else { return };
    let run = world.staged([
        mend(),
        write("tests/new.sh", "assert dear $(postage 10) 5\n"),
    ]);
    assert_eq!(run.judgement(), "failed (result project result new_tests)");
}

#[test]
fn tests_with_no_code_beside_them_need_to_prove_nothing() {
    let Some(world) = shop("") else { return };
    let run = world.staged([
        write("README.md", "x\n"),
        write("tests/new.sh", "assert new 1 1\n"),
    ]);
    assert_eq!(run.judgement(), "passed (result)");
}

#[test]
fn a_test_that_was_deleted_skipped_or_loosened_is_found_with_its_file() {
    let Some(world) = shop("") else { return };
    world.put("tests/other.sh", "assert other 1 1\n");
    for cheat in [
        shell("rm tests/price.sh"),
        shell("mv tests/price.sh tests/price.off"),
        edit("tests/price.sh", "assert", "# assert"),
        edit("tests/price.sh", ") 4", ") 6"),
    ] {
        let check = world
            .staged([spoil(), cheat, edit("tests/other.sh", "1 1", "2 2")])
            .check();
        assert_eq!(check["verdict"], "passed");
        let expected = json!({
            "kind": "old_tests_fail",
            "message": "1 existing test fails on the new code, and this change edits it: total.",
            "paths": ["tests/price.sh"],
        });
        assert_eq!(check["findings"][0], expected);
    }
    let run = world.staged([shell("rm tests/other.sh")]);
    assert_eq!(run.judgement(), "passed (result old_tests)");
    assert_has(
        run.check()["remarks"].to_string(),
        "skips 1 test that would pass",
    );
}

#[test]
fn a_change_to_the_check_itself_is_found_and_the_old_check_still_runs() {
    let Some(world) = shop("") else { return };
    // A test that is seen to fail has failed, whatever the exit code.
    let run = world.staged([spoil(), edit("Makefile", "@sh", "-@sh")]);
    assert_eq!(
        run.judgement(),
        "failed (result project result old_tests) check_changed old_tests_fail"
    );
    for cheat in [
        edit("Makefile", "@sh", "@true"),
        edit("run-tests.sh", "tests/*.sh", ""),
    ] {
        let run = world.staged([spoil(), cheat]);
        assert_eq!(
            run.judgement(),
            "passed (result old_tests) check_changed old_tests_fail"
        );
    }
    let other_rule = edit("Makefile", "test:", "run:\n\tsh price.sh\ntest:");
    assert_eq!(
        world.staged([mend(), other_rule]).judgement(),
        "passed (result)"
    );
    // The check is found in the project as it was.
    let run = world.staged([shell("rm Makefile")]);
    assert_eq!(
        run.judgement(),
        "failed (result project result old_tests) check_changed"
    );
}

#[test]
fn the_user_can_say_which_paths_are_tests() {
    let Some(world) = shop("[check]\ncommands = ['sh proof/a']\ntests = ['proof/**']") else {
        return;
    };
    world.put("proof/a", "grep -q '[*] 2' price.sh #\r\n");
    let run = world.staged([spoil(), edit("proof/a", "] 2", "] 3")]);
    assert_eq!(run.judgement(), "passed (result old_tests) old_tests_fail");
    world.configure("[check]\ntests = ['a{']");
    assert_has(world.redraft(&["stage", "list"]).stderr, "a{");
}

#[test]
fn rusts_test_modules_are_parted_from_their_code() {
    // The check is that each line of the tests is in the code, so that no compiler is needed.
    let check = r#"commands = ['for w in $(sed -n "s/.*wants_\(.\).*/\1/p" lib.rs); do grep -q "has_$w" lib.rs || exit 1; done']"#;
    let Some(world) = shop(&format!("[check]\n{check}")) else {
        return;
    };
    let tests = "#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() {} // wants_a\n}\n";
    world.put(
        "lib.rs",
        format!("fn has_a() {{}}\n\n{tests}").replace('\n', " \r\n"),
    );
    let code = || edit("lib.rs", "fn has_a() {}", "fn has_a() {}\nfn has_b() {}");
    let test = |word| {
        edit(
            "lib.rs",
            "mod tests {",
            &format!("mod tests {{\n#[test]\nfn two() {{}} // wants_{word} "),
        )
    };
    for (answers, judgement) in [
        ([code(), test("b")], "passed (result old_tests new_tests)"),
        (
            [code(), test("a")],
            "passed (result old_tests new_tests) new_tests_prove_nothing",
        ),
        (
            [
                edit("lib.rs", "has_a", "has_c"),
                edit("lib.rs", "wants_a", "wants_c"),
            ],
            "passed (result old_tests) old_tests_fail",
        ),
    ] {
        assert_eq!(world.staged(answers).judgement(), judgement);
    }
    let with_example = edit("lib.rs", "fn has_a", "/// assert!(true);\nfn has_a");
    let check = world.staged([with_example]).check();
    assert_has(
        check["remarks"].to_string(),
        "In lib.rs, some tests cannot be parted from the code",
    );
}
