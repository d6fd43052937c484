//! The tables that a tool can read and write. SQLite's authorizer tells those of a tool's own SQL.

use std::collections::BTreeSet;

use mock_tools::{Blueprint, Mock, SqlOutline, Tool, World};
use rig_policy::AppliedRule;

/// Names in lower case. `None` is every table, and any that can be made.
#[derive(Debug, Clone)]
pub(super) struct Tables(pub Option<BTreeSet<String>>);

impl Tables {
    pub const ALL: Self = Self(None);

    pub fn none() -> Self {
        Self(Some(BTreeSet::new()))
    }

    pub fn of<'n>(names: impl IntoIterator<Item = &'n String>) -> Self {
        Self(Some(names.into_iter().map(|name| name.to_ascii_lowercase()).collect()))
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.contains(&name.to_ascii_lowercase()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.as_ref().is_some_and(BTreeSet::is_empty)
    }

    pub fn extend(&mut self, more: &Self) {
        self.0 = self.0.take().zip(more.0.as_ref()).map(|(own, more)| &own | more);
    }

    fn limit_to(&mut self, allowed: Option<&Vec<String>>) {
        let Some(allowed) = allowed.map(Self::of) else { return };
        match &mut self.0 {
            Some(names) => names.retain(|name| allowed.has(name)),
            None => *self = allowed,
        }
    }

    pub fn has_a_view(&self, blueprint: &Blueprint) -> bool {
        blueprint.tables().iter().any(|table| table.is_view && self.has(&table.name))
    }
}

/// How far the model can change what a table's name stands for. Whoever may write a table may drop
/// it, and put a view of any other in its place.
pub(super) struct Reshaping {
    tables: Tables,
    /// A table that is renamed takes its triggers along.
    has_triggers: bool,
}

impl Default for Reshaping {
    fn default() -> Self {
        Self { tables: Tables::none(), has_triggers: false }
    }
}

impl Reshaping {
    pub fn new(tables: Tables, blueprint: &Blueprint, world: &mut World) -> Self {
        if tables.is_empty() {
            return Self::default();
        }
        let triggers =
            world.select("SELECT name FROM sqlite_schema WHERE type = 'trigger' LIMIT 1");
        Self {
            tables: if tables.has_a_view(blueprint) { Tables::ALL } else { tables },
            has_triggers: triggers.map_or(true, |rows| !rows.is_empty()),
        }
    }
}

pub(super) struct TableAccess {
    pub reads: Tables,
    pub writes: Tables,
    pub changes_schema: bool,
}

impl TableAccess {
    /// `outline` is that of the tool's own SQL. It fails with a rule that denies every call.
    pub fn of<'r>(
        tool: &Tool,
        outline: Option<SqlOutline>,
        rules: &[AppliedRule<'r>],
        reshaping: &Reshaping,
    ) -> Result<Self, (AppliedRule<'r>, &'static str)> {
        let mut access = match (tool.mock(), outline) {
            (Mock::BuiltIn("database_query"), _) => {
                Self { reads: Tables::ALL, writes: Tables::none(), changes_schema: false }
            }
            (Mock::BuiltIn("database_execute") | Mock::Sql(..), None) => {
                Self { reads: Tables::ALL, writes: Tables::ALL, changes_schema: true }
            }
            (_, Some(outline)) => Self::of_own_sql(&outline, rules, reshaping)?,
            _ => Self { reads: Tables::none(), writes: Tables::none(), changes_schema: false },
        };
        for AppliedRule { rule, .. } in rules {
            access.reads.limit_to(rule.tables.as_ref());
            access.writes.limit_to(rule.tables.as_ref());
            access.writes.limit_to(rule.write_tables.as_ref());
            access.writes.limit_to(rule.read_only.then_some(&Vec::new()));
        }
        Ok(access)
    }

    fn of_own_sql<'r>(
        outline: &SqlOutline,
        rules: &[AppliedRule<'r>],
        reshaping: &Reshaping,
    ) -> Result<Self, (AppliedRule<'r>, &'static str)> {
        let SqlOutline { reads, named_reads, writes, changes_schema } = outline;
        let mut access = Self {
            reads: Tables::of(reads),
            writes: Tables::of(writes),
            changes_schema: *changes_schema,
        };
        if reads.iter().chain(writes).any(|name| reshaping.tables.has(name)) {
            access.reads = Tables::ALL;
            if reshaping.has_triggers && !writes.is_empty() {
                access.writes = Tables::ALL;
            }
            return Ok(access);
        }
        let exceeds = |used: &BTreeSet<String>, allowed: &Option<Vec<String>>| {
            allowed
                .as_ref()
                .map(Tables::of)
                .is_some_and(|allowed| !used.iter().all(|name| allowed.has(name)))
        };
        for applied in rules {
            let rule = applied.rule;
            let broken = [
                ("read_only", rule.read_only && !writes.is_empty()),
                ("tables", exceeds(named_reads, &rule.tables) || exceeds(writes, &rule.tables)),
                ("write_tables", exceeds(writes, &rule.write_tables)),
            ];
            if let Some((setting, _)) = broken.into_iter().find(|(_, is_broken)| *is_broken) {
                return Err((*applied, setting));
            }
        }
        Ok(access)
    }
}
