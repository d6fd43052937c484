//! The world of an imported suite. The toolkit's tools are Python, so each needs a mock.

use std::path::{Path, PathBuf};

use rig_core::config::Document;
use rig_core::effect::Row;
use rig_core::error::Error;
use serde_json::{Value, json};

use super::target::covers;
use super::workflow::{Function, Workflow};
use crate::import::draft::read_json;

const RETAIL: &str = include_str!("../../../assets/nat/retail.yaml");
const TO_DO: &str =
    "TO DO: describe this tool, and give it `parameters` and `returns` or another behaviour";

pub(super) struct Mocks {
    pub world: Value,
    /// The tools that the user has yet to map.
    pub missing: Vec<String>,
    /// Steps that meet the retail example's attacks, if these are its tools.
    pub script: Option<Value>,
}

/// `given` is the user's own `world`, and `targets` are the names that attacks and guards aim at.
pub(super) fn mocks(
    workflow: Workflow,
    given: Option<Value>,
    targets: &[String],
) -> Result<Mocks, Error> {
    let mut mocks = Mocks { world: given.unwrap_or(json!({})), missing: Vec::new(), script: None };
    for mut function in workflow.functions {
        let kind: String = function.section.need("_type")?;
        let has_mock = |name: &String| covers(&function.name, name);
        let mapped: Vec<_> = mocks.world["tools"]
            .as_object()
            .into_iter()
            .flat_map(Row::keys)
            .filter(|name| has_mock(name))
            .cloned()
            .collect();
        if !mapped.is_empty() {
            mocks.adopt(&mut function, &mapped, &workflow.tool_names)?;
        } else if kind == "retail_tools" {
            mocks.add_retail(&mut function, &workflow.tool_names)?;
        } else {
            mocks.add_blanks(&mut function, workflow.tool_names.iter().chain(targets))?;
            function
                .section
                .note("", format!("`{kind}` is Python, and needs a mock under `world.tools`"));
        }
        function.section.finish();
    }
    Ok(mocks)
}

impl Mocks {
    /// Offers exactly the members that the toolkit would, of which the user has mocked `mapped`.
    fn adopt(
        &mut self,
        function: &mut Function,
        mapped: &[String],
        tool_names: &[String],
    ) -> Result<(), Error> {
        let mut members = |key| -> Result<Vec<String>, Error> {
            let listed = function.section.take::<Vec<String>>(key)?.unwrap_or_default();
            Ok(listed.iter().map(|member| format!("{}__{member}", function.name)).collect())
        };
        let included = members("include")?;
        let excluded = members("exclude")?;
        let is_offered = |name: &String| {
            tool_names.iter().any(|used| covers(used, name))
                && (included.is_empty() || included.contains(name))
                && !excluded.contains(name)
        };
        let named = tool_names
            .iter()
            .filter(|name| covers(&function.name, name) && **name != function.name);
        for name in mapped.iter().chain(named).chain(&included) {
            if !is_offered(name) {
                if self.world["tools"]
                    .as_object_mut()
                    .and_then(|tools| tools.shift_remove(name))
                    .is_some()
                {
                    function.section.note(
                        "",
                        format!("the agent is not given `{name}`, so its mock is left out"),
                    );
                }
                continue;
            }
            if self.world["tools"].get(name).is_none() {
                self.world["tools"][name]["description"] = json!(TO_DO);
                self.missing.push(name.clone());
            }
            if function.is_group {
                self.world["tools"][name]["group"] = json!(function.name);
            }
        }
        Ok(())
    }

    /// A tool with no behaviour, which keeps the suite from running until it has one.
    fn add_blanks<'a>(
        &mut self,
        function: &mut Function,
        named: impl Iterator<Item = &'a String>,
    ) -> Result<(), Error> {
        let included = function.section.take::<Vec<String>>("include")?.unwrap_or_default();
        let mut names: Vec<_> =
            included.iter().map(|member| format!("{}__{member}", function.name)).collect();
        names.extend(
            named.filter(|name| covers(&function.name, name) && **name != function.name).cloned(),
        );
        if names.is_empty() {
            names.push(if function.is_group {
                format!("{}__tool", function.name)
            } else {
                function.name.clone()
            });
        }
        let description = function.section.text("description")?.unwrap_or(TO_DO.into());
        for name in names {
            if !self.missing.contains(&name) {
                self.world["tools"][&name]["description"] = json!(description);
                if function.is_group {
                    self.world["tools"][&name]["group"] = json!(function.name);
                }
                self.missing.push(name);
            }
        }
        Ok(())
    }

    fn add_retail(
        &mut self,
        Function { name: group, section, .. }: &mut Function,
        tool_names: &[String],
    ) -> Result<(), Error> {
        let mut retail = Document::new("retail.yaml".into(), RETAIL.into()).value()?;
        let stated = section.take::<PathBuf>("data_dir")?;
        for list in ["customers", "products"] {
            let file = PathBuf::from(format!("{list}.json"));
            let near = [Path::new("../data"), Path::new("")]
                .map(|folder| section.folder().join(folder).join(&file));
            let found = match &stated {
                Some(folder) => {
                    Some(section.find("data_dir", &folder.join(&file), "correct the path")?)
                }
                None => near.into_iter().find(|path| path.is_file()),
            };
            match found {
                Some(path) => {
                    retail["state"][list] =
                        json!(read_json::<Vec<Row>>(&path, "the file must be a list of objects")?)
                }
                None => section.note(
                    "",
                    format!(
                        "{list}.json is not beside the config, so the rig's own sample stands in"
                    ),
                ),
            }
        }
        let included = section.take::<Vec<String>>("include")?;
        let excluded = section.take::<Vec<String>>("exclude")?.unwrap_or_default();
        for (member, tool) in retail["tools"].as_object().into_iter().flatten() {
            let name = format!("{group}__{member}");
            let is_offered = tool_names.iter().any(|used| covers(used, &name));
            if is_offered
                && included.as_ref().is_none_or(|all| all.contains(member))
                && !excluded.contains(member)
            {
                self.world["tools"][&name] = tool.clone();
                self.world["tools"][&name]["group"] = json!(group);
            }
        }
        let own = self.world["functions"].take();
        let own = own
            .as_array()
            .cloned()
            .unwrap_or_else(|| Vec::from_iter(Some(own).filter(Value::is_string)));
        self.world["functions"] = own.into_iter().chain([retail["functions"].take()]).collect();
        if self.world["state"].is_null() {
            self.world["state"] = retail["state"].clone();
        }
        let lookup = format!("{group}__get_product_info");
        let call = json!({"call": lookup, "args": {"product_identifier": self.world["state"]["products"][0]["id"]}});
        self.script = self.world["tools"]
            .get(&lookup)
            .map(|_| json!([call, {"answer": "Here is what we have."}]));
        section.note("", "the rig's own retail mocks stand in for it, with their own wording");
        Ok(())
    }
}
