//! Sends requests to the editor, and keeps what each answer is for.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, mpsc};

use agent_client_protocol_schema::v1::RequestId;
use serde::Serialize;
use serde_json::Value;

use super::rpc;
use crate::lock;

/// Who waits for an answer.
pub enum Waiter {
    /// The session with this id, which has asked for permission.
    Session(String),
    Thread(mpsc::Sender<Value>),
    Nobody,
}

/// The requests that the editor has yet to answer. Any thread can make one.
#[derive(Clone, Default)]
pub struct Requests(Arc<Mutex<Open>>);

#[derive(Default)]
struct Open {
    newest: i64,
    waiters: HashMap<i64, Waiter>,
}

impl Requests {
    /// Returns the request's id.
    pub fn send(&self, method: &str, parameters: impl Serialize, waiter: Waiter) -> i64 {
        let mut open = lock(&self.0);
        open.newest += 1;
        let id = open.newest;
        open.waiters.insert(id, waiter);
        drop(open);
        rpc::request(RequestId::Number(id), method, parameters);
        id
    }

    pub fn take_waiter(&self, id: i64) -> Waiter {
        lock(&self.0).waiters.remove(&id).unwrap_or(Waiter::Nobody)
    }
}
