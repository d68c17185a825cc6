//! `cargo bench --features internals`. docs/performance.md has the figures.
#![expect(
    clippy::unwrap_used,
    reason = "a benchmark that cannot be set up should stop"
)]

use std::fs;
use std::process::{Command, ExitCode};

use crossterm::event::KeyCode;
use divan::Bencher;
use redraft::internals::speed::{self, FileIndex, RunningTurn, Screen};
use redraft::internals::stage_speed::{self, OpenStage};
use serde_json::json;

fn main() -> ExitCode {
    if let Some(code) = stage_speed::run_as_helper() {
        return code;
    }
    divan::main();
    ExitCode::SUCCESS
}

fn source(lines: usize, salt: usize) -> String {
    (0..lines)
        .map(|n| {
            format!(
                "def step_{n}(x): return x * {} + len('item')\n",
                n + salt * usize::from(n % 10 == 0)
            )
        })
        .collect()
}

/// A hundred files of 60 lines to a folder. One in a hundred holds the word "needle".
fn tree(files: usize) -> tempfile::TempDir {
    let (root, text) = (tempfile::tempdir().unwrap(), source(60, 0));
    for n in 0..files {
        let folder = root.path().join(format!("part{}", n / 100));
        fs::create_dir_all(&folder).unwrap();
        fs::write(
            folder.join(format!("file{n}.py")),
            format!("{text}{}", if n % 100 == 0 { "needle = 1\n" } else { "" }),
        )
        .unwrap();
    }
    root
}

const LINES: [usize; 2] = [1_000, 10_000];
const ANSWER: &str = "## A step\n\nA **change**, with `code` in it:\n\n- one\n- \
                      two\n\n```python\ndef step(x):\n    return x * 2\n```\n";

#[divan::bench(args = LINES, sample_count = 20)]
fn decoder(bencher: Bencher, lines: usize) {
    let arguments = json!({ "path": "app.py", "content": source(lines, 1) }).to_string();
    let event = |piece: &[u8]| {
        let call =
            json!({ "index": 0, "function": { "arguments": str::from_utf8(piece).unwrap() } });
        format!(
            "data: {}\n\n",
            json!({ "choices": [{ "delta": { "tool_calls": [call] } }] })
        )
    };
    let events: Vec<String> = arguments.as_bytes().chunks(12).map(event).collect();
    let chunks: Vec<&[u8]> = events.iter().map(String::as_bytes).collect();
    bencher.bench(|| speed::decode(&chunks));
}

#[divan::bench(args = LINES, sample_count = 20)]
fn live_diff(bencher: Bencher, lines: usize) {
    let (old, new) = (source(lines, 0), source(lines, 1));
    bencher.bench(|| speed::live_diff(&old, &new, 12));
}

/// One line in a hundred is edited, and each is quoted with the wrong indentation.
#[divan::bench(args = [10_000, 100_000], sample_count = 10)]
fn loose_edits(bencher: Bencher, lines: usize) {
    let project = tempfile::tempdir().unwrap();
    let text: String = (0..lines)
        .map(|n| format!("    value_{n} = compute({n})\n"))
        .collect();
    fs::write(project.path().join("app.py"), text).unwrap();
    let edit = |n| {
        let old = format!("\tvalue_{n} = compute({n})\n");
        json!({ "old_text": old, "new_text": format!("\trenamed_{n} = 1\n") })
    };
    let edits: Vec<_> = (0..lines).step_by(100).map(edit).collect();
    let arguments = json!({ "path": "app.py", "edits": edits });
    bencher.bench(|| {
        assert_eq!(
            speed::propose_edits(project.path(), arguments.clone()),
            lines / 100
        )
    });
}

#[divan::bench(args = [500, 5_000], sample_count = 20)]
fn chain_against_rules(bencher: Bencher, commands: usize) {
    let chain = vec!["cargo test 2>&1"; commands].join(" &&\n");
    let rules = "allow = ['ls *', 'cargo test *']\ndeny = ['git push *']";
    bencher.bench(|| assert!(speed::is_allowed(rules, &chain)));
}

mod frame {
    use super::*;

    #[divan::bench(args = [10, 1_000, 10_000])]
    fn key(bencher: Bencher, messages: usize) {
        let mut screen = Screen::with_session(messages, ANSWER);
        let mut keys = [KeyCode::Char('a'), KeyCode::Backspace].into_iter().cycle();
        bencher.bench_local(|| screen.press(keys.next().unwrap()));
    }

    #[divan::bench(args = [10, 1_000, 10_000])]
    fn scroll(bencher: Bencher, messages: usize) {
        let mut screen = Screen::with_session(messages, ANSWER);
        bencher.bench_local(|| screen.press(KeyCode::PageUp));
    }

    #[divan::bench(args = LINES, sample_count = 20)]
    fn open_review(bencher: Bencher, lines: usize) {
        bencher
            .with_inputs(|| Screen::review(&source(lines, 0), &source(lines, 1)))
            .bench_local_values(|open| open());
    }

    #[divan::bench(args = LINES)]
    fn toggle_hunk(bencher: Bencher, lines: usize) {
        let mut screen = Screen::review(&source(lines, 0), &source(lines, 1))();
        bencher.bench_local(|| screen.press(KeyCode::Char(' ')));
    }
}

#[divan::bench_group(sample_count = 10)]
mod store {
    use super::*;

    #[divan::bench(args = [100, 1_000])]
    fn save(bencher: Bencher, messages: usize) {
        bencher
            .with_inputs(|| tempfile::tempdir().unwrap())
            .bench_refs(|home| speed::store_session(home.path(), messages, ANSWER));
    }

    #[divan::bench(args = [100, 1_000])]
    fn load(bencher: Bencher, messages: usize) {
        let home = tempfile::tempdir().unwrap();
        speed::store_session(home.path(), messages, ANSWER);
        bencher.bench(|| speed::load_session(home.path()));
    }

    #[divan::bench(args = [200, 2_000])]
    fn list(bencher: Bencher, sessions: usize) {
        let home = tempfile::tempdir().unwrap();
        (0..sessions).for_each(|_| speed::store_session(home.path(), 2, ANSWER));
        bencher.bench(|| speed::list_sessions(home.path()));
    }
}

/// The worst case: every path fits.
#[divan::bench(consts = [10_000, 100_000], args = ["s", "srcfile", "cratespartsrcmodulefile.rs"], sample_count = 20)]
fn file_picker<const PATHS: usize>(bencher: Bencher, query: &str) {
    let path = |n| {
        format!(
            "crates/part_{}/src/module_{}/file_{n}.rs",
            n / 1000,
            n / 20 % 50
        )
    };
    let index = FileIndex::new((0..PATHS).map(path).collect());
    bencher.bench(|| index.best(query));
}

#[divan::bench_group(sample_count = 10)]
mod tracking {
    use super::*;

    fn repository(files: usize) -> tempfile::TempDir {
        let tree = tree(files);
        // Git cannot vouch for a file that is as new as its index.
        std::thread::sleep(std::time::Duration::from_millis(100));
        assert!(
            Command::new("sh")
                .args(["-c", "git init -q && git add ."])
                .current_dir(tree.path())
                .status()
                .unwrap()
                .success()
        );
        tree
    }

    #[divan::bench(args = [20_000, 200_000])]
    fn first_command(bencher: Bencher, files: usize) {
        let (tree, home) = (repository(files), tempfile::tempdir().unwrap());
        bencher
            .with_inputs(|| speed::tracking(tree.path(), home.path()))
            .bench_local_refs(|track| track(&|| {}));
    }

    #[divan::bench(args = [20_000, 200_000])]
    fn later_command(bencher: Bencher, files: usize) {
        let (tree, home) = (repository(files), tempfile::tempdir().unwrap());
        let mut track = speed::tracking(tree.path(), home.path());
        track(&|| {});
        bencher.bench_local(|| track(&|| {}));
    }

    #[divan::bench(args = [20_000, 200_000])]
    fn command_that_rewrites_a_file(bencher: Bencher, files: usize) {
        let (tree, home) = (repository(files), tempfile::tempdir().unwrap());
        let mut track = speed::tracking(tree.path(), home.path());
        track(&|| {});
        let file = tree.path().join("part7/file700.py");
        bencher.bench_local(|| track(&|| fs::write(&file, fastrand::u64(..).to_string()).unwrap()));
    }
}

#[divan::bench_group(sample_count = 10, sample_size = 1)]
mod stage {
    use super::*;

    const FILES: [usize; 2] = [2_000, 20_000];

    fn open(
        bencher: Bencher,
        files: usize,
        open: fn(&std::path::Path, &std::path::Path) -> OpenStage,
    ) {
        let tree = tree(files);
        bencher
            .with_inputs(|| tempfile::tempdir().unwrap())
            .bench_local_refs(|home| open(tree.path(), home.path()));
    }

    #[divan::bench(args = FILES)]
    fn open_overlay(bencher: Bencher, files: usize) {
        open(bencher, files, OpenStage::overlay);
    }

    #[divan::bench(args = FILES)]
    fn open_copy(bencher: Bencher, files: usize) {
        open(bencher, files, OpenStage::copy);
    }

    /// An overlay in which a command has changed this many files, and the folders that it needs.
    fn changed(files: usize, changes: usize) -> (OpenStage, [tempfile::TempDir; 2]) {
        let (tree, home) = (tree(files), tempfile::tempdir().unwrap());
        let stage = OpenStage::overlay(tree.path(), home.path());
        let recorded = stage.around(|| {
            for n in 0..changes {
                fs::write(
                    stage.root().join(format!("part{}/file{n}.py", n / 100)),
                    source(60, n + 1),
                )
                .unwrap();
            }
        });
        assert_eq!(recorded, changes);
        (stage, [tree, home])
    }

    #[divan::bench(consts = [10, 500], args = FILES)]
    fn around_a_command<const CHANGES: usize>(bencher: Bencher, files: usize) {
        let (stage, _folders) = changed(files, CHANGES);
        bencher.bench_local(|| stage.around(|| {}));
    }

    #[divan::bench(args = FILES)]
    fn around_a_first_check(bencher: Bencher, files: usize) {
        bencher
            .with_inputs(|| changed(files, 10))
            .bench_local_refs(|(stage, _)| stage.around_a_check());
    }

    #[divan::bench(args = FILES)]
    fn around_a_later_check(bencher: Bencher, files: usize) {
        let (stage, _folders) = changed(files, 10);
        stage.around_a_check();
        bencher.bench_local(|| stage.around_a_check());
    }

    /// The stage has ten changes among 20,000 files, and has built this many files of 50 KB.
    #[divan::bench(consts = [false, true], args = [0, 10_000], sample_count = 20)]
    fn fork<const WITH_VIEW: bool>(bencher: Bencher, built: usize) {
        let (stage, _folders) = changed(20_000, 10);
        stage.around(|| {
            let output = stage.root().join("target");
            fs::create_dir(&output).unwrap();
            fs::write(output.join(".gitignore"), "*").unwrap();
            for n in 0..built {
                fs::write(output.join(format!("{n}.o")), [1; 50_000]).unwrap();
            }
        });
        let mut number = 0;
        bencher.bench_local(|| {
            number += 1;
            stage.fork(number, WITH_VIEW)
        });
    }

    #[divan::bench]
    fn open_review_of_2000(bencher: Bencher) {
        let (stage, _folders) = changed(20_000, 2_000);
        bencher.bench_local(|| stage.review());
    }

    #[divan::bench(args = [KeyCode::Down, KeyCode::Tab, KeyCode::Char('x')], sample_count = 200)]
    fn key_in_review_of_2000(bencher: Bencher, key: KeyCode) {
        let (stage, _folders) = changed(2_000, 2_000);
        let mut screen = stage.review();
        bencher.bench_local(|| screen.press(key));
    }
}

#[divan::bench_group(sample_count = 20)]
mod search {
    use super::*;

    const FILES: [usize; 2] = [2_000, 20_000];

    #[divan::bench(args = FILES)]
    fn search_files(bencher: Bencher, files: usize) {
        let tree = tree(files);
        bencher.bench(|| {
            speed::call_tool(tree.path(), "search_files", json!({ "pattern": "need.e" }))
        });
    }

    #[divan::bench(args = FILES)]
    fn list_files(bencher: Bencher, files: usize) {
        let tree = tree(files);
        bencher.bench(|| speed::call_tool(tree.path(), "list_files", json!({})));
    }

    #[divan::bench(args = FILES)]
    fn rg(bencher: Bencher, files: usize) {
        ripgrep(bencher, files, &["--line-number", "need.e", "."]);
    }

    #[divan::bench(args = FILES)]
    fn rg_files(bencher: Bencher, files: usize) {
        ripgrep(bencher, files, &["--files"]);
    }

    fn ripgrep(bencher: Bencher, files: usize, arguments: &[&str]) {
        let tree = tree(files);
        bencher.bench(|| {
            Command::new("rg")
                .args(arguments)
                .current_dir(tree.path())
                .output()
                .expect("rg is installed")
        });
    }
}

/// From Esc to the end of the turn, in a project of 20,000 untracked files.
#[divan::bench_group(sample_count = 10, sample_size = 1)]
mod escape {
    use std::time::Duration;

    use super::*;

    /// `wait` returns once the turn is where it is to be stopped.
    fn stop_turn(
        bencher: Bencher,
        tool: &str,
        arguments: &[(&str, &str)],
        wait: impl Fn(&std::path::Path),
    ) {
        let tree = tree(20_000);
        let start = || {
            let home = tempfile::tempdir().unwrap();
            let turn = RunningTurn::start(tree.path(), home.path(), tool, arguments);
            wait(tree.path());
            (turn, home)
        };
        bencher
            .with_inputs(start)
            .bench_local_refs(|(turn, _)| turn.stop());
    }

    fn a_moment(_: &std::path::Path) {
        std::thread::sleep(Duration::from_millis(100));
    }

    #[divan::bench]
    fn while_a_file_streams(bencher: Bencher) {
        stop_turn(
            bencher,
            "write_to_file",
            &[("path", "app.py"), ("content", &source(10_000, 0))],
            // The scripted model takes a while to make up its answer.
            |_| std::thread::sleep(Duration::from_secs(1)),
        );
    }

    #[divan::bench]
    fn while_searching(bencher: Bencher) {
        stop_turn(
            bencher,
            "search_files",
            &[("pattern", "(\\w+\\W+){12}needle")],
            a_moment,
        );
    }

    #[divan::bench]
    fn while_copying_before_a_command(bencher: Bencher) {
        stop_turn(
            bencher,
            "execute_command",
            &[("command", "sleep 60")],
            a_moment,
        );
    }

    #[divan::bench]
    fn while_a_command_runs(bencher: Bencher) {
        stop_turn(
            bencher,
            "execute_command",
            &[("command", "touch started; sleep 60")],
            |project| {
                while fs::remove_file(project.join("started")).is_err() {
                    std::thread::sleep(Duration::from_millis(5));
                }
            },
        );
    }
}

/// A hundredth of the lines has one of 1,000 known secrets.
#[divan::bench(args = [50, 5_000], sample_count = 20)]
fn masking_kilobytes(bencher: Bencher, kilobytes: usize) {
    let mut random = fastrand::Rng::with_seed(7);
    let mut value = || String::from_iter((0..40).map(|_| random.alphanumeric()));
    let values = Vec::from_iter((0..1000).map(|_| value()));
    let setting = |(n, value)| format!("SERVICE_{n}_TOKEN={value}\n");
    let mask = speed::masker(&String::from_iter(values.iter().enumerate().map(setting)));
    let mut text = String::new();
    for value in values.iter().cycle() {
        if text.len() >= kilobytes * 1000 {
            break;
        }
        text += &format!("{}login failed for {value}\n", source(99, 0));
    }
    bencher.with_inputs(|| text.clone()).bench_refs(&mask);
}
