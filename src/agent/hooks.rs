//! The user's commands around a call, a prompt and a turn. Exit code 0 agrees, 2 objects, and any other is a fault.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::setup::Setup;
use super::{Agent, Event};
use crate::apply::ApplyContext;
use crate::config::{Hook, HookEvent};
use crate::conversation::effect::{Program, Run};
use crate::conversation::ledger::FileState;
use crate::conversation::{Message, Report, Seen};
use crate::policy::Approved;
use crate::process::{self, Exit};
use crate::text::excerpt;
use crate::text::file::TextFile;
use crate::tools::Context;

const OBJECTS: i32 = 2;
const USUAL_TIME: Duration = Duration::from_secs(60);

/// What the hooks of one moment came to.
#[derive(Default)]
pub struct Hooked {
    /// Its output is for the model. The rest is what they changed.
    pub report: Report,
    pub objection: Option<String>,
}

impl Agent {
    /// `details` has the `tool`, if there is one.
    pub(super) async fn run_hooks(
        &mut self,
        moment: HookEvent,
        details: impl Fn() -> Value,
        tool: &str,
        setup: &Setup,
        context: &Context,
    ) -> Hooked {
        let mut hooked = Hooked::default();
        if setup.lapsed_guards.iter().any(|guard| guard.fits(moment, tool)) {
            let why = "the project's hook that guards this is no longer trusted; the user must run `redraft trust`";
            return Hooked { objection: Some(why.into()), ..hooked };
        }
        for hook in setup.settings.hooks.iter().filter(|hook| hook.fits(moment, tool) && !context.stop.is_cancelled()) {
            let mut input = details();
            (input["event"], input["session"], input["project"]) =
                (json!(moment), json!(self.session.id()), json!(self.launch.project.to_string_lossy()));
            let (report, exit) = self.run_hook(hook, &input, setup, context).await;
            let (said, name) = (report.for_model.output.clone(), format!("the hook `{}`", excerpt(&hook.command, 60)));

            hooked.report.for_undo.append(report.for_undo);
            match exit {
                Some(exit) if exit.is_success() => {
                    hooked.report.for_model.output +=
                        &if said.is_empty() { said } else { format!("\n[From {name}:]\n{said}") }
                }
                Some(Exit::Ended { status, .. }) if status.code() == Some(OBJECTS) => {
                    hooked.objection = Some(format!("{name} objects: {said}"))
                }
                Some(Exit::Stopped) => {}
                _ if hook.guards() => {
                    hooked.objection = Some(format!("{name} failed, so it blocks this: {}", excerpt(&said, 400)))
                }
                _ if self.broken_hooks.contains(&hook.command) => {}
                _ => {
                    self.broken_hooks.push(hook.command.clone());
                    self.warn(format!("{name} failed: {}", excerpt(&said, 400)));
                }
            }
            if hooked.objection.is_some() {
                break;
            }
        }
        hooked
    }

    async fn run_hook(
        &mut self,
        hook: &Hook,
        input: &Value,
        setup: &Setup,
        context: &Context,
    ) -> (Report, Option<Exit>) {
        (self.emit)(Event::Activity("running a hook"));
        let program = Program::Tool {
            name: "hook".into(),
            command: process::shell(&hook.command),
            pinned: Vec::new(),
            input: format!("{input}\n"),
        };
        let timeout =
            Some(hook.timeout_seconds.map_or(USUAL_TIME, |seconds| Duration::from_secs(seconds.get().into())));
        let approved = Approved::configured(Run { program, timeout, background: false }, self.controls.mode());
        let (Context { stop, limits, workspace, .. }, hub) = (context, Arc::clone(&self.hub));
        let stage = ApplyContext {
            folders: &self.launch.folders,
            workspace,
            settings: &setup.settings,
            hub: &hub,
            limits,
            stop,
            progress: &drop,
        };
        self.applier.hook(approved, &stage).await
    }

    /// What a hook made of a text that the model knew counts as known, or its next write would meet a conflict.
    pub(super) fn known_after(&self, changed: &Report, just_seen: Option<&Seen>, context: &Context) -> Vec<Seen> {
        let (blobs, mut known) = (self.blobs(), Vec::<Seen>::new());
        let text = |state: &FileState| {
            if let FileState::File { digest, .. } = state { TextFile::decode(blobs.recall(digest)?) } else { None }
        };
        for change in &changed.for_undo.changes {
            let believed =
                known.iter().rev().chain(just_seen).find(|seen| seen.path == change.path).map(|seen| &seen.text);
            let Some(believed) = believed.or(context.read_state.seen(&change.path)).cloned() else { continue };
            let was_current =
                text(&change.before).is_some_and(|before| Seen::whole("", before.view()).text == believed);
            known.extend(
                text(&change.after).filter(|_| was_current).map(|after| Seen::whole(&change.path, after.view())),
            );
        }
        known
    }

    /// Adds to a call's report what its hooks said and did.
    pub(super) fn with_hooks(
        &self,
        report: Report,
        before: Report,
        Hooked { report: after, objection }: Hooked,
        context: &Context,
    ) -> Report {
        let also_seen = self.known_after(&after, report.for_model.seen.as_ref(), context);
        let changed: String = also_seen.iter().map(|seen| format!("\n[A hook then changed {}.]", seen.path)).collect();
        let objection = objection.map(|objection| format!("\n[{objection}]")).unwrap_or_default();
        let output = format!(
            "{}{}{changed}{}{objection}",
            report.for_model.output, before.for_model.output, after.for_model.output
        );
        let mut report = report;
        report.for_undo.prepend(before.for_undo);
        report.for_undo.append(after.for_undo);
        report.for_model.output = output;
        report.for_model.also_seen = also_seen;
        report
    }

    /// For the moments that have no call to report with.
    pub(super) fn record_hooks(&mut self, mut report: Report, context: &Context) {
        if !report.for_model.output.is_empty() || !report.for_undo.changes.is_empty() {
            report.for_model.also_seen = self.known_after(&report, None, context);
            self.record(Message::aside("hook", report));
        }
    }
}
