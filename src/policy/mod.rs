//! Decides on consent. Only this module can make an [`Approved`], and only an [`Approved`] is
//! carried out.

mod approved;
mod grants;
mod judge;
mod rules;
mod shell;
mod trust;

pub use approved::{Approved, Pending, named_by_user};
pub use grants::{Grant, Grants, list_rules};
pub use judge::{Policy, Verdict};
pub use trust::{Restrictions, Trust};
