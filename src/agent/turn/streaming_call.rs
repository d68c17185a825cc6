//! Follows one tool call while its arguments stream. All its state is here, and goes when it does.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::agent::exec::{CompletedCall, Invocation, Ticket};
use crate::agent::protocol::{Event, Frontend};
use crate::config::Limits;
use crate::conversation::{CallId, NOT_RUN, Report, ToolCall};
use crate::text::json_stream::{JsonStream, Token, field};
use crate::text::{excerpt, head, size, span};
use crate::tools::{
    Context, Previewer, Registry, Salvage, Tool, ToolError, ToolKind, portable_name, repair,
};

const MAX_SUBJECT_BYTES: usize = 1000;

/// Why an answer's calls may be incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    OutputLimit,
    Stopped,
    Lost,
}

/// Whether a call can be previewed.
enum PreviewState {
    None,
    Live(Box<dyn Previewer>),
    /// This is the first cause. There is no previewer left for later deltas to fail on.
    Failed(ToolError),
}

/// A call whose arguments have not all come.
pub struct StreamingCall {
    id: CallId,
    name: String,
    tool: Result<Arc<dyn Tool>, ToolError>,
    parameters: Value,
    arguments: String,
    is_too_large: bool,
    /// This many bytes of the arguments have gone through `json`.
    bytes_read: usize,
    json: JsonStream,
    /// The subject as far as it has come.
    arriving_subject: String,
    /// The subject that the front end has been told, once it was whole.
    subject: Option<String>,
    preview: PreviewState,
}

impl StreamingCall {
    pub fn open(name: &str, tools: &Registry) -> Self {
        let tool = tools.find(name);
        let spec = tool.as_ref().ok().map(|tool| tool.spec());
        let previewer = tool.as_ref().ok().and_then(|tool| tool.previewer());
        Self {
            id: CallId::random(),
            name: spec
                .as_ref()
                .map_or_else(|| portable_name(name), |spec| spec.name.clone()),
            parameters: spec.map(|spec| spec.parameters).unwrap_or_default(),
            tool,
            arguments: String::new(),
            is_too_large: false,
            bytes_read: 0,
            json: JsonStream::default(),
            arriving_subject: String::new(),
            subject: None,
            preview: previewer.map_or(PreviewState::None, PreviewState::Live),
        }
    }

    /// Makes a stored call ready to run. Its arguments were whole and repaired when it was stored.
    pub fn completed(call: &ToolCall, tools: &Registry, context: &Context) -> CompletedCall {
        let again = Self {
            id: call.id.clone(),
            arguments: call.arguments.get().into(),
            ..Self::open(&call.name, tools)
        };
        again.finish(None, tools, context, &Frontend::new(drop)).1
    }

    pub fn announcement(&self) -> Event {
        Event::Call {
            id: self.id.clone(),
            name: self.name.clone(),
            subject: self.subject.clone().unwrap_or_default(),
        }
    }

    pub fn is_too_large(&self) -> bool {
        self.is_too_large
    }

    pub fn push(&mut self, more: &str, limits: &Limits) {
        self.is_too_large |= self.arguments.len() + more.len() > limits.file_bytes();
        if !self.is_too_large {
            self.arguments.push_str(more);
        }
    }

    pub fn has_news(&self) -> bool {
        self.tool.is_ok() && self.bytes_read < self.arguments.len()
    }

    /// Reads the arguments that have come since the last time, and shows the subject and the
    /// preview. This blocks.
    pub fn show_news(&mut self, context: &Context, frontend: &Frontend) {
        let Ok(tool) = &self.tool else { return };
        let had_subject = self.subject.is_some();
        let had_preview = matches!(self.preview, PreviewState::Live(_));
        self.json
            .push(span(&self.arguments, self.bytes_read..), |at, token| {
                let at = &repair::path_meant_by(at, &self.parameters);
                if self.subject.is_none() && field(at) == Some(tool.subject()) {
                    match token {
                        Token::Text(more) => {
                            let room =
                                MAX_SUBJECT_BYTES.saturating_sub(self.arriving_subject.len());
                            self.arriving_subject.push_str(head(more, room));
                        }
                        _ => {
                            self.subject = Some(shown_subject(
                                &tool.shown_subject(&self.arriving_subject),
                                context,
                            ))
                        }
                    }
                }
                if let PreviewState::Live(previewer) = &mut self.preview
                    && let Err(cause) = previewer.feed(at, token, context)
                {
                    self.preview = PreviewState::Failed(cause);
                }
            });
        self.bytes_read = self.arguments.len();

        if !had_subject && self.subject.is_some() {
            frontend.emit(self.announcement());
        }
        match &mut self.preview {
            PreviewState::Live(previewer) => {
                if let Some(more) = previewer.take_preview(context) {
                    frontend.emit(Event::Preview(self.id.clone(), more));
                }
            }
            PreviewState::Failed(_) if had_preview => {
                frontend.emit(Event::PreviewFailed(self.id.clone()))
            }
            _ => {}
        }
    }

    pub fn salvage(&self, context: &Context) -> Option<Salvage> {
        match &self.preview {
            PreviewState::Live(previewer) => previewer.salvage(context),
            _ => None,
        }
    }

    /// Gives the call as it is stored, and as it is to be run. This blocks.
    pub fn finish(
        mut self,
        cut: Option<Cut>,
        tools: &Registry,
        context: &Context,
        frontend: &Frontend,
    ) -> (ToolCall, CompletedCall) {
        let parsed =
            repair::parse_arguments(&self.arguments).map(|arguments| self.repair(arguments, tools));
        if let Ok(arguments) = &parsed {
            self.correct_subject(arguments, context, frontend);
        }
        let is_incomplete =
            self.json.is_cut_short() || (cut.is_some() && self.arguments.trim().is_empty());
        let is_abandoned = matches!(cut, Some(Cut::Stopped | Cut::Lost));
        let salvage = if is_incomplete || is_abandoned {
            self.salvage(context)
        } else {
            None
        };

        let stored_arguments = match (&salvage, &parsed) {
            (Some(salvage), _) => serde_json::value::to_raw_value(&salvage.arguments),
            (None, Ok(arguments)) => serde_json::value::to_raw_value(arguments),
            (None, Err(_)) => serde_json::value::to_raw_value(&self.subject_as_arguments()),
        };
        let stored = ToolCall {
            id: self.id.clone(),
            name: self.name.clone(),
            arguments: stored_arguments.unwrap_or_default(),
        };

        let invocation = match (cut, &self.tool, parsed) {
            _ if self.is_too_large => {
                let limit = size(context.limits.file_bytes() as u64);
                Err(Report::failed(format!(
                    "the arguments pass the limit of {limit} (limits.file_bytes); split the work"
                )))
            }
            (Some(Cut::Stopped), ..) => Err(interrupted(NOT_RUN, salvage)),
            (Some(Cut::Lost), ..) => Err(interrupted("Not run: the answer broke off.", salvage)),
            (_, Err(unknown), _) => Err(Report::failed(unknown)),
            _ if is_incomplete => Err(self.preview_failure().unwrap_or_else(|| cut_off(salvage))),
            (_, Ok(tool), Ok(arguments)) => Ok(Invocation {
                tool: Arc::clone(tool),
                arguments: Arc::new(arguments),
            }),
            (_, Ok(_), Err(error)) => {
                Err(self.preview_failure().unwrap_or_else(|| not_json(&error)))
            }
        };
        let ticket = Ticket {
            call: self.id,
            name: self.name,
            subject: self.subject.unwrap_or_default(),
        };
        (
            stored,
            CompletedCall {
                ticket,
                kind: self.tool.map_or(ToolKind::Other, |tool| tool.kind()),
                invocation: invocation.map_err(Box::new),
            },
        )
    }

    /// The repair may find that another tool is meant.
    fn repair(&mut self, arguments: Value, tools: &Registry) -> Value {
        let Ok(tool) = &mut self.tool else {
            return arguments;
        };
        let (meant, arguments) = repair::repair(Arc::clone(tool), arguments, tools);
        self.name = meant.spec().name;
        *tool = meant;
        arguments
    }

    /// Of a key that is repeated, the stream showed the first and the tool gets the last. The row
    /// has to name what runs.
    fn correct_subject(&mut self, arguments: &Value, context: &Context, frontend: &Frontend) {
        let Ok(tool) = &self.tool else { return };
        let Some(text) = arguments[tool.subject()].as_str() else {
            return;
        };
        let subject = Some(shown_subject(
            head(&tool.shown_subject(text), MAX_SUBJECT_BYTES),
            context,
        ));
        if self.subject != subject {
            self.subject = subject;
            frontend.emit(self.announcement());
        }
    }

    /// What is stored of arguments that cannot be read, so that the model still sees what the call
    /// was about.
    fn subject_as_arguments(&self) -> Value {
        match (&self.tool, &self.subject) {
            (Ok(tool), Some(subject)) if !subject.is_empty() => json!({ tool.subject(): subject }),
            _ => json!({}),
        }
    }

    /// A call that cannot run anyway is better explained by what was wrong with its path.
    fn preview_failure(&self) -> Option<Report> {
        match &self.preview {
            PreviewState::Failed(ToolError::Failed(why)) => Some(Report::failed(why)),
            PreviewState::Failed(ToolError::Forbidden(why)) => Some(Report::rejected(why)),
            _ => None,
        }
    }
}

/// A path inside the workspace is shown from its root.
fn shown_subject(text: &str, context: &Context) -> String {
    match Path::new(text).strip_prefix(context.workspace.working_folder(None)) {
        Ok(relative) => relative.display().to_string(),
        Err(_) => text.into(),
    }
}

fn interrupted(why: &str, salvage: Option<Salvage>) -> Report {
    let Some(Salvage {
        draft,
        summary,
        advice,
        ..
    }) = salvage
    else {
        return Report::interrupted(why);
    };
    let mut report = Report::interrupted(format!("{why} {advice}")).with_summary(summary);
    report.for_model.draft = Some(draft);
    report
}

fn cut_off(salvage: Option<Salvage>) -> Report {
    const WHY: &str = "Not run: the call was cut off before its end.";
    match salvage {
        Some(_) => interrupted(WHY, salvage),
        None => Report::interrupted(format!("{WHY} Do the work in smaller calls.")),
    }
}

fn not_json(error: &serde_json::Error) -> Report {
    let problem = excerpt(&error.to_string(), 200);
    Report::failed(format!(
        "the arguments are not a valid JSON object ({problem}); send the call again"
    ))
}
