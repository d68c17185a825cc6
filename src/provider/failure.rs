//! Sorts a provider's errors by what can be done about them.

use std::time::{Duration, SystemTime};

use serde_json::Value;

use crate::text::excerpt;

const OVERFLOW: [&str; 21] = [
    "exceeds the context length",
    "context_length_exceeded",
    "exceeds the context window",
    "prompt is too long",
    "prompt too long",
    "exceed context limit",
    "request_too_large",
    "exceeds the maximum number of tokens",
    "maximum context length",
    "maximum prompt length",
    "reduce the length of the messages",
    "exceeds the available context size",
    "greater than the context length",
    "longer than the context length",
    "longer than the model's context length",
    "input is too long",
    "exceeded model token limit",
    "context window exceed",
    "range of input length",
    "maximum allowed input length",
    "all messages is too long",
];
const SPENT: [&str; 7] = [
    "reached your specified",
    "insufficient_quota",
    "credit_balance",
    "credit balance",
    "spend_limit",
    "billing_error",
    "perday",
];
const WRONG_REQUEST: [&str; 5] = [
    "invalid_request",
    "invalid_prompt",
    "authentication_error",
    "permission_error",
    "not_found_error",
];

const BAD_KEY: [&str; 7] = [
    "api_key_invalid",
    "api key not valid",
    "incorrect api key",
    "invalid api key",
    "invalid_api_key",
    "api key expired",
    "api key is invalid",
];
const BAD_SIGNATURE: [&str; 4] = [
    "different conversation",
    "encrypted",
    "signature",
    "without its required",
];
const NO_TOOLS: [&str; 6] = [
    "support tools",
    "support tool use",
    "support function calling",
    "--jinja",
    "--enable-auto-tool-choice",
    "function calling is not",
];
const NO_IMAGES: [&str; 4] = [
    "image_url is only",
    "image input",
    "support image",
    "multimodal",
];
/// OpenAI, Groq and OpenRouter count the output limit that is asked for, as if all of it were used.
const OUTPUT_LIMIT: [&str; 5] = [
    "tokens per min",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxoutputtokens",
];
/// These phrases come right before the size of the window in an overflow error.
const BEFORE_WINDOW: [&str; 6] = [
    "\"n_ctx\":",
    "context length is ",
    "prompt length is ",
    "tokens > ",
    "allowed (",
    "model with ",
];

/// A remedy is what the caller can do about a failed request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    /// The same request may succeed later. The server may have said how long to wait.
    Retry(Option<Duration>),
    /// This is a rate limit with no word on how long to wait.
    SlowDown,
    /// The conversation is too long for the model, whose window this is if the server said.
    Shorten(Option<u64>),
    /// Signed reasoning in the history no longer fits.
    DropSignatures,
    /// The model cannot take images.
    DropImages,
    /// One of the images is not to its liking.
    DropEarlierImages,
    /// The model takes no effort.
    DropEffort,
    /// Each earlier call has to name its tool's namespace.
    AddNamespaces,
    /// The key is missing or was refused.
    Key,
    /// The request was refused in words that we do not know.
    Unknown,
    /// Nothing helps until the user changes something.
    None,
}

/// This describes a failed request, in words for the user and as a remedy for the caller.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderError {
    pub message: String,
    pub remedy: Remedy,
    /// The server has answered with this HTTP status.
    pub status: Option<u16>,
    /// A lower output limit is worth a try before the remedy.
    pub blames_output_limit: bool,
    /// The server has said when its limit lets requests through again.
    pub limit_ends_in: Option<Duration>,
}

/// Servers quote a key that they refuse.
pub(super) fn without_key(text: &str, key: Option<&str>) -> String {
    // A dummy key such as "x" would blot out ordinary words.
    match key.filter(|key| key.len() >= 8) {
        Some(key) => text.replace(key, "[key]"),
        None => text.into(),
    }
}

impl ProviderError {
    pub fn fatal(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            remedy: Remedy::None,
            status: None,
            blames_output_limit: false,
            limit_ends_in: None,
        }
    }

    pub fn transient(message: impl Into<String>) -> Self {
        Self {
            remedy: Remedy::Retry(None),
            ..Self::fatal(message)
        }
    }

    pub(super) fn ended_with(reason: &str) -> Self {
        Self::transient(format!("the server ended the answer with \"{reason}\""))
    }

    pub(super) fn malformed(error: &serde_json::Error) -> Self {
        let error = excerpt(&error.to_string(), 120);
        Self::transient(format!(
            "the server sent an event that cannot be read ({error}); check the provider's `api` \
             setting"
        ))
    }

    /// Reads an error that a server put into words, as a response with `status` or else inside a
    /// stream.
    pub(super) fn reported(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body
            .get("error")
            .filter(|error| !error.is_null())
            .unwrap_or(body);
        let code = error["code"]
            .as_u64()
            .and_then(|code| u16::try_from(code).ok())
            .filter(|code| (400..600).contains(code));
        let (remedy, advice) = classify(status.or(code), error);
        let mut message = match status {
            Some(status) => format!("the server answered {status}"),
            None => "the server reported an error".into(),
        };
        let words = server_words(error);
        if !words.is_empty() {
            message = format!("{message}: {words}");
        }
        let is_about_the_request =
            matches!(status, Some(400 | 402 | 413 | 422)) || remedy == Remedy::Shorten(None);
        let blames_output_limit = is_about_the_request
            && OUTPUT_LIMIT
                .iter()
                .any(|phrase| words.to_lowercase().contains(phrase))
            && !matches!(remedy, Remedy::Shorten(Some(_)));
        Self {
            message,
            remedy,
            status,
            blames_output_limit,
            limit_ends_in: time_to_reset(error).or_else(|| retry_delay(error)),
        }
        .advise(advice)
    }

    /// Adds the next step as a sentence of its own.
    pub fn advise(mut self, advice: &str) -> Self {
        if !advice.is_empty() {
            self.message = format!("{}. {advice}", self.message.trim_end_matches('.'));
        }
        self
    }

    pub(super) fn redact(mut self, key: Option<&str>) -> Self {
        self.message = without_key(&self.message, key);
        self
    }
}

/// Chooses the remedy, and the advice for the user, which may be empty. The first rule that fits
/// wins.
fn classify(status: Option<u16>, error: &Value) -> (Remedy, &'static str) {
    let whole = error.to_string().to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| whole.contains(phrase));
    match status {
        _ if mentions(&["subscription_sharing_"]) && mentions(&["usage_limit_exceeded"]) => (
            Remedy::None,
            "redraft's share of your ChatGPT plan is used up for now. See \
             https://chatgpt.com/settings/usage, or run `redraft logout openai` to use a key.",
        ),
        _ if mentions(&["subscription_sharing_user_not_eligible"]) => (
            Remedy::None,
            "This ChatGPT account cannot use its plan in other programs. Run `redraft logout \
             openai`, and use a key.",
        ),
        // OpenRouter holds credit for the requests that are under way, and frees it after them.
        _ if mentions(&["in_flight_budget_exhausted"]) => (Remedy::SlowDown, ""),
        status if status == Some(402) || mentions(&SPENT) => (
            Remedy::None,
            "The account's quota is spent: add credit, raise its limit, or choose another model.",
        ),
        // One request is over the limit for a whole minute, so no wait would help.
        _ if mentions(&["request too large"]) => (Remedy::Shorten(None), ""),
        Some(429) => (
            retry_delay(error).map_or(Remedy::SlowDown, |wait| Remedy::Retry(Some(wait))),
            "",
        ),
        None if mentions(&["rate_limit"]) => (Remedy::SlowDown, ""),
        _ if mentions(&OVERFLOW) => (Remedy::Shorten(window(&whole)), ""),
        // Groq's 413 is about a limit a minute, which a shorter request also meets.
        Some(413) => (Remedy::Shorten(None), ""),
        _ if mentions(&["model_not_found", "invalid model", "valid model"]) => (
            Remedy::None,
            "Check the model's name with `redraft models`.",
        ),
        _ if mentions(&NO_TOOLS) => (
            Remedy::None,
            "redraft needs tool calls: turn them on in the server, or choose a model that has \
             them.",
        ),
        _ if mentions(&NO_IMAGES) => (Remedy::DropImages, ""),
        _ if mentions(&["does not support thinking"]) => (Remedy::DropEffort, ""),
        _ if mentions(&["missing namespace"]) => (Remedy::AddNamespaces, ""),
        _ if mentions(&["anthropic-workspace-id"]) => (
            Remedy::None,
            "Set headers = { anthropic-workspace-id = \"ID\" } for this provider in config.toml.",
        ),
        // Groq's word for a call that the model got wrong.
        _ if mentions(&["tool_use_failed"]) => (Remedy::Retry(None), ""),
        status if matches!(status, Some(401 | 403)) || mentions(&BAD_KEY) => (Remedy::Key, ""),
        _ if mentions(&BAD_SIGNATURE) => (Remedy::DropSignatures, ""),
        Some(408 | 409 | 500..) => (Remedy::Retry(None), ""),
        None if !mentions(&WRONG_REQUEST) => (Remedy::Retry(None), ""),
        Some(404 | 405) => (
            Remedy::None,
            "Check the model's name with `redraft models`, and the provider's base_url.",
        ),
        _ if mentions(&["image"]) => (Remedy::DropEarlierImages, ""),
        _ if mentions(&["effort", "thinking"]) => {
            (Remedy::None, "Set another effort, or leave it out.")
        }
        _ => (Remedy::Unknown, ""),
    }
}

/// Finds the server's own explanation, which servers put in different places.
fn server_words(error: &Value) -> String {
    let places = [
        &error["metadata"]["raw"],
        &error["message"],
        error,
        &error["detail"],
    ];
    match places.into_iter().find_map(Value::as_str) {
        Some(words) => excerpt(words, 600),
        None => excerpt(&error.to_string(), 600),
    }
}

fn window(error: &str) -> Option<u64> {
    BEFORE_WINDOW
        .iter()
        .find_map(|phrase| number_after(error, phrase))
        .filter(|&tokens| tokens >= 512)
}

fn number_after(text: &str, phrase: &str) -> Option<u64> {
    let (_, rest) = text.split_once(phrase)?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// A ChatGPT plan names the end of its limit in the body.
fn time_to_reset(error: &Value) -> Option<Duration> {
    let until = |seconds| {
        let end = SystemTime::UNIX_EPOCH.checked_add(Duration::from_secs(seconds))?;
        end.duration_since(SystemTime::now()).ok()
    };
    let seconds = error["resets_in_seconds"].as_u64();
    seconds
        .map(Duration::from_secs)
        .or_else(|| until(error["resets_at"].as_u64()?))
}

/// Gemini names its wait in the body.
fn retry_delay(error: &Value) -> Option<Duration> {
    let delay = error["details"]
        .as_array()?
        .iter()
        .find_map(|detail| detail["retryDelay"].as_str())?;
    Duration::try_from_secs_f64(delay.strip_suffix('s')?.parse().ok()?).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn errors_are_sorted_by_their_remedy() {
        let retry = Remedy::Retry(None);
        for (status, error, remedy) in [
            (
                Some(401),
                json!({"message": "Incorrect API key"}),
                Remedy::Key,
            ),
            (
                Some(400),
                json!({"message": "API key not valid. Please pass a valid API key."}),
                Remedy::Key,
            ),
            (
                Some(400),
                json!({"message": "prompt is too long: 210000 tokens > 200000 maximum"}),
                Remedy::Shorten(Some(200_000)),
            ),
            (
                Some(400),
                json!({"message": "request exceeds the available context size", "n_ctx": 8192}),
                Remedy::Shorten(Some(8192)),
            ),
            (
                Some(429),
                json!({"message": "quota, billing", "details": [{"retryDelay": "36s"}]}),
                Remedy::Retry(Some(Duration::from_secs(36))),
            ),
            (
                Some(429),
                json!({"details": [{"violations": [{"quotaId": "RequestsPerDay"}]}]}),
                Remedy::None,
            ),
            (
                Some(400),
                json!({"message": "thinking block is bound to a different conversation"}),
                Remedy::DropSignatures,
            ),
            (
                Some(500),
                json!({"message": "image input is not supported"}),
                Remedy::DropImages,
            ),
            (
                Some(429),
                json!({"message": "slow down; reduce the length of the messages"}),
                Remedy::SlowDown,
            ),
            (
                Some(429),
                json!({"message": "no", "type": "insufficient_quota"}),
                Remedy::None,
            ),
            (
                Some(400),
                json!({"message": "This model's maximum context length is 9 tokens"}),
                Remedy::Shorten(None),
            ),
            (Some(529), json!("busy"), retry.clone()),
            (None, json!({"code": 503, "message": "busy"}), retry.clone()),
            (None, json!({"type": "overloaded_error"}), retry),
            (
                None,
                json!({"code": 400, "message": "bad"}),
                Remedy::Unknown,
            ),
            (Some(400), json!("Incorrect API key provided"), Remedy::Key),
            (
                Some(403),
                json!("The request signature does not match"),
                Remedy::Key,
            ),
            (
                Some(400),
                json!("Could not process image"),
                Remedy::DropEarlierImages,
            ),
            (
                Some(400),
                json!("Input is too long for requested model"),
                Remedy::Shorten(None),
            ),
            (
                Some(402),
                json!({"code": "in_flight_budget_exhausted"}),
                Remedy::SlowDown,
            ),
            (
                Some(429),
                json!({"code": "subscription_sharing_usage_limit_exceeded"}),
                Remedy::None,
            ),
            (
                Some(429),
                json!({"code": "subscription_sharing_workplace_individual_usage_limit_exceeded"}),
                Remedy::None,
            ),
            (
                Some(429),
                json!({"code": "subscription_sharing_usage_unavailable"}),
                Remedy::SlowDown,
            ),
            (
                Some(400),
                json!("You have reached your specified workspace API usage limits."),
                Remedy::None,
            ),
            (
                None,
                json!({"code": "rate_limit_exceeded", "message": "Request too large for m"}),
                Remedy::Shorten(None),
            ),
            (
                Some(429),
                json!("Rate limit reached for m on tokens per min (TPM): Limit 9, Used 8"),
                Remedy::SlowDown,
            ),
            (None, json!({"type": "rate_limit_error"}), Remedy::SlowDown),
        ] {
            assert_eq!(
                ProviderError::reported(status, &json!({ "error": error })).remedy,
                remedy,
                "{error}"
            );
        }
    }
}
