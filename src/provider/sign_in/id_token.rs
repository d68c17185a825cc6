//! Checks an OpenID Connect ID token, which says who has signed in.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents};
use serde_json::Value;

/// This machine's clock may be this many seconds ahead.
const CLOCK_SLACK: i64 = 300;

/// What a token of this very sign-in has to say.
pub struct Expected<'a> {
    pub issuer: &'a str,
    pub audience: &'a str,
    pub nonce: &'a str,
}

/// Returns the token's claims. `keys` are those that the issuer publishes. An error says what is
/// wrong.
pub fn verify(token: &str, keys: &Value, expected: &Expected<'_>) -> Result<Value, &'static str> {
    let claims = signed_claims(token, keys).ok_or("has no ID token with a valid signature")?;
    let audience = Value::from(expected.audience);
    let is_for_us = claims["aud"] == audience
        || claims["aud"]
            .as_array()
            .is_some_and(|all| all.contains(&audience));
    if claims["iss"] != expected.issuer || !is_for_us || claims["nonce"] != expected.nonce {
        return Err("has an ID token of another sign-in");
    }
    if claims["exp"].as_i64().unwrap_or(0) < jiff::Timestamp::now().as_second() - CLOCK_SLACK {
        return Err("has an ID token that has expired; check this machine's clock");
    }
    Ok(claims)
}

/// Only RS256 is tried, whatever the token's header says.
fn signed_claims(token: &str, keys: &Value) -> Option<Value> {
    let decode = |text: &str| BASE64_URL_SAFE_NO_PAD.decode(text).ok();
    let (signed, signature) = token.rsplit_once('.')?;
    let signature = decode(signature)?;
    keys["keys"].as_array()?.iter().find_map(|key| {
        let key = RsaPublicKeyComponents {
            n: decode(key["n"].as_str()?)?,
            e: decode(key["e"].as_str()?)?,
        };
        key.verify(&RSA_PKCS1_2048_8192_SHA256, signed.as_bytes(), &signature)
            .ok()
    })?;
    serde_json::from_slice(&decode(signed.split_once('.')?.1)?).ok()
}
