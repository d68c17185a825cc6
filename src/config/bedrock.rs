//! Tells Bedrock's two endpoints apart, since each takes other ids.
//!
//! `bedrock-runtime` takes inference profiles, such as `global.anthropic.claude-sonnet-5-5`.
//! `bedrock-mantle` takes bare ids with no version, such as `anthropic.claude-sonnet-5-5`, and has
//! few of them in each region.

use url::Url;

use super::choice::ModelChoice;
use super::cloud::Cloud;

const BARE: &str = "anthropic.";

/// The region of a choice whose requests go to `bedrock-runtime`.
pub fn runtime_region(choice: &ModelChoice) -> Option<&str> {
    let (_, rest) = choice.base_url.host_str()?.split_once("bedrock-runtime.")?;
    rest.split('.').next()
}

/// Any other address is taken for `bedrock-mantle`, as the name of its variable says.
pub fn is_mantle(choice: &ModelChoice) -> bool {
    choice.cloud == Some(Cloud::Bedrock) && runtime_region(choice).is_none()
}

/// Where this model's requests go. An address that the user has set holds for every model.
pub(super) fn address_of(id: &str, server: &ModelChoice) -> Url {
    if let Some(region) = runtime_region(server)
        && id.starts_with(BARE)
        && server.settings.base_url.is_none()
        && let Ok(mantle) = Url::parse(&format!(
            "https://bedrock-mantle.{region}.api.aws/anthropic"
        ))
    {
        return mantle;
    }
    server.base_url.clone()
}

/// Whether the server's endpoint takes an id of this form.
pub(super) fn takes(id: &str, server: &ModelChoice) -> bool {
    let Some(region) = runtime_region(server) else {
        // Sonnet 4.6 has no version in its id, but is served only by `bedrock-runtime`.
        return id.starts_with(BARE) && !id.contains("-v1") && !id.ends_with("sonnet-4-6");
    };
    match id.split_once('.') {
        Some(("global", _)) => true,
        Some((area, _)) => region.split('-').next() == Some(area),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use crate::config::{Catalogue, Folders, Settings};

    #[test]
    fn an_id_goes_to_the_endpoint_that_takes_it_and_only_those_of_the_region_are_offered() {
        let settings: Settings = toml::from_str("providers.bedrock.region = 'eu-west-1'").unwrap();
        let folders = Folders::under("no such folder".as_ref());
        for (id, host) in [
            (
                "eu.anthropic.claude-opus-5-5",
                "bedrock-runtime.eu-west-1.amazonaws.com",
            ),
            (
                "anthropic.claude-opus-5-5",
                "bedrock-mantle.eu-west-1.api.aws",
            ),
        ] {
            let choice = settings.choose_model(&format!("bedrock/{id}"), &folders);
            assert_eq!(choice.unwrap().base_url.host_str(), Some(host));
        }
        let server = settings.choose_provider("bedrock", &folders).unwrap();
        let catalogue = Catalogue::load(&folders);
        let mut areas: Vec<_> = catalogue
            .ids_at(&server)
            .map(|id| id.split('.').next().unwrap())
            .collect();
        areas.dedup();
        assert_eq!(areas, ["eu", "global"]);
    }
}
