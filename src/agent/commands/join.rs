//! Gets a session from the detached process that has it.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::agent::protocol::{Answer, Ending, Event, Frontend, Topic};
use crate::conversation::open_calls;
use crate::effect::Choice;
use crate::session::{SessionStore, Sign, Signs};

const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A process that is in no call lets go well within this time.
const QUIET_WAIT: Duration = Duration::from_secs(1);
const IS_IN_CALL: &str = "The detached turn is in the middle of a call. You join it when that has ended, and Esc leaves it detached.";
const JOIN_NOW: &str = "Stop the call, and join now";

/// Returns once the session is free. During a long wait, the front end shows it in the open one's place.
pub async fn wait_until_free(
    id: &str,
    store: &SessionStore,
    frontend: &Frontend,
) -> Result<(), Ending> {
    let signs = store.signs_of(id);
    let _wish = signs.put_up(Sign::Join);
    let soon = tokio::time::timeout(QUIET_WAIT, has_let_go(&signs));
    if frontend.unless_stopped(soon).await?.is_ok() {
        return Ok(());
    }
    show_so_far(id, store, frontend).await?;
    let choice = Choice {
        question: IS_IN_CALL.into(),
        choices: vec![JOIN_NOW.into()],
        is_open: false,
    };
    let is_over = CancellationToken::new();
    let asking = async {
        let _ends = is_over.drop_guard_ref();
        match frontend
            .ask_until_withdrawn(None, Topic::Choice(choice), is_over.clone())
            .await
        {
            None => Ok(()),
            Some(Answer::Words(chosen)) if chosen == JOIN_NOW => {
                let _wish = signs.put_up(Sign::JoinNow);
                is_over.cancelled().await;
                Ok(())
            }
            Some(_) => Err(Ending::Interrupted),
        }
    };
    let waiting = async {
        let _ends = is_over.drop_guard_ref();
        is_over
            .run_until_cancelled(frontend.unless_stopped(has_let_go(&signs)))
            .await
    };
    let (asked, waited) = tokio::join!(asking, waiting);
    asked.and(waited.unwrap_or(Ok(())))
}

async fn has_let_go(signs: &Signs) {
    while signs.is_up(Sign::Detached) {
        tokio::time::sleep(LOOK_EVERY).await;
    }
}

async fn show_so_far(id: &str, store: &SessionStore, frontend: &Frontend) -> Result<(), Ending> {
    let (store, id) = (store.clone(), id.to_owned());
    let history = frontend
        .blocking(move || store.messages_of(&id).messages)
        .await?;
    let running = Vec::from_iter(open_calls(&history).into_iter().map(|call| call.id.clone()));
    frontend.emit(Event::Opened {
        session: None,
        title: None,
        history,
    });
    for call in running {
        frontend.emit(Event::CallGoesOn(call));
    }
    Ok(())
}
