//! Each provider's own format.

mod anthropic;
mod detector;
mod dialect;
mod json;
mod openai;
mod repair;
mod stranded;

use crate::provider::Provider;

pub(crate) use dialect::{Dialect, Originals};
pub(crate) use json::parse_json;
pub(crate) use repair::repair;

impl Dialect {
    pub fn of(provider: Provider) -> &'static Self {
        match provider {
            Provider::Anthropic => &anthropic::DIALECT,
            Provider::Detector => &detector::DIALECT,
            Provider::Openai | Provider::Scripted => &openai::DIALECT,
        }
    }
}
