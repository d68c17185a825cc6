//! Decides whether an effect is allowed, refused, or put to the user.

use std::path::PathBuf;

use super::approved::{Approved, Pending};
use super::grants::Grant;
use super::rules::{self, Denial};
use super::shell::Script;
use crate::config::{Mode, Permissions};
use crate::effect::{Caution, ChangeSet, Effect, Fetch, Program, ReadPurpose, ReadRequest, Run};
use crate::process::Sandbox;

const PLAN_MODE: &str = "Not written: plan mode allows no edits. Describe the change instead.";

/// All that decides about an effect.
pub struct Policy<'a> {
    pub mode: Mode,
    pub permissions: &'a Permissions,
    pub grants: &'a [Grant],
    /// The files outside the workspace that the user has let the model read or write in this
    /// session.
    pub opened_files: &'a [PathBuf],
}

/// What the policy says of an effect.
#[derive(Debug)]
pub enum Verdict {
    Allow(Approved),
    Ask(Pending),
    /// The model is told this.
    Refuse(String),
}

/// A verdict that is not yet joined to its effect.
enum Ruling {
    Allow,
    Ask {
        reasons: Vec<String>,
        offer: Option<Grant>,
    },
    Refuse(String),
}

impl Ruling {
    fn ask_because(reason: impl ToString) -> Self {
        Self::Ask {
            reasons: vec![reason.to_string()],
            offer: None,
        }
    }
}

impl Policy<'_> {
    pub fn judge(&self, effect: Effect) -> Verdict {
        let ruling = match &effect {
            Effect::Change(changes) => self.change(changes),
            Effect::ReadOutside(request) => self.read_outside(request),
            Effect::Run(run) => self.run(run),
            Effect::RunOutside { .. } if self.mode == Mode::Full => Ruling::Allow,
            Effect::RunOutside { .. } => {
                Ruling::ask_because("the sandbox seems to have blocked it")
            }
            Effect::Job(_) => Ruling::Allow,
            Effect::Remote(call) => self.unless_granted(Grant::Tool(call.name.clone()), Vec::new()),
            Effect::Fetch(fetch) => self.fetch(fetch),
        };
        let sandboxed =
            matches!(effect, Effect::Run(_)) && self.mode == Mode::Auto && Sandbox::check().is_ok();
        match ruling {
            Ruling::Allow => Verdict::Allow(Approved {
                effect,
                sandboxed,
                asked: false,
            }),
            Ruling::Ask { reasons, offer } => Verdict::Ask(Pending {
                effect,
                sandboxed,
                reasons,
                offer,
            }),
            Ruling::Refuse(why) => Verdict::Refuse(why),
        }
    }

    fn change(&self, changes: &ChangeSet) -> Ruling {
        let cautions = changes.cautions();
        match self.mode {
            Mode::Plan => Ruling::Refuse(PLAN_MODE.into()),
            Mode::Full => Ruling::Allow,
            Mode::Edits | Mode::Auto if cautions.is_empty() => Ruling::Allow,
            _ => Ruling::Ask {
                reasons: cautions.iter().map(Caution::to_string).collect(),
                offer: None,
            },
        }
    }

    fn read_outside(&self, request: &ReadRequest) -> Ruling {
        let was_opened = self
            .opened_files
            .iter()
            .any(|path| path == request.location.real());
        match (self.mode, request.purpose) {
            (Mode::Plan, ReadPurpose::Change) => Ruling::Refuse(PLAN_MODE.into()),
            (Mode::Full, _) => Ruling::Allow,
            // The user has shown the model this file already, and the change itself will ask.
            (_, ReadPurpose::Change) if was_opened => Ruling::Allow,
            _ => Ruling::ask_because(Caution::Outside),
        }
    }

    fn fetch(&self, fetch: &Fetch) -> Ruling {
        let reason = if fetch.redirects > 0 {
            "a redirect leads to this new site"
        } else {
            "this site is new"
        };
        self.unless_granted(Grant::site(&fetch.url), vec![reason.into()])
    }

    fn unless_granted(&self, grant: Grant, reasons: Vec<String>) -> Ruling {
        if self.mode == Mode::Full || self.grants.contains(&grant) {
            Ruling::Allow
        } else {
            Ruling::Ask {
                reasons,
                offer: Some(grant),
            }
        }
    }

    /// A rule is made with the project in mind, so none allows a command elsewhere.
    fn run(&self, run: &Run) -> Ruling {
        let is_outside = run
            .folder
            .as_ref()
            .is_some_and(|folder| !folder.is_inside());
        let mut reasons = match self.program(&run.program) {
            ruling if !is_outside || self.mode == Mode::Full => return ruling,
            Ruling::Refuse(why) => return Ruling::Refuse(why),
            Ruling::Ask { reasons, .. } => reasons,
            Ruling::Allow => Vec::new(),
        };
        reasons.push("its folder is outside the project".into());
        Ruling::Ask {
            reasons,
            offer: None,
        }
    }

    fn program(&self, program: &Program) -> Ruling {
        match program {
            Program::Shell(command) => self.shell_command(command),
            Program::Tool { name, .. } if self.grants.contains(&Grant::Tool(name.clone())) => {
                Ruling::Allow
            }
            Program::Tool { name, .. } => {
                self.program_without_rule(Some(Grant::Tool(name.clone())))
            }
        }
    }

    fn shell_command(&self, command: &str) -> Ruling {
        let script = Script::parse(command);
        match rules::denial(&self.permissions.deny, &script) {
            Denial::By(rule) => {
                return Ruling::Refuse(format!(
                    "Not run: the user's rule denies `{rule}`. Do not reach it another way."
                ));
            }
            Denial::Possible => {
                return Ruling::ask_because("it cannot be checked against the deny rules");
            }
            Denial::None => {}
        }
        let granted = self.grants.iter().filter_map(Grant::rule);
        if rules::allows(self.permissions.allow.iter().chain(granted), &script) {
            return Ruling::Allow;
        }
        self.program_without_rule(rules::narrow(&script).map(Grant::Command))
    }

    fn program_without_rule(&self, offer: Option<Grant>) -> Ruling {
        match self.mode {
            Mode::Full => Ruling::Allow,
            Mode::Auto => match Sandbox::check() {
                Ok(()) => Ruling::Allow,
                Err(why) => Ruling::Ask {
                    reasons: vec![why.to_string()],
                    offer,
                },
            },
            Mode::Plan | Mode::Ask | Mode::Edits => Ruling::Ask {
                reasons: Vec::new(),
                offer,
            },
        }
    }
}
