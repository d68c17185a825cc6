//! Implements "Sign in with ChatGPT" for open-source programs, which lets requests use the user's
//! plan.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use url::Url;

use super::browser::{parameter, random};
use super::exchange::Exchange;
use super::stored::{Account, Registration, Renewal};
use super::{Request, SignInError, id_token};

pub const PORT: u16 = 1455;
/// A first sign-in names this client, and comes back with one of its own.
const NEW_CLIENT: &str = "dynamic_agent_client";
const RESOURCE: &str = "https://api.openai.com/v1";
const PLAN_SCOPE: &str = "chatgpt.tokens.use.direct";
const OTHER_SCOPES: &str = "openid profile email offline_access resource.invoke";
const TOKEN_PATH: &str = "/api/accounts/oauth/token";
/// With each of these errors, a refresh token is of no more use.
const ENDED: [&str; 6] = [
    "invalid_grant",
    "invalid_refresh_token",
    "token_expired",
    "refresh_token_expired",
    "refresh_token_invalidated",
    "refresh_token_reused",
];

pub async fn page(request: &Request) -> Result<Url, SignInError> {
    let registration = match request.file.registration().await {
        Some(registration) => registration,
        None => Registration::new(format!("urn:uuid:{}", new_uuid()?)),
    };
    request.file.store_registration(&registration).await?;
    let mut page = request.exchange.address("/api/accounts/authorize");
    match &registration.client_id {
        Some(client_id) => page
            .query_pairs_mut()
            .append_pair("client_id", client_id)
            .finish(),
        None => page
            .query_pairs_mut()
            .append_pair("client_id", NEW_CLIENT)
            .append_pair("agent_name_hint", "redraft")
            .finish(),
    };
    page.query_pairs_mut().extend_pairs([
        ("ext_agent_host_id", registration.host_id.as_str()),
        ("response_type", "code"),
        ("redirect_uri", &request.callback.address),
        ("scope", &format!("{OTHER_SCOPES} {PLAN_SCOPE}")),
        ("resource", RESOURCE),
        ("state", &request.proof.state),
        ("nonce", &request.proof.nonce),
        ("code_challenge", &request.proof.challenge()),
        ("code_challenge_method", "S256"),
    ]);
    if registration.must_ask_consent {
        page.query_pairs_mut().append_pair("prompt", "consent");
    }
    Ok(page)
}

pub async fn finish(request: &Request, address: &Url) -> Result<Account, SignInError> {
    let mut registration = request
        .file
        .registration()
        .await
        .ok_or(SignInError::Ended)?;
    let client_id = match (
        registration.client_id.take(),
        parameter(address, "client_id"),
    ) {
        (Some(known), Some(issued)) if known != issued => {
            return Err(SignInError::BadAnswer("names another client"));
        }
        (known, issued) => known
            .or(issued)
            .ok_or(SignInError::BadAnswer("names no client"))?,
    };
    let fields = [
        ("grant_type", "authorization_code"),
        ("client_id", &client_id),
        ("code", &parameter(address, "code").unwrap_or_default()),
        ("code_verifier", &request.proof.verifier),
        ("redirect_uri", &request.callback.address),
        ("resource", RESOURCE),
    ];
    let answer = request.exchange.post_form(TOKEN_PATH, &fields).await?;
    let keys = request.exchange.get("/.well-known/jwks.json").await?;
    let expected = id_token::Expected {
        issuer: &request.exchange.origin(),
        audience: &client_id,
        nonce: &request.proof.nonce,
    };
    let claims = id_token::verify(
        answer["id_token"].as_str().unwrap_or_default(),
        &keys,
        &expected,
    )
    .map_err(SignInError::BadAnswer)?;

    let has_plan = answer["scope"]
        .as_str()
        .is_some_and(|scopes| scopes.split(' ').any(|scope| scope == PLAN_SCOPE));
    registration.client_id = Some(client_id.clone());
    registration.must_ask_consent = !has_plan;
    request.file.store_registration(&registration).await?;
    if !has_plan {
        return Err(SignInError::NoPlan);
    }
    let refresh_token = answer["refresh_token"]
        .as_str()
        .ok_or(SignInError::BadAnswer("has no refresh token"))?;
    account(
        &answer,
        client_id,
        refresh_token,
        claims["email"].as_str().map(String::from),
    )
}

pub async fn renew(exchange: &Exchange, old: Account) -> Result<Account, SignInError> {
    let Renewal {
        client_id,
        refresh_token,
        ..
    } = old.renewal.ok_or(SignInError::Ended)?;
    let fields = [
        ("grant_type", "refresh_token"),
        ("client_id", &client_id),
        ("refresh_token", &refresh_token),
        ("resource", RESOURCE),
    ];
    match exchange.post_form(TOKEN_PATH, &fields).await {
        Ok(answer) => account(
            &answer,
            client_id,
            answer["refresh_token"].as_str().unwrap_or(&refresh_token),
            old.email,
        ),
        Err(SignInError::Refused { code, .. }) if ENDED.contains(&code.as_str()) => {
            Err(SignInError::Ended)
        }
        Err(error) => Err(error),
    }
}

pub async fn revoke(exchange: &Exchange, account: &Account) -> Result<(), SignInError> {
    let renewal = account.renewal.as_ref().ok_or(SignInError::Ended)?;
    let fields = [
        ("token", renewal.refresh_token.as_str()),
        ("token_type_hint", "refresh_token"),
        ("client_id", &renewal.client_id),
    ];
    exchange
        .post_form("/api/accounts/oauth/revoke", &fields)
        .await
        .map(drop)
}

fn account(
    answer: &Value,
    client_id: String,
    refresh_token: &str,
    email: Option<String>,
) -> Result<Account, SignInError> {
    let token = answer["access_token"]
        .as_str()
        .ok_or(SignInError::BadAnswer("has no access token"))?;
    let life = SignedDuration::from_secs(answer["expires_in"].as_i64().unwrap_or(3600));
    let expires = Timestamp::now()
        .checked_add(life)
        .unwrap_or_default()
        .as_second();
    let renewal = Renewal {
        client_id,
        refresh_token: refresh_token.into(),
        expires,
    };
    Ok(Account {
        email,
        renewal: Some(renewal),
        ..Account::with_key(token)
    })
}

fn new_uuid() -> Result<String, SignInError> {
    let mut bytes = random::<16>()?;
    // These bits say that it is a random one.
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    Ok([0..4, 4..6, 6..8, 8..10, 10..16]
        .map(|part| hex(&bytes[part]))
        .join("-"))
}
