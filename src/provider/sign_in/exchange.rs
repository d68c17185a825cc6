//! Makes the requests to a provider's sign-in server.

use std::time::Duration;

use futures_util::future::BoxFuture;
use oauth2::{AsyncHttpClient, HttpRequest, HttpResponse};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use url::Url;

use super::SignInError;
use crate::config::{Limits, ModelChoice, SignIn};
use crate::net;
use crate::provider::http_setup;
use crate::text::{excerpt, root_cause};

const MAX_BYTES: usize = 1_000_000;
/// Other instances wait for a renewal, so it may not take long.
const LONGEST_REQUEST: Duration = Duration::from_secs(30);

/// The way to one sign-in server, through the provider's own proxy and certificates.
pub struct Exchange {
    client: Client,
    server: Url,
    longest_request: Duration,
}

impl Exchange {
    pub fn new(
        model: &ModelChoice,
        sign_in: &SignIn,
        limits: &Limits,
    ) -> Result<Self, SignInError> {
        let client = http_setup::client(&sign_in.server, model, limits)
            .map_err(|error| SignInError::Setup(error.to_string()))?;
        Ok(Self {
            client,
            server: sign_in.server.clone(),
            longest_request: limits.silence().min(LONGEST_REQUEST),
        })
    }

    pub fn origin(&self) -> String {
        self.server.origin().ascii_serialization()
    }

    pub fn address(&self, path: &str) -> Url {
        let mut address = self.server.clone();
        address.set_path(path);
        address
    }

    pub async fn get(&self, path: &str) -> Result<Value, SignInError> {
        self.send(self.client.get(self.address(path))).await
    }

    pub async fn post_json(&self, path: &str, body: &Value) -> Result<Value, SignInError> {
        self.post(path, "application/json", body.to_string()).await
    }

    pub async fn post_form(
        &self,
        path: &str,
        fields: &[(&str, &str)],
    ) -> Result<Value, SignInError> {
        let body = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(fields)
            .finish();
        self.post(path, "application/x-www-form-urlencoded", body)
            .await
    }

    async fn post(
        &self,
        path: &str,
        content_type: &str,
        body: String,
    ) -> Result<Value, SignInError> {
        self.send(
            self.client
                .post(self.address(path))
                .header(CONTENT_TYPE, content_type)
                .body(body),
        )
        .await
    }

    async fn send(&self, request: RequestBuilder) -> Result<Value, SignInError> {
        let unreachable = |why: String| {
            SignInError::Unreachable(format!("{} cannot be reached: {why}", self.origin()))
        };
        let mut response = request
            .timeout(self.longest_request)
            .send()
            .await
            .map_err(|error| unreachable(root_cause(&error)))?;
        let mut body = Vec::new();
        net::read_body(&mut response, &mut body, MAX_BYTES)
            .await
            .map_err(|error| unreachable(root_cause(&error)))?;
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        let status = response.status();
        if status.is_success() {
            return Ok(answer);
        }
        if status.is_server_error() || status.as_u16() == 429 {
            return Err(unreachable(format!("it answered {status}")));
        }
        let error = &answer["error"];
        let code = error
            .as_str()
            .or(error["code"].as_str())
            .unwrap_or(status.as_str());
        let words = answer["error_description"]
            .as_str()
            .or(error["message"].as_str())
            .unwrap_or(code);
        Err(SignInError::Refused {
            code: code.into(),
            words: excerpt(words, 300),
        })
    }
}

/// `oauth2` sends its forms through this, so that they get our proxy, limits and errors.
impl<'a> AsyncHttpClient<'a> for Exchange {
    type Error = SignInError;
    type Future = BoxFuture<'a, Result<HttpResponse, SignInError>>;

    fn call(&'a self, request: HttpRequest) -> Self::Future {
        let (head, body) = request.into_parts();
        let request = self
            .client
            .post(head.uri.to_string())
            .headers(head.headers)
            .body(body);
        Box::pin(async move {
            Ok(HttpResponse::new(
                self.send(request).await?.to_string().into(),
            ))
        })
    }
}
