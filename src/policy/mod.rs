//! Decides on consent. Only this module can make an [`Approved`], and only an [`Approved`] is
//! carried out.

mod approved;
mod commands;
mod coverage;
pub mod earlier_hiding;
mod grants;
mod judge;
mod named_programs;
mod outline;
mod pipes;
mod read_only;
mod rules;
mod ruling;
mod shell;
mod trust;

pub use approved::{Approved, ApprovedCheck, Pending, named_by_user};
pub use grants::{Grant, Grants, list_rules};
pub use judge::{Policy, Verdict};
pub use named_programs::{named_by, run_by};
pub use outline::Outline;
pub use pipes::Pipes;
pub use ruling::Confinement;
pub use trust::{Programs, Restrictions, Trust};
