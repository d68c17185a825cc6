//! Makes sure that no group outlives redraft, on the ways out that run no destructor too.

use std::io::{self, PipeWriter, Write};
use std::sync::Mutex;

/// The script keeps the last list of sessions that it is sent, and kills them when its input ends.
/// `pkill` also finds the groups that were started inside a session.
const SCRIPT: &str = r#"trap '' HUP INT TERM
while read -r line; do sessions=$line; done
for id in $sessions; do kill -s KILL -- "-$id"; pkill -KILL -s "$id"; done"#;

static WATCHDOG: Mutex<Watchdog> = Mutex::new(Watchdog {
    sessions: Vec::new(),
    input: None,
});

/// A small shell that waits beside redraft, since after SIGKILL only another process can act.
struct Watchdog {
    sessions: Vec<u32>,
    /// There is none before the first group starts, nor on Windows, where a job object does this.
    input: Option<PipeWriter>,
}

impl Watchdog {
    fn send_sessions(&mut self) {
        if self.input.is_none() && cfg!(unix) {
            self.input = start()
                .inspect_err(|error| tracing::warn!(%error, "no watchdog"))
                .ok();
        }
        let ids: Vec<String> = self.sessions.iter().map(u32::to_string).collect();
        if let Some(input) = &mut self.input
            && input
                .write_all(format!("{}\n", ids.join(" ")).as_bytes())
                .is_err()
        {
            self.input = None;
        }
    }
}

pub fn watch(session: u32) {
    let mut watchdog = crate::lock(&WATCHDOG);
    watchdog.sessions.push(session);
    watchdog.send_sessions();
}

pub fn forget(session: u32) {
    let mut watchdog = crate::lock(&WATCHDOG);
    watchdog.sessions.retain(|&id| id != session);
    watchdog.send_sessions();
}

pub fn sessions() -> Vec<u32> {
    crate::lock(&WATCHDOG).sessions.clone()
}

fn start() -> io::Result<PipeWriter> {
    use std::process::{Command, Stdio};

    let (reader, writer) = io::pipe()?;
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", SCRIPT, "redraft-watchdog"])
        .current_dir("/")
        .env_clear()
        .stdin(reader)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    // A kill of redraft's whole group must not take the watchdog along.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.spawn()?;
    Ok(writer)
}
