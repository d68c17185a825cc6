//! One HTTP request, and what to say when it goes wrong.

use std::sync::OnceLock;
use std::time::{Duration, SystemTime};

use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue, LOCATION};
use reqwest::{Client, Response};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::stream::Source;
use super::{Failure, Remedy};
use crate::config::{Limits, ModelChoice};
use crate::net::{self, root_cause};

const ERROR_BODY_BYTES: usize = 64_000;
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);

/// The client is built on first use: loading certificates would delay the first frame.
#[derive(Default)]
pub(super) struct Http(OnceLock<Result<Client, Failure>>);

impl Http {
    pub async fn post(
        &self,
        model: &ModelChoice,
        path: &str,
        body: String,
        limits: &Limits,
    ) -> Result<Source, Failure> {
        let client = self.0.get_or_init(|| client(&model.base_url, limits)).clone()?;
        let mut url = model.base_url.clone();
        url.set_path(&format!("{}/{path}", url.path().trim_end_matches('/')));
        let variable = model.settings.api_key_env.as_deref();
        let key = variable
            .and_then(|name| std::env::var(name).ok())
            .map(|key| key.trim().to_owned())
            .filter(|key| !key.is_empty());

        tracing::info!(model = model.name(), bytes = body.len(), "request");
        let mut request = client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(body);
        if let Some(key) = &key {
            HeaderValue::from_str(key)
                .map_err(|_| Failure::fatal("the key holds a character that no key has; set it again"))?;
            request = request.bearer_auth(key);
        }
        let response = timeout(limits.silence(), request.send()).await.map_err(|_| silent(limits.silence()))?;
        let response = response.map_err(|error| unreachable(&url, &error))?;
        if response.status().is_success() {
            return Ok(Source::Http { response, key });
        }
        let advice = match (response.status().as_u16(), variable, &key) {
            (401 | 403, Some(name), Some(_)) => format!("Check the key in {name}."),
            (401 | 403, Some(name), None) => format!("{name} is not set: put the key in it."),
            (401 | 403, None, _) => {
                format!("Name the variable with the key in providers.{}.api_key_env.", model.provider)
            }
            _ => String::new(),
        };
        Err(refusal(response, key.as_deref()).await.advise(&advice))
    }
}

fn client(url: &Url, limits: &Limits) -> Result<Client, Failure> {
    net::client(url, limits.connect())
        .build()
        .map_err(|error| Failure::fatal(format!("HTTP cannot be set up: {}", root_cause(&error))))
}

pub(super) fn silent(limit: Duration) -> Failure {
    Failure::passing(format!("the server sent nothing new for {} s (limits.silence_seconds)", limit.as_secs()))
}

fn unreachable(url: &Url, error: &reqwest::Error) -> Failure {
    let (origin, cause) = (url.origin().ascii_serialization(), root_cause(error));
    if cause.contains("certificate") {
        return Failure::fatal(format!(
            "{origin} is not trusted: {cause}. Add its authority to the system's certificates."
        ));
    }
    Failure::passing(format!(
        "{origin} cannot be reached: {cause}. Check that the server runs, and the provider's base_url."
    ))
}

async fn refusal(mut response: Response, key: Option<&str>) -> Failure {
    let status = response.status();
    if let Some(location) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
        let location = String::from_utf8_lossy(location.as_bytes());
        let location = location.split('?').next().unwrap_or_default();
        return Failure::fatal(format!(
            "the server redirects to {location}; if you trust that address, change base_url"
        ));
    }
    let mut body = Vec::new();

    // The status says enough if the body never comes.
    let _ = timeout(ERROR_BODY_WAIT, net::read_body(&mut response, &mut body, ERROR_BODY_BYTES)).await;
    // The key goes before the text is shortened, which could leave half of it.
    let text = Failure::fatal(String::from_utf8_lossy(&body)).without(key).message;
    let plain = || Value::from(if is_html(&body) { "an HTML page" } else { text.as_str() });
    let mut failure =
        Failure::reported(Some(status.as_u16()), &serde_json::from_str(&text).unwrap_or_else(|_| plain()));
    let forced = response.headers().get("x-should-retry").map(|value| value == "true");
    if failure.remedy != Remedy::Shorten {
        let retry = forced.unwrap_or(failure.remedy != Remedy::None);
        failure.remedy = if retry { Remedy::Retry(requested_wait(response.headers())) } else { Remedy::None };
    }
    failure.without(key)
}

fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let number = |name, unit: f64| Duration::try_from_secs_f64(text(name)?.trim().parse::<f64>().ok()? * unit).ok();
    let date = || httpdate::parse_http_date(text("retry-after")?).ok()?.duration_since(SystemTime::now()).ok();
    number("retry-after-ms", 0.001).or_else(|| number("retry-after", 1.0)).or_else(date)
}

fn is_html(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<")
}

/// What a successful response that held no event was instead, if that can be told.
pub(super) fn not_a_stream(body: &[u8]) -> Option<Failure> {
    if is_html(body) {
        let advice =
            "Check the provider's base_url, which usually ends in /v1, and any proxy or sign-in page in between.";
        return Some(Failure::fatal("the server sent an HTML page where a stream should be").advise(advice));
    }
    match serde_json::from_slice::<Value>(body) {
        Ok(json) if !json["error"].is_null() => Some(Failure::reported(None, &json)),
        _ => body.trim_ascii_start().starts_with(b"{").then(|| {
            Failure::fatal(
                "the server sent plain JSON where a stream should be. Check the provider's `api` and base_url.",
            )
        }),
    }
}
