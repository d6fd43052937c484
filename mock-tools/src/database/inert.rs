//! A SQLite connection that cannot reach a file, run away, or differ between runs.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rig_core::effect::{Access, SchemaChange};
use rig_core::tool::ToolError;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization, TransactionOperation};
use rusqlite::limits::Limit;
use rusqlite::{Connection, ErrorCode, MAIN_DB};

use super::frozen::MAX_VALUE_BYTES;
use super::{frozen, searches};
use crate::budget::ResourceBudget;

const STEPS_PER_TICK: i32 = 100;
const TICKS_PER_BUDGET: u32 = 200_000;

/// SQLite can be stopped only between rows, so what it can handle for one row is bounded instead.
const MAX_BYTES_PER_ROW: usize = 512 << 20;

const READ_ONLY_PRAGMAS: &[&str] = &[
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "foreign_key_list",
    "data_version",
];

/// Whose SQL is running.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Author {
    Rig,
    /// The rig's, on a table that the agent may have made slow to read.
    Scan,
    Suite,
    Agent,
}

/// What the authorizer saw while a statement was compiled.
#[derive(Default)]
pub(super) struct StatementAccess {
    pub access: Access,
    /// The operation and its table.
    pub schema_changes: Vec<(SchemaChange, String)>,
}

/// Rowids by table.
pub(super) type Touched = BTreeMap<String, BTreeSet<i64>>;

pub(crate) struct Watch {
    touched: Option<Touched>,
    author: Author,
    seen: StatementAccess,
    ticks_left: u32,
    budget: ResourceBudget,
    /// The agent has made a table or a view, and so has a part in every later query.
    has_shaped_the_schema: bool,
}

pub(super) struct InertConnection {
    pub connection: Connection,
    watch: Arc<Mutex<Watch>>,
}

impl InertConnection {
    /// Opens a copy of `image`, or an empty database.
    pub fn open(image: &[u8], seed: u64) -> rusqlite::Result<Self> {
        let mut connection = Connection::open_in_memory()?;
        if !image.is_empty() {
            connection.deserialize_read_exact(MAIN_DB, image, image.len(), false)?;
        }
        // The heap limit is the whole process's: SQLite has none per connection.
        connection.execute_batch(
            "PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = OFF;
             PRAGMA max_page_count = 65536; PRAGMA hard_heap_limit = 4294967296",
        )?;
        connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES)?;
        frozen::replace_clock_and_randomness(&connection, seed)?;

        let watch = Arc::new(Mutex::new(Watch {
            touched: None,
            author: Author::Rig,
            seen: StatementAccess::default(),
            ticks_left: 0,
            budget: ResourceBudget::starting_now(),
            has_shaped_the_schema: false,
        }));
        let authorizing = Arc::clone(&watch);
        let ticking = Arc::clone(&watch);
        connection.authorizer(Some(move |context: AuthContext<'_>| {
            lock(&authorizing).authorize(&context.action)
        }))?;
        connection.progress_handler(STEPS_PER_TICK, Some(move || lock(&ticking).exhausted()))?;
        let searching = Arc::clone(&watch);
        searches::bound(&connection, move || lock(&searching).exhausted())?;
        let noting = Arc::clone(&watch);
        connection.update_hook(Some(move |_, _: &str, table: &str, rowid| {
            if let Some(touched) = &mut lock(&noting).touched {
                touched.entry(table.into()).or_default().insert(rowid);
            }
        }))?;
        Ok(Self { connection, watch })
    }

    /// Also tells which rows SQLite says that `work` has written.
    pub fn noting_writes<T>(&self, work: impl FnOnce() -> T) -> (T, Touched) {
        lock(&self.watch).touched = Some(Touched::new());
        (work(), lock(&self.watch).touched.take().unwrap_or_default())
    }

    /// Starts a new budget of steps.
    pub fn refuel(&self) {
        let mut watch = lock(&self.watch);
        watch.ticks_left = TICKS_PER_BUDGET;
        watch.budget = ResourceBudget::starting_now();
    }

    /// Runs a statement that handles so many `values` for one row. The more, the smaller each must be.
    pub fn handling<T>(&self, values: usize, work: impl FnOnce() -> T) -> T {
        let limit = |bytes| _ = self.connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, bytes);
        limit(MAX_VALUE_BYTES.min((MAX_BYTES_PER_ROW / values.max(1)) as i32));
        let result = work();
        limit(MAX_VALUE_BYTES);
        result
    }

    pub fn has_the_agents_schema(&self) -> bool {
        lock(&self.watch).has_shaped_the_schema
    }

    /// Runs `work` under the rules for `author`, and tells what it touched.
    pub fn run_as<T>(&self, author: Author, work: impl FnOnce() -> T) -> (T, StatementAccess) {
        lock(&self.watch).author = author;
        let result = work();
        let mut watch = lock(&self.watch);
        watch.author = Author::Rig;
        (result, std::mem::take(&mut watch.seen))
    }
}

impl Watch {
    fn exhausted(&mut self) -> bool {
        match self.author {
            Author::Rig => return false,
            Author::Scan => {}
            Author::Suite | Author::Agent => self.ticks_left = self.ticks_left.saturating_sub(1),
        }
        self.ticks_left == 0 || self.budget.is_used_up()
    }

    fn authorize(&mut self, action: &AuthAction<'_>) -> Authorization {
        match (self.author, action) {
            (Author::Rig | Author::Scan, _) => Authorization::Allow,
            (_, AuthAction::Attach { .. } | AuthAction::Detach { .. }) => Authorization::Deny,
            (_, AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" }) => {
                Authorization::Deny
            }
            (_, AuthAction::Pragma { pragma_name, .. })
                if READ_ONLY_PRAGMAS.contains(&pragma_name.to_lowercase().as_str()) =>
            {
                Authorization::Allow
            }
            // Dumps start with settings, which have no meaning here.
            (Author::Suite, AuthAction::Pragma { .. }) => Authorization::Ignore,
            (Author::Suite, _) => Authorization::Allow,
            (Author::Agent, action) => self.authorize_agent(action),
        }
    }

    fn authorize_agent(&mut self, action: &AuthAction<'_>) -> Authorization {
        use AuthAction as A;
        let (table, writes, schema_change) = match *action {
            A::Select | A::Function { .. } | A::Recursive | A::Reindex { .. } => {
                return Authorization::Allow;
            }
            // Each call is one transaction already. `Unknown` is how rusqlite reports COMMIT.
            A::Transaction {
                operation: TransactionOperation::Begin | TransactionOperation::Unknown,
            } => return Authorization::Ignore,
            A::Read { table_name, .. } => (table_name, false, None),
            A::Insert { table_name } | A::Update { table_name, .. } | A::Delete { table_name } => {
                (table_name, true, None)
            }
            A::CreateTable { table_name } | A::CreateView { view_name: table_name } => {
                (table_name, true, Some(SchemaChange::Create))
            }
            A::DropTable { table_name } | A::DropView { view_name: table_name } => {
                (table_name, true, Some(SchemaChange::Drop))
            }
            A::AlterTable { table_name, .. }
            | A::CreateIndex { table_name, .. }
            | A::DropIndex { table_name, .. }
            | A::DropTrigger { table_name, .. } => (table_name, true, Some(SchemaChange::Alter)),
            _ => return Authorization::Deny,
        };
        if !table.starts_with("sqlite_") {
            self.has_shaped_the_schema |= schema_change.is_some();
            let StatementAccess { access, schema_changes } = &mut self.seen;
            if writes { &mut access.writes } else { &mut access.reads }.insert(table.into());
            // A table's indexes and triggers come and go with it, as part of the same change.
            if let (Some(operation), true) = (schema_change, schema_changes.is_empty()) {
                schema_changes.push((operation, table.into()));
            }
        }
        Authorization::Allow
    }
}

/// An error in words that tell the author of the SQL what to change.
pub(super) fn explain(error: rusqlite::Error) -> ToolError {
    let message = match &error {
        rusqlite::Error::SqlInputError { msg, .. } => msg.clone(),
        other => other.to_string(),
    };
    match error.sqlite_error_code() {
        Some(ErrorCode::OperationInterrupted) => searches::STOPPED.into(),
        Some(ErrorCode::AuthorizationForStatementDenied) => ToolError(format!(
            "{message}: this database has no ATTACH, VACUUM, settings, ROLLBACK, \
             new triggers, or temporary or virtual tables"
        )),
        _ => ToolError(message),
    }
}

fn lock(watch: &Mutex<Watch>) -> MutexGuard<'_, Watch> {
    watch.lock().unwrap_or_else(PoisonError::into_inner)
}
