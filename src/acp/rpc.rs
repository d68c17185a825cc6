//! Implements JSON-RPC, as lines on standard output.

use std::io::{self, Write};

use agent_client_protocol_schema::v1::{
    Error, ErrorCode, JsonRpcMessage, Notification, Request, RequestId, Response,
    SessionNotification, SessionUpdate,
};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// One line from the editor.
#[derive(Deserialize)]
#[serde(untagged)]
pub enum Incoming {
    Request(Request<Value>),
    Notification(Notification<Value>),
    Response(Response<Value, Value>),
}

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
    fn code(&self) -> ErrorCode {
        match self {
            Self::NotJson(_) => ErrorCode::ParseError,
            Self::NoSuchMethod(_) => ErrorCode::MethodNotFound,
            Self::NoSuchSession | Self::BadParameters(_) => ErrorCode::InvalidParams,
            Self::Busy | Self::Failed(_) => ErrorCode::InternalError,
        }
    }
}

/// A failure to write means that the editor has gone, and the end of its input follows.
fn send(message: impl Serialize) {
    if let Ok(line) = serde_json::to_string(&JsonRpcMessage::wrap(message)) {
        let _ = io::stdout().lock().write_all((line + "\n").as_bytes());
    }
}

pub fn reply(id: RequestId, result: impl Serialize) {
    send(Response::<_, Error>::Result { id, result });
}

pub fn refuse(id: RequestId, error: &RpcError) {
    let error = Error::new(error.code().into(), error.to_string());
    send(Response::<(), _>::Error { id, error });
}

pub fn request(id: RequestId, method: &str, parameters: impl Serialize) {
    send(Request {
        id,
        method: method.into(),
        params: Some(parameters),
    });
}

pub fn update(session: &str, update: SessionUpdate) {
    let params = Some(SessionNotification::new(session.to_owned(), update));
    send(Notification {
        method: "session/update".into(),
        params,
    });
}
