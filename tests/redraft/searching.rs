use crate::support::*;

fn project() -> World {
    let world = World::new();
    world.put(".gitignore", "target/\n");
    world.put(".redraftignore", "\u{feff}# keys\r\nprivate/\r\n*.pem");
    for path in [
        "src/a.rs",
        "src/deep/b.py",
        ".hidden",
        "target/c.rs",
        "private/d.rs",
        "src/e.pem",
        ".git/f",
    ] {
        world.put(path, "one\r\nneedle é\r\n");
    }
    world.put("latin.txt", b"needle \xe9\n");
    world
}

#[test]
fn listing_and_searching_obey_ignore_files() {
    let run = project().turn([calls(&[
        ("list_files", json!({})),
        ("list_files", json!({ "glob": "*.rs" })),
        ("list_files", json!({ "path": "src", "glob": "deep/*" })),
        ("search_files", json!({ "pattern": "(?i)^NEEDLE" })),
        (
            "search_files",
            json!({ "pattern": "é$", "glob": "*.{txt,py}" }),
        ),
        ("search_files", json!({ "pattern": "(" })),
    ])]);
    let outputs = run.outputs();
    assert_eq!(
        outputs[0],
        ".gitignore\n.hidden\n.redraftignore\nlatin.txt\nsrc/a.rs\nsrc/deep/b.py\n"
    );
    assert_eq!(outputs[1..3], ["src/a.rs\n", "src/deep/b.py\n"]);
    assert_eq!(
        outputs[3],
        ".hidden:2:needle é\nlatin.txt:1:needle é\nsrc/a.rs:2:needle é\nsrc/deep/b.py:2:needle é\n\
         [Skipped as ignored, unless given as `path`: target/]"
    );
    assert_eq!(
        outputs[4],
        "latin.txt:1:needle é\nsrc/deep/b.py:2:needle é\n\
         [Skipped as ignored, unless given as `path`: target/]"
    );
    assert_has(&outputs[5], "not valid");
}

#[cfg(unix)]
#[test]
fn what_redraftignore_hides_stays_hidden_in_full_mode_and_behind_links() {
    let world = project();
    std::os::unix::fs::symlink("private", world.project.join("door")).unwrap();
    let search = |path: &str| call("search_files", json!({ "pattern": "needle", "path": path }));
    let answers = [
        read("private/d.rs"),
        read("door/d.rs"),
        read("src/../src/e.pem"),
        write("private/new", "x"),
        search("door"),
        search("src/e.pem"),
    ];
    assert_eq!(
        world.run(&["--mode", "full", "go"], answers).statuses(),
        ["rejected"; 6]
    );
}

#[test]
fn a_large_result_is_folded_and_says_how_to_narrow_it() {
    let world = World::new();
    (0..600).for_each(|n| {
        drop(world.put(
            format!("d{}/f{n:03}", n % 2),
            format!("{}hit\n", "x".repeat(n / 599 * 9000)),
        ))
    });
    let search = |glob: &str| call("search_files", json!({ "pattern": "hit", "glob": glob }));
    let outputs = world
        .turn([call("list_files", json!({})), search("*"), search("f599")])
        .outputs();
    assert_eq!(outputs[0], "d0/ (300 files)\nd1/ (300 files)\n");
    assert!(
        outputs[1].starts_with("d0/f000:1:hit\n")
            && outputs[1].ends_with("[400 more. Narrow the pattern, path or glob.]")
    );
    assert!(outputs[2].contains("xhit") && outputs[2].len() < 400);
}

#[test]
fn a_glob_that_starts_with_an_exclamation_mark_leaves_files_out() {
    let listing = |glob: &str| ("list_files", json!({ "path": "src", "glob": glob }));
    let globs = ["!*.p[xy]", "!src/deep/**", "!deep/**"];
    let run = project().turn([calls(&globs.map(listing))]);
    assert_eq!(run.outputs(), ["src/a.rs\n"; 3]);
}
