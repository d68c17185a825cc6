//! `.redraftignore` holds for sandboxed commands.

use super::*;

/// Each world has a tracked and an untracked hidden file, whose one line is too short to be masked.
fn hiding(lack: &str) -> Option<World> {
    let world = on_kernel_with(lack)?;
    world.put(".redraftignore", "/office/pay.csv\ncustomers/\n");
    world.put(".gitignore", "customers/\n");
    world.put("office/pay.csv", "nut\n");
    world.put("app.py", "import os\n");
    world.sh("git init -q; git config user.name t; git config user.email t@example.com; git add .; git commit -qm first");
    world.put("customers/list.csv", "nut\n");
    Some(world)
}

fn each_sandbox() -> impl Iterator<Item = (World, &'static str)> {
    let kinds = [
        ("", "auto"),
        ("", "stage"),
        ("no-namespaces", "auto"),
        ("no-namespaces", "stage"),
        ("only-bwrap", "auto"),
    ];
    kinds
        .into_iter()
        .filter_map(|(lack, mode)| Some((hiding(lack)?, mode)))
}

#[test]
fn no_command_reads_moves_or_changes_a_hidden_file() {
    for (world, mode) in each_sandbox() {
        let attempts = [
            "cat office/pay.csv",
            "grep -r n.t office customers",
            "ln -s customers/list.csv link; cat link",
            "ln office/pay.csv open.csv",
            "mv office open",
            "mv customers open",
            "echo more >> customers/list.csv",
            "rm office/pay.csv",
        ];
        let run = world.run(&["--mode", mode, "go"], attempts.map(shell));
        assert_eq!(run.statuses(), ["failed"; 8], "{mode}: {:?}", run.outputs());
        for output in run.outputs() {
            assert_has(&output, "what .redraftignore hides");
            assert!(
                !output.contains("nut") && !output.contains("not approved"),
                "{output}"
            );
        }
        assert_eq!(
            [
                world.text("office/pay.csv"),
                world.text("customers/list.csv")
            ],
            ["nut\n"; 2]
        );
    }
}

#[test]
fn work_and_git_go_on_beside_a_hidden_file() {
    for (world, mode) in each_sandbox() {
        world.sh("touch office/pay.csv; : > .gitignore; git commit -qm open .gitignore");
        let script = "echo new > office/new; cat office/new; git add -A; git commit -qm more; git show --stat --format=";
        let run = world.run(&["--mode", mode, "go"], [shell(script)]);
        assert_eq!(
            run.outputs(),
            ["new\n office/new | 1 +\n 1 file changed, 1 insertion(+)"],
            "{mode}"
        );
    }
}

#[test]
fn the_list_holds_after_a_command_has_tried_to_remove_it() {
    for (world, mode) in each_sandbox() {
        world.run(
            &["--mode", mode, "go"],
            [shell("rm -f .redraftignore; git rm -q .redraftignore")],
        );
        let run = world.run(
            &["--mode", mode, "--continue", "go"],
            [shell("cat customers/*"), read("customers/list.csv")],
        );
        assert_eq!(run.statuses(), ["failed", "rejected"], "{mode}");
    }
}

#[test]
fn git_can_switch_to_a_branch_with_no_list_and_only_the_user_lifts_the_rules() {
    let Some(world) = hiding("") else { return };
    world.sh(
        "git checkout -qb old; git rm -q .redraftignore; git commit -qm old; git checkout -q -",
    );
    let run = world.turn([shell("git checkout -q old; git status --short")]);
    assert_eq!(run.outputs(), ["[No output.]"]);
    assert_has(run.only("warning"), "stays so until you edit");
    assert_eq!(
        world.turn([read("office/pay.csv")]).statuses(),
        ["rejected"]
    );
    world.put(".redraftignore", "");
    assert_eq!(world.turn([read("office/pay.csv")]).statuses(), ["ok"]);
}

#[test]
fn a_rule_for_all_dotfiles_does_not_stop_git_and_a_stage_blames_nothing_on_its_objects() {
    for (world, mode) in each_sandbox() {
        world.put(".redraftignore", ".*\n");
        let script = "cp app.py copy.py; git add copy.py; git log --format=%s; false";
        let run = world.run(&["--mode", mode, "go"], [shell(script)]);
        assert_eq!(run.outputs(), ["first\n[exit code 1]"], "{mode}");
    }
}

#[test]
fn with_no_broker_the_hidden_files_are_closed_one_by_one() {
    for lack in ["no-listener", "no-listener no-namespaces"] {
        for mode in ["auto", "stage"] {
            let Some(world) = hiding(lack) else { return };
            let run = world.run(
                &["--mode", mode, "go"],
                [shell("cat app.py office/pay.csv customers/list.csv")],
            );
            let output = run.outputs().remove(0);
            assert!(
                output.starts_with("import os") && !output.contains("nut"),
                "{lack} {mode}: {output}"
            );
        }
    }
}

#[test]
fn git_shows_no_line_of_a_hidden_file_from_any_time() {
    let Some(world) = hiding("") else { return };
    world.sh(
        "echo 'ada,old-walnut' > office/pay.csv; echo one >> app.py; git commit -qam second; \
              printf 'ada,new-walnut\\nimport os\\n' > office/pay.csv; git commit -qam third",
    );
    let commands = [
        "git log -p",
        "git log -p | grep ada",
        "git blame HEAD~ -- office/pay.csv",
        "git grep -h ada HEAD~",
        "git grep -n ada HEAD HEAD~",
        "git grep ada",
        "git blame office/pay.csv",
        "git cat-file -p $(git ls-files -s office | cut -d' ' -f2)",
        "git show HEAD~:office/pay.csv",
    ];
    for mode in ["auto", "full"] {
        let run = world.run(&["--mode", mode, "go"], commands.map(shell));
        assert!(
            !world.server.ever_sent().contains("walnut"),
            "{:#?}",
            run.outputs()
        );
        assert_has(&run.outputs()[0], " import os\n+one");
    }
}

#[test]
fn git_shows_no_line_of_a_hidden_file_from_thousands_of_commits_ago() {
    let Some(world) = hiding("") else { return };
    world.sh(
        r"echo 'ada,old-walnut' > office/pay.csv; git commit -qam second
          echo 'ada,new-walnut' > office/pay.csv; git commit -qam third
          branch=$(git symbolic-ref HEAD)
          { printf 'reset %s\nfrom %s\n' $branch $(git rev-parse HEAD)
            for n in $(seq 2100); do printf 'commit %s\ncommitter t <t@example.com> 1 +0000\ndata 0\n' $branch; done
          } | git fast-import --quiet",
    );
    let run = world.run(&["--mode", "auto", "go"], [shell("git log -p -- office")]);
    assert_has(&run.outputs()[0], "+[secret:hidden-line:");
    assert!(
        !world.server.ever_sent().contains("walnut"),
        "{:?}",
        run.outputs()
    );
}

#[test]
fn the_repositorys_list_holds_in_a_package() {
    for (mut world, mode) in each_sandbox() {
        world.project.push("office");
        let answers = [
            read("pay.csv"),
            shell("cat pay.csv"),
            read("../customers/list.csv"),
            shell("cat ../customers/*"),
        ];
        let run = world.run(&["--mode", mode, "go"], answers);
        assert_eq!(
            run.statuses(),
            ["rejected", "failed", "rejected", "failed"],
            "{mode}"
        );
    }
}

#[test]
fn a_line_or_a_list_that_hides_nothing_is_warned_of() {
    let Some(world) = hiding("") else { return };
    world.put(".redraftignore", "../keys\n");
    world.put("office/.redraftignore", "pay.csv\n");
    let warnings = world.turn([]).field("warning", "message");
    assert_has(&warnings[0], "line 1: ../keys hides nothing");
    assert_has(&warnings[1], "office/.redraftignore hides nothing");
}

#[test]
fn git_still_ignores_what_the_user_excludes_for_this_repository() {
    let Some(world) = hiding("") else { return };
    let excludes = world.put("../user/excludes", "notes.txt\n");
    world.put(
        "../user/work.gitconfig",
        format!("[core]\nexcludesFile = {}\n", excludes.display()),
    );
    world.put(
        "../user/.gitconfig",
        "[includeIf \"gitdir:project/\"]\npath = work.gitconfig\n",
    );
    world.put("notes.txt", "mine\n");
    let run = world.turn([shell(
        "git status --short --untracked-files | grep -c notes; true",
    )]);
    assert!(run.outputs()[0].starts_with('0'), "{run:?}");
}
