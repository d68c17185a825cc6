//! Lets redraft's own program serve as its helpers, so that there is nothing to install.

use std::ffi::{OsStr, OsString};
use std::io::{self, PipeReader, Write};
use std::process::{Child, Command, ExitCode, Stdio};

/// Returns `None` unless this process was started as a helper.
#[cfg(target_os = "linux")]
pub fn run_as_helper() -> Option<ExitCode> {
    use super::container::linux::{enter, init, keeper, report_failure};
    use super::sandbox::linux::{LAUNCH, launch};

    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (role, arguments) = arguments.split_first()?;
    let outcome = match role.to_str()? {
        LAUNCH => return Some(launch(arguments)),
        enter::ARGUMENT => return Some(enter::run(arguments)),
        keeper::ARGUMENT => keeper::run(arguments),
        init::ARGUMENT => init::run(arguments),
        _ => return None,
    };
    if let Err(error) = outcome {
        report_failure(&error);
        return Some(ExitCode::FAILURE);
    }
    Some(ExitCode::SUCCESS)
}

#[cfg(not(target_os = "linux"))]
pub fn run_as_helper() -> Option<ExitCode> {
    None
}

/// Starts redraft's own program, which has to call [`leave_terminal`]. It is given this input, and writes
/// all its output to the pipe that comes with it.
pub fn start_in_background(
    arguments: &[OsString],
    input: &[u8],
) -> io::Result<(Child, PipeReader)> {
    let (output, its_output) = io::pipe()?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(its_output.try_clone()?)
        .stderr(its_output);
    #[cfg(windows)]
    {
        const DETACHED_PROCESS_IN_NEW_GROUP: u32 = 0x208;
        std::os::windows::process::CommandExt::creation_flags(
            &mut command,
            DETACHED_PROCESS_IN_NEW_GROUP,
        );
    }
    let mut child = command.spawn()?;
    if let Some(mut pipe) = child.stdin.take() {
        // A program that has ended says why in its output.
        let _ = pipe.write_all(input);
    }
    Ok((child, output))
}

/// Keeps the signals of the terminal, and its closing, from reaching this process.
pub fn leave_terminal() -> io::Result<()> {
    #[cfg(unix)]
    rustix::process::setsid()?;
    Ok(())
}

/// Starts redraft's own program for a chore that may outlast this process. Nothing waits for it.
pub fn start_detached(arguments: &[&OsStr]) -> io::Result<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(arguments)
        .current_dir(std::env::temp_dir())
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    std::thread::Builder::new().spawn(move || child.wait())?;
    Ok(())
}
