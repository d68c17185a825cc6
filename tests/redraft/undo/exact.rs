//! Undo brings back more than contents: modes, odd names, hard links and what was only moved.

use std::os::unix::fs::MetadataExt;

use super::{round_trip, unasked, warnings, ways};
use crate::support::*;

#[test]
fn odd_changes_are_undone_and_redone_exactly() {
    for way in ways() {
        for (tree, command) in [
            ("mkdir -m 700 d; echo x > d/f", "rm -r d"),
            ("mkdir -m 750 d", "chmod 700 d"),
            (
                "mkdir -p d/e; echo x > d/e/f; chmod 555 d/e d",
                "chmod -R u+w d; rm -r d",
            ),
            ("echo x > f", "mkdir d; mv f d; chmod 555 d"),
            ("echo x > a; ln a b; echo y > c", "echo more >> a; rm c"),
            ("echo x > a; mkdir d; echo y > d/f", "rm -r d; mv a d"),
            (
                "mkdir d e; echo x > d/f; echo y > e/f",
                "rm -r d; ln -s e d",
            ),
            (
                "mkdir -p src/cache; echo x > src/a; echo y > src/cache/c",
                "mv src lib",
            ),
            (
                "mkdir -p src/cache; echo y > src/cache/c",
                "mkdir deep; mv src deep/lib; mv deep top",
            ),
            ("mkdir cache; echo y > cache/c", "mv cache kept"),
            ("echo x > a; echo y > s.env", "mv s.env a"),
            ("echo y > s.env", "mv s.env t.env"),
            (
                "mkdir d; echo x > d/f; mkdir cache; echo y > cache/c",
                "rm -r d; mv cache d",
            ),
            ("echo y > s.env", "mv s.env old; echo z > plain"),
            ("echo x > a; echo y > b", "mv a t; mv b a; mv t b"),
            ("mkdir d; echo x > d/f", "mv d e; echo y > e/f; mv e/f g"),
            (
                "mkdir d; echo x > d/f; ln -s d l",
                "echo y > l/f; cd l; echo z > ../d/../d/g",
            ),
            (
                "echo x > a",
                "ln a ../tmp/twin; echo y >> ../tmp/twin; rm ../tmp/twin",
            ),
            ("echo x > a", "exec 3<a; echo y >> /dev/fd/3"),
            ("echo x > a", "chmod 400 a"),
            ("mkdir cache; echo 1 > cache/c", "mv cache/c plain"),
        ] {
            let world = way.world();
            world.sh(&format!("printf 'cache/\\n*.env\\n' > .gitignore; {tree}"));
            let run = round_trip(&world, [shell(command)]);
            assert_eq!(warnings(&run), [""; 0], "{command}");
            world.sh("chmod -R u+w .");
        }
    }
}

#[test]
fn moves_of_several_commands_are_taken_back_together() {
    for way in ways() {
        let world = way.world();
        world.sh("echo cache/ > .gitignore; mkdir -p a/cache; echo x > a/f; echo y > a/cache/c");
        round_trip(
            &world,
            [shell("mv a b"), shell("mv b c"), edit("c/f", "x", "z")],
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn names_and_link_targets_need_not_be_unicode() {
    for way in ways() {
        let world = way.world();
        world.sh("n=$(printf 'caf\\351'); mkdir \"$n\"; echo x > \"$n/$n\"; ln -s \"$n\" link");
        round_trip(
            &world,
            [shell("rm -r caf* link; echo y > \"$(printf 'th\\351')\"")],
        );
        assert_eq!(world.sh("n=$(printf 'caf\\351'); cat \"link/$n\""), "x\n");
    }
}

#[test]
fn two_names_of_a_file_are_one_file_again_and_two_files_are_two() {
    for way in ways() {
        let is_one_file = |world: &World| {
            let inode = |name| world.project.join(name).metadata().unwrap().ino();
            inode("a") == inode("b")
        };
        for command in ["rm b", "rm a b", "sed -i.bak s/x/y/ b", "echo y >> b"] {
            let world = way.world();
            world.sh("echo x > a; ln a b");
            round_trip(&world, [shell(command)]);
            assert!(is_one_file(&world), "{command}");
        }

        let world = way.world();
        world.sh("echo x > a; ln a b");
        round_trip(
            &world,
            [edit("a", "x", "y"), shell("mv b c"), edit("c", "y", "z")],
        );
        assert!(is_one_file(&world));

        // The name that goes back to another file sorts after the one that is written in place.
        let world = way.world();
        world.sh("echo x > a; ln a b; echo z > z");
        let commands = ["rm z; echo 0 > z", "echo y >> b", "mv a z", "chmod 600 z"];
        round_trip(&world, commands.map(shell));
        assert!(is_one_file(&world));

        let world = way.world();
        world.sh("echo x > a; echo y > b");
        round_trip(&world, [shell("ln -f a b")]);
        assert!(!is_one_file(&world));
    }
}

#[test]
fn line_ends_and_encodings_go_back_under_a_later_edit() {
    for way in ways() {
        type Bytes = &'static [u8];
        let cases: [(Bytes, &str, Bytes, Bytes); 3] = [
            (
                b"1\r\n2\r\n",
                "printf '1\\n2\\n'",
                b"1\n2\nmine\n",
                b"1\r\n2\r\nmine\r\n",
            ),
            (
                b"\xef\xbb\xbf1\n2\n",
                "printf '1\\n2\\n'",
                b"1\n2\nmine\n",
                b"\xef\xbb\xbf1\n2\nmine\n",
            ),
            (b"1\n2\n", "printf '1\\nb\\n'", b"1\r\nb\r\n", b"1\r\n2\r\n"),
        ];
        for (original, command, users, expected) in cases {
            let world = way.world();
            world.put("f", original);
            unasked(&world, [shell(&format!("{command} > f"))]);
            world.put("f", users);
            world.redraft(&["undo"]).ends_with(0);
            assert_eq!(world.bytes("f"), expected);
        }
    }
}

#[test]
fn a_content_that_git_has_lost_since_still_comes_back() {
    for way in ways() {
        let world = way.world();
        world.sh("git init -q; echo one > a; echo two > b; git add .; git commit -qm one");
        let commands = [
            "echo changed > a",
            "rm -rf .git; git init -q",
            "echo changed > b",
        ];
        unasked(&world, commands.map(shell));
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!([world.text("a"), world.text("b")], ["one\n", "two\n"]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_in_a_read_only_folder_goes_back_and_the_folder_stays_read_only() {
    for way in ways() {
        // Root may write anywhere, so this thread's children lose that power. Others never had it.
        let _ = rustix::thread::remove_capability_from_bounding_set(
            rustix::thread::CapabilitySet::DAC_OVERRIDE,
        );
        let world = way.world();
        world.sh("mkdir d; echo old > d/f; echo old > g");
        unasked(&world, [edit("d/f", "old", "new"), edit("g", "old", "new")]);
        world.sh("chmod 555 d");
        world.redraft(&["undo"]).ends_with(0);
        assert_eq!([world.text("d/f"), world.text("g")], ["old\n", "old\n"]);
        assert_eq!(world.sh("stat -c %a d; chmod 755 d"), "555\n");
    }
}

#[test]
fn a_path_that_has_become_a_pipe_or_lost_its_folder_holds_up_nothing() {
    for way in ways() {
        let world = way.world();
        world.sh("mkdir d; echo old > d/f; echo old > g; echo old > p");
        unasked(&world, [shell("rm d/f; echo new > g; echo new > p")]);
        world.sh("rmdir d; echo mine > d; rm p; mkfifo p");
        let said = world.redraft(&["undo"]).ends_with(0).stdout;
        assert_has(&said, "d/f (d is no longer a folder)");
        assert_has(&said, "p (it is a device, socket or pipe");
        assert_eq!([world.text("d"), world.text("g")], ["mine\n", "old\n"]);
    }
}
