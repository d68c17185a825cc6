//! Lists the further answers that the full and the plain interface have in common, so that their keys
//! are the same.

use crate::agent::{Answer, Topic};

/// Each answer comes with its key and its label.
pub fn further_answers(topic: &Topic) -> Vec<(char, String, Answer)> {
    let mut answers = Vec::new();
    match topic {
        Topic::Effect { effect, always, .. } => {
            if let Some(rule) = always {
                answers.push(('a', format!("always: {rule}"), Answer::Always));
            }
            if effect.has_narrow_way() {
                answers.push(('o', "outside the sandbox".into(), Answer::Outside));
            }
        }
        Topic::Hosts { .. } => {
            answers.push(('a', "always in this project".into(), Answer::Always));
            answers.push(('e', "everywhere".into(), Answer::Everywhere));
        }
        Topic::Choice(_) | Topic::GoOn | Topic::Pick(_) | Topic::Commit(_) => {}
    }
    answers
}
