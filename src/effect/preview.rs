//! Defines what can be shown of a change while the model is still writing it.

use std::sync::Arc;

use crate::text::lines::Lines;

/// More of a file's new text. It is no [`super::Effect`], so it can be shown and nothing else.
#[derive(Clone, Debug)]
pub struct Preview {
    pub path: String,
    pub old: Arc<Lines>,
    /// This many bytes of the new text so far still stand, and `text` follows them.
    pub keep: usize,
    pub text: String,
}
