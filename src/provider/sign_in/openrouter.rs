//! Gets a lasting key from OpenRouter.

use serde_json::json;
use url::Url;

use super::browser::parameter;
use super::stored::Account;
use super::{Flow, SignInError};

pub fn page(flow: &Flow) -> Url {
    let mut page = flow.exchange.address("/auth");
    page.query_pairs_mut().extend_pairs([
        ("callback_url", flow.callback.address.as_str()),
        ("code_challenge", flow.proof.challenge.as_str()),
        ("code_challenge_method", "S256"),
    ]);
    page
}

pub async fn finish(flow: &Flow, address: &Url) -> Result<Account, SignInError> {
    let body = json!({
        "code": parameter(address, "code"),
        "code_verifier": flow.proof.verifier().secret(),
        "code_challenge_method": "S256",
    });
    let answer = flow.exchange.post_json("/api/v1/auth/keys", &body).await?;
    answer["key"]
        .as_str()
        .map(Account::with_key)
        .ok_or(SignInError::BadAnswer("has no key"))
}
