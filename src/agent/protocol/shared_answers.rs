//! Lets one answer serve every attempt that asks the same.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::question::{Answer, Question};
use crate::lock;

/// What the user has answered since the attempts began.
#[derive(Clone, Default)]
pub struct SharedAnswers(Arc<Mutex<HashMap<Asked, Given>>>);

/// A question's topic and its reasons.
#[derive(PartialEq, Eq, Hash)]
pub struct Asked(String, Vec<String>);

struct Given {
    answer: Answer,
    /// An attempt that asks again gets a new answer, as it would if it were alone.
    used_by: Vec<usize>,
}

impl Asked {
    pub fn in_question(question: &Question) -> Option<Self> {
        Some(Self(question.topic.identity()?, question.reasons.clone()))
    }
}

impl SharedAnswers {
    pub(super) fn take(&self, asked: &Asked, attempt: usize) -> Option<Answer> {
        let mut answers = lock(&self.0);
        let given = answers
            .get_mut(asked)
            .filter(|given| !given.used_by.contains(&attempt))?;
        given.used_by.push(attempt);
        Some(given.answer.clone())
    }

    pub(super) fn add(&self, asked: Asked, attempt: usize, answer: Answer) {
        let used_by = vec![attempt];
        lock(&self.0).insert(asked, Given { answer, used_by });
    }
}
