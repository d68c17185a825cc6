//! Lets a test fail any one step of I/O. A release build has none of it.

#[cfg(not(debug_assertions))]
#[inline(always)]
pub fn check(_: &str) -> std::io::Result<()> {
    Ok(())
}

/// `REDRAFT_TEST_FAULT` is `STEP ERRNO once|onwards|kill`, with steps counted from 0. Each fault is
/// told on standard error. With `kill`, the process ends at that step and runs no destructor.
#[cfg(debug_assertions)]
pub fn check(step: &str) -> std::io::Result<()> {
    use std::io::Write;
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    static STEPS_TAKEN: AtomicUsize = AtomicUsize::new(0);
    static FAULT: LazyLock<Option<(usize, i32, String)>> = LazyLock::new(|| {
        let fault = std::env::var("REDRAFT_TEST_FAULT").ok()?;
        let mut words = fault.split(' ');
        Some((
            words.next()?.parse().ok()?,
            words.next()?.parse().ok()?,
            words.next()?.into(),
        ))
    });
    let Some((faulty_step, code, kind)) = &*FAULT else {
        return Ok(());
    };
    let this_step = STEPS_TAKEN.fetch_add(1, Ordering::Relaxed);
    if this_step < *faulty_step || (this_step > *faulty_step && kind == "once") {
        return Ok(());
    }
    // Nobody reads what a detached turn writes.
    let _ = writeln!(std::io::stderr(), "fault: {step}");
    if kind == "kill" {
        std::process::exit(*code);
    }
    Err(std::io::Error::from_raw_os_error(*code))
}
