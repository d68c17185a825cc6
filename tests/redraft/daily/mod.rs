//! The interface in everyday use.

mod habits;
mod look;
mod meanwhile;
mod record;
mod sessions;
mod setups;

use crate::support::*;

const CTRL_C: &str = "\x03";
const CTRL_N: &str = "\x0e";
const CTRL_T: &str = "\x14";
const UP: &str = "\x1b[A";

/// A terminal in this mode, with a first prompt sent.
fn working(world: &World, mode: &str, answers: impl IntoIterator<Item = Answer>) -> Terminal {
    world.server.script(answers);
    world.terminal(&["--mode", mode, "go"], size(140, 40))
}

fn idle(world: &World, arguments: &[&str]) -> Terminal {
    let terminal = world.terminal(arguments, size(140, 40));
    terminal.see("Ask redraft");
    terminal
}

fn repository() -> World {
    let world = World::new();
    world.put("a.py", "one\ntwo\n");
    world.sh("git init -q -b main; git add .; git commit -qm one");
    world
}

/// The body of the request with this index, as text.
fn sent(world: &World, index: usize) -> String {
    world.server.requests()[index].body.to_string()
}

fn tools_offered(world: &World, index: usize) -> Vec<String> {
    let request = &world.server.requests()[index];
    let tools = request.body["tools"].as_array().unwrap().iter();
    tools
        .map(|tool| tool["function"]["name"].as_str().unwrap().into())
        .collect()
}
