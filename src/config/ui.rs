use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ui {
    /// auto, dark, light, terminal, or the name of a file in `themes/`.
    pub theme: String,
    pub mouse: bool,
    pub notify: bool,
}

impl Default for Ui {
    fn default() -> Self {
        Self { theme: "auto".into(), mouse: true, notify: true }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "give a key such as \"ctrl+k\", or a list of them")]
pub enum Keys {
    One(String),
    Several(Vec<String>),
}

impl Keys {
    pub fn list(&self) -> Vec<&str> {
        match self {
            Self::One(key) => vec![key],
            Self::Several(keys) => keys.iter().map(String::as_str).collect(),
        }
    }
}
