//! Implements "Sign in with ChatGPT" for open-source programs, which lets requests use the user's
//! plan.

use std::borrow::Cow;

use jiff::{SignedDuration, Timestamp};
use oauth2::basic::{
    BasicErrorResponse, BasicRevocationErrorResponse, BasicTokenIntrospectionResponse,
};
use oauth2::{
    AuthUrl, AuthorizationCode, ClientId, CsrfToken, EndpointNotSet, EndpointSet, RedirectUrl,
    RefreshToken, RequestTokenError, Scope, StandardRevocableToken, TokenUrl,
};
use url::Url;

use super::browser::parameter;
use super::exchange::Exchange;
use super::stored::{Account, Registration, Renewal};
use super::tokens::Tokens;
use super::{Flow, SignInError, id_token};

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

/// An OAuth client that knows the sign-in page and the token endpoint.
type Client = oauth2::Client<
    BasicErrorResponse,
    Tokens,
    BasicTokenIntrospectionResponse,
    StandardRevocableToken,
    BasicRevocationErrorResponse,
    EndpointSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointNotSet,
    EndpointSet,
>;

pub async fn page(flow: &Flow) -> Result<Url, SignInError> {
    let registration = match flow.file.registration().await {
        Some(registration) => registration,
        None => Registration::new(format!("urn:uuid:{}", new_uuid())),
    };
    flow.file.store_registration(&registration).await?;
    let client = client(
        &flow.exchange,
        registration.client_id.as_deref().unwrap_or(NEW_CLIENT),
    );
    let mut page = client
        .authorize_url(|| CsrfToken::new(flow.proof.state.clone()))
        .set_redirect_uri(Cow::Owned(redirect(flow)?))
        .add_scope(Scope::new(format!("{OTHER_SCOPES} {PLAN_SCOPE}")))
        .set_pkce_challenge(flow.proof.challenge.clone())
        .add_extra_param("ext_agent_host_id", &registration.host_id)
        .add_extra_param("resource", RESOURCE)
        .add_extra_param("nonce", &flow.proof.nonce);
    if registration.client_id.is_none() {
        page = page.add_extra_param("agent_name_hint", "redraft");
    }
    if registration.must_ask_consent {
        page = page.add_extra_param("prompt", "consent");
    }
    Ok(page.url().0)
}

pub async fn finish(flow: &Flow, address: &Url) -> Result<Account, SignInError> {
    let mut registration = flow.file.registration().await.ok_or(SignInError::Ended)?;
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
    let code = AuthorizationCode::new(parameter(address, "code").unwrap_or_default());
    let tokens = client(&flow.exchange, &client_id)
        .exchange_code(code)
        .set_pkce_verifier(flow.proof.verifier())
        .set_redirect_uri(Cow::Owned(redirect(flow)?))
        .add_extra_param("resource", RESOURCE)
        .request_async(&flow.exchange)
        .await
        .map_err(not_granted)?;
    let keys = flow.exchange.get("/.well-known/jwks.json").await?;
    let expected = id_token::Expected {
        issuer: &flow.exchange.origin(),
        audience: &client_id,
        nonce: &flow.proof.nonce,
    };
    let claims = id_token::verify(
        tokens.id_token.as_deref().unwrap_or_default(),
        &keys,
        &expected,
    )
    .map_err(SignInError::BadAnswer)?;

    let has_plan = tokens
        .scope
        .as_ref()
        .is_some_and(|scopes| scopes.split(' ').any(|scope| scope == PLAN_SCOPE));
    registration.client_id = Some(client_id.clone());
    registration.must_ask_consent = !has_plan;
    flow.file.store_registration(&registration).await?;
    if !has_plan {
        return Err(SignInError::NoPlan);
    }
    let refresh_token = tokens
        .refresh_token
        .clone()
        .ok_or(SignInError::BadAnswer("has no refresh token"))?;
    let email = claims["email"].as_str().map(String::from);
    Ok(account(tokens, client_id, refresh_token, email))
}

pub async fn renew(exchange: &Exchange, old: Account) -> Result<Account, SignInError> {
    let Renewal {
        client_id,
        refresh_token,
        ..
    } = old.renewal.ok_or(SignInError::Ended)?;
    let refresh_token = RefreshToken::new(refresh_token);
    let renewed = client(exchange, &client_id)
        .exchange_refresh_token(&refresh_token)
        .add_extra_param("resource", RESOURCE)
        .request_async(exchange)
        .await;
    match renewed.map_err(not_granted) {
        Ok(tokens) => {
            let refresh_token = tokens.refresh_token.clone().unwrap_or(refresh_token);
            Ok(account(tokens, client_id, refresh_token, old.email))
        }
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

fn client(exchange: &Exchange, client_id: &str) -> Client {
    oauth2::Client::new(ClientId::new(client_id.into()))
        .set_auth_uri(AuthUrl::from_url(
            exchange.address("/api/accounts/authorize"),
        ))
        .set_token_uri(TokenUrl::from_url(exchange.address(TOKEN_PATH)))
}

fn redirect(flow: &Flow) -> Result<RedirectUrl, SignInError> {
    RedirectUrl::new(flow.callback.address.clone())
        .map_err(|error| SignInError::Setup(error.to_string()))
}

fn not_granted(error: RequestTokenError<SignInError, BasicErrorResponse>) -> SignInError {
    match error {
        RequestTokenError::Request(error) => error,
        _ => SignInError::BadAnswer("has no access token"),
    }
}

fn account(
    tokens: Tokens,
    client_id: String,
    refresh_token: RefreshToken,
    email: Option<String>,
) -> Account {
    let life = SignedDuration::from_secs(tokens.expires_in.unwrap_or(3600));
    let expires = Timestamp::now()
        .checked_add(life)
        .unwrap_or_default()
        .as_second();
    let renewal = Renewal {
        client_id,
        refresh_token: refresh_token.into_secret(),
        expires,
    };
    Account {
        email,
        renewal: Some(renewal),
        ..Account::with_key(tokens.access_token.secret())
    }
}

/// This names the machine, and is no secret.
fn new_uuid() -> String {
    let mut bytes = fastrand::u128(..).to_le_bytes();
    // These bits say that it is a random one.
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let hex = |bytes: &[u8]| {
        bytes
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect::<String>()
    };
    [0..4, 4..6, 6..8, 8..10, 10..16]
        .map(|part| hex(&bytes[part]))
        .join("-")
}
