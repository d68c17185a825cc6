//! Seeded file operations, run in a stage and in a plain twin of the project.

use super::KINDS;
use crate::support::*;

const ODD_TREE: &str = "\
    mkdir -p a/b e src; echo 1 > a/x; printf 'x\\r\\n\\0' > a/b/y; echo 3 > z; chmod 751 z
    ln -s z l; chmod 700 a/b; seq 9000 > big; seq 2 90 > 'a/with space'; printf 'top\\r\\n' > src/crlf";

const PATHS: [&str; 13] = [
    "a",
    "a/x",
    "a/b",
    "a/b/y",
    "z",
    "l",
    "e",
    "e/in",
    "new",
    "new/deep/w",
    "big",
    "src",
    "src/crlf",
];

/// One call, as its name and arguments. Its number makes each content and each command unique.
fn random_call(random: &mut fastrand::Rng, number: usize) -> (&'static str, Value) {
    let one = random.choice(PATHS).unwrap();
    let other = random.choice(PATHS).unwrap();
    let command = match random.u8(..12) {
        0 | 1 => {
            return (
                "write_to_file",
                json!({ "path": one, "content": format!("{number}\n") }),
            );
        }
        2 => format!("rm -r {one}"),
        // A move onto a folder that holds anything fails in another way across file systems.
        3 | 4 => format!(
            "test -e {other}/$(basename {one}) || case {other}/ in {one}/*) ;; *) mv {one} \
             {other};; esac"
        ),
        5 => format!("test -f {one} && chmod 600 {one} || chmod 750 {one}"),
        6 => format!("rm -rf {one}; ln -s nowhere {one}"),
        7 => format!("rm -rf {one}; mkdir -p {one}"),
        8 => format!("seq {number} 700 >> {one}"),
        9 => format!("touch -c {one}"),
        10 => format!("test -e {other} || cp -r {one} {other}"),
        _ => format!("rm -rf {one}; echo {number} > {one}"),
    };
    (
        "execute_command",
        json!({ "command": format!("{command} # {number}") }),
    )
}

#[test]
fn the_project_is_unchanged_until_apply_equals_the_twin_after_it_and_its_old_self_after_undo() {
    if sandboxed().is_none() {
        return;
    }
    for round in 0..if is_thorough() { 300 } else { 8 } {
        let mut random = fastrand::Rng::with_seed(round);
        let mut steps: Vec<_> = (0..10)
            .map(|number| random_call(&mut random, number))
            .collect();
        steps.push((
            "write_to_file",
            json!({ "path": "surely", "content": "changed\n" }),
        ));
        let answers = |steps: &[(&str, Value)]| -> Vec<Answer> {
            steps
                .iter()
                .map(|(name, arguments)| call(name, arguments.clone()))
                .collect()
        };
        let twin = World::new();
        twin.sh(ODD_TREE);
        twin.run(&["--mode", "full", "go"], answers(&steps))
            .ends_with(0);
        let expected = snapshot(&twin.project);

        for kind in KINDS {
            let about = format!("round {round}, {kind}: {steps:?}");
            let world = World::new();
            world.configure(&format!("[stage]\nkind = \"{kind}\""));
            world.sh(ODD_TREE);
            let before = snapshot(&world.project);
            let assert_is = |tree: &Tree| {
                assert_eq!(
                    differences(&snapshot(&world.project), tree),
                    [].into(),
                    "{about}"
                )
            };

            // The stage has to last through a restart in the middle.
            world.staged(answers(&steps[..5]));
            let run = world.staged_again(answers(&steps[5..]));
            assert_is(&before);
            let mut apply = vec!["apply".to_owned()];
            for file in run.events("staged")[0]["files"].as_array().unwrap() {
                apply.push(format!("--path={}", file["path"].as_str().unwrap()));
            }
            let apply: Vec<&str> = apply.iter().map(String::as_str).collect();
            for _ in 0..2 {
                world.stage(&apply);
                assert_is(&expected);
                assert!(world.stages().is_empty(), "{about}");
                world.redraft(&["undo"]).ends_with(0);
                assert_is(&before);
            }
        }
    }
}
