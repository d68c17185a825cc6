//! Undo covers what git ignores: settings, data, packages and build output.

use super::{round_trip, unasked, warnings, ways};
use crate::support::*;

const TREE: &str = "\
    printf '.env\\n*.db\\nresults/\\nbin/\\ntarget/\\nnode_modules/\\n*.o\\n*.log\\n' > .gitignore
    echo 1 > main.c; git init -q; git add .; git commit -qm one
    mkdir -p results/week bin target node_modules/a
    for f in .env dev.db results/week/1.csv bin/deploy target/app node_modules/a/i.js main.o server.log; do echo 1 > $f; done";

#[test]
fn whatever_a_command_does_to_ignored_files_goes_back() {
    for way in ways() {
        for commands in [
            &["git clean -fdxq"][..],
            &["echo B=2 > .env; : > results/week/1.csv; echo lost > bin/deploy"],
            &["cat dev.db server.log > packed; rm dev.db server.log"],
            &["mv .env main.c; mv results target; mv node_modules kept"],
            &[
                "mkdir -p node_modules/b results/new; echo 2 | tee node_modules/b/i.js results/new/x new.o",
            ],
            &[
                "rm -r target; mkdir target; echo 22 > target/app",
                "rm target/app; echo 333 > target/app",
            ],
            &[": > .gitignore", "echo 2 > .env; rm main.o"],
        ] {
            let world = way.world();
            world.sh(TREE);
            let run = round_trip(&world, commands.iter().map(|command| shell(command)));
            assert_eq!(warnings(&run), [""; 0], "{commands:?}");
        }
    }
}

#[test]
fn an_ignored_file_that_a_file_tool_wrote_is_followed_through_commands() {
    for way in ways() {
        let world = way.world();
        world.sh(TREE);
        let writes = [edit(".env", "1", "2"), write("bin/t.py", "1\n")];
        let commands = [
            shell("echo B=2 >> .env; echo 2 >> bin/t.py"),
            shell("rm .env"),
        ];
        round_trip(&world, writes.into_iter().chain(commands));
    }
}

#[test]
fn build_output_that_a_command_made_and_a_file_tool_changed_goes_too() {
    for way in ways() {
        let world = way.world();
        world.sh(TREE);
        round_trip(
            &world,
            [shell("echo 1 > bin/made"), edit("bin/made", "1", "22")],
        );
    }
}

#[test]
fn a_hook_is_covered_and_its_turn_is_the_newest() {
    for way in ways() {
        let world = way.world();
        world.sh(TREE);
        unasked(&world, [write("feature.py", "good work\n")]);
        world.configure("[[hooks]]\non = \"turn_end\"\ncommand = \"rm -r .env bin\"");
        unasked(&world, []);
        let said = world.undo();
        assert_has(&said, "recreated .env");
        assert_has(&said, "recreated bin/ (1 file)");
        assert_eq!(
            world.sh("cat .env bin/deploy feature.py"),
            "1\n1\ngood work\n"
        );
    }
}

#[cfg(unix)]
#[test]
fn a_build_after_an_undo_does_not_take_old_output_for_fresh() {
    for way in ways() {
        let world = way.world();
        world.sh(&format!(
            "{TREE}; touch -t 200101010000 main.o; touch -t 200201010000 main.c"
        ));
        unasked(&world, [shell("rm main.o; echo built > main.o")]);
        world.undo();
        assert_eq!(world.sh("cat main.o; test main.c -nt main.o"), "1\n");
    }
}

#[test]
fn what_the_user_has_built_since_stays_and_holds_up_nothing() {
    for way in ways() {
        let world = way.world();
        world.sh(TREE);
        unasked(
            &world,
            [shell(
                "rm target/app; echo 22 | tee main.c target/app server.log",
            )],
        );
        world.sh("echo mine > target/app; echo more >> server.log");
        assert_has(
            world.undo(),
            "target, wholly or in part (it has changed since)",
        );
        assert_eq!(
            world.sh("cat main.c target/app server.log"),
            "1\nmine\n22\nmore\n"
        );
    }
}

#[test]
fn a_build_fills_neither_the_message_nor_the_account() {
    for way in ways() {
        let world = way.world();
        world.sh(TREE);
        unasked(
            &world,
            [shell("for n in $(seq 300); do : > target/$n; done")],
        );
        let bytes = |file: &std::path::PathBuf| file.metadata().unwrap().len();
        assert!(world.message_files().iter().map(bytes).sum::<u64>() < 10_000);
        assert_eq!(
            world.undo(),
            "Undid \"go\":\n  restored  300 files in target/\n"
        );
        assert_eq!(world.sh("ls target"), "app\n");
    }
}

#[test]
fn a_hidden_file_comes_back_and_the_model_does_not_hear_of_it() {
    // Only a command outside the sandbox can remove one.
    let world = World::new();
    world.sh("echo private/ > .redraftignore; mkdir private; echo 1 > private/salaries");
    round_trip(&world, [shell("rm -r p*")]);
    unasked(&world, []);
    assert!(!world.server.told("user").concat().contains("salaries"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_a_program_has_open_is_replaced_only_if_the_user_says_so() {
    let world = World::new();
    world.sh(TREE);
    unasked(&world, [shell("echo 2 > dev.db; echo 2 > main.c")]);
    let _server = std::fs::File::options()
        .append(true)
        .open(world.project.join("dev.db"))
        .unwrap();
    assert_has(
        world.redraft(&["undo"]).ends_with(1).stderr,
        "a program has dev.db open",
    );
    assert_eq!(world.sh("cat dev.db main.c"), "2\n2\n");
    let mut terminal = world.terminal(&["undo"], size(100, 20));
    until("the question", || {
        terminal.output().contains("Type a number")
    });
    terminal.send("1\r");
    assert_eq!(terminal.exit_code(), 0);
    assert_eq!(world.sh("cat dev.db main.c"), "2\n1\n");
}
