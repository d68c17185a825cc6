//! Stores what the user has said "always" to.

use crate::agent::protocol::Frontend;
use crate::policy::{Grant, Grants};
use crate::text::cause;

pub async fn store_grants(offer: Vec<Grant>, grants: Grants, frontend: &Frontend) {
    let store_all = move || offer.into_iter().try_for_each(|grant| grants.add(grant));
    if let Err(error) = crate::blocking(store_all).await {
        frontend.warn(format!(
            "the rule was not stored, so this holds once only: {}",
            cause(&error)
        ));
    }
}
