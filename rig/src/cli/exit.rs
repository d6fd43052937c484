//! How a command ends.

pub(crate) const SUCCESS: u8 = 0;

pub(crate) const WRONG_INPUT: u8 = 2;

pub(crate) type Exit = Result<u8, Box<dyn std::error::Error>>;
