//! Lets redraft's own program serve as the sandbox's helpers, so that there is nothing to install.

use std::process::ExitCode;

/// Returns `None` unless this process was started as a helper.
#[cfg(target_os = "linux")]
pub fn run_as_helper() -> Option<ExitCode> {
    use super::container::linux::{init, keeper, report_failure};
    use super::sandbox::linux::{LAUNCH, launch};

    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let (role, arguments) = arguments.split_first()?;
    let outcome = match role.to_str()? {
        LAUNCH => return Some(launch(arguments)),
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
