//! Works out the addresses of the cloud platforms, which name a region and a project.

use serde::Deserialize;

use super::environment::variable;

/// A platform that serves other makers' models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Cloud {
    Vertex,
    Bedrock,
}

/// What the settings say of where a cloud's models are.
pub struct Placement<'a> {
    pub region: Option<&'a str>,
    pub project: Option<&'a str>,
    /// This stands in for the cloud's own host and version.
    pub base_url: Option<&'a str>,
}

impl Cloud {
    /// An error says what is missing. `maker` is Vertex's name for the maker of the models.
    pub(super) fn address(self, placement: &Placement<'_>, maker: &str) -> Result<String, String> {
        let base = |usual: String| {
            placement
                .base_url
                .map_or(usual, |own| own.trim_end_matches('/').into())
        };
        match self {
            Self::Bedrock => {
                let region = given(placement.region, &["AWS_REGION", "AWS_DEFAULT_REGION"])
                    .unwrap_or("us-east-1".into());
                Ok(base(format!(
                    "https://bedrock-runtime.{}.amazonaws.com/anthropic",
                    checked(&region)?
                )))
            }
            Self::Vertex => {
                let region = given(
                    placement.region,
                    &["GOOGLE_CLOUD_LOCATION", "CLOUD_ML_REGION"],
                )
                .unwrap_or("global".into());
                let project = given(
                    placement.project,
                    &["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"],
                )
                .ok_or("needs a `project`, or the variable GOOGLE_CLOUD_PROJECT")?;
                let host = match checked(&region)? {
                    "global" => "aiplatform.googleapis.com".into(),
                    "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
                    _ => format!("{region}-aiplatform.googleapis.com"),
                };
                let base = base(format!("https://{host}/v1"));
                Ok(format!(
                    "{base}/projects/{project}/locations/{region}/publishers/{maker}"
                ))
            }
        }
    }
}

fn given(setting: Option<&str>, variables: &[&str]) -> Option<String> {
    setting
        .map(String::from)
        .or_else(|| variables.iter().find_map(|name| variable(name)))
}

/// A region becomes part of a host's name, so a stray `/` would send the key elsewhere.
fn checked(region: &str) -> Result<&str, String> {
    if region
        .chars()
        .all(|character| character.is_ascii_alphanumeric() || character == '-')
    {
        Ok(region)
    } else {
        Err(format!(
            "has the region \"{region}\", which is no name of one"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_region_has_its_own_host() {
        for (cloud, region, start) in [
            (
                Cloud::Vertex,
                "global",
                "https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/m",
            ),
            (
                Cloud::Vertex,
                "eu",
                "https://aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/",
            ),
            (
                Cloud::Vertex,
                "us-east5",
                "https://us-east5-aiplatform.googleapis.com/v1/",
            ),
            (
                Cloud::Bedrock,
                "eu-west-1",
                "https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic",
            ),
            (Cloud::Bedrock, "example.com/", "has the region"),
        ] {
            let placement = Placement {
                region: Some(region),
                project: Some("p"),
                base_url: None,
            };
            let address = cloud.address(&placement, "m").unwrap_or_else(|why| why);
            assert!(address.starts_with(start), "{address}");
        }
    }
}
