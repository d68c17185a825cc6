//! Offers the mode, the model and the effort as a session's options, which an editor shows as pickers.

use agent_client_protocol_schema::v1::{
    SessionConfigOption, SessionConfigOptionCategory as Category,
    SessionConfigSelectOption as Choice,
};
use clap::ValueEnum;

use super::rpc::RpcError;
use crate::config::{Effort, Mode};

const MODE: &str = "mode";
const MODEL: &str = "model";
const EFFORT: &str = "effort";
const NO_EFFORT: &str = "default";

/// The model and the effort of one session, as the editor knows them.
pub struct Options {
    models: Vec<String>,
    model: Option<String>,
    effort: Option<Effort>,
}

/// What the user has picked in the editor.
pub enum Picked {
    Mode(Mode),
    Model(String),
    Effort(Option<Effort>),
}

impl Options {
    /// The first of the models is in use.
    pub fn new(models: Vec<String>, effort: Option<Effort>) -> Self {
        Self {
            model: models.first().cloned(),
            models,
            effort,
        }
    }

    /// Takes in the model that the agent reports, and returns whether that is news.
    pub fn follow(&mut self, model: &str) -> bool {
        if !self.models.iter().any(|known| known == model) {
            self.models.insert(0, model.into());
        }
        let is_news = self.model.as_deref() != Some(model);
        self.model = Some(model.into());
        is_news
    }

    pub fn pick(&mut self, option: &str, value: &str) -> Result<Picked, RpcError> {
        match option {
            MODE => Ok(Picked::Mode(
                Mode::from_str(value, false).map_err(RpcError::BadParameters)?,
            )),
            MODEL if self.models.iter().any(|known| known == value) => {
                self.model = Some(value.into());
                Ok(Picked::Model(value.into()))
            }
            EFFORT => {
                self.effort = match value {
                    NO_EFFORT => None,
                    _ => Some(Effort::from_str(value, false).map_err(RpcError::BadParameters)?),
                };
                Ok(Picked::Effort(self.effort))
            }
            _ => Err(RpcError::BadParameters(format!(
                "{value} is not on offer as the {option}"
            ))),
        }
    }

    pub fn describe(&self, mode: Mode) -> Vec<SessionConfigOption> {
        let choice = |name: &str| Choice::new(name.to_owned(), name);
        let modes = Mode::value_variants().iter();
        let modes =
            Vec::from_iter(modes.map(|mode| choice(mode.name()).description(mode.promise())));
        let mut options = vec![
            SessionConfigOption::select(MODE, "Mode", mode.name(), modes).category(Category::Mode),
        ];
        if let Some(model) = self.model.clone() {
            let models = Vec::from_iter(self.models.iter().map(|name| choice(name)));
            options.push(
                SessionConfigOption::select(MODEL, "Model", model, models)
                    .category(Category::Model),
            );
        }
        let efforts = Effort::value_variants().iter().map(|effort| effort.name());
        let efforts = Vec::from_iter(std::iter::once(NO_EFFORT).chain(efforts).map(choice));
        let effort = self.effort.map_or(NO_EFFORT, Effort::name);
        options.push(
            SessionConfigOption::select(EFFORT, "Effort", effort, efforts)
                .category(Category::ThoughtLevel),
        );
        options
    }
}
