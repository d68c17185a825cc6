//! How full the context is, and what the session has cost.

use super::{Agent, Event, StatusInfo};
use crate::conversation::window::BYTES_PER_TOKEN;
use crate::conversation::{Step, Usage};
use crate::provider::Provider;
use crate::text::tokens;

impl Agent {
    /// The bytes of the system prompt, and of the tools.
    fn fixed_bytes(&self, provider: &Provider) -> [usize; 2] {
        let (system, tools) = self.setup.brief(provider);
        [system.len(), serde_json::to_string(&*tools).map_or(0, |tools| tools.len())]
    }

    pub(super) fn tokens_used(&self, provider: &Provider) -> u64 {
        crate::conversation::window::Window::of(self.session.recent()).tokens(self.fixed_bytes(provider).iter().sum())
    }

    pub(super) fn tokens_estimated(&self, provider: &Provider) -> u64 {
        ((self.window().bytes() + self.fixed_bytes(provider).iter().sum::<usize>()) / BYTES_PER_TOKEN) as u64
    }

    fn session_usage(&self) -> Usage {
        let mut total = self.session.earlier().usage;
        for message in self.session.recent() {
            total += message.usage();
        }
        total
    }

    pub(super) fn show_status(&self) {
        let provider = self.setup.provider.as_deref();
        (self.emit)(Event::StatusInfo(StatusInfo {
            model: provider.map_or("no model".into(), |provider| provider.model().name()),
            effort: provider.and_then(|provider| provider.model().effort),
            tokens: provider
                .filter(|_| !self.session.recent().is_empty())
                .map_or(0, |provider| self.tokens_used(provider)),
            window: provider.and_then(|provider| provider.facts().context_window),
            cost_usd: self.session_usage().cost_usd,
            banner: self.demo.as_ref().map(|demo| demo.banner.clone()),
            branch: crate::apply::undo::git::branch(&self.launch.project),
        }));
    }

    pub(super) fn describe_context(&self, provider: &Provider) -> String {
        let [system, tools] = self.fixed_bytes(provider);
        let (mut prompts, mut notes, mut answers, mut results) = (0, 0, 0, 0);
        for step in &self.window().steps {
            match step {
                Step::User(_) => prompts += step.bytes(),
                Step::Note(_) => notes += step.bytes(),
                Step::Model(_, outcomes) => {
                    let of_results: usize = outcomes.iter().map(|outcome| outcome.bytes()).sum();
                    (answers, results) = (answers + step.bytes() - of_results, results + of_results);
                }
            }
        }
        let window = provider.facts().context_window.map_or("an unknown window (set context_window)".into(), tokens);
        let mut text = format!("{} tokens of {window}. By estimate:", tokens(self.tokens_used(provider)));
        let parts = [
            ("system prompt", system),
            ("tools", tools),
            ("your messages", prompts),
            ("summary and notes", notes),
            ("answers and calls", answers),
            ("tool results", results),
        ];
        for (name, bytes) in parts.into_iter().filter(|(_, bytes)| *bytes > 0) {
            text += &format!("\n{:>6}  {name}", tokens(bytes.div_ceil(BYTES_PER_TOKEN) as u64));
        }
        let Usage { input_tokens, output_tokens, cache_read_tokens, cost_usd, .. } = self.session_usage();
        let cost = cost_usd.map_or("no known price".into(), |cost| format!("${cost:.4}"));
        text + &format!(
            "\nThis session: {} in ({} from cache), {} out, {cost}.",
            tokens(input_tokens),
            tokens(cache_read_tokens),
            tokens(output_tokens)
        )
    }
}
