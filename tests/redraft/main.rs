//! Tests through the real binary, with real files, a loopback server and a pseudo-terminal.
#![expect(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod answer_schema;
mod commands;
mod compaction;
#[cfg(unix)]
mod composer;
#[cfg(unix)]
mod consent;
mod context;
#[cfg(unix)]
mod custom_tools;
mod daily;
#[cfg(unix)]
mod detach;
mod drafts;
mod editor;
#[cfg(unix)]
mod extensions;
mod failures;
#[cfg(debug_assertions)]
mod faults;
mod files;
mod first_run;
#[cfg(unix)]
mod guards;
mod hosted;
mod hunks;
#[cfg(unix)]
mod import;
#[cfg(target_os = "linux")]
mod install;
mod interface;
#[cfg(unix)]
mod language_servers;
mod layering;
#[cfg(target_os = "linux")]
mod limits;
mod manual;
#[cfg(unix)]
mod mcp;
#[cfg(unix)]
mod other_agents;
mod patches;
#[cfg(unix)]
mod plain;
mod protocols;
mod provider;
mod reading;
#[cfg(unix)]
mod repositories;
mod review;
#[cfg(target_os = "linux")]
mod sandbox;
mod searching;
#[cfg(unix)]
mod secrets;
#[cfg(unix)]
mod side_questions;
mod sign_in;
#[cfg(target_os = "linux")]
mod soak;
mod stage;
mod storage;
mod stored_homes;
#[cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "some of it serves tests that run only on Linux")
)]
mod support;
#[cfg(any(windows, target_os = "macos"))]
mod systems;
#[cfg(unix)]
mod terminal;
mod undo;
mod usage;
mod web;
mod web_search;
mod wrong_files;
