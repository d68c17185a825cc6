//! Holds entry points for the benchmarks and the fuzz targets.

pub mod fuzz;
pub mod speed;
pub mod stage_speed;

use crate::config::{Api, ModelChoice, Settings};
use crate::provider::Reader;

/// For one of the five protocols.
fn reader(protocol: usize) -> Reader {
    let api = [
        Api::Chat,
        Api::Responses,
        Api::Anthropic,
        Api::Gemini,
        Api::Ollama,
    ][protocol % 5];
    let preset = Settings::default()
        .choose_provider("vllm", &crate::config::Folders::under("".as_ref()))
        .expect("a preset");
    Reader::new(&ModelChoice { api, ..preset }, 32_000_000)
}
