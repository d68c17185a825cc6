#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    Reload,
    End,
}

#[cfg(unix)]
pub fn listen(tell: impl Fn(Signal) + Send + 'static) -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    let has_terminal = || std::fs::File::open("/dev/tty").is_ok();
    let had_terminal = has_terminal();
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let listen = move || {
        let mut ending = false;
        for signal in &mut signals {
            match signal {
                SIGHUP if !had_terminal || has_terminal() => tell(Signal::Reload),
                SIGINT | SIGQUIT if crate::tui::is_lent() => {}
                // Asked twice: something is stuck, and the user should not have to wait for it.
                SIGINT | SIGQUIT | SIGTERM if std::mem::replace(&mut ending, true) => {
                    super::abandon();
                    std::process::exit(super::INTERRUPTED.into());
                }
                _ => tell(Signal::End),
            }
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(listen).map(drop)
}

#[cfg(not(unix))]
pub fn listen(tell: impl Fn(Signal) + Send + 'static) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listen = move || {
        while runtime.block_on(tokio::signal::ctrl_c()).is_ok() {
            tell(Signal::End);
        }
    };
    std::thread::Builder::new().name("signals".into()).spawn(listen).map(drop)
}
