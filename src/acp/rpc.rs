//! Implements JSON-RPC, as lines on standard output.

use std::io::{self, Write};

use agent_client_protocol_schema::v1::{SessionNotification, SessionUpdate};
use serde::Serialize;
use serde_json::{Value, json};

/// Why a request from the editor failed.
#[derive(Debug, thiserror::Error)]
pub enum RpcError {
    #[error(transparent)]
    NotJson(serde_json::Error),
    #[error("redraft does not offer {0}")]
    NoSuchMethod(String),
    #[error("there is no such session; make or load one first")]
    NoSuchSession,
    #[error("{0}")]
    BadParameters(String),
    #[error("a turn is running; cancel it first")]
    Busy,
    #[error("{0}")]
    Failed(String),
}

impl RpcError {
    fn code(&self) -> i64 {
        match self {
            Self::NotJson(_) => -32700,
            Self::NoSuchMethod(_) => -32601,
            Self::NoSuchSession | Self::BadParameters(_) => -32602,
            Self::Busy | Self::Failed(_) => -32603,
        }
    }
}

/// A failure to write means that the editor has gone, and the end of its input follows.
fn send(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    let _ = io::stdout()
        .lock()
        .write_all(format!("{message}\n").as_bytes());
}

pub fn reply(id: Value, result: impl Serialize) {
    send(json!({ "id": id, "result": result }));
}

pub fn refuse(id: Value, error: &RpcError) {
    send(json!({ "id": id, "error": { "code": error.code(), "message": error.to_string() } }));
}

pub fn request(id: u64, method: &str, parameters: impl Serialize) {
    send(json!({ "id": id, "method": method, "params": parameters }));
}

pub fn update(session: &str, update: SessionUpdate) {
    send(
        json!({ "method": "session/update", "params": SessionNotification::new(session.to_owned(), update) }),
    );
}
