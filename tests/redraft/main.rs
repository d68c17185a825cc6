//! Tests through the real binary, with real files, a loopback server and a pseudo-terminal.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

#[cfg(unix)]
mod commands;
#[cfg(unix)]
mod consent;
mod context;
#[cfg(unix)]
mod custom_tools;
mod drafts;
#[cfg(unix)]
mod extensions;
mod failures;
#[cfg(debug_assertions)]
mod faults;
mod files;
mod first_run;
#[cfg(unix)]
mod guards;
#[cfg(unix)]
mod hunks;
#[cfg(unix)]
mod interface;
mod layering;
#[cfg(target_os = "linux")]
mod limits;
mod protocols;
mod provider;
#[cfg(unix)]
mod repositories;
#[cfg(unix)]
mod review;
#[cfg(target_os = "linux")]
mod sandbox;
mod searching;
#[cfg(target_os = "linux")]
mod soak;
mod storage;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "some of it serves tests that run only on Linux")
)]
mod support;
#[cfg(any(windows, target_os = "macos"))]
mod systems;
#[cfg(unix)]
mod terminal;
#[cfg(unix)]
mod undo;
mod usage;
mod web;
mod wrong_files;
