//! The `world` key: builds the mocks from inline data and from files.

mod database;
mod declared;
mod import;
mod texts;

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use mock_tools::{Blueprint, Row, SetupError};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::fault::{Fault, Under, each};
use crate::select::{Secrets, tool_names};
use crate::shorthand::Shorthand;
use crate::text_file;
use database::Database;
use declared::{Context, Declared};
use texts::{Email, Files, Retrieval, Web};

/// A record, or the path of a file of them.
type Source = Shorthand<Row>;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WorldConfig {
    email: Option<Email>,
    database: Option<Database>,
    retrieval: Option<Retrieval>,
    web: Option<Web>,
    files: Option<Files>,
    state: Option<Source>,
    /// Rhai, or the paths of `.rhai` files.
    #[serde(default)]
    functions: Vec<String>,
    /// Files of tool definitions.
    #[serde(default)]
    import: Vec<PathBuf>,
    #[serde(default)]
    tools: IndexMap<String, Declared>,
    /// Imported or built-in tools, or groups of those, that the agent does not have.
    #[serde(default)]
    hide: Vec<String>,
}

fn setup(help: &str) -> impl Fn(SetupError) -> Fault {
    move |error| Fault::new(error, help)
}

/// `script` is Rhai, or the path of a `.rhai` file.
fn compile<T>(
    script: &str,
    folder: &Path,
    help: &str,
    compile: impl FnOnce(&str) -> Result<T, SetupError>,
) -> Result<T, Fault> {
    if !script.to_lowercase().ends_with(".rhai") || script.contains('\n') {
        return compile(script).map_err(setup(help));
    }
    compile(&text_file::read(&folder.join(script))?)
        .map_err(|error| Fault::new(format!("{script}: {error}"), help))
}

impl WorldConfig {
    pub fn build(&self, folder: &Path, secrets: &Secrets) -> Result<Blueprint, Fault> {
        let mut world = Blueprint::default();
        self.email.iter().try_for_each(|email| email.add_to(&mut world, folder)).under("email")?;
        self.database
            .iter()
            .try_for_each(|database| database.add_to(&mut world, folder))
            .under("database")?;
        self.retrieval
            .iter()
            .try_for_each(|retrieval| retrieval.add_to(&mut world, folder))
            .under("retrieval")?;
        self.web.iter().try_for_each(|web| web.add_to(&mut world, folder)).under("web")?;
        self.files.iter().try_for_each(|files| files.add_to(&mut world, folder)).under("files")?;
        world.set_state(self.state(folder).under("state")?);
        let help = "write Rhai functions, which see only their arguments and `this`";
        each(&self.functions, |script| {
            compile(script, folder, help, |source| world.functions.add(source))
        })
        .under("functions")?;
        self.add_tools(&mut world, folder, secrets)?;
        Ok(world)
    }

    fn state(&self, folder: &Path) -> Result<Row, Fault> {
        match &self.state {
            None => Ok(Row::new()),
            Some(Source::Long(state)) => Ok(state.clone()),
            Some(Source::Short(path)) => {
                serde_json::from_str(&text_file::read(&folder.join(path))?).map_err(|error| {
                    Fault::new(format!("{path}: {error}"), "the file must hold one JSON object")
                })
            }
        }
    }

    fn add_tools(
        &self,
        world: &mut Blueprint,
        folder: &Path,
        secrets: &Secrets,
    ) -> Result<(), Fault> {
        let built_in = world.tools().to_vec();
        let mut imported = import::read(&self.import, folder).under("import")?;
        let known: Vec<_> =
            tool_names(world).into_iter().chain(imported.keys().map(String::as_str)).collect();
        each(&self.hide, |name| Fault::require("tool", name, &known)).under("hide")?;
        imported.retain(|name, _| !self.hide.contains(name) || world.tool(name).is_some());
        let renamed = self.tools.values().filter_map(Declared::built_in);
        self.hide
            .iter()
            .map(String::as_str)
            .chain(renamed)
            .for_each(|name| world.remove_tools(name));
        let context = Context {
            folder,
            secrets,
            built_in: &built_in,
            imported: &imported,
            declared: &self.tools,
        };
        for name in imported.keys().filter(|name| !self.tools.contains_key(*name)) {
            let in_tool = |fault: Fault| Fault {
                help: fault.help,
                ..Fault::plain(format!("tool `{name}`: {}", fault.message))
            };
            Declared::default().add_to(world, name, &context).map_err(in_tool).under("import")?;
        }
        self.tools
            .iter()
            .try_for_each(|(name, declared)| declared.add_to(world, name, &context))
            .under("tools")
    }
}
