//! Decides whether a command runs, and how it is confined.

use std::path::{Path, PathBuf};

use super::coverage::{Coverage, ReadOnlyParts};
use super::grants::Grant;
use super::rules::{self, Denial};
use super::ruling::{Asking, Confinement, Ruling};
use super::shell::{Part, Script};
use crate::config::{Autonomy, Permissions, Rule};
use crate::effect::{JobInput, Opening, Program, Rerun, Run};
use crate::process::sandbox;
use crate::text::excerpt;
use crate::workspace::{Location, Workspace};

/// More parts than this are neither named one by one, nor offered a rule each.
const MAX_PARTS_NAMED: usize = 4;

const UNCHECKED: &str = "it cannot be checked against the deny rules";

/// All that decides about a command.
pub struct CommandPolicy<'a> {
    pub autonomy: Autonomy,
    pub permissions: &'a Permissions,
    pub grants: &'a [Grant],
    pub workspace: &'a Workspace,
}

impl CommandPolicy<'_> {
    pub fn run(&self, run: &Run) -> Ruling {
        let ruling = match &run.program {
            Program::Shell(command) => self.shell_command(command, run),
            Program::Tool { name, .. } => self.custom_tool(name, run),
        };
        let mut reasons = Vec::new();
        // A rule is made with the project in mind, so none allows a command elsewhere.
        if run
            .folder
            .as_ref()
            .is_some_and(|folder| !folder.is_inside())
        {
            reasons.push("its folder is outside the project".to_owned());
        }
        if run.unconfined && self.is_sandboxed() {
            reasons.push("it is to run outside the sandbox".into());
        }
        match ruling {
            Ruling::Refuse(_) => return ruling,
            _ if reasons.is_empty() || self.autonomy == Autonomy::Full => return ruling,
            Ruling::Ask(asking) if asking.reasons == [UNCHECKED] => {
                reasons.insert(0, UNCHECKED.into())
            }
            _ => {}
        }
        Ruling::Ask(Asking {
            reasons,
            offer: Vec::new(),
            confinement: self.usual_confinement(run),
        })
    }

    /// The narrow way past the block is what a yes means, if there is one.
    pub fn rerun(&self, rerun: &Rerun) -> Ruling {
        if self.autonomy == Autonomy::Full {
            return Ruling::ALLOW;
        }
        let mut asking = Asking {
            reasons: vec![format!("the sandbox kept it from {}", rerun.block.what)],
            ..Asking::default()
        };
        if let Some(opening) = &rerun.block.opening {
            asking.offer = match opening {
                Opening::Folder(folder) => {
                    Vec::from_iter(folder.to_str().map(|path| Grant::Folder(path.into())))
                }
                Opening::Readable(place) => {
                    Vec::from_iter(place.to_str().map(|path| Grant::Readable(path.into())))
                }
                Opening::Port(port) => vec![Grant::Port(*port)],
                Opening::Network => self.network_offer(&rerun.run),
            };
            let mut openings = rerun.opened.clone();
            openings.push(opening.clone());
            asking.confinement = Confinement::Sandbox(openings);
        }
        Ruling::Ask(asking)
    }

    pub fn job_input(&self, input: &JobInput) -> Ruling {
        match rules::denial(&self.permissions.deny, &Script::parse(&input.lines())) {
            Denial::By(rule) => return refusal(rule),
            // Most input is no shell script, so doubt counts only where the job may be a shell.
            Denial::Possible if Script::parse(&input.job_command).opaque => {
                return Ruling::ask_because(UNCHECKED);
            }
            Denial::Possible | Denial::None => {}
        }
        match self.autonomy {
            Autonomy::Full => Ruling::ALLOW,
            Autonomy::Auto if input.is_sandboxed => Ruling::ALLOW,
            Autonomy::Auto => Ruling::ask_because("the job runs outside the sandbox"),
            Autonomy::Plan | Autonomy::Ask | Autonomy::Edits => Ruling::Ask(Asking::default()),
        }
    }

    /// Whether commands run in the sandbox, and unasked.
    pub fn is_sandboxed(&self) -> bool {
        self.autonomy == Autonomy::Auto && sandbox::check().is_ok()
    }

    fn custom_tool(&self, name: &str, run: &Run) -> Ruling {
        let grant = Grant::Tool(name.into());
        if self.autonomy == Autonomy::Full || self.is_sandboxed() || self.grants.contains(&grant) {
            Ruling::Allow(self.usual_confinement(run))
        } else {
            self.ask(Vec::new(), vec![grant])
        }
    }

    fn shell_command(&self, command: &str, run: &Run) -> Ruling {
        let script = Script::parse(command);
        let exact = Grant::Exact(command.into());
        match rules::denial(&self.permissions.deny, &script) {
            Denial::By(rule) => return refusal(rule),
            _ if self.grants.contains(&exact) => return Ruling::Allow(self.usual_confinement(run)),
            Denial::Possible => {
                return Ruling::Ask(Asking {
                    reasons: vec![UNCHECKED.into()],
                    offer: vec![exact],
                    confinement: self.usual_confinement(run),
                });
            }
            Denial::None => {}
        }
        if self.autonomy == Autonomy::Full || self.is_sandboxed() {
            return Ruling::Allow(self.usual_confinement(run));
        }
        if !script.plain {
            let obstacle = script
                .obstacle
                .iter()
                .map(|text| format!("no rule can cover `{text}`"));
            return self.ask(obstacle.collect(), vec![exact]);
        }

        let mut allowed: Vec<&Rule> = self.permissions.allow.iter().collect();
        allowed.extend(self.grants.iter().filter_map(Grant::rule));
        // A read-only command is confined outside any container, where it would see no stage. Nothing
        // would keep it from the home folder's hidden entries either.
        let can_confine = self.permissions.read_only_commands
            && !self.workspace.is_stage()
            && !self.workspace.holds_home()
            && !run.unconfined
            && sandbox::check().is_ok();
        let read_only_parts = if can_confine {
            ReadOnlyParts::Count
        } else {
            ReadOnlyParts::DoNotCount
        };
        let coverage = Coverage::of(
            &script,
            &allowed,
            read_only_parts,
            self.workspace,
            self.folder(run),
        );
        if coverage.uncovered.is_empty() {
            return Ruling::Allow(self.confinement_of(coverage));
        }
        let mut reasons = Vec::new();
        if coverage.uncovered.len() < script.parts.len() {
            reasons.push(format!("no rule covers {}", list(&coverage.uncovered)));
        }
        self.ask(reasons, offer_for(&coverage.uncovered, exact))
    }

    fn ask(&self, mut reasons: Vec<String>, offer: Vec<Grant>) -> Ruling {
        if self.autonomy == Autonomy::Auto
            && let Err(why) = sandbox::check()
        {
            reasons.insert(0, why.to_string());
        }
        Ruling::Ask(Asking {
            reasons,
            offer,
            confinement: Confinement::None,
        })
    }

    fn usual_confinement(&self, run: &Run) -> Confinement {
        if run.unconfined || !self.is_sandboxed() {
            Confinement::None
        } else if self.has_network_grant(run) && !run.is_unconfirmed {
            Confinement::Sandbox(vec![Opening::Network])
        } else {
            Confinement::Sandbox(Vec::new())
        }
    }

    fn confinement_of(&self, coverage: Coverage<'_>) -> Confinement {
        if coverage.read_only.is_empty() {
            return Confinement::None;
        }
        // Landlock knows no patterns, so hidden files are kept out by opening only what is named.
        let mut places: Vec<PathBuf> = if self.workspace.hides_anything() {
            coverage.named_files
        } else {
            let mut places = self.workspace.git_places();
            places.push(self.workspace.root().into());
            places
        };
        // A program may be installed in the user's home folder.
        let programs = coverage
            .read_only
            .iter()
            .filter_map(|part| part.words.first()?.as_deref());
        places.extend(programs.filter_map(|name| crate::process::installed(name.as_ref())));
        places.sort();
        places.dedup();
        if coverage.has_ruled_part {
            let starts = coverage.read_only.iter().map(|part| part.start).collect();
            Confinement::ReadOnlyParts { starts, places }
        } else {
            Confinement::ReadOnly { places }
        }
    }

    fn has_network_grant(&self, run: &Run) -> bool {
        let has_any = self
            .grants
            .iter()
            .any(|grant| matches!(grant, Grant::Network(_)));
        has_any
            && self
                .network_offer(run)
                .iter()
                .all(|grant| self.grants.contains(grant))
    }

    /// The grants that a command lacks to have the network. One part's grant gives it to no other.
    fn network_offer(&self, run: &Run) -> Vec<Grant> {
        let with_network = |grant| Grant::Network(Box::new(grant));
        let command = match &run.program {
            Program::Shell(command) => command,
            Program::Tool { name, .. } => return vec![with_network(Grant::Tool(name.clone()))],
        };
        let script = Script::parse(command);
        let exact = Grant::Exact(command.clone());
        let mut granted = Vec::new();
        for grant in self.grants {
            if let Grant::Network(command) = grant {
                granted.extend(command.rule());
            }
        }
        let coverage = Coverage::of(
            &script,
            &granted,
            ReadOnlyParts::Count,
            self.workspace,
            self.folder(run),
        );
        let only_looks = coverage.uncovered.is_empty() && !coverage.has_ruled_part;
        if !script.plain || only_looks {
            return vec![with_network(exact)];
        }
        offer_for(&coverage.uncovered, exact)
            .into_iter()
            .map(with_network)
            .collect()
    }

    fn folder<'a>(&'a self, run: &'a Run) -> &'a Path {
        run.folder
            .as_ref()
            .map_or(self.workspace.root(), Location::real)
    }
}

fn refusal(rule: &Rule) -> Ruling {
    Ruling::Refuse(format!(
        "Not run: the user's rule denies `{rule}`. Do not reach it another way."
    ))
}

/// What "always" would grant: a rule for each of these parts, or else the exact command.
fn offer_for(uncovered: &[&Part], exact: Grant) -> Vec<Grant> {
    let mut offer = Vec::new();
    for part in uncovered {
        // Such a part means something else once it stands alone, or beside others.
        let depends_on_others = part.reads_pipe || part.words.first() == Some(&Some("cd".into()));
        match rules::narrow(&part.words).map(Grant::Command) {
            Some(grant) if offer.contains(&grant) && !depends_on_others => {}
            Some(grant) if offer.len() < MAX_PARTS_NAMED && !depends_on_others => offer.push(grant),
            _ => return vec![exact],
        }
    }
    offer
}

fn list(parts: &[&Part]) -> String {
    let named = parts.iter().take(MAX_PARTS_NAMED);
    let mut names: Vec<String> = named
        .map(|part| format!("`{}`", excerpt(&part.text, 60)))
        .collect();
    if parts.len() > MAX_PARTS_NAMED {
        names.push(format!("{} more", parts.len() - MAX_PARTS_NAMED));
    }
    names.join(" or ")
}
