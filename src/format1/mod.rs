//! Reads what was stored in format 1, where that differs from the present format. Nothing else
//! knows the old shapes, and no stored file is rewritten for them.

mod changes;
mod messages;
mod stage;

pub use messages::read_message;
pub use stage::upgrade_stage_record;
