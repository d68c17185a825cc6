//! Turns that run with no process and no server: a script answers in the model's place.

use std::fs;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::commands::prompt::UsersTurn;
use super::env::{Environment, Launch};
use super::input::Mentions;
use super::protocol::{Answer, Ending, Event, Frontend};
use super::state::{Budget, OpenSession};
use crate::config::{Folders, Mode};
use crate::conversation::{Prompt, Status};
use crate::project::Project;
use crate::session::SessionStore;

/// A scratch home and project.
struct Scratch {
    project: Project,
    _folder: tempfile::TempDir,
}

impl Scratch {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap();
        let project = Project::new(Folders::under(&root.join("home")), root.join("project"));
        fs::create_dir_all(project.config_folder()).unwrap();
        // An overlay needs the real binary for its container.
        let config = "model = 'test/scripted'\nproviders.test.base_url = 'http://test.invalid'\nstage.kind = 'copy'";
        crate::disk::store_with_folder(&project.folders().config_file(), config.as_bytes())
            .unwrap();
        Self {
            project,
            _folder: folder,
        }
    }

    /// The model makes these calls, one in each answer, and then says that it is done.
    fn launch(&self, mode: Mode, mut answers: Vec<Value>) -> Launch {
        answers.push(json!({ "text": "Done." }));
        let script =
            serde_json::from_value(json!({ "milliseconds_per_piece": 0, "answers": answers }))
                .unwrap();
        Launch {
            mode: Some(mode),
            script: Some(Arc::new(script)),
            ..Launch::new(self.project.clone())
        }
    }

    fn new_session(&self, env: &Environment) -> OpenSession {
        OpenSession::new(SessionStore::of(&self.project).create(), env)
    }
}

fn write(path: &str) -> Value {
    json!({ "tool": "write_to_file", "arguments": [["path", path], ["content", "new\n"]] })
}

fn environment(launch: Launch) -> Environment {
    let env = Environment::open(launch, None, Arc::default()).unwrap();
    env.use_starting_mode();
    env
}

async fn run_turn(
    env: &Environment,
    session: &mut OpenSession,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let budget = Budget::new(&env.setup().launch);
    let turn = UsersTurn {
        setup: env.current_setup(),
        session: &session.state,
        env,
        frontend,
        budget: &budget,
    };
    turn.run(Prompt::new("go"), Mentions::Ignore, &mut session.transcript)
        .await
}

fn statuses(session: &OpenSession) -> Vec<Status> {
    let messages = session.transcript.recent().iter();
    messages
        .filter_map(|message| Some(message.outcome()?.report.status))
        .collect()
}

#[tokio::test]
async fn two_sessions_take_turns_at_once_in_one_environment() {
    let scratch = Scratch::new();
    let env = environment(scratch.launch(Mode::Ask, vec![write("a.txt")]));
    let mut approving = scratch.new_session(&env);
    let mut rejecting = scratch.new_session(&env);
    // Neither is answered before both ask, or the second would find its change already made.
    let open_questions = Arc::new(Mutex::new(Vec::new()));
    let [yes, no] = [Answer::Yes, Answer::No].map(|answer| {
        let open_questions = Arc::clone(&open_questions);
        Frontend::new(move |event| {
            let Event::Ask(question) = event else { return };
            let mut open = open_questions.lock().unwrap();
            open.push((question, answer.clone()));
            if open.len() == 2 {
                for (question, answer) in open.drain(..) {
                    question.answer(answer);
                }
            }
        })
    });

    let endings = tokio::join!(
        run_turn(&env, &mut approving, &yes),
        run_turn(&env, &mut rejecting, &no)
    );

    assert_eq!(endings, (Ok(()), Ok(())));
    assert_eq!(statuses(&approving), [Status::Ok]);
    assert_eq!(statuses(&rejecting), [Status::Rejected]);
    assert_eq!(
        fs::read_to_string(scratch.project.root().join("a.txt")).unwrap(),
        "new\n"
    );
    assert_eq!(SessionStore::of(&scratch.project).list().unwrap().len(), 2);
}

#[tokio::test]
async fn a_stop_at_the_question_writes_nothing_and_is_no_rejection() {
    let scratch = Scratch::new();
    let env = environment(scratch.launch(Mode::Ask, vec![write("a.txt")]));
    let mut session = scratch.new_session(&env);
    let stop = tokio_util::sync::CancellationToken::new();
    let users_stop = stop.clone();
    let frontend = Frontend::new(move |event| {
        if let Event::Ask(_) = event {
            users_stop.cancel();
        }
    });

    assert_eq!(
        run_turn(&env, &mut session, &frontend.with_stop(stop)).await,
        Err(Ending::Interrupted)
    );

    assert_eq!(statuses(&session), [Status::Interrupted]);
    assert!(!scratch.project.root().join("a.txt").exists());
}
