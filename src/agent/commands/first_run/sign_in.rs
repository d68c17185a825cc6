//! Takes the user through a sign-in, from inside the interface.

use url::Url;

use crate::agent::protocol::{Ending, Event, Frontend, Item, Pick};
use crate::config::{Limits, ModelChoice};
use crate::process;
use crate::provider::sign_in::{Attempt, SignInError};

const COPY: &str = "copy";

pub async fn run(server: &ModelChoice, limits: &Limits, frontend: &Frontend) -> Result<(), Ending> {
    let failed = |error: SignInError| {
        Ending::Failed(format!("signing in to {} failed: {error}", server.provider))
    };
    let attempt = frontend
        .unless_stopped(Attempt::begin(server, limits))
        .await?
        .map_err(failed)?;
    frontend.notify(format!("Open this page to sign in:\n{}", attempt.page));
    process::open_in_browser(attempt.page.as_str());
    let address = tokio::select! {
        address = attempt.wait_for_browser() => address.map_err(failed),
        address = wait_for_paste(&attempt, frontend) => address,
    };
    frontend.emit(Event::QuestionWithdrawn);
    frontend.show_activity("signing in");
    frontend.notify(
        frontend
            .unless_stopped(attempt.finish(&address?))
            .await?
            .map_err(failed)?,
    );
    Ok(())
}

async fn wait_for_paste(attempt: &Attempt, frontend: &Frontend) -> Result<Url, Ending> {
    loop {
        let title = "Waiting for the browser. If it is on another machine, paste the address that it ends at";
        let answer = frontend
            .pick(Pick::open(
                title,
                vec![Item::new(COPY, "copy the page's address")],
            ))
            .await?;
        match attempt.pasted(&answer) {
            Ok(address) => return Ok(address),
            Err(_) if answer == COPY => frontend.emit(Event::Copy(attempt.page.to_string())),
            Err(error) => frontend.warn(error.to_string()),
        }
    }
}
