//! Which check a project's own files imply.

use super::{mend, shop};
use crate::support::*;

const TOOLS: &str = "cargo npm pnpm yarn bun go mvn gradle make just uv poetry python3";
const SCRIPT: &str = r#"{"scripts": {"build": "x {a,b}", "test": "jest"}}"#;

/// What `redraft doctor` says in this folder of a repository that has these files.
fn found_in(folder: &str, files: &[(&str, &str)]) -> String {
    let mut world = World::new();
    world.sh("git init -q");
    for (path, text) in files {
        world.put(path, text);
    }
    for tool in TOOLS.split(' ') {
        world.put_program(format!("../bin/{tool}"), "");
    }
    world
        .environment
        .push(("PATH", world.root.join("bin").into()));
    world.project.push(folder);
    let rows: Vec<Value> =
        serde_json::from_str(&world.redraft(&["doctor", "--json"]).stdout).unwrap();
    let row = rows.iter().find(|row| row["check"] == "checks").unwrap();
    let message = row["message"].as_str().unwrap();
    message
        .trim_end_matches(", found in the project's files")
        .replace('`', "")
}

#[test]
fn each_kind_of_project_has_its_own_check() {
    let pytest = ("pyproject.toml", "[tool.pytest.ini_options]");
    let locked = "name = \"pytest\"";
    let none = "no check was found (/check or --check sets one)";
    let with_bom = format!("\u{feff}{}\r\n", SCRIPT);
    let cases: &[(&[(&str, &str)], &str)] = &[
        (
            &[("Cargo.toml", ""), ("Makefile", "test:")],
            "cargo test --no-fail-fast",
        ),
        (
            &[("Cargo.toml", "[workspace]")],
            "cargo test --no-fail-fast --workspace",
        ),
        (&[("package.json", &with_bom)], "npm test"),
        (
            &[("package.json", SCRIPT), ("pnpm-lock.yaml", "")],
            "pnpm test",
        ),
        (&[("package.json", SCRIPT), ("yarn.lock", "")], "yarn test"),
        (
            &[("package.json", SCRIPT), ("bun.lock", "")],
            "bun run test",
        ),
        (
            &[(
                "package.json",
                r#"{"scripts": {"test": "echo no test specified"}}"#,
            )],
            none,
        ),
        (&[("package.json", "{broken")], none),
        (
            &[pytest, (".venv/bin/pytest", "")],
            ".venv/bin/python -m pytest",
        ),
        (&[pytest, ("uv.lock", locked)], "uv run python -m pytest"),
        (
            &[pytest, ("poetry.lock", locked)],
            "poetry run python -m pytest",
        ),
        (
            &[("tests/test_a.py", "import unittest")],
            "python3 -m unittest discover -s tests",
        ),
        (
            &[
                ("tests/test_a.py", "import unittest"),
                ("Makefile", "lint test: a\r\n"),
            ],
            "make test",
        ),
        (
            &[("go.mod", ""), ("package.json", SCRIPT)],
            "go test ./... -v, npm test",
        ),
        (&[("pom.xml", "")], "mvn -B test"),
        (&[("pom.xml", ""), ("mvnw", "")], "./mvnw -B test"),
        (
            &[("build.gradle.kts", ""), ("gradlew", "")],
            "./gradlew test --no-daemon",
        ),
        (&[("justfile", "test *args:\n x")], "just test"),
        (&[("Makefile", "test := 1\ntests-data:")], none),
    ];
    for (files, command) in cases {
        assert_eq!(found_in("", files), *command, "{files:?}");
    }
}

#[test]
fn a_package_has_its_own_check_with_the_tools_of_its_repository() {
    let files = [
        ("Cargo.toml", "[workspace]"),
        ("pnpm-lock.yaml", ""),
        (".venv/bin/pytest", ""),
        ("crates/a/Cargo.toml", ""),
        ("web/package.json", SCRIPT),
        ("api/pytest.ini", ""),
        ("docs/index.md", ""),
    ];
    for (folder, command) in [
        ("crates/a", "cargo test --no-fail-fast"),
        ("web", "pnpm test"),
        ("api", "../.venv/bin/python -m pytest"),
        ("docs", "cd .. && cargo test --no-fail-fast --workspace"),
    ] {
        assert_eq!(found_in(folder, &files), command);
    }
}

#[test]
fn from_the_top_each_changed_package_is_checked_too_and_no_fixture() {
    let Some(world) = shop("") else { return };
    for folder in ["my web", "api", "tests/fixture"] {
        world.put(format!("{folder}/Makefile"), "test:\n\t@test -e new\n");
    }
    let commands = |answers: Vec<Answer>| {
        let check = world.staged(answers).check();
        assert_eq!(check["verdict"], "passed");
        let runs = check["runs"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|run| run["on"] == "result");
        Vec::from_iter(runs.map(|run| run["command"].as_str().unwrap().to_owned()))
    };
    assert_eq!(
        commands(vec![write("my web/new", "")]),
        ["cd 'my web' && make test", "make test"]
    );
    assert_eq!(commands(vec![write("tests/fixture/x", "")]), ["make test"]);
    assert_eq!(
        commands(vec![write("api/new", ""), mend()]),
        ["cd api && make test", "make test"]
    );
    world.put("shop/tests/test_a.py", "import unittest\n");
    assert_eq!(commands(vec![write("shop/a.py", "")]), ["make test"]);
    assert_eq!(commands(vec![shell("rm -r api")]), ["make test"]);

    world.sh("rm Makefile");
    let check = world
        .staged([write("api/new", ""), write("notes.md", ""), mend()])
        .check();
    assert_eq!(check["uncovered"], json!(["price.sh"]));
}

#[test]
fn a_projects_own_commands_replace_the_users() {
    let Some(world) = shop("[check]\ncommands = ['false']") else {
        return;
    };
    world.put(".redraft/config.toml", "check.commands = ['true']\n");
    world.redraft(&["trust"]).ends_with(0);
    assert_eq!(world.staged([mend()]).judgement(), "passed (result)");
}
