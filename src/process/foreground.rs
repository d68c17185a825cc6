//! Lets this process stand back behind a child that has the terminal, and end as that does.

use std::process::{ExitCode, ExitStatus};

/// As in a shell, a signal counts as 128 and its number.
pub fn exit_code_like(status: ExitStatus) -> ExitCode {
    u8::try_from(shell_code(status)).map_or(ExitCode::FAILURE, ExitCode::from)
}

/// A shell gives 128 and the signal's number for a program that a signal has ended.
pub fn shell_code(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal;
    }
    status.code().unwrap_or(1)
}

/// Keeps Ctrl+C and Ctrl+\ from ending this process, while a child has the terminal. A handler is
/// not inherited, so the child still gets them.
pub fn leave_interrupts_to_child() -> std::io::Result<()> {
    #[cfg(unix)]
    for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGQUIT] {
        signal_hook::flag::register(signal, Default::default())?;
    }
    Ok(())
}
