mod server;
mod terminal;
mod world;

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};
pub use server::*;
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

/// Python itself, since a version manager's shim is slow and needs the real home.
pub fn python() -> &'static str {
    static PYTHON: std::sync::LazyLock<String> = std::sync::LazyLock::new(|| {
        let output = std::process::Command::new("python3")
            .args(["-c", "import sys; print(sys.executable)"])
            .output()
            .unwrap();
        String::from_utf8(output.stdout).unwrap().trim().into()
    });
    &PYTHON
}

/// A PNG image of one pixel.
pub fn pixel() -> Vec<u8> {
    let mut bytes = Vec::new();
    image::DynamicImage::new_rgb8(1, 1)
        .write_to(std::io::Cursor::new(&mut bytes), image::ImageFormat::Png)
        .unwrap();
    bytes
}

/// Says that a test cannot run here. This goes past the capture of its output.
pub fn skip(why: &str) {
    let name = std::thread::current().name().unwrap_or_default().to_owned();
    let _ = std::io::Write::write_all(
        &mut std::io::stderr(),
        format!("{name} is skipped: {why}\n").as_bytes(),
    );
}

/// Skips a test for lack of a sandbox or of namespaces. CI forbids that, since a run that has
/// skipped those tests says nothing of what matters most.
pub fn skip_without_sandbox(why: &str) {
    let is_required =
        std::env::var_os("REDRAFT_TEST_NEEDS_SANDBOX").is_some_and(|value| value == "1");
    assert!(!is_required, "{why}, and REDRAFT_TEST_NEEDS_SANDBOX is set");
    skip(why);
}

/// Returns `None` where there is no sandbox, after checking that redraft says so.
pub fn sandboxed() -> Option<World> {
    let world = World::new();
    let output = world.turn([shell("touch .")]).outputs().remove(0);
    if output == "[No output.]" {
        return Some(world);
    }
    assert_has(output, "there is no sandbox here");
    skip_without_sandbox("there is no sandbox");
    None
}
