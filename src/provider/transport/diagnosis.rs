//! Works out what to say when an HTTP request goes wrong.

use std::time::{Duration, SystemTime};

use reqwest::Response;
use reqwest::header::{HeaderMap, LOCATION};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use crate::net;
use crate::provider::failure::without_key;
use crate::provider::failure::{ProviderError, Remedy};
use crate::text::root_cause;

const MAX_ERROR_BODY_BYTES: usize = 64_000;
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);

pub fn silent(limit: Duration) -> ProviderError {
    ProviderError::transient(format!(
        "the server sent nothing new for {} s (limits.silence_seconds)",
        limit.as_secs()
    ))
}

pub fn unreachable(url: &Url, error: &reqwest::Error) -> ProviderError {
    let origin = url.origin().ascii_serialization();
    let cause = root_cause(error);
    if cause.contains("certificate") {
        let advice = if cause.contains("CaUsedAsEndEntity") {
            "The server's own certificate must have CA:FALSE."
        } else if cause.contains("for name") {
            "Use a name in base_url that the certificate lists."
        } else {
            "Name its authority in the provider's ca_file."
        };
        return ProviderError::fatal(format!("{origin} is not trusted: {cause}")).advise(advice);
    }
    ProviderError::transient(format!(
        "{origin} cannot be reached: {cause}. Check that the server runs, and the provider's \
         base_url."
    ))
}

/// Reads a response whose status is not a success.
pub async fn refusal(mut response: Response, key: Option<&str>) -> ProviderError {
    let status = response.status();
    if status.is_redirection()
        && let Some(location) = response.headers().get(LOCATION)
    {
        let location = String::from_utf8_lossy(location.as_bytes());
        let location = location.split('?').next().unwrap_or_default();
        return ProviderError::fatal(format!(
            "the server redirects to {location}; if you trust that address, change base_url"
        ));
    }
    let mut body = Vec::new();

    // The status says enough if the body never comes.
    let _ = timeout(
        ERROR_BODY_WAIT,
        net::read_body(&mut response, &mut body, MAX_ERROR_BODY_BYTES),
    )
    .await;
    // The key goes before the text is shortened, which could leave half of it.
    let text = without_key(&String::from_utf8_lossy(&body), key);
    let error = match serde_json::from_str(&text) {
        Ok(json) => json,
        Err(_) if is_html(&body) => Value::from("an HTML page"),
        Err(_) => Value::from(text),
    };
    let mut failure = ProviderError::reported(Some(status.as_u16()), &error);
    let forced = response
        .headers()
        .get("x-should-retry")
        .map(|value| value == "true");
    let asked = requested_wait(response.headers());
    failure.remedy = match (failure.remedy, forced) {
        (Remedy::Retry(_) | Remedy::SlowDown, Some(false)) => Remedy::None,
        (Remedy::Retry(_) | Remedy::SlowDown, _) if asked.is_some() => Remedy::Retry(asked),
        (Remedy::None | Remedy::Unknown, Some(true)) => Remedy::Retry(asked),
        (remedy, _) => remedy,
    };
    if status == reqwest::StatusCode::TOO_MANY_REQUESTS {
        failure.limit_ends_in = failure.limit_ends_in.or(asked);
    }
    failure.redact(key)
}

fn requested_wait(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let number = |name, unit: f64| {
        Duration::try_from_secs_f64(text(name)?.trim().parse::<f64>().ok()? * unit).ok()
    };
    let date = || {
        httpdate::parse_http_date(text("retry-after")?)
            .ok()?
            .duration_since(SystemTime::now())
            .ok()
    };
    number("retry-after-ms", 0.001)
        .or_else(|| number("retry-after", 1.0))
        .or_else(date)
}

fn is_html(body: &[u8]) -> bool {
    body.trim_ascii_start().starts_with(b"<")
}

/// Says what a successful response that held no event was instead, if that can be told.
pub fn not_a_stream(body: &[u8]) -> Option<ProviderError> {
    if is_html(body) {
        let advice = "Check the provider's base_url, which usually ends in /v1, and any proxy or \
                      sign-in page in between.";
        return Some(
            ProviderError::fatal("the server sent an HTML page where a stream should be")
                .advise(advice),
        );
    }
    let parsed = serde_json::from_slice::<Value>(body);
    if let Ok(json) = &parsed
        && !json["error"].is_null()
    {
        return Some(ProviderError::reported(None, json));
    }
    // The start of a first line, cut short, is not enough to tell.
    if body.trim_ascii_start().starts_with(b"{") && (parsed.is_ok() || body.len() > 1000) {
        return Some(ProviderError::fatal(
            "the server sent plain JSON where a stream should be. Check the provider's `api` and \
             base_url.",
        ));
    }
    None
}
