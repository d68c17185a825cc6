//! One tool call, from its first piece to its one outcome. All its state is here, and goes when it does.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Event;
use crate::conversation::{CallId, Outcome, Report, ToolCall};
use crate::text::json_stream::{JsonStream, Token, field};
use crate::text::{excerpt, head, size};
use crate::tools::{Context, Previewer, Registry, Salvage, Tool, ToolError, portable};

const SUBJECT_BYTES: usize = 1000;

enum Preview {
    None,
    Live(Box<dyn Previewer>),
    /// The first cause. There is no draft left for later pieces to fail on.
    Failed {
        cause: ToolError,
        shown: bool,
    },
}

enum Subject {
    Arriving(String),
    Whole { text: String, shown: bool },
}

pub struct Call {
    id: CallId,
    name: String,
    tool: Result<Arc<dyn Tool>, ToolError>,
    arguments: String,
    too_large: bool,
    json: JsonStream,
    subject: Subject,
    preview: Preview,
}

/// Why an answer's calls may be incomplete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cut {
    OutputLimit,
    Stopped,
    Lost,
}

impl Call {
    pub fn open(name: &str, tools: &Registry) -> Self {
        let tool = tools.find(name);
        let preview = tool.as_ref().ok().and_then(|tool| tool.previewer()).map_or(Preview::None, Preview::Live);
        let (json, subject) = (JsonStream::default(), Subject::Arriving(String::new()));
        Self {
            id: CallId::random(),
            name: portable(name),
            tool,
            arguments: String::new(),
            too_large: false,
            json,
            subject,
            preview,
        }
    }

    pub fn announcement(&self) -> Event {
        Event::Call { id: self.id.clone(), name: self.name.clone(), subject: self.subject() }
    }

    pub fn is_too_large(&self) -> bool {
        self.too_large
    }

    pub fn push(&mut self, piece: &str, context: &Context) {
        self.too_large |= self.arguments.len() + piece.len() > context.limits.file_bytes();
        if self.too_large {
            return;
        }
        self.arguments.push_str(piece);
        let Ok(tool) = &self.tool else { return };
        self.json.push(piece, |at, token| {
            if let (true, Subject::Arriving(text)) = (field(at) == Some(tool.subject()), &mut self.subject) {
                match token {
                    Token::Text(more) => text.push_str(head(more, SUBJECT_BYTES.saturating_sub(text.len()))),
                    _ => {
                        let relative = std::path::Path::new(text).strip_prefix(context.workspace.root()).ok();
                        let text = relative.map_or_else(|| text.clone(), |relative| relative.display().to_string());
                        self.subject = Subject::Whole { text, shown: false };
                    }
                }
            }
            if let Preview::Live(draft) = &mut self.preview
                && let Err(cause) = draft.feed(at, token, context)
            {
                self.preview = Preview::Failed { cause, shown: false };
            }
        });
    }

    /// Reports what has changed since the last time.
    pub fn flush(&mut self, emit: &dyn Fn(Event)) {
        if let Subject::Whole { shown, .. } = &mut self.subject
            && !std::mem::replace(shown, true)
        {
            emit(self.announcement());
        }
        match &mut self.preview {
            Preview::Live(draft) => {
                if let Some(more) = draft.take_preview() {
                    emit(Event::Preview(self.id.clone(), more));
                }
            }
            Preview::Failed { shown: shown @ false, .. } => {
                *shown = true;
                emit(Event::PreviewFailed(self.id.clone()));
            }
            _ => {}
        }
    }

    /// Gives the call as it is stored, and as it is to be run.
    pub fn finish(self, cut: Option<Cut>, context: &Context) -> (ToolCall, CompletedCall) {
        let parsed = match self.arguments.trim() {
            "" => Ok(json!({})),
            text => serde_json::from_str(text).map(Value::Object),
        };
        let incomplete = self.json.is_cut_short() || (cut.is_some() && self.arguments.trim().is_empty());
        let (subject, abandoned) = (self.subject(), matches!(cut, Some(Cut::Stopped | Cut::Lost)));
        let salvage = (incomplete || abandoned).then(|| self.salvage(context)).flatten();
        let named = self
            .tool
            .as_ref()
            .ok()
            .filter(|_| !subject.is_empty())
            .map_or(json!({}), |tool| json!({ tool.subject(): subject }));
        let stored = salvage.as_ref().map(|salvage| &salvage.arguments).or(parsed.as_ref().ok()).unwrap_or(&named);
        let stored = ToolCall {
            id: self.id.clone(),
            name: self.name.clone(),
            arguments: serde_json::value::to_raw_value(stored).unwrap_or_default(),
        };
        let interrupted = |why: &str| {
            Box::new(match salvage {
                Some(Salvage { draft, summary, advice, .. }) => {
                    let mut report = Report::interrupted(format!("{why} {advice}")).with_summary(summary);
                    report.for_model.draft = Some(draft);
                    report
                }
                None if abandoned => Report::interrupted(why),
                None => Report::interrupted(format!("{why} Do the work in smaller calls.")),
            })
        };
        let work = match (cut, self.tool, parsed) {
            _ if self.too_large => {
                let limit = size(context.limits.file_bytes() as u64);
                Err(ToolError::new(format!(
                    "the arguments pass the limit of {limit} (limits.file_bytes); split the work"
                ))
                .into())
            }
            (Some(Cut::Stopped), ..) => Err(interrupted(super::dispatch::NOT_RUN)),
            (Some(Cut::Lost), ..) => Err(interrupted("Not run: the answer broke off.")),
            (_, Err(unknown), _) => Err(unknown.into()),
            (_, Ok(tool), Ok(arguments)) if !incomplete => Ok((tool, arguments)),
            (_, _, parsed) => Err(match (self.preview, parsed) {
                (Preview::Failed { cause, .. }, _) => cause.into(),
                (_, Err(error)) if !incomplete => ToolError::new(format!(
                    "the arguments are not a valid JSON object ({}); send the call again",
                    excerpt(&error.to_string(), 200)
                ))
                .into(),
                _ => interrupted("Not run: the call was cut off before its end."),
            }),
        };
        (stored, CompletedCall { ticket: Ticket { call: self.id, name: self.name, subject }, work })
    }

    pub fn salvage(&self, context: &Context) -> Option<Salvage> {
        if let Preview::Live(draft) = &self.preview { draft.salvage(context) } else { None }
    }

    fn subject(&self) -> String {
        match &self.subject {
            Subject::Whole { text, .. } => text.clone(),
            Subject::Arriving(_) => String::new(),
        }
    }
}

/// A call whose streaming is over: ready to run, or with the report that it ends in.
pub struct CompletedCall {
    pub ticket: Ticket,
    pub work: Result<(Arc<dyn Tool>, Value), Box<Report>>,
}

/// The right to report a call. Not `Clone`, so that happens once.
pub struct Ticket {
    call: CallId,
    name: String,
    subject: String,
}

impl Ticket {
    pub fn id(&self) -> &CallId {
        &self.call
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn label(&self) -> (CallId, String) {
        (self.call.clone(), self.subject.clone())
    }

    pub fn redeem(self, report: Report) -> Outcome {
        Outcome { call: self.call, name: self.name, subject: self.subject, report }
    }
}
