//! Implements the user's commands around a call, a prompt and a turn. Exit code 0 agrees, 2
//! objects, and any other is a fault.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};

use super::call::Invocation;
use super::claude_hooks::{self, HookAnswer};
use super::run_events::run_context;
use super::worker::Worker;
use crate::agent::env::Setup;
use crate::agent::state::Transcript;
use crate::config::{Hook, HookEvent, HookFormat};
use crate::conversation::{
    CallId, HooksRun, KnownText, Message, ReadState, Report, Seen, UndoRecord,
};
use crate::effect::{Program, Run};
use crate::policy::Approved;
use crate::process::{self, Exit};
use crate::store::BlobStore;
use crate::text::diff::Diff;
use crate::text::excerpt;
use crate::text::file::TextFile;
use crate::tools::Context;
use crate::tree::{Digest, FileState};
use crate::workspace::Workspace;

const OBJECTION_CODE: i32 = 2;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Runs the configured hooks.
pub struct Hooks<'a> {
    worker: &'a Worker<'a>,
    setup: &'a Setup,
    context: &'a Context,
}

/// What the hooks of one event came to.
#[derive(Default)]
pub struct HookOutcome {
    /// The model is told this.
    pub output: String,
    pub changed: UndoRecord,
    pub verdict: HookVerdict,
}

/// Whether what the hooks were asked about may go ahead.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum HookVerdict {
    #[default]
    Pass,
    Objection(String),
    /// The user stopped the turn before every hook had agreed, so nothing has been checked.
    Stopped,
}

/// Adds to a hook's input what every hook gets, and makes its command.
pub fn run_of_hook(
    hook: &Hook,
    mut input: Value,
    session: &str,
    workspace: &Workspace,
    setup: &Setup,
) -> Run {
    let project = workspace.working_folder(None);
    input["event"] = json!(hook.on);
    input["session"] = json!(session);
    input["project"] = json!(project.to_string_lossy());
    input["detached"] = json!(setup.launch.is_detached);
    let mut variables = Vec::new();
    if hook.format == Some(HookFormat::Claude) {
        claude_hooks::add_fields(&mut input, hook.on, &project);
        variables.push(("CLAUDE_PROJECT_DIR", project.as_os_str().into()));
    }
    let program = Program::Tool {
        name: "hook".into(),
        command: process::Shell::for_hook(hook.shell).command(&hook.command),
        pinned: setup.config.pinned_for(&hook.command),
        input: format!("{input}\n"),
    };
    let timeout = hook.timeout_seconds.map_or(DEFAULT_TIMEOUT, |seconds| {
        Duration::from_secs(seconds.get().into())
    });
    Run {
        variables,
        ..Run::new(program, Some(timeout))
    }
}

/// The error holds what a hook has printed before it failed.
fn answer_of(hook: &Hook, exit: Option<Exit>, report: Report) -> Result<HookAnswer, String> {
    // One note gives its exit code. A second one would tell of the sandbox, which may have broken it.
    let is_silent =
        report.shown_output().trim().is_empty() && report.for_screen.model_notes.len() == 1;
    let said = report.for_model.output;
    let Some(Exit::Ended { status, .. }) = exit else {
        return Err(said);
    };
    match (status.code(), hook.format) {
        (Some(0), None) => Ok(HookAnswer::Agrees(said)),
        (Some(0), Some(HookFormat::Claude)) => Ok(claude_hooks::read_answer(&said, hook.on)),
        (Some(OBJECTION_CODE), _) => Ok(HookAnswer::Objects(said)),
        (Some(claude_hooks::FALSE_CODE), Some(HookFormat::Claude)) if is_silent => {
            Ok(HookAnswer::Agrees(String::new()))
        }
        _ => Err(said),
    }
}

impl<'a> Hooks<'a> {
    pub fn new(worker: &'a Worker<'a>, setup: &'a Setup, context: &'a Context) -> Self {
        Self {
            worker,
            setup,
            context,
        }
    }

    /// A call that changes several files is put to the hooks itself, and then file by file.
    pub async fn before_tool(&self, tool: &str, invocation: &Invocation) -> HookOutcome {
        self.run_for_call(HookEvent::BeforeTool, tool, invocation, None)
            .await
    }

    pub async fn after_tool(
        &self,
        tool: &str,
        invocation: &Invocation,
        output: &str,
    ) -> HookOutcome {
        self.run_for_call(HookEvent::AfterTool, tool, invocation, Some(output))
            .await
    }

    async fn run_for_call(
        &self,
        event: HookEvent,
        tool: &str,
        invocation: &Invocation,
        output: Option<&str>,
    ) -> HookOutcome {
        let mut outcome = HookOutcome::default();
        if self.setup.settings().hooks.is_empty() && self.setup.config.lapsed_guards.is_empty() {
            return outcome;
        }
        let mut for_files = invocation.tool.file_calls(&invocation.arguments);
        // A formatter would only fail on a file that is gone.
        for_files.retain(|call| event == HookEvent::BeforeTool || call.leaves_file);
        let for_files = for_files.iter().map(|call| (call.tool, &call.arguments));
        for (tool, arguments) in [(tool, &*invocation.arguments)]
            .into_iter()
            .chain(for_files)
        {
            let input = || match output {
                Some(output) => json!({ "tool": tool, "arguments": arguments, "output": output }),
                None => json!({ "tool": tool, "arguments": arguments }),
            };
            let mut names = vec![tool];
            names.extend(invocation.tool.original_name());
            outcome.append(self.run_all(event, &names, input).await);
            // An objection afterwards stops nothing, so the other files still get their turn.
            if outcome.verdict != HookVerdict::Pass && event == HookEvent::BeforeTool {
                break;
            }
        }
        outcome
    }

    pub async fn prompt(&self, text: &str) -> HookOutcome {
        self.run_all(HookEvent::Prompt, &[], || json!({ "prompt": text }))
            .await
    }

    pub async fn turn_end(&self, objections_so_far: u32) -> HookOutcome {
        self.run_all(
            HookEvent::TurnEnd,
            &[],
            || json!({ "objections": objections_so_far }),
        )
        .await
    }

    /// Adds to a call's report what its hooks said and did.
    pub async fn add_to_report(
        &self,
        mut report: Report,
        before: &HookOutcome,
        after: HookOutcome,
    ) -> Report {
        let also_seen = self
            .still_known(
                &after.changed,
                report.for_model.all_seen().cloned().collect(),
            )
            .await;
        let told = &mut report.for_model;
        told.output += &before.output;
        for seen in &also_seen {
            told.output += &format!("\n[A hook then changed {}.]", seen.path);
        }
        told.output += &after.output_with_objection();
        told.also_seen.extend(also_seen);
        report.for_undo.prepend(before.changed.clone());
        report.for_undo.append(after.changed);
        report
    }

    /// Records what hooks said and did at an event that has no call to report with.
    pub async fn record(&self, outcome: &HookOutcome, transcript: &mut Transcript) {
        let output = outcome.output_with_objection();
        if output.is_empty() && outcome.changed.operations.is_empty() {
            return;
        }
        let run = HooksRun {
            id: CallId::random(),
            output,
            seen: self.still_known(&outcome.changed, Vec::new()).await,
            record: outcome.changed.clone(),
        };
        self.worker.record(Message::Hooks(run), transcript).await;
    }

    /// `input` is called only if there is a hook to give it to, since a call's arguments can be
    /// large.
    async fn run_all(
        &self,
        event: HookEvent,
        tool: &[&str],
        input: impl Fn() -> Value,
    ) -> HookOutcome {
        let mut outcome = HookOutcome::default();
        if self
            .setup
            .config
            .lapsed_guards
            .iter()
            .any(|guard| guard.fits(event, tool))
        {
            let why = "the project's hook that guards this is no longer trusted; the user must \
                       run `redraft trust`";
            outcome.verdict = HookVerdict::Objection(why.into());
            return outcome;
        }
        for hook in self
            .setup
            .settings()
            .hooks
            .iter()
            .filter(|hook| hook.fits(event, tool))
        {
            let (mut report, exit) = self.run_one(hook, input()).await;
            outcome.changed.append(std::mem::take(&mut report.for_undo));
            let name = format!("the hook `{}`", excerpt(&hook.command, 60));
            let frontend = &self.worker.frontend;
            match answer_of(hook, exit, report) {
                _ if self.context.stop.is_cancelled() => outcome.verdict = HookVerdict::Stopped,
                Ok(HookAnswer::Agrees(said)) if said.is_empty() => {}
                Ok(HookAnswer::Agrees(said)) => {
                    outcome.output += &format!("\n[From {name}:]\n{said}")
                }
                Ok(HookAnswer::Objects(why)) => {
                    outcome.verdict = HookVerdict::Objection(format!("{name} objects: {why}"));
                }
                Err(said) if hook.guards() => {
                    let why = format!("{name} failed, so it blocks this: {}", excerpt(&said, 400));
                    outcome.verdict = HookVerdict::Objection(why);
                }
                Err(said) => {
                    if frontend.is_first_warning_of(&hook.command) {
                        frontend.warn(format!("{name} failed: {}", excerpt(&said, 400)));
                    }
                }
            }
            if outcome.verdict != HookVerdict::Pass {
                break;
            }
        }
        outcome
    }

    async fn run_one(&self, hook: &Hook, mut input: Value) -> (Report, Option<Exit>) {
        self.worker.frontend.show_activity("running a hook");
        if let Some(number) = self.worker.frontend.attempt() {
            input["attempt"] = json!(number);
        }
        let run = run_of_hook(
            hook,
            input,
            self.worker.session_id,
            &self.context.workspace,
            self.setup,
        );
        let Worker {
            worktree, frontend, ..
        } = self.worker;
        let approved = Approved::hook(
            run,
            self.worker.users_mode().autonomy(),
            &self.context.workspace,
        );
        let context = run_context(self.setup, &self.context.limits, None, frontend);
        worktree.run_hook(approved, &context).await
    }

    /// What a hook made of a text that the model knew counts as known, or its next write would meet
    /// a conflict.
    async fn still_known(&self, changed: &UndoRecord, just_seen: Vec<Seen>) -> Vec<Seen> {
        if changed.operations.is_empty() {
            return Vec::new();
        }
        let changes = changed.clone();
        let read_state = Arc::clone(&self.context.read_state);
        let blobs = Arc::clone(self.worker.worktree.blobs());
        crate::blocking(move || follow_changes(&changes, &just_seen, &read_state, &blobs)).await
    }
}

impl HookOutcome {
    fn append(&mut self, later: Self) {
        if later.verdict != HookVerdict::Pass {
            self.output = self.output_with_objection();
            self.verdict = later.verdict;
        }
        self.output += &later.output;
        self.changed.append(later.changed);
    }

    fn output_with_objection(&self) -> String {
        match &self.verdict {
            HookVerdict::Objection(why) => format!("{}\n[{why}]", self.output),
            _ => self.output.clone(),
        }
    }
}

/// Returns the new text of each changed file whose old text was the one that the model believed it
/// to have.
fn follow_changes(
    record: &UndoRecord,
    just_seen: &[Seen],
    read_state: &ReadState,
    blobs: &BlobStore,
) -> Vec<Seen> {
    let text = |state: &FileState| TextFile::decode(blobs.get(state.digest()?)?);
    let mut known: Vec<Seen> = Vec::new();
    for (_, change) in record.changes() {
        let path = change.shown_path();
        let newest = just_seen
            .iter()
            .chain(&known)
            .rfind(|seen| seen.path == path);
        let (believed, unshown) = match (newest, read_state.seen(&path)) {
            (Some(seen), _) if seen.page.is_none() => (&seen.text, &seen.unshown),
            (_, Some(KnownText { digest, unshown })) => (digest, unshown),
            _ => continue,
        };
        if let (Some(before), Some(after)) = (text(&change.before), text(&change.after))
            && Digest::of(before.view().text()) == *believed
        {
            let diff = Diff::new(Arc::clone(before.view()), Arc::clone(after.view()));
            let unshown = unshown.carried_through(&diff, |_| false);
            known.push(Seen {
                unshown,
                ..Seen::whole(&path, after.view())
            });
        }
    }
    known
}
