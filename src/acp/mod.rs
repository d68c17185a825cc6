//! Implements `redraft acp`: the Agent Client Protocol, as JSON-RPC lines on standard input and
//! output.

mod buffers;
mod content;
mod options;
mod permission;
mod requests;
mod review;
mod rpc;
mod server;
mod session;
mod updates;

use std::io::{self, BufRead, Read};
use std::sync::mpsc::{self, Sender};

use agent_client_protocol_schema::v1::RequestId;
use rpc::RpcError;
pub use server::Input;
use server::Server;

use crate::agent::Launch;

const MAX_LINE_BYTES: u64 = 64_000_000;

/// Serves an editor until its input ends. `listen` is given the way to pass on signals.
pub fn serve(
    launch: Launch,
    listen: impl FnOnce(Sender<Input>) -> io::Result<()>,
) -> io::Result<()> {
    let (inputs, received) = mpsc::channel();
    listen(inputs.clone())?;
    let lines = inputs.clone();
    std::thread::Builder::new()
        .name("editor".into())
        .spawn(move || read_lines(&lines))?;

    let mut server = Server::new(launch, inputs);
    let mut is_ending = false;
    for input in received {
        match input {
            Input::Line(line) if is_ending || line.trim_ascii().is_empty() => {}
            Input::Line(line) => match serde_json::from_slice(&line) {
                Ok(message) => server.on_message(message),
                Err(error) => rpc::refuse(RequestId::Null, &RpcError::NotJson(error)),
            },
            Input::Agent(id, event) => server.on_event(&id, *event),
            Input::Reload => {
                for agent in server.agents() {
                    agent.reload();
                }
            }
            Input::End => {
                is_ending = true;
                for agent in server.agents() {
                    agent.quit();
                }
            }
        }
        if is_ending && server.agents().next().is_none() {
            break;
        }
    }
    Ok(())
}

fn read_lines(inputs: &Sender<Input>) {
    loop {
        let mut line = Vec::new();
        match io::stdin()
            .lock()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
        {
            Ok(1..) => drop(inputs.send(Input::Line(line))),
            Ok(0) | Err(_) => return drop(inputs.send(Input::End)),
        }
    }
}
