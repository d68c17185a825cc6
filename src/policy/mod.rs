//! Consent. Only this module can make an [`Approved`], and only an [`Approved`] is carried out.

mod grants;
mod rules;
mod shell;
mod trust;

use std::sync::Arc;

pub use grants::{Grant, Grants};
use rules::Denial;
use shell::Script;
pub use trust::{Restrictions, Trust};

use crate::config::{Mode, Permissions};
use crate::conversation::effect::{Caution, Effect, FileChange, Program, Run};
use crate::process::Sandbox;

/// Not `Clone`: one consent, one action.
#[derive(Debug)]
pub struct Approved {
    effect: Effect,
    sandboxed: bool,
    asked: bool,
}

impl Approved {
    /// What the user has typed themselves needs no further consent.
    pub fn typed_by_user(effect: Effect) -> Self {
        Self { effect, sandboxed: false, asked: true }
    }

    /// A hook is the user's own too. Where edits land unasked it is sandboxed, since it may run what they wrote.
    pub fn configured(hook: Run, mode: Mode) -> Self {
        Self {
            effect: Effect::Run(Arc::new(hook)),
            sandboxed: matches!(mode, Mode::Edits | Mode::Auto) && Sandbox::check().is_ok(),
            asked: false,
        }
    }

    pub fn is_sandboxed(&self) -> bool {
        self.sandboxed
    }

    pub fn was_asked(&self) -> bool {
        self.asked
    }

    pub fn into_effect(self) -> Effect {
        self.effect
    }
}

/// An effect that waits for the user's word.
#[derive(Debug)]
pub struct Pending {
    approved: Approved,
    pub reasons: Vec<String>,
    /// What "always" would grant.
    pub offer: Option<Grant>,
}

impl Pending {
    pub fn effect(&self) -> &Effect {
        &self.approved.effect
    }

    pub fn approve(self) -> Approved {
        Approved { asked: true, ..self.approved }
    }

    /// The user has approved their own version of the change in its place.
    pub fn approve_instead(self, change: Arc<FileChange>) -> Approved {
        Approved { effect: Effect::Write(change), ..self.approve() }
    }
}

#[derive(Debug)]
pub enum Verdict {
    Allow(Approved),
    Ask(Pending),
    Refuse(String),
}

pub struct Policy<'a> {
    pub mode: Mode,
    pub permissions: &'a Permissions,
    pub grants: &'a [Grant],
}

enum Ruling {
    Allow,
    Ask(Vec<String>, Option<Grant>),
    Refuse(String),
}

impl Policy<'_> {
    pub fn judge(&self, effect: Effect) -> Verdict {
        let mut sandboxed = false;
        let ruling = match &effect {
            Effect::Write(_) if self.mode == Mode::Plan => {
                Ruling::Refuse("Not written: plan mode allows no edits. Describe the change instead.".into())
            }
            Effect::Run(run) => {
                let sandbox = (self.mode == Mode::Auto).then(|| Sandbox::check().map_err(|error| error.to_string()));
                sandboxed = sandbox == Some(Ok(()));
                self.program(&run.program, sandbox)
            }
            Effect::Job(_) => Ruling::Allow,
            _ if self.mode == Mode::Full => Ruling::Allow,
            Effect::Write(change) if self.mode > Mode::Ask && change.cautions.is_empty() => Ruling::Allow,
            Effect::Write(change) => Ruling::Ask(change.cautions.iter().map(Caution::to_string).collect(), None),
            Effect::ReadOutside(_) => Ruling::Ask(vec![Caution::Outside.to_string()], None),
            Effect::RunOutside(..) => Ruling::Ask(vec!["the sandbox seems to have blocked it".into()], None),
            Effect::Remote(call) => match Grant::Tool(call.name.clone()) {
                tool if self.grants.contains(&tool) => Ruling::Allow,
                tool => Ruling::Ask(Vec::new(), Some(tool)),
            },
            Effect::Fetch(fetch) => match Grant::site(&fetch.url) {
                site if self.grants.contains(&site) => Ruling::Allow,
                site if fetch.redirects > 0 => {
                    Ruling::Ask(vec!["a redirect leads to this new site".into()], Some(site))
                }
                site => Ruling::Ask(vec!["this site is new".into()], Some(site)),
            },
        };
        let approved = Approved { effect, sandboxed, asked: false };
        match ruling {
            Ruling::Allow => Verdict::Allow(approved),
            Ruling::Ask(reasons, offer) => Verdict::Ask(Pending { approved, reasons, offer }),
            Ruling::Refuse(why) => Verdict::Refuse(why),
        }
    }

    /// `sandbox` is `None` in a mode that uses none.
    fn program(&self, program: &Program, sandbox: Option<Result<(), String>>) -> Ruling {
        let (granted, offer) = match program {
            Program::Tool { name, .. } => {
                (self.grants.contains(&Grant::Tool(name.clone())), Some(Grant::Tool(name.clone())))
            }
            Program::Shell(command) => {
                let script = Script::parse(command);
                match rules::denial(&self.permissions.deny, &script) {
                    Denial::By(rule) => {
                        return Ruling::Refuse(format!(
                            "Not run: the user's rule denies `{rule}`. Do not reach it another way."
                        ));
                    }
                    Denial::Possible => {
                        return Ruling::Ask(vec!["it cannot be checked against the deny rules".into()], None);
                    }
                    Denial::None => {}
                }
                let granted = self
                    .grants
                    .iter()
                    .filter_map(|grant| if let Grant::Command(rule) = grant { Some(rule) } else { None });
                (
                    rules::allows(self.permissions.allow.iter().chain(granted), &script),
                    rules::narrow(&script).map(Grant::Command),
                )
            }
        };
        match sandbox {
            _ if granted || self.mode == Mode::Full => Ruling::Allow,
            Some(Ok(())) => Ruling::Allow,
            sandbox => Ruling::Ask(sandbox.and_then(Result::err).into_iter().collect(), offer),
        }
    }
}

#[derive(serde::Serialize)]
pub struct ListedRule {
    verdict: &'static str,
    rule: String,
    source: &'static str,
}

impl std::fmt::Display for ListedRule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:<5}  {}  (from the {})", self.verdict, self.rule, self.source)
    }
}

pub fn list_rules(permissions: &Permissions, grants: &Grants) -> Vec<ListedRule> {
    let configured =
        [("deny", &permissions.deny), ("allow", &permissions.allow)].into_iter().flat_map(|(verdict, rules)| {
            rules.iter().map(move |rule| ListedRule { verdict, rule: rule.to_string(), source: "configuration" })
        });
    let granted = grants.list().into_iter().map(|grant| ListedRule {
        verdict: "allow",
        rule: grant.to_string(),
        source: "prompt",
    });
    configured.chain(granted).collect()
}
