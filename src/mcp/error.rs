//! Says why a request to a server has no result.

use std::error::Error;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::AuthRequiredError;

use crate::text::excerpt;

#[derive(Debug, thiserror::Error)]
pub enum RequestError {
    #[error("the MCP server {server} is not connected")]
    NotConnected { server: String },
    #[error(transparent)]
    Parameters(#[from] serde_json::Error),
    #[error("the MCP server {server} gave no answer in {} s (limits.command_seconds)", limit.as_secs())]
    TimedOut { server: String, limit: Duration },
    #[error(
        "the MCP server {0} no longer takes the stored sign-in. The user has to run `redraft mcp \
         {0}`, and then /mcp reconnect {0}"
    )]
    NeedsSignIn(String),
    #[error("the MCP server {server} failed: {message}")]
    Failed { server: String, message: String },
}

impl RequestError {
    pub fn failed(server: &str, why: impl ToString) -> Self {
        Self::Failed {
            server: server.into(),
            message: excerpt(&why.to_string(), 600),
        }
    }

    pub fn of_service(server: &str, error: &ServiceError) -> Self {
        if needs_sign_in(error) {
            Self::NeedsSignIn(server.into())
        } else {
            Self::failed(server, error)
        }
    }
}

pub fn needs_sign_in(error: &(dyn Error + 'static)) -> bool {
    std::iter::successors(Some(error), |error| (*error).source()).any(|cause| {
        cause.is::<AuthRequiredError>()
            || matches!(
                cause.downcast_ref(),
                Some(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_))
            )
    })
}
