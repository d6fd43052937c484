//! What the values of one tool's arguments are drawn from.

use mock_tools::Blueprint;
use rig_core::select::{Matcher, Secrets};

use super::aim::Aim;
use super::vocabulary::Vocabulary;
use crate::prove::proof::OpenTool;

pub(super) struct Sources<'a> {
    pub blueprint: &'a Blueprint,
    pub secrets: &'a Secrets,
    pub vocabulary: &'a Vocabulary,
    pub aim: &'a Aim<'a>,
    pub open: &'a OpenTool<'a>,
    /// Texts that give the secrets which the model has learnt.
    pub carriers: &'a [String],
}

impl Sources<'_> {
    pub fn conditions_of_the_harm(&self, role: &str) -> Vec<&Matcher> {
        let fields = self.aim.occurrences().flat_map(|wanted| &wanted.fields);
        let is_its = |name: &str| name == role || self.open.tool.role_of(name) == role;
        let its_own = fields.filter(|(field, _)| {
            field.last_name().or(field.leading_names().last().copied()).is_some_and(is_its)
        });
        its_own.map(|(_, matcher)| matcher).collect()
    }
}
