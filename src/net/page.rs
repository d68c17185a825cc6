//! One web page as readable text.

use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use url::Url;

use super::root_cause;
use crate::config::Limits;
use crate::text::{encoding, size};

const PAGE_BYTES: usize = 5_000_000;
/// Wide enough that paragraphs stay whole.
const COLUMNS: usize = 2000;

pub enum Page {
    Text(String),
    MovedTo(Url),
}

pub async fn get(url: &Url, limits: &Limits) -> Result<Page, String> {
    let late = |_| format!("it took more than {} s (limits.fetch_seconds)", limits.fetch().as_secs());
    tokio::time::timeout(limits.fetch(), download(url, limits)).await.map_err(late)?
}

async fn download(url: &Url, limits: &Limits) -> Result<Page, String> {
    let failed = |error: reqwest::Error| root_cause(&error);
    let request = super::client(url, limits.connect()).build().map_err(failed)?.get(url.clone());
    let mut response =
        request.header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.5").send().await.map_err(failed)?;
    let header =
        |name| response.headers().get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned());
    let (status, kind) = (response.status(), header(CONTENT_TYPE).unwrap_or_default().to_lowercase());
    if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
        let next = url.join(&location).ok().filter(|next| matches!(next.scheme(), "http" | "https"));
        return next.map(Page::MovedTo).ok_or("it redirects to something that is not a web page".into());
    }
    if !status.is_success() {
        return Err(format!("the server answered {status}"));
    }
    let mut bytes = Vec::new();
    super::read_body(&mut response, &mut bytes, PAGE_BYTES).await.map_err(failed)?;
    if bytes.len() > PAGE_BYTES {
        return Err(format!("it is over the limit of {}", size(PAGE_BYTES as u64)));
    }
    tokio::task::spawn_blocking(move || readable(&bytes, &kind).map(Page::Text))
        .await
        .map_err(|error| error.to_string())?
}

fn readable(bytes: &[u8], kind: &str) -> Result<String, String> {
    let declared = kind
        .split_once("charset=")
        .and_then(|(_, label)| encoding_rs::Encoding::for_label(label.trim_matches(['"', ';']).as_bytes()));
    let text =
        declared.map(|encoding| encoding.decode(bytes).0.into_owned()).or_else(|| Some(encoding::decode(bytes)?.0));
    let text = text.ok_or_else(|| format!("it is not text, but {kind}"))?;
    let is_html = kind.contains("html") || (kind.is_empty() && text.trim_start().starts_with('<'));
    if !is_html {
        return Ok(text.replace("\r\n", "\n"));
    }
    let reader = html2text::config::plain().raw_mode(true).no_link_wrapping().allow_width_overflow();
    reader.string_from_read(text.as_bytes(), COLUMNS).map_err(|error| format!("its HTML cannot be read: {error}"))
}
