//! Gets a lasting key from OpenRouter.

use serde_json::json;
use url::Url;

use super::browser::parameter;
use super::stored::Account;
use super::{Request, SignInError};

pub fn page(request: &Request) -> Url {
    let mut page = request.exchange.address("/auth");
    page.query_pairs_mut().extend_pairs([
        ("callback_url", request.callback.address.as_str()),
        ("code_challenge", &request.proof.challenge()),
        ("code_challenge_method", "S256"),
    ]);
    page
}

pub async fn finish(request: &Request, address: &Url) -> Result<Account, SignInError> {
    let body = json!({
        "code": parameter(address, "code"),
        "code_verifier": request.proof.verifier,
        "code_challenge_method": "S256",
    });
    let answer = request
        .exchange
        .post_json("/api/v1/auth/keys", &body)
        .await?;
    answer["key"]
        .as_str()
        .map(Account::with_key)
        .ok_or(SignInError::BadAnswer("has no key"))
}
