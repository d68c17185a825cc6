mod server;
#[cfg(unix)]
mod terminal;
mod world;

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};
pub use server::*;
#[cfg(unix)]
pub use terminal::*;
pub use world::*;

/// Generous, since it only bounds a test that is already failing.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "timed out waiting for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: &str) {
    assert!(
        text.as_ref().contains(part),
        "{part:?} is not in:\n{}",
        text.as_ref()
    );
}

pub fn numbered(lines: usize) -> String {
    (0..lines).map(|n| format!("value_{n} = {n}\n")).collect()
}

/// A zombie counts as gone: only its parent could do more about it.
#[cfg(unix)]
pub fn is_running(process: &str) -> bool {
    let state = std::process::Command::new("ps")
        .args(["-o", "stat=", "-p", process.trim()])
        .output()
        .unwrap()
        .stdout;
    state
        .trim_ascii()
        .first()
        .is_some_and(|&state| state != b'Z')
}

/// The long tests then run at their full size.
pub fn is_thorough() -> bool {
    std::env::var_os("REDRAFT_TEST_THOROUGH").is_some()
}
