//! Stands for the broker on systems that cannot hold a call.

use std::io;

use super::{HeldCommand, Witness};
use crate::process::access::Access;

/// It holds nothing.
#[derive(Default)]
pub struct Broker {}

impl Broker {
    pub fn new(_: Access, _: Option<Box<dyn Witness>>, _: HeldCommand) -> Self {
        Self {}
    }

    pub fn start_alone<T>(self, start: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
        start()
    }
}

pub fn can_hold_calls() -> bool {
    false
}
