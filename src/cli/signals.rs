//! Turns the system's signals into requests to reload or to end.

use anyhow::{Context, Result};

use crate::agent::{Agents, Ready};

/// A signal is what the process is asked to do from outside.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signal {
    #[cfg_attr(windows, expect(dead_code, reason = "Windows has no SIGHUP"))]
    Reload,
    End,
}

/// A signal is for this agent, and for each that is added to the result.
pub fn pass_on(agent: &Ready) -> Result<Agents> {
    let agents = Agents::default();
    agents.add(agent.handle());
    let all = agents.clone();
    let listening = listen(move |signal| match signal {
        Signal::Reload => all.reload(),
        Signal::End => all.quit(),
    });
    listening.context("signals cannot be handled")?;
    Ok(agents)
}

#[cfg(unix)]
pub fn listen(notify: impl Fn(Signal) + Send + 'static) -> std::io::Result<()> {
    use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    let has_terminal = || std::fs::File::open("/dev/tty").is_ok();
    let had_terminal = has_terminal();
    let mut signals = signal_hook::iterator::Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    let listen = move || {
        let mut ending = false;
        for signal in &mut signals {
            match signal {
                SIGHUP if !had_terminal || has_terminal() => notify(Signal::Reload),
                SIGINT | SIGQUIT if crate::tui::is_lent() => {}
                // The terminal is gone. That does not count as the user asking.
                SIGHUP => notify(Signal::End),
                // The user has asked twice, so something is stuck, and they should not have to wait
                // for it.
                _ if ending => {
                    super::common::abandon();
                    std::process::exit(super::common::INTERRUPTED.into());
                }
                _ => {
                    ending = true;
                    notify(Signal::End);
                }
            }
        }
    };
    std::thread::Builder::new()
        .name("signals".into())
        .spawn(listen)
        .map(drop)
}

/// There is no signal for a reload: that happens before each turn, and on `/reload`.
#[cfg(windows)]
pub fn listen(notify: impl Fn(Signal) + Send + 'static) -> std::io::Result<()> {
    use tokio::signal::windows::{ctrl_break, ctrl_c, ctrl_close};
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let (mut interrupt, mut stop, mut close) = {
        let _entered = runtime.enter();
        (ctrl_c()?, ctrl_break()?, ctrl_close()?)
    };
    let listen = async move {
        loop {
            tokio::select! {
                _ = interrupt.recv() => if crate::tui::is_lent() { continue },
                _ = stop.recv() => {}
                _ = close.recv() => {}
            }
            notify(Signal::End);
        }
    };
    std::thread::Builder::new()
        .name("signals".into())
        .spawn(move || runtime.block_on(listen))
        .map(drop)
}
