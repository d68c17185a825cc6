//! Decides whether an effect is allowed, refused, or put to the user.

use std::path::{Path, PathBuf};

use super::approved::{Approved, Pending};
use super::commands::CommandPolicy;
use super::grants::Grant;
use super::ruling::{Asking, Ruling};
use crate::config::{Autonomy, Folders, Settings};
use crate::effect::{Caution, ChangeSet, Effect, Fetch, ReadPurpose, ReadRequest, RemoteCall};
use crate::process::{ClosedHome, opened_in_home, temporary_folders};
use crate::workspace::Workspace;

const PLAN_MODE: &str = "Not written: plan mode allows no edits. Describe the change instead.";

const IN_HOME: &str = "the hidden entries of your home folder may hold credentials";

/// A file tool would read these as redraft, and so find its keys and the user's terminal.
const PROCESS_FOLDERS: [&str; 2] = ["/proc", "/dev"];

/// All that decides about an effect.
pub struct Policy<'a> {
    /// This follows from the user's mode alone.
    pub autonomy: Autonomy,
    /// The effect comes from a sub-agent that may only plan.
    pub only_plans: bool,
    pub settings: &'a Settings,
    pub folders: &'a Folders,
    pub grants: &'a [Grant],
    pub workspace: &'a Workspace,
    /// In a stage, this is the project's own workspace.
    pub project: &'a Workspace,
    /// The files outside the workspace that the user has let the model read or write in this
    /// session.
    pub opened_files: &'a [PathBuf],
    /// The real folder with the session's saved outputs, which the model may read in every mode.
    pub saved_output: Option<&'a Path>,
}

/// What the policy says of an effect.
#[derive(Debug)]
pub enum Verdict {
    Allow(Approved),
    Ask(Pending),
    /// The model is told this.
    Refuse(String),
}

impl Policy<'_> {
    pub fn judge(&self, effect: Effect) -> Verdict {
        let mut ruling = self.rule_on(&effect);
        if self.only_plans {
            let planning = Policy {
                autonomy: Autonomy::Plan,
                ..*self
            };
            ruling = ruling.tightened_by(planning.rule_on(&effect));
        }
        match ruling {
            Ruling::Allow(confinement) => Verdict::Allow(Approved {
                effect,
                confinement,
                asked: false,
            }),
            Ruling::Ask(asking) => Verdict::Ask(Pending { effect, asking }),
            Ruling::Refuse(why) => Verdict::Refuse(why),
        }
    }

    fn rule_on(&self, effect: &Effect) -> Ruling {
        match effect {
            Effect::Change(changes) => self.change(changes),
            Effect::ReadOutside(request) => self.read_outside(request),
            Effect::Run(run) => self.commands().run(run),
            Effect::Rerun(rerun) => self.commands().rerun(rerun),
            Effect::Job(_) => Ruling::ALLOW,
            Effect::JobInput(input) => self.commands().job_input(input),
            Effect::Remote(call) => self.remote_call(call),
            Effect::Fetch(fetch) => self.fetch(fetch),
        }
    }

    fn commands(&self) -> CommandPolicy<'_> {
        CommandPolicy {
            autonomy: self.autonomy,
            permissions: &self.settings.permissions,
            grants: self.grants,
            workspace: self.workspace,
        }
    }

    fn change(&self, changes: &ChangeSet) -> Ruling {
        let mut cautions = changes.cautions();
        if cautions.contains(&Caution::Outside) && self.command_could_write(changes) {
            cautions.retain(|caution| *caution != Caution::Outside);
        }
        match self.autonomy {
            Autonomy::Plan => Ruling::Refuse(PLAN_MODE.into()),
            Autonomy::Full => Ruling::ALLOW,
            // The review shows the cautions about the files of the repository.
            Autonomy::Auto
                if self.workspace.is_stage()
                    && changes
                        .by_path()
                        .iter()
                        .all(|change| self.workspace.way_to(change.location.real()).is_some()) =>
            {
                Ruling::ALLOW
            }
            Autonomy::Edits | Autonomy::Auto if cautions.is_empty() => Ruling::ALLOW,
            _ => Ruling::Ask(Asking {
                reasons: cautions.iter().map(Caution::to_string).collect(),
                ..Asking::default()
            }),
        }
    }

    /// Whether all that lies outside the project is in a temporary folder, where commands write
    /// unasked.
    fn command_could_write(&self, changes: &ChangeSet) -> bool {
        let mut temporary: Vec<PathBuf> = temporary_folders()
            .iter()
            .flat_map(dunce::canonicalize)
            .collect();
        temporary.retain(|folder| !self.workspace.overlaps_own_folders(folder));
        let files = changes.files().iter();
        let mut locations =
            files.flat_map(|file| std::iter::once(&file.location).chain(&file.renamed_from));
        self.commands().is_sandboxed()
            && locations.all(|location| {
                let real = location.real();
                if self.workspace.is_stage() {
                    return self.workspace.keeps_in_stage(real);
                }
                location.is_inside() || temporary.iter().any(|folder| real.starts_with(folder))
            })
    }

    fn read_outside(&self, request: &ReadRequest) -> Ruling {
        let path = request.location.real();
        let was_opened = self.opened_files.iter().any(|opened| opened == path);
        match (self.autonomy, request.purpose) {
            (Autonomy::Plan, ReadPurpose::Change) => Ruling::Refuse(PLAN_MODE.into()),
            (Autonomy::Full, _) => Ruling::ALLOW,
            (_, ReadPurpose::Look)
                if self
                    .saved_output
                    .is_some_and(|folder| path.starts_with(folder)) =>
            {
                Ruling::ALLOW
            }
            // The user has shown the model this file already, and the change itself will ask.
            (_, ReadPurpose::Change) if was_opened => Ruling::ALLOW,
            _ if self.is_closed_in_home(request.location.in_project()) => {
                Ruling::ask_because(IN_HOME)
            }
            _ if self.command_could_read(request.location.in_project()) => Ruling::ALLOW,
            _ if request.location.is_inside() => Ruling::ALLOW,
            _ => Ruling::ask_because(Caution::Outside),
        }
    }

    /// Whether the path is, or holds, a hidden entry of the home that no toolchain and no grant opens.
    fn is_closed_in_home(&self, path: &Path) -> bool {
        let granted = Vec::from_iter(self.grants.iter().filter_map(Grant::opening));
        let opened = opened_in_home(&self.settings.sandbox, &granted);
        let home = ClosedHome::find(self.project, self.folders, &opened);
        home.entries
            .iter()
            .any(|closed| path.starts_with(closed) || closed.starts_with(path))
    }

    /// The permission covers all that lies below the path.
    fn command_could_read(&self, path: &Path) -> bool {
        let overlaps = |folder| path.starts_with(folder) || Path::new(folder).starts_with(path);
        self.commands().is_sandboxed()
            && !self.workspace.overlaps_own_folders(path)
            && !PROCESS_FOLDERS.into_iter().any(overlaps)
    }

    fn remote_call(&self, call: &RemoteCall) -> Ruling {
        let grant = Grant::Tool(call.name.clone());
        let mut reasons = Vec::new();
        let has_address = self
            .settings
            .mcp
            .get(&call.server)
            .is_some_and(|server| server.url.is_some());
        if self.workspace.is_stage() && has_address {
            reasons.push("its server is outside the stage, and can change the real project".into());
        }
        self.unless_granted(grant, reasons)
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
        if self.autonomy == Autonomy::Full || self.grants.contains(&grant) {
            Ruling::ALLOW
        } else {
            Ruling::Ask(Asking {
                reasons,
                offer: vec![grant],
                ..Asking::default()
            })
        }
    }
}
