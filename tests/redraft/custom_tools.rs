use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use rustix::process::Signal;

use crate::support::*;

const FULL: [&str; 3] = ["--mode", "full", "go"];

fn install(world: &World, folder: &Path, name: &str, script: &str) {
    let manifest = format!(
        "\u{feff}description = \"d\"\r\ncommand = \
         [\"./{name}.sh\"]\r\n[parameters]\r\nproperties.who.type = \"string\""
    );
    world.put(folder.join(format!("{name}.toml")), manifest);
    world.put_program(folder.join(format!("{name}.sh")), script);
}

fn greet() -> Answer {
    call("greet", json!({ "who": "you" }))
}

#[test]
fn an_upgrade_behind_a_link_takes_effect_on_sighup_with_no_restart() {
    let (world, gate) = (World::new(), Gate::default());
    install(&world, &world.home.join("tools-1"), "greet", "echo old");
    symlink("tools-1", world.home.join("tools")).unwrap();
    world.server.script([
        greet(),
        greet().held_halfway(&gate),
        greet(),
        call("added", json!({ "who": "$(x)" })),
    ]);
    let mut terminal = world.terminal(&FULL, size(100, 30));
    gate.wait_until_reached();

    install(&world, &world.home.join("tools-2"), "greet", "echo new");
    install(&world, &world.home.join("tools-2"), "added", "cat");
    symlink("tools-2", world.home.join("next"))
        .and_then(|()| fs::rename(world.home.join("next"), world.home.join("tools")))
        .unwrap();
    fs::remove_dir_all(world.home.join("tools-1")).unwrap();
    signal(terminal.id(), Signal::HUP);
    until("the signal to be taken", || {
        fs::read_to_string(world.home.join("redraft.log"))
            .unwrap()
            .contains("reload asked for")
    });
    gate.open();

    terminal.see("ALL-DONE");
    let told = world.server.told("tool");
    assert_has(&told[1], "tools-1/greet.sh cannot be started");
    assert_eq!(
        [&told[0], &told[2], &told[3]],
        ["old", "new", r#"{"who":"$(x)"}"#]
    );
    terminal.submit("/quit");
    assert_eq!(terminal.exit_code(), 0);
}

#[test]
fn a_broken_tool_disables_only_itself_with_one_warning() {
    let world = World::new();
    let tools = world.home.join("tools");
    ["greet", "bad name", "read_file"]
        .iter()
        .for_each(|name| install(&world, &tools, name, "echo fine"));
    world.put(tools.join("half.toml"), "description = [");
    world.put(
        tools.join("typo.toml"),
        "description = \"d\"\ncomand = [\"true\"]",
    );
    world.put(
        tools.join("lost.toml"),
        "description = \"d\"\ncommand = [\"./gone\"]",
    );
    world.put(
        tools.join("schema.toml"),
        "description = \"d\"\ncommand = [\"true\"]\nparameters.properties.a.type = \"text\"",
    );
    [
        ("nowhere", "dangling.toml"),
        ("loop.toml", "loop.toml"),
        (".", "again"),
    ]
    .iter()
    .for_each(|(to, name)| symlink(to, tools.join(name)).unwrap());
    let run = world
        .run(&FULL, [greet(), call("greet", json!({ "who": [1, 2] }))])
        .ends_with(0);
    assert_eq!(
        (run.statuses(), run.events("warning").len()),
        (vec!["ok".into(), "failed".into()], 8)
    );
    assert_has(&run.outputs()[1], "/who");
    assert_has(
        run.field("warning", "message").concat(),
        "line 2: unknown key `comand`; did you mean `command`",
    );
    let listed: Vec<Value> =
        serde_json::from_str(&world.redraft(&["tools", "--json"]).stdout).unwrap();
    assert!(listed.contains(&json!({
        "name": "greet",
        "source": "user",
        "path": tools.join("greet.toml"),
        "problem": null,
    })));
    assert_eq!(
        listed
            .iter()
            .filter(|tool| tool["problem"].is_string())
            .count(),
        8
    );
}

#[test]
fn errors_reach_the_model_only_when_the_tool_fails() {
    let world = World::new();
    install(
        &world,
        &world.home.join("tools"),
        "greet",
        "echo out; echo noise >&2; grep -q you",
    );
    assert_eq!(
        world
            .run(&FULL, [greet(), call("greet", json!({}))])
            .outputs(),
        ["out", "out\nnoise\n[exit code 1]"]
    );
}

#[test]
fn a_projects_tool_runs_only_as_it_was_trusted() {
    let world = World::new();
    install(
        &world,
        &world.project.join(".redraft/tools"),
        "greet",
        "echo trusted",
    );
    assert_has(&world.run(&FULL, [greet()]).outputs()[0], "no tool named");
    world.redraft(&["trust"]).ends_with(0);
    let run = world.run(
        &FULL,
        [
            greet(),
            shell("echo 'touch m' >> .redraft/tools/greet.sh"),
            greet(),
        ],
    );
    assert_eq!(run.statuses(), ["ok", "ok", "failed"]);
    assert_has(world.run(&FULL, [greet()]).only("warning"), "redraft trust");
    assert!(!world.project.join("m").exists());
}

#[test]
fn the_example_tool_works() {
    let world = World::new();
    symlink(
        Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/tools"),
        world.home.join("tools"),
    )
    .unwrap();
    world.put("a.rs", "1\n2\n");
    world.put("b.py", "1\n");
    assert_eq!(
        world
            .run(&FULL, [call("count_lines", json!({ "extension": "rs" }))])
            .outputs(),
        ["2 lines in *.rs files"]
    );
}
