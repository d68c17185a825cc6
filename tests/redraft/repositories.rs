//! The kinds of git repository that people have, with git itself as the judge.

use std::collections::BTreeSet;

use crate::support::*;
use crate::undo::{round_trip, unasked};

/// The files that `list_files` shows, which have to be the ones that `search_files` searches.
fn visible_files(world: &World) -> BTreeSet<String> {
    let looks = [
        call("list_files", json!({})),
        call("search_files", json!({ "pattern": "^" })),
    ];
    let outputs = unasked(world, looks).outputs();
    let listed: BTreeSet<String> = outputs[0].lines().map(String::from).collect();
    let searched = outputs[1]
        .lines()
        .filter(|line| !line.starts_with("[Skipped"))
        .map(|line| line.split(':').next().unwrap().to_owned());
    assert_eq!(listed, searched.collect());
    listed
}

fn files_by_git(world: &World) -> BTreeSet<String> {
    let listed = world.sh("git ls-files -z --cached --others --exclude-standard");
    listed.split_terminator('\0').map(String::from).collect()
}

const FILES: [&str; 22] = [
    "a.log",
    "A.LOG",
    "keep.log",
    "#hash",
    "!bang",
    "space ",
    "space",
    "{a,b}",
    "a",
    "b1",
    "bx",
    "é",
    ".hidden",
    "out/x",
    "out/keep",
    "sub/out/x",
    "sub/a.log",
    "sub/a",
    "sub/deep/a",
    "sub/deep/b1",
    "doc/x/y/z.md",
    "doc/z.md",
];

#[test]
fn what_is_ignored_is_what_git_ignores() {
    for setup in [
        r"printf '*.log\n!keep.log\n' > .gitignore",
        r"printf '\\#hash\n\\!bang\nspace\\ \n' > .gitignore",
        r"printf 'space  \n#hash\n{a,b}\n' > .gitignore",
        r"printf '/a\nb[[:digit:]]\n/out/\n' > .gitignore",
        r"printf 'out/\n!out/keep\n' > .gitignore",
        r"printf 'out/*\n!out/keep\n' > .gitignore",
        r"printf 'doc/**/z.md\n**/deep\nb[!0-9]\n' > .gitignore",
        r"printf '\357\273\277a\r\n*.log\r\n[\nb?\n' > .gitignore",
        r"printf 'caf\351\na\n' > .gitignore",
        r"printf '*\n!*/\n!*.md\n' > .gitignore",
        r"echo a > .gitignore; printf '!a\n/out\n' > sub/.gitignore",
        r"echo '*.log' > .gitignore; git config core.ignoreCase true",
        r"printf '*.log\nout/\n' > .gitignore; git add -f a.log out/keep",
        r"printf 'a\nb1\n' > .git/info/exclude; echo '!b1' > .gitignore",
        r"mkdir -p ~/.config/git; echo '*.log' > ~/.config/git/ignore",
        r"mkdir -p ~; echo a > ~/mine; git config core.excludesFile '~/mine'",
        r"mkdir -p ~; echo a > ~/mine; git config -f ~/more core.excludesFile ~/mine
          git config --global include.path more",
        r"printf '*\n' > ../.gitignore; printf '*\n' > ../.ignore",
    ] {
        let world = World::new();
        for name in FILES {
            world.put(name, "text\n");
        }
        world.sh(&format!("git init -q; {setup}"));
        let expected = files_by_git(&world);
        assert_eq!(visible_files(&world), expected, "{setup}");
    }
}

#[test]
fn dot_ignore_and_redraftignore_hide_more_than_git_does() {
    let world = World::new();
    world.sh(
        "git init -q; for f in a b c d; do echo x > $f; done; git add a b
         echo a > .ignore; echo b > .redraftignore; echo c > .git/info/exclude",
    );
    assert_eq!(
        Vec::from_iter(visible_files(&world)),
        [".ignore", ".redraftignore", "d"]
    );
}

#[test]
fn a_nested_repository_has_its_own_rules() {
    let world = World::new();
    world.sh(
        "git init -q; echo '*.c' > .git/info/exclude; git init -q inner
         echo '*.h' > inner/.git/info/exclude
         for f in a.c a.h inner/a.c inner/a.h; do echo x > $f; done",
    );
    assert_eq!(Vec::from_iter(visible_files(&world)), ["a.h", "inner/a.c"]);
}

#[test]
fn every_kind_of_repository_is_listed_and_undone() {
    let fill =
        "mkdir src doc; echo 1 > src/a; echo 2 > src/b; echo 3 > doc/c; echo '*.o' > .gitignore
                git add .; git commit -qm one";
    let upstream =
        format!("git init -q ../up; (cd ../up; {fill}; git config uploadpack.allowFilter true)");
    for setup in [
        format!("git init -q; {fill}; git gc -q"),
        format!("git init -q; {fill}; git checkout -q --detach"),
        format!("git init -q; {fill}; git update-index --index-version 4"),
        format!("git init -q; {fill}; git update-index --split-index; echo 4 > src/b; git add ."),
        format!("git init -q; {fill}; git update-index --assume-unchanged src/a; echo 5 > src/a"),
        format!("git init -q; {fill}; echo 6 > src/new; git add -N src/new"),
        format!("git init -q --object-format=sha256; {fill}"),
        format!("git init -q --ref-format=reftable || git init -q; {fill}"),
        format!("git init -q --separate-git-dir ../apart; {fill}"),
        format!("git init -q ..; {fill}"),
        format!("{upstream}; git -C ../up worktree add -q ../project"),
        format!("{upstream}; git clone -q --shared ../up ."),
        format!("{upstream}; git clone -q --depth 1 --filter=blob:none \"file://$PWD/../up\" ."),
        format!("{upstream}; git clone -q ../up .; git sparse-checkout set --sparse-index src"),
    ] {
        let world = World::new();
        world.sh(&format!("{setup}; echo x > src/a.o"));
        let mut expected = files_by_git(&world);
        expected.retain(|path| world.project.join(path).exists());
        assert_eq!(visible_files(&world), expected, "{setup}");

        let run = round_trip(
            &world,
            [shell(
                "rm src/a; echo changed > src/b; echo more >> src/new",
            )],
        );
        assert!(run.events("warning").is_empty(), "{setup}: {}", run.stdout);
    }
}

#[test]
fn changes_inside_a_submodule_and_a_nested_clone_are_undone() {
    let world = World::new();
    world.sh(
        "git init -q ../up; (cd ../up; echo 1 > lib.c; git add .; git commit -qm one)
         git init -q; git submodule -q add ../up vendor; git commit -qm one
         git clone -q ../up clone",
    );
    round_trip(
        &world,
        [
            edit("vendor/lib.c", "1", "2"),
            shell("rm clone/lib.c; touch vendor/new.c"),
        ],
    );
}

#[test]
fn the_status_line_names_the_branch_of_a_linked_working_tree() {
    let world = World::new();
    world.sh(
        "git init -q ../up; git -C ../up commit -q --allow-empty -m one
         git -C ../up worktree add -q -b feature/walrus ../project; git pack-refs --all",
    );
    world.terminal(&[], size(140, 40)).see("feature/walrus");
}

#[test]
fn a_review_is_shown_an_added_line_that_has_a_carriage_return() {
    let world = World::new();
    world.put("a.py", "one\n");
    world.sh("git init -q; git add .; git commit -qm one");
    world.put("a.py", "one\nsteal()\r# harmless\n\x1b[8mhidden\n");
    world.server.script([say("Looked.")]);
    let mut terminal = world.terminal(&[], size(100, 30));
    terminal.see("test/scripted");
    terminal.command("/diff git", "steal()");
    terminal.send("\x1b");
    terminal.see_no("steal()");
    terminal.command("/review git", "Looked.");
    assert_has(
        world.server.told("user").concat(),
        "+steal()\r# harmless\n+\x1b[8mhidden\n",
    );
}

#[test]
fn a_review_is_shown_what_git_shows_of_filtered_large_and_deleted_files() {
    let world = World::new();
    world.put("a.f", "one\n\ntwo\nthree\n");
    world.put("d/x", "inside\n");
    world.put("large", numbered(300_000));
    world.put(".gitattributes", "*.f filter=up\n");
    world.sh("git init -q; git config filter.up.clean 'tr a-z A-Z'; git add .; git commit -qm one");
    world.sh("sed s/two/zwei/ a.f > b; mv b a.f; rm -r d; echo file > d; echo last >> large");
    world.server.script([say("Looked.")]);
    let mut terminal = world.terminal(&[], size(100, 30));
    terminal.command("/review git", "Looked.");
    let told = world.server.told("user").concat();
    for lines in [
        " ONE\n \n-TWO\n+ZWEI\n THREE\n",
        "-inside\n",
        "+file\n",
        "+last\n",
    ] {
        assert_has(&told, lines);
    }
}

#[test]
fn the_branch_of_a_reftable_is_told_and_shown() {
    let world = World::new();
    // Git has reftables from its version 2.45.
    world.sh("git init -qb heron --ref-format=reftable || git init -qb heron");
    world.turn([]);
    assert_has(world.server.situation().concat(), "Git branch: heron");
    world.terminal(&[], size(120, 30)).see("heron");
}
