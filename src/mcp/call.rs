//! Follows one call of a server's tool to its result.

use std::time::Duration;

use rmcp::model::{CallToolRequest, CancelledNotificationParam, ClientRequest, RequestId};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient};
use serde_json::{Map, Value, json};

use super::error::RequestError;
use super::listener::CallEvent;
use super::questions::User;
use super::state::Offering;
use crate::effect::RemoteCall;
use crate::text::excerpt;

/// A server may ask for the call to be made again at most this many times.
const MAX_ROUNDS: u32 = 20;
/// A round that asks nothing is a server's way to say "not yet", so the next waits a little.
const PAUSE_PER_ROUND: Duration = Duration::from_millis(100);

/// The call fails once the server has been silent for `patience`. Dropping the future cancels it at
/// the server.
pub async fn run(
    call: &RemoteCall,
    offering: &Offering,
    patience: Duration,
    user: &User<'_>,
) -> Result<Value, RequestError> {
    let first = json!({ "name": call.tool, "arguments": call.arguments });
    let mut parameters = first.clone();
    for round in 0..MAX_ROUNDS {
        let result = send(&call.server, parameters, offering, patience, user).await?;
        if result["resultType"] != "input_required" {
            offering.listener.wait_until_listed().await;
            return Ok(result);
        }
        parameters = first.clone();
        if let Some(state) = result.get("requestState") {
            parameters["requestState"] = state.clone();
        }
        let mut answers = Map::new();
        for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
            if request["method"] != "elicitation/create" {
                return Err(RequestError::failed(
                    &call.server,
                    format!(
                        "it needs {}, which redraft does not offer",
                        request["method"]
                    ),
                ));
            }
            answers.insert(
                key.clone(),
                user.answer(&call.server, &request["params"]).await,
            );
        }
        if answers.is_empty() {
            tokio::time::sleep(PAUSE_PER_ROUND * round).await;
        } else {
            parameters["inputResponses"] = answers.into();
        }
    }
    Err(RequestError::failed(
        &call.server,
        format!("it had no result after {MAX_ROUNDS} rounds"),
    ))
}

async fn send(
    server: &str,
    parameters: Value,
    offering: &Offering,
    patience: Duration,
    user: &User<'_>,
) -> Result<Value, RequestError> {
    let timed_out = || RequestError::TimedOut {
        server: server.into(),
        limit: patience,
    };
    let mut words = offering.listener.follow_call();
    let request =
        ClientRequest::CallToolRequest(CallToolRequest::new(serde_json::from_value(parameters)?));
    let sent = tokio::time::timeout(
        patience,
        offering
            .peer
            .send_cancellable_request(request, PeerRequestOptions::no_options()),
    );
    let handle = sent
        .await
        .map_err(|_| timed_out())?
        .map_err(|error| RequestError::of_service(server, &error))?;
    let token = handle.progress_token.clone();
    let mut unanswered = Unanswered {
        peer: offering.peer.clone(),
        id: Some(handle.id.clone()),
    };
    let mut response = std::pin::pin!(handle.await_response());
    let mut silence = std::pin::pin!(tokio::time::sleep(patience));
    loop {
        tokio::select! {
            biased;
            response = &mut response => {
                unanswered.id = None;
                return response.map(|result| json!(result)).map_err(|error| RequestError::of_service(server, &error));
            }
            Some(word) = words.recv() => match word {
                CallEvent::Progress(of, text) if of == token => (user.show_progress)(excerpt(&text, 300)),
                CallEvent::Progress(..) => continue,
                CallEvent::Question(request, reply) => drop(reply.send(user.answer(server, &request).await)),
            },
            () = &mut silence => return Err(timed_out()),
        }
        silence.set(tokio::time::sleep(patience));
    }
}

/// Tells the server if nobody waits for the answer to a request any more.
struct Unanswered {
    peer: Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for Unanswered {
    fn drop(&mut self) {
        if let Some(id) = self.id.take() {
            let peer = self.peer.clone();
            tokio::spawn(async move {
                peer.notify_cancelled(CancelledNotificationParam::new(Some(id), None))
                    .await
            });
        }
    }
}
