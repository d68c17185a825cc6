//! Lets a test fail any one step of I/O. A release build has none of it.

#[cfg(not(debug_assertions))]
#[inline(always)]
pub fn check(_: &str) -> std::io::Result<()> {
    Ok(())
}

/// `REDRAFT_TEST_FAULT` is `STEP ERRNO once|onwards`, with steps counted from 0. Each fault is told on standard error.
#[cfg(debug_assertions)]
pub fn check(step: &str) -> std::io::Result<()> {
    use std::sync::LazyLock;
    use std::sync::atomic::{AtomicUsize, Ordering};

    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    static FAULT: LazyLock<Option<(usize, i32, bool)>> = LazyLock::new(|| {
        let fault = std::env::var("REDRAFT_TEST_FAULT").ok()?;
        let mut words = fault.split(' ');
        Some((words.next()?.parse().ok()?, words.next()?.parse().ok()?, words.next()? == "onwards"))
    });
    match (*FAULT, TAKEN.fetch_add(1, Ordering::Relaxed)) {
        (Some((at, code, onwards)), now) if now == at || (onwards && now > at) => {
            eprintln!("fault: {step}");
            Err(std::io::Error::from_raw_os_error(code))
        }
        _ => Ok(()),
    }
}
