//! `cargo bench --features internals`. docs/performance.md has the figures.
#![expect(clippy::unwrap_used, reason = "a benchmark that cannot be set up should stop")]

use std::fs;
use std::process::Command;

use divan::Bencher;
use redraft::internals;
use serde_json::json;

fn main() {
    divan::main();
}

fn source(lines: usize, salt: usize) -> String {
    (0..lines)
        .map(|n| format!("def step_{n}(x): return x * {} + len('item')\n", n + salt * usize::from(n % 10 == 0)))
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

#[divan::bench_group(sample_count = 20)]
mod search {
    use super::*;

    const FILES: [usize; 2] = [2_000, 20_000];

    #[divan::bench(args = FILES)]
    fn search_files(bencher: Bencher, files: usize) {
        let tree = tree(files);
        bencher.bench(|| internals::call_tool(tree.path(), "search_files", json!({ "pattern": "need.e" })));
    }

    #[divan::bench(args = FILES)]
    fn list_files(bencher: Bencher, files: usize) {
        let tree = tree(files);
        bencher.bench(|| internals::call_tool(tree.path(), "list_files", json!({})));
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
        bencher
            .bench(|| Command::new("rg").args(arguments).current_dir(tree.path()).output().expect("rg is installed"));
    }
}
