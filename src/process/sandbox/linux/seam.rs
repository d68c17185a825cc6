//! Lets the tests of a debug build pretend that the kernel can do less than it can.

pub const SEAM_VARIABLE: &str = "REDRAFT_TEST_SANDBOX";

/// A kernel that a test can ask for.
#[derive(Clone, Copy)]
pub enum Pretence {
    /// User namespaces are refused, as on Ubuntu 24.04.
    NoNamespaces,
    /// They are refused to all programs but `bwrap`, as on Ubuntu 26.04.
    OnlyBwrap,
    /// Landlock knows neither signals nor Unix sockets, as in Linux 6.2.
    OldLandlock,
    NoLandlock,
    /// No call can be held, as when redraft itself runs in a sandbox that holds them.
    NoListener,
}

impl Pretence {
    pub fn is_on(self) -> bool {
        let name = match self {
            Self::NoNamespaces => "no-namespaces",
            Self::OnlyBwrap => "only-bwrap",
            Self::OldLandlock => "old-landlock",
            Self::NoLandlock => "no-landlock",
            Self::NoListener => "no-listener",
        };
        cfg!(debug_assertions)
            && std::env::var(SEAM_VARIABLE).is_ok_and(|names| names.contains(name))
    }
}
