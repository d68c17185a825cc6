//! One HTTP request, and what to say when it goes wrong.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Certificate, Client, Proxy, Response, StatusCode};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use super::stream::Source;
use super::{ProviderError, Remedy, dialects, key};
use crate::config::{Api, Limits, ModelChoice};
use crate::files::{expand_home, read_authored};
use crate::net::{self, root_cause};

const ERROR_BODY_BYTES: usize = 64_000;
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);
const LISTING_BYTES: usize = 20_000_000;
/// A key from a command may be a token that runs out.
const KEY_LIFE: Duration = Duration::from_secs(300);

#[derive(Default)]
pub(super) struct Http {
    /// Built on first use: loading certificates would delay the first frame.
    client: OnceLock<Result<Client, ProviderError>>,
    key: Mutex<Option<(String, Instant)>>,
    /// Which of the readings of the base URL has answered.
    base: AtomicUsize,
}

impl Http {
    pub fn with_key(key: Option<String>) -> Self {
        Self { key: Mutex::new(key.map(|key| (key, Instant::now()))), ..Self::default() }
    }

    fn held_key(&self) -> std::sync::MutexGuard<'_, Option<(String, Instant)>> {
        crate::lock(&self.key)
    }

    pub fn last_key(&self) -> Option<String> {
        self.held_key().clone().map(|(key, _)| key)
    }

    pub async fn key(&self, model: &ModelChoice) -> Result<Option<String>, ProviderError> {
        if self.held_key().as_ref().is_none_or(|(_, since)| since.elapsed() > KEY_LIFE) {
            *self.held_key() = key::fetch(model).await.map_err(ProviderError::fatal)?.map(|key| (key, Instant::now()));
        }
        Ok(self.last_key())
    }

    pub async fn post(&self, model: &ModelChoice, body: String, limits: &Limits) -> Result<Source, ProviderError> {
        tracing::info!(model = model.name(), bytes = body.len(), "request");
        let response = self.send(model, &dialects::of(model.api).route(model).1, Some(body.into()), limits).await?;
        Ok(Source::Http { response, key: self.last_key() })
    }

    pub async fn get(&self, model: &ModelChoice, path: &str, limits: &Limits) -> Result<Value, ProviderError> {
        let (mut response, mut body) = (self.send(model, path, None, limits).await?, Vec::new());
        net::read_body(&mut response, &mut body, LISTING_BYTES)
            .await
            .map_err(|error| ProviderError::passing(root_cause(&error)))?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    async fn send(
        &self,
        model: &ModelChoice,
        path: &str,
        body: Option<Bytes>,
        limits: &Limits,
    ) -> Result<Response, ProviderError> {
        let client = self.client.get_or_init(|| client(model, limits).map_err(ProviderError::fatal)).clone()?;
        let key = self.key(model).await?;
        let (headers, urls) = (headers(model, key.as_deref()).map_err(ProviderError::fatal)?, urls(model, path));
        let attempt = async |url: &Url| {
            let request =
                body.clone().map_or_else(|| client.get(url.clone()), |body| client.post(url.clone()).body(body));
            let sent = timeout(limits.silence(), request.headers(headers.clone()).send()).await;
            sent.map_err(|_| silent(limits.silence()))?.map_err(|error| unreachable(url, &error))
        };
        let known = self.base.load(Ordering::Relaxed);
        let mut response = attempt(&urls[known]).await?;
        if let Some(other) = urls.get(known + 1).filter(|_| response.status() == StatusCode::NOT_FOUND)
            && let Some(found) = attempt(other).await.ok().filter(|found| found.status() != StatusCode::NOT_FOUND)
        {
            self.base.store(known + 1, Ordering::Relaxed);
            response = found;
        }
        if response.status().is_success() {
            return Ok(response);
        }
        let failure = refusal(response, key.as_deref()).await;
        if failure.remedy != Remedy::Key {
            return Err(failure);
        }
        // The user may mend it and try again at once.
        *self.held_key() = None;
        Err(failure.advise(&key::advice(model, key.is_some())))
    }
}

/// The likeliest first. People give a base URL with and without its version, and sometimes the whole endpoint.
fn urls(model: &ModelChoice, path: &str) -> Vec<Url> {
    let version = dialects::of(model.api).route(model).0;
    let endings: &[&str] = if model.api == Api::Ollama {
        &["/chat", "/api", "/v1"]
    } else {
        &["/chat/completions", "/responses", "/messages"]
    };
    let base = endings
        .iter()
        .fold(model.base_url.path().trim_end_matches('/'), |base, ending| base.strip_suffix(ending).unwrap_or(base));
    let last = base.rsplit('/').next().unwrap_or_default();
    let versioned = format!("{base}/{version}");
    let bases = match last.strip_prefix('v') {
        _ if model.api == Api::Ollama => vec![&*versioned],
        Some(number) if number.starts_with(|c: char| c.is_ascii_digit()) => vec![base],
        _ if base.is_empty() || model.api == Api::Anthropic => vec![&versioned, base],
        _ => vec![base, &versioned],
    };
    let (path, query) = path.split_once('?').map_or((path, None), |(path, query)| (path, Some(query)));
    let query = model.base_url.query().into_iter().chain(query).collect::<Vec<_>>().join("&");
    let url = |base: &str| {
        let mut url = model.base_url.clone();
        url.set_path(&format!("{base}/{path}"));
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        url
    };
    bases.into_iter().map(url).collect()
}

fn headers(model: &ModelChoice, key: Option<&str>) -> Result<HeaderMap, String> {
    let dialect = dialects::of(model.api);
    let credential = key.map(|key| match model.settings.api_key_header.as_deref().or(dialect.key_header()) {
        Some(name) if !name.eq_ignore_ascii_case("authorization") => (name, key.to_owned()),
        _ => ("authorization", format!("Bearer {key}")),
    });
    let fixed = [("content-type", "application/json")].into_iter().chain(dialect.headers().iter().copied());
    let own = model.settings.headers.iter().map(|(name, value)| (name.as_str(), value.as_str()));
    let mut headers = HeaderMap::new();
    for (name, value) in fixed.chain(credential.as_ref().map(|(name, value)| (*name, value.as_str()))).chain(own) {
        let parsed = HeaderName::try_from(name).ok().zip(HeaderValue::from_str(value).ok());
        let (name, mut value) = parsed.ok_or_else(|| {
            format!("the header \"{name}\" has a character that no header may; check the key and `headers`")
        })?;
        value.set_sensitive(true);
        headers.insert(name, value);
    }
    Ok(headers)
}

fn client(model: &ModelChoice, limits: &Limits) -> Result<Client, String> {
    let setting = |name: &str, why: String| format!("providers.{}.{name}: {why}", model.provider);
    let mut builder = net::client(&model.base_url, limits.connect());
    if let Some(proxy) = &model.settings.proxy {
        builder = builder.proxy(
            Proxy::all(proxy).map_err(|_| setting("proxy", "it must be an http:// or https:// address".into()))?,
        );
    }
    if let Some(path) = &model.settings.ca_file {
        // A relative one would be the project's to supply.
        if expand_home(path).is_relative() {
            return Err(setting("ca_file", format!("{path} must start at the root or at ~/")));
        }
        let text = read_authored(&expand_home(path))
            .map_err(|error| setting("ca_file", error.to_string()))?
            .unwrap_or_default();
        let certificates = Certificate::from_pem_bundle(text.as_bytes()).ok().filter(|found| !found.is_empty());
        builder = builder.tls_certs_merge(
            certificates.ok_or_else(|| setting("ca_file", format!("{path} is missing, or has no PEM certificate")))?,
        );
    }
    builder.build().map_err(|error| format!("HTTP cannot be set up: {}", root_cause(&error)))
}

pub(super) fn silent(limit: Duration) -> ProviderError {
    ProviderError::passing(format!("the server sent nothing new for {} s (limits.silence_seconds)", limit.as_secs()))
}

fn unreachable(url: &Url, error: &reqwest::Error) -> ProviderError {
    let (origin, cause) = (url.origin().ascii_serialization(), root_cause(error));
    if cause.contains("certificate") {
        let advice = match () {
            () if cause.contains("CaUsedAsEndEntity") => "The server's own certificate must have CA:FALSE.",
            () if cause.contains("for name") => "Use a name in base_url that the certificate lists.",
            () => "Name its authority in the provider's ca_file.",
        };
        return ProviderError::fatal(format!("{origin} is not trusted: {cause}")).advise(advice);
    }
    ProviderError::passing(format!(
        "{origin} cannot be reached: {cause}. Check that the server runs, and the provider's base_url."
    ))
}

async fn refusal(mut response: Response, key: Option<&str>) -> ProviderError {
    let status = response.status();
    if let Some(location) = response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
        let location = String::from_utf8_lossy(location.as_bytes());
        let location = location.split('?').next().unwrap_or_default();
        return ProviderError::fatal(format!(
            "the server redirects to {location}; if you trust that address, change base_url"
        ));
    }
    let mut body = Vec::new();

    // The status says enough if the body never comes.
    let _ = timeout(ERROR_BODY_WAIT, net::read_body(&mut response, &mut body, ERROR_BODY_BYTES)).await;
    // The key goes before the text is shortened, which could leave half of it.
    let text = ProviderError::fatal(String::from_utf8_lossy(&body)).without(key).message;
    let plain = || Value::from(if is_html(&body) { "an HTML page" } else { text.as_str() });
    let mut failure =
        ProviderError::reported(Some(status.as_u16()), &serde_json::from_str(&text).unwrap_or_else(|_| plain()));
    let forced = response.headers().get("x-should-retry").map(|value| value == "true");
    failure.remedy = match (failure.remedy, forced) {
        (Remedy::Retry(_), Some(false)) => Remedy::None,
        (Remedy::Retry(wait), _) => Remedy::Retry(requested_wait(response.headers()).or(wait)),
        (Remedy::None, Some(true)) => Remedy::Retry(requested_wait(response.headers())),
        (remedy, _) => remedy,
    };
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
pub(super) fn not_a_stream(body: &[u8]) -> Option<ProviderError> {
    if is_html(body) {
        let advice =
            "Check the provider's base_url, which usually ends in /v1, and any proxy or sign-in page in between.";
        return Some(ProviderError::fatal("the server sent an HTML page where a stream should be").advise(advice));
    }
    match serde_json::from_slice::<Value>(body) {
        Ok(json) if !json["error"].is_null() => Some(ProviderError::reported(None, &json)),
        // The start of a first line, cut short, is not enough to tell.
        parsed => (body.trim_ascii_start().starts_with(b"{") && (parsed.is_ok() || body.len() > 1000)).then(|| {
            ProviderError::fatal(
                "the server sent plain JSON where a stream should be. Check the provider's `api` and base_url.",
            )
        }),
    }
}
