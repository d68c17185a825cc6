//! What only the journal can do: tell who changed a file, and cover what lies outside the project.

use super::{PAUSE, Way, journals, round_trip, unasked};
use crate::support::*;

/// Waits until the journal has noted the end of a change, as it does within moments.
pub fn until_settled(world: &World, what: &str) {
    until("the journal", || {
        let logs = walk(&world.home.join("sessions"));
        let mut texts = logs
            .iter()
            .filter(|path| path.extension().is_some_and(|ending| ending == "log"))
            .flat_map(std::fs::read_to_string);
        texts.any(|text| text.contains(what))
    });
}

#[test]
fn what_the_user_saves_and_commits_while_a_command_runs_stays() {
    for way in journals() {
        let world = way.world();
        world.put("both", numbered(30));
        world.sh("echo 1 | tee own formatted; git init -q; git add .; git commit -qm one");
        let command = format!(
            "git branch topic; echo model >> both; text=$(cat formatted); {PAUSE}; echo \"$text\" > formatted"
        );
        let redraft = world.start_unasked([shell(&command)]);
        until_settled(&world, r#"{"changed":{"path":"both""#);
        until_settled(&world, "git_changed");
        world.while_paused("sed -i 's/= 3$/= mine/' both; echo mine | tee own formatted new; git commit -qm mine own");
        finish(redraft).ends_with(0);
        world.undo();
        assert_eq!(
            world.text("both"),
            numbered(30).replace("= 3\n", "= mine\n")
        );
        assert_eq!(world.sh("cat own formatted new"), "mine\n".repeat(3));
        assert_eq!(
            world.sh("git log --format=%s; git branch | wc -l"),
            "mine\none\n1\n"
        );
    }
}

#[test]
fn every_kind_of_call_is_seen() {
    if journals().is_empty() {
        return;
    }
    for script in [
        "os.truncate('a', 1)",
        "os.open('a', os.O_RDONLY | os.O_TRUNC)",
        "os.fchmod(os.open('a', os.O_RDONLY), 0o600)",
        "f = open('a', 'r+b'); m = mmap.mmap(f.fileno(), 0); f.close(); m[0] = 55",
        "d = os.open('d', os.O_RDONLY); os.rename('f', 'g', src_dir_fd=d, dst_dir_fd=d); os.symlink('g', 'l', dir_fd=d)",
        "os.mknod('plain')",
        "f = os.open('d', os.O_TMPFILE | os.O_WRONLY); os.write(f, b'1'); libc.linkat(-100, b'/proc/self/fd/%d' % f, -100, b'named', 0x400)",
        "libc.renameat2(-100, b'a', -100, b'd', 2)",
        "libc.syscall(437, -100, b'a', (ctypes.c_uint64 * 3)(os.O_WRONLY | os.O_TRUNC, 0, 0), 24)",
        "threading.Thread(target=lambda: open('d/../' * 300 + 'long', 'w')).start()",
        "os.fork() and os._exit(0); os.setsid(); os.remove('a')",
    ] {
        let world = Way::Journal.world();
        world.sh("echo 123 > a; mkdir d; echo 1 > d/f");
        let start = "import ctypes, mmap, os, threading; libc = ctypes.CDLL(None)";
        round_trip(
            &world,
            [shell(&format!(
                "{} -c \"{start}\n{script}\" | cat",
                python()
            ))],
        );
    }
}

#[test]
fn what_a_command_destroys_in_caches_and_temporary_folders_comes_back() {
    for way in journals() {
        let world = way.world();
        world.sh("mkdir -p ~/.cache/models ~/.cache/pip; echo mine | tee ~/.cache/models/tuned ~/.cache/pip/wheel $TMPDIR/draft $TMPDIR/later");
        unasked(
            &world,
            [shell(
                "rm -r ~/.cache/*; cd $TMPDIR; chmod 777 draft; echo lost | tee draft later scratch",
            )],
        );
        world.sh("echo again > $TMPDIR/later");
        assert_has(world.undo(), "later (it has changed since)");
        let found =
            world.sh("cat ~/.cache/*/*; cd $TMPDIR; cat draft later scratch; stat -c %a draft");
        assert_eq!(found, "mine\nmine\nmine\nagain\nlost\n644\n");
    }
}

#[test]
fn the_projects_own_folder_comes_back() {
    if !journals().is_empty() {
        let world = Way::Journal.world();
        world.sh("mkdir d; echo 1 > d/f");
        round_trip(&world, [shell("rm -r \"$PWD\"; mkdir \"$PWD\"")]);
    }
}

#[test]
fn a_moved_folder_of_many_ignored_files_is_not_read_and_still_goes_back() {
    if !journals().is_empty() {
        let world = Way::Journal.world();
        world
            .sh("echo data/ > .gitignore; mkdir data; cd data; seq 2100 | xargs touch; echo 1 > 1");
        round_trip(&world, [shell("mv data old; echo 22 > old/1")]);
    }
}

#[test]
fn where_no_call_can_be_held_the_sandbox_is_scanned() {
    let Some(mut world) = sandboxed() else { return };
    world.undo_mode = "auto";
    world
        .environment
        .push(("REDRAFT_TEST_SANDBOX", "no-listener".into()));
    world.sh("git init -q; echo .env > .gitignore; echo 1 > .env");
    round_trip(&world, [shell("git add .; git clean -fdx")]);
    assert_has(world.redraft(&["doctor"]).stdout, "scan");
}

#[test]
fn refs_that_the_user_makes_beside_a_busy_git_stay() {
    for way in journals() {
        let world = way.world();
        world.sh("git init -q; git commit -q --allow-empty -m one");
        let busy =
            "touch ../tmp/ready; until test -e ../tmp/go; do echo $RANDOM > a; git add a; done";
        let redraft = world.start_unasked([shell(busy)]);
        world.while_paused("for n in $(seq 10); do git branch mine$n; git tag mine$n; done");
        finish(redraft).ends_with(0);
        world.undo();
        assert_eq!(
            world.sh("git for-each-ref | grep -c mine; git ls-files"),
            "20\n"
        );
    }
}

#[test]
fn a_save_over_a_file_that_a_command_has_open_is_named_as_perhaps_the_users() {
    for way in journals() {
        let world = way.world();
        world.put("log", "1\n");
        let redraft =
            world.start_unasked([shell(&format!("touch made; (echo 2; {PAUSE}) >> log"))]);
        world.while_paused("echo mine > new; mv new log");
        finish(redraft).ends_with(0);
        assert_has(
            world.undo(),
            "removed   made\nChanged perhaps by you (a redo brings these back):\n  restored  log",
        );
    }
}

#[test]
fn a_temporary_file_of_an_earlier_turn_may_be_the_users_by_now() {
    if journals().is_empty() {
        return;
    }
    let world = Way::Journal.world();
    let mut terminal = world.terminal(&["--mode", "auto"], size(140, 40));
    for (command, shown) in [
        ("echo 1 > $TMPDIR/draft", "No file changed"),
        ("rm $TMPDIR/draft", "Also changed"),
    ] {
        world.server.script([shell(command)]);
        terminal.command("go", shown);
        world.sh("test ! -e $TMPDIR/draft || echo mine >> $TMPDIR/draft");
    }
    terminal.command("/undo", "Undid");
    assert_eq!(world.text("../tmp/draft"), "1\nmine\n");
}
