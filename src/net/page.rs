//! Fetches one web page as readable text.

use std::time::Duration;

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use url::Url;

use crate::config::Limits;
use crate::text::{encoding, is_web_address, root_cause, size};

const MAX_PAGE_BYTES: usize = 5_000_000;
/// This is wide enough that paragraphs stay whole.
const COLUMNS: usize = 2000;

/// This is what an address gave. A redirect is not followed, because the new address needs its own
/// approval.
pub enum Page {
    Text(String),
    MovedTo(Url),
}

/// This says why a page cannot be had.
#[derive(Debug, thiserror::Error)]
pub enum PageError {
    #[error("it took more than {} s (limits.fetch_seconds)", .0.as_secs())]
    TimedOut(Duration),
    #[error("{}", root_cause(.0))]
    Http(#[from] reqwest::Error),
    #[error("it redirects to something that is not a web page")]
    BadRedirect,
    #[error("the server answered {0}")]
    Status(reqwest::StatusCode),
    #[error("it is over the limit of {}", size(MAX_PAGE_BYTES as u64))]
    TooLarge,
    #[error("it is not text, but {0}")]
    NotText(String),
    #[error("its HTML cannot be read: {0}")]
    Html(#[from] html2text::Error),
    #[error(transparent)]
    Task(#[from] tokio::task::JoinError),
}

pub async fn get(url: &Url, limits: &Limits) -> Result<Page, PageError> {
    match tokio::time::timeout(limits.fetch(), download(url, limits)).await {
        Ok(page) => page,
        Err(_) => Err(PageError::TimedOut(limits.fetch())),
    }
}

async fn download(url: &Url, limits: &Limits) -> Result<Page, PageError> {
    let request = super::client(url, limits.connect())
        .build()?
        .get(url.clone());
    let mut response = request
        .header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5")
        .send()
        .await?;
    let header = |name| {
        response
            .headers()
            .get(name)
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    let status = response.status();
    let kind = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();
    if status.is_redirection()
        && let Some(location) = header(LOCATION)
    {
        return match url.join(&location) {
            Ok(next) if is_web_address(&next) => Ok(Page::MovedTo(next)),
            _ => Err(PageError::BadRedirect),
        };
    }
    if !status.is_success() {
        return Err(PageError::Status(status));
    }
    let mut bytes = Vec::new();
    super::read_body(&mut response, &mut bytes, MAX_PAGE_BYTES).await?;
    if bytes.len() > MAX_PAGE_BYTES {
        return Err(PageError::TooLarge);
    }
    let text = tokio::task::spawn_blocking(move || readable(&bytes, &kind)).await??;
    Ok(Page::Text(text))
}

fn readable(bytes: &[u8], kind: &str) -> Result<String, PageError> {
    let declared = kind.split_once("charset=").and_then(|(_, label)| {
        encoding_rs::Encoding::for_label(label.trim_matches(['"', ';']).as_bytes())
    });
    let text = match declared {
        Some(encoding) => encoding.decode(bytes).0.into_owned(),
        None => {
            encoding::decode(bytes)
                .ok_or_else(|| PageError::NotText(kind.into()))?
                .0
        }
    };
    // Some servers name a charset for everything that they send.
    if text.contains('\0') || text.starts_with("%PDF-") {
        return Err(PageError::NotText(kind.into()));
    }
    let is_html = kind.contains("html") || (kind.is_empty() && text.trim_start().starts_with('<'));
    if !is_html {
        return Ok(text.replace("\r\n", "\n"));
    }
    let reader = html2text::config::plain()
        .raw_mode(true)
        .no_link_wrapping()
        .allow_width_overflow();
    Ok(reader.string_from_read(text.as_bytes(), COLUMNS)?)
}

/// Gives the text of a short piece of HTML.
pub fn without_tags(html: &str) -> String {
    let reader = html2text::config::with_decorator(html2text::render::TrivialDecorator::new());
    let text = reader.string_from_read(crate::text::head(html, COLUMNS).as_bytes(), COLUMNS);
    text.unwrap_or_default()
}
