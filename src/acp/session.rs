//! Stands between one agent and the editor.

use std::path::PathBuf;

use agent_client_protocol_schema::v1::{
    CloseSessionResponse, ConfigOptionUpdate, ContentBlock, CurrentModeUpdate, LoadSessionResponse,
    PromptResponse, RequestId, RequestPermissionOutcome, RequestPermissionRequest,
    ResumeSessionResponse, SessionConfigOption, SessionMode, SessionModeState, SessionUpdate,
    StopReason, ToolCall, ToolCallUpdate, ToolCallUpdateFields, ToolKind,
};
use clap::ValueEnum;

use super::options::{Options, Picked};
use super::permission::{self, Permission};
use super::requests::{Requests, Waiter};
use super::rpc::{self, RpcError};
use super::updates::{self, Updates};
use super::{content, review};
use crate::agent::{
    Answer, Command, CustomCommand, CutOff, Ending, Event, Handle, Question, QuickCommand, Ready,
    Slash, SlashCommands, SlashError, StageCommand, StageReview, StatusInfo,
};
use crate::config::Mode;
use crate::conversation::CallId;

/// One session that the editor has open.
pub struct EditorSession {
    id: String,
    pub agent: Handle,
    requests: Requests,

    updates: Updates,
    custom_commands: Vec<CustomCommand>,
    /// The mode that the editor believes the session to be in.
    known_mode: Mode,
    options: Options,
    opening: Option<Opening>,
    /// The request to close it is answered once the agent has ended, and has let go of the session.
    closing: Option<RequestId>,
    turn: Option<PendingPrompt>,
}

/// A request to open a stored session, which is answered once the agent has opened it.
pub enum Opening {
    /// The editor is sent the history first.
    Load(RequestId),
    /// The editor has the history already.
    Resume(RequestId),
}

/// A prompt that the editor waits for the end of. It lasts until a stage's review is carried out.
struct PendingPrompt {
    request: RequestId,
    cut_off: Option<CutOff>,
    /// These are put to the editor when the agent has finished.
    staged: Option<StageReview>,
    /// What the editor is being asked, with the id of that request.
    asked: Option<(i64, Asked)>,
    /// A review, or a question that belongs to no call, is shown as this call of its own.
    own_call: Option<CallId>,
}

enum Asked {
    Question(Box<Question>),
    Review(StageReview),
}

impl EditorSession {
    pub fn new(ready: &Ready, root: PathBuf, requests: Requests, opening: Option<Opening>) -> Self {
        let agent = ready.handle();
        Self {
            id: ready.session_id().into(),
            known_mode: agent.mode(),
            agent,
            requests,
            updates: Updates::new(root),
            custom_commands: Vec::new(),
            options: Options::new(ready.known_models(), ready.effort()),
            opening,
            closing: None,
            turn: None,
        }
    }

    pub fn options(&self) -> Vec<SessionConfigOption> {
        self.options.describe(self.agent.mode())
    }

    pub fn set_option(&mut self, option: &str, value: &str) -> Result<(), RpcError> {
        match self.options.pick(option, value)? {
            Picked::Mode(mode) => self.set_mode(mode),
            Picked::Model(name) => self.agent.send_beside(QuickCommand::Model(Some(name))),
            Picked::Effort(effort) => self.agent.send_beside(QuickCommand::Effort(effort)),
        }
        Ok(())
    }

    fn show_options(&self) {
        rpc::update(
            &self.id,
            SessionUpdate::ConfigOptionUpdate(ConfigOptionUpdate::new(self.options())),
        );
    }

    pub fn modes(&self) -> SessionModeState {
        let describe =
            |mode: &Mode| SessionMode::new(mode.name(), mode.name()).description(mode.promise());
        SessionModeState::new(
            self.agent.mode().name(),
            Mode::value_variants().iter().map(describe).collect(),
        )
    }

    pub fn set_mode(&mut self, mode: Mode) {
        self.known_mode = mode;
        self.agent.set_mode(mode);
    }

    pub fn open_again(&mut self, opening: Opening) -> Result<(), RpcError> {
        self.check_idle()?;
        if self.opening.is_some() {
            return Err(RpcError::Busy);
        }
        self.opening = Some(opening);
        self.agent.send(Command::Replay);
        Ok(())
    }

    fn reply_to(&self, opening: Opening) {
        let (modes, options) = (self.modes(), self.options());
        match opening {
            Opening::Load(request) => rpc::reply(
                request,
                LoadSessionResponse::new()
                    .modes(modes)
                    .config_options(options),
            ),
            Opening::Resume(request) => rpc::reply(
                request,
                ResumeSessionResponse::new()
                    .modes(modes)
                    .config_options(options),
            ),
        }
    }

    pub fn close(&mut self, request: RequestId) -> Result<(), RpcError> {
        if self.closing.is_some() {
            return Err(RpcError::NoSuchSession);
        }
        self.closing = Some(request);
        self.cancel();
        self.agent.quit();
        Ok(())
    }

    pub fn prompt(
        &mut self,
        request: RequestId,
        blocks: Vec<ContentBlock>,
    ) -> Result<(), RpcError> {
        self.check_idle()?;
        self.turn = Some(PendingPrompt {
            request,
            cut_off: None,
            staged: None,
            asked: None,
            own_call: None,
        });
        let prompt = content::prompt(blocks);
        match SlashCommands::in_editor(&self.custom_commands).parse(prompt.text.trim()) {
            Some(Ok(Slash::Agent(command))) => self.agent.send(command),
            Some(Ok(Slash::Quick(command))) => self.agent.send(Command::Quick(command)),
            Some(Err(SlashError::Usage(usage))) => {
                rpc::update(&self.id, updates::remark(usage));
                self.end_turn(Ending::Finished);
            }
            // An editor passes on its own commands too, so a name that is unknown here is no error.
            _ => self.agent.send(Command::Typed(prompt)),
        }
        Ok(())
    }

    fn check_idle(&self) -> Result<(), RpcError> {
        if self.closing.is_some() {
            Err(RpcError::NoSuchSession)
        } else if self.turn.is_some() {
            Err(RpcError::Busy)
        } else {
            Ok(())
        }
    }

    pub fn cancel(&mut self) {
        // The turn is stopped first, so that a dropped question cannot pass for a rejection.
        self.agent.stop();
        // The agent is idle during a review, so it will not end this turn.
        if let Some((_, Asked::Review(_))) = self.turn.as_mut().and_then(|turn| turn.asked.take()) {
            self.end_turn(Ending::Interrupted);
        }
    }

    pub fn on_event(&mut self, event: Event) {
        let has_history = matches!(
            (&event, &self.opening),
            (Event::Opened { .. }, Some(Opening::Resume(_)))
        );
        if !has_history {
            for update in self.updates.of(&event) {
                rpc::update(&self.id, update);
            }
        }
        match event {
            Event::Opened { .. } if let Some(opening) = self.opening.take() => {
                self.reply_to(opening)
            }
            Event::Closed if let Some(request) = self.closing.take() => {
                rpc::reply(request, CloseSessionResponse::new())
            }
            Event::StatusInfo(StatusInfo {
                model: Some(model), ..
            }) if self.options.follow(&model) => self.show_options(),
            Event::Configured(config) => self.custom_commands.clone_from(&config.commands),

            Event::Ask(_) if !self.can_ask() => {}
            Event::QuestionWithdrawn if let Some(turn) = &mut self.turn => {
                turn.asked
                    .take_if(|(_, asked)| matches!(asked, Asked::Question(_)));
            }
            Event::Ask(question) if let Some(permission) = permission::of(&question) => {
                self.ask(
                    question.call.clone(),
                    permission,
                    Asked::Question(question.into()),
                );
            }
            Event::CutOff(why) if let Some(turn) = &mut self.turn => turn.cut_off = Some(why),
            Event::Review(staged) if let Some(turn) = &mut self.turn => turn.staged = Some(staged),
            Event::Ended {
                ending: Ending::Finished,
                ..
            } if let Some(staged) = self.turn.as_mut().and_then(|turn| turn.staged.take()) => {
                self.ask(None, review::permission(&staged), Asked::Review(staged));
            }
            Event::Ended { ending, .. } => self.end_turn(ending),
            _ => {}
        }
    }

    /// A job may ask at any time. An editor can be asked only during a prompt, and not beside its review.
    fn can_ask(&self) -> bool {
        let turn = self.turn.as_ref();
        turn.is_some_and(|turn| !matches!(turn.asked, Some((_, Asked::Review(_)))))
    }

    fn ask(
        &mut self,
        call: Option<CallId>,
        Permission {
            title,
            content,
            options,
        }: Permission,
        asked: Asked,
    ) {
        let mut fields = ToolCallUpdateFields::new().content(content);
        let call = call.unwrap_or_else(|| {
            let kind = if matches!(asked, Asked::Review(_)) {
                ToolKind::Edit
            } else {
                ToolKind::Other
            };
            fields.title = Some(title.clone());
            self.begin_own_call(title, kind)
        });
        let request = RequestPermissionRequest::new(
            self.id.clone(),
            ToolCallUpdate::new(call.to_string(), fields),
            options,
        );
        let id = self.requests.send(
            "session/request_permission",
            request,
            Waiter::Session(self.id.clone()),
        );
        if let Some(turn) = &mut self.turn {
            turn.asked = Some((id, asked));
        }
    }

    fn begin_own_call(&mut self, title: String, kind: ToolKind) -> CallId {
        // An earlier one is a review whose apply has met a conflict.
        self.end_own_call(false);
        let call = CallId::random();
        rpc::update(
            &self.id,
            SessionUpdate::ToolCall(ToolCall::new(call.to_string(), title).kind(kind)),
        );
        if let Some(turn) = &mut self.turn {
            turn.own_call = Some(call.clone());
        }
        call
    }

    fn end_own_call(&mut self, has_succeeded: bool) {
        if let Some(call) = self.turn.as_mut().and_then(|turn| turn.own_call.take()) {
            rpc::update(&self.id, updates::call_ended(&call, has_succeeded));
        }
    }

    /// An editor that answers with an error has given no `outcome`, which counts as a no.
    pub fn on_answer(&mut self, request: i64, outcome: Option<RequestPermissionOutcome>) {
        let Some(turn) = self
            .turn
            .as_mut()
            .filter(|turn| turn.asked.as_ref().is_some_and(|(id, _)| *id == request))
        else {
            return;
        };
        let chosen = match outcome {
            Some(RequestPermissionOutcome::Cancelled) => return self.cancel(),
            Some(RequestPermissionOutcome::Selected(selected)) => selected.option_id.to_string(),
            _ => "no".into(),
        };
        match turn.asked.take() {
            Some((_, Asked::Question(question))) => {
                let answer = permission::answer(&question.topic, &chosen);
                if question.call.is_none() {
                    self.end_own_call(answer != Answer::No);
                }
                question.answer(answer);
            }
            Some((_, Asked::Review(staged))) => {
                let command = review::command(staged, &chosen);
                if !matches!(command, Some(StageCommand::Apply { .. })) {
                    self.end_own_call(false);
                }
                match command {
                    Some(command) => self.agent.send(Command::Stage(command)),
                    None => self.end_turn(Ending::Finished),
                }
            }
            None => {}
        }
    }

    fn end_turn(&mut self, ending: Ending) {
        self.end_own_call(ending == Ending::Finished);
        if self.known_mode != self.agent.mode() {
            self.known_mode = self.agent.mode();
            rpc::update(
                &self.id,
                SessionUpdate::CurrentModeUpdate(CurrentModeUpdate::new(self.known_mode.name())),
            );
            self.show_options();
        }
        let Some(PendingPrompt {
            request, cut_off, ..
        }) = self.turn.take()
        else {
            return;
        };
        let reason = match (ending, cut_off) {
            (Ending::Interrupted, _) => StopReason::Cancelled,
            (Ending::Finished, Some(CutOff::OutputLimit)) => StopReason::MaxTokens,
            (Ending::Finished, _) => StopReason::EndTurn,
            (Ending::Failed(why), Some(CutOff::Refused)) => {
                rpc::update(&self.id, updates::remark(&why));
                StopReason::Refusal
            }
            (Ending::Failed(why) | Ending::Unusable(why), _) => {
                return rpc::refuse(request, &RpcError::Failed(why));
            }
        };
        rpc::reply(request, PromptResponse::new(reason));
    }
}
