//! Decides whether leaving out old tool output makes enough room. That needs no model, and loses
//! nothing that cannot be looked up again.

use std::sync::Arc;

use super::message::{Message, Pruning};
use super::pairing::Step;
use super::window::{Window, prune};

/// Output that is left out stays in memory until a summary, so one is due at this many times the
/// room.
const MAX_HELD_ROOMS: usize = 8;

/// Returns `None` unless leaving out old output gets the window into half of `room` bytes.
pub fn plan(messages: &[Arc<Message>], room: usize) -> Option<Pruning> {
    let mut window = Window::with_all_output(messages);
    if window.bytes() / MAX_HELD_ROOMS > room {
        return None;
    }
    let kept_steps = count_newest_steps(&window.steps, room / 5);
    let old = window.steps.len() - kept_steps;
    prune(&mut window.steps[..old]);
    (window.bytes() <= room / 2).then_some(Pruning { kept_steps })
}

/// Counts the steps that fit into `bytes`. The newest answer's results always count, since the
/// model may not have seen them yet.
fn count_newest_steps(steps: &[Step<'_>], bytes: usize) -> usize {
    let mut count = 0;
    let mut used = 0;
    let mut has_answer = false;
    for step in steps.iter().rev() {
        used += step.bytes();
        if used > bytes && has_answer {
            break;
        }
        has_answer |= matches!(step, Step::Model(..));
        count += 1;
    }
    count
}
