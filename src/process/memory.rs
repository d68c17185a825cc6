/// glibc keeps what was freed, so reading a long session once would leave the process that large for good.
pub fn return_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[expect(unsafe_code, reason = "no safe wrapper is worth a dependency")]
    // SAFETY: it takes no pointer, locks what it touches, and may be called at any time.
    unsafe {
        libc::malloc_trim(0);
    }
}
