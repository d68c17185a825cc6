//! Builds the client, the headers and the URLs of a request from a provider's settings.

use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Certificate, Client, Proxy};
use url::Url;

use crate::config::{Api, Cloud, Limits, ModelChoice};
use crate::files::{expand_home, read_authored};
use crate::net;
use crate::provider::dialects;
use crate::provider::failure::ProviderError;
use crate::text::root_cause;

/// This says why a provider's settings do not make a request.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("the header \"{0}\" has a character that no header may; check the key and `headers`")]
    Header(String),
    #[error("providers.{provider}.proxy: it must be an http://, https:// or socks5:// address")]
    Proxy { provider: String },
    #[error("providers.{provider}.ca_file: {error}")]
    CaFile {
        provider: String,
        error: CaFileError,
    },
    #[error("HTTP cannot be set up: {}", root_cause(.0))]
    Client(reqwest::Error),
}

/// This says why a file of certificates cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum CaFileError {
    #[error("{0} must start at the root or at ~/")]
    Relative(String),
    #[error("{0}")]
    Unreadable(String),
    #[error("{0} is missing, or has no PEM certificate")]
    NoCertificate(String),
}

impl From<SetupError> for ProviderError {
    fn from(error: SetupError) -> Self {
        Self::fatal(error.to_string())
    }
}

/// The likeliest URL comes first. People give a base URL with and without its version, or the whole
/// endpoint.
pub fn candidate_urls(model: &ModelChoice, path: &str) -> Vec<Url> {
    let (path, own_query) = match path.split_once('?') {
        Some((path, query)) => (path, Some(query)),
        None => (path, None),
    };
    let query = model
        .base_url
        .query()
        .into_iter()
        .chain(own_query)
        .collect::<Vec<_>>()
        .join("&");
    let mut urls = Vec::new();
    for base in candidate_bases(model) {
        let mut url = model.base_url.clone();
        url.set_path(&format!("{base}/{path}"));
        url.set_query(if query.is_empty() { None } else { Some(&query) });
        urls.push(url);
    }
    urls
}

fn candidate_bases(model: &ModelChoice) -> Vec<String> {
    let endings: &[&str] = if model.api == Api::Ollama {
        &["/chat", "/api", "/v1"]
    } else {
        &["/chat/completions", "/responses", "/messages"]
    };
    let mut base = model.base_url.path().trim_end_matches('/');
    for ending in endings {
        base = base.strip_suffix(ending).unwrap_or(base);
    }
    let last = base.rsplit('/').next().unwrap_or_default();
    let has_version = last
        .strip_prefix('v')
        .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
    let versioned = format!("{base}/{}", dialects::of(model.api).route(model).version);
    let is_azure = model.provider == "azure"
        || model
            .base_url
            .host_str()
            .is_some_and(|host| host.ends_with(".azure.com"));
    if model.api == Api::Ollama {
        vec![versioned]
    } else if has_version || model.cloud == Some(Cloud::Vertex) {
        vec![base.into()]
    } else if is_azure && base.is_empty() {
        vec!["/openai/v1".into(), versioned]
    } else if base.is_empty() || model.api == Api::Anthropic {
        vec![versioned, base.into()]
    } else {
        vec![base.into(), versioned]
    }
}

/// The user's own headers come last, so that they replace the others.
pub fn headers(
    model: &ModelChoice,
    key: Option<&str>,
    session: Option<&str>,
) -> Result<HeaderMap, SetupError> {
    let dialect = dialects::of(model.api);
    let mut headers = HeaderMap::new();
    insert(&mut headers, "content-type", "application/json")?;
    let own_headers = dialect.headers(model);
    for (name, value) in &own_headers {
        insert(&mut headers, name, value)?;
    }
    if let Some(session) = session {
        insert(&mut headers, "session-id", session)?;
    }
    if let Some(key) = key {
        match model
            .settings
            .api_key_header
            .as_deref()
            .or(dialect.key_header(model))
        {
            Some(name) if !name.eq_ignore_ascii_case("authorization") => {
                insert(&mut headers, name, key)?
            }
            _ => insert(&mut headers, "authorization", &format!("Bearer {key}"))?,
        }
    }
    for (name, value) in &model.settings.headers {
        match own_headers
            .iter()
            .find(|(own, _)| *own == dialects::BETA_HEADER && name.eq_ignore_ascii_case(own))
        {
            // The body depends on our betas, so the user's are added to them.
            Some((_, ours)) => insert(&mut headers, name, &format!("{ours},{value}"))?,
            None => insert(&mut headers, name, value)?,
        }
    }
    Ok(headers)
}

fn insert(headers: &mut HeaderMap, name: &str, value: &str) -> Result<(), SetupError> {
    let (Ok(header), Ok(mut value)) = (HeaderName::try_from(name), HeaderValue::from_str(value))
    else {
        return Err(SetupError::Header(name.into()));
    };
    value.set_sensitive(true);
    headers.insert(header, value);
    Ok(())
}

pub fn client(server: &Url, model: &ModelChoice, limits: &Limits) -> Result<Client, SetupError> {
    let mut builder = net::client(server, limits.connect());
    if let Some(proxy) = &model.settings.proxy {
        let proxy = Proxy::all(proxy).map_err(|_| SetupError::Proxy {
            provider: model.provider.clone(),
        })?;
        builder = builder.proxy(proxy);
    }
    if let Some(path) = &model.settings.ca_file {
        let certificates = read_certificates(path).map_err(|error| SetupError::CaFile {
            provider: model.provider.clone(),
            error,
        })?;
        builder = builder.tls_certs_merge(certificates);
    }
    builder.build().map_err(SetupError::Client)
}

fn read_certificates(path: &str) -> Result<Vec<Certificate>, CaFileError> {
    let file = expand_home(path);
    // A relative path would let the project supply the file.
    if file.is_relative() {
        return Err(CaFileError::Relative(path.into()));
    }
    let text = read_authored(&file).map_err(|error| CaFileError::Unreadable(error.to_string()))?;
    match Certificate::from_pem_bundle(text.unwrap_or_default().as_bytes()) {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(CaFileError::NoCertificate(path.into())),
    }
}
