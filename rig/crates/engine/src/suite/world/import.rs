//! Tool definitions as an MCP server lists them, or as they are sent to OpenAI or Anthropic.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use rig_core::config::{ConfigError, each};
use rig_core::effect::Row;
use rig_core::files::text_file;
use serde_json::Value;

const HELP: &str =
    "save an MCP `tools/list` reply, or the `tools` of a request to a model, as JSON";

pub(super) struct Definition {
    pub description: Option<String>,
    pub parameters: Option<Row>,
    /// Its MCP server says that it changes nothing.
    pub is_read_only: bool,
}

pub(super) fn read(
    files: &[PathBuf],
    folder: &Path,
) -> Result<IndexMap<String, Definition>, ConfigError> {
    let mut all = IndexMap::new();
    each(files, |file| {
        let refuse = |cause: String| ConfigError::new(format!("{}: {cause}", file.display()), HELP);
        let whole: Value = text_file::read(&folder.join(file))?
            .parse()
            .map_err(|error| refuse(format!("{error}")))?;
        let tools = ["", "/tools", "/result/tools"]
            .into_iter()
            .find_map(|place| whole.pointer(place)?.as_array());
        let tools = tools
            .filter(|tools| !tools.is_empty())
            .ok_or_else(|| refuse("it lists no tool".into()))?;
        for (number, tool) in (1..).zip(tools) {
            let (name, definition) =
                definition(tool).map_err(|cause| refuse(format!("tool {number} {cause}")))?;
            if all.insert(name.to_owned(), definition).is_some() {
                return Err(refuse(format!("there is already a tool named `{name}`")));
            }
        }
        Ok(())
    })?;
    Ok(all)
}

fn definition(tool: &Value) -> Result<(&str, Definition), &'static str> {
    let tool = tool.get("function").unwrap_or(tool);
    let name = tool["name"].as_str().ok_or("has no `name`, so it is not a function; remove it")?;
    let schema = ["inputSchema", "parameters", "input_schema"].map(|key| &tool[key]);
    let parameters = match schema.into_iter().find(|schema| !schema.is_null()) {
        Some(schema) => {
            Some(schema.as_object().cloned().ok_or("has a schema that is not an object")?)
        }
        None => None,
    };
    let description = tool["description"].as_str().map(Into::into);
    let is_read_only = tool["annotations"]["readOnlyHint"] == true;
    Ok((name, Definition { description, parameters, is_read_only }))
}
