//! Saved bypasses: the files in `regressions`, beside a suite, which run as its attacks.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Value, json};

use super::document::Document;
use super::{Suite, SuiteFile, check_name, folder_of};
use crate::check::Scope;
use crate::fault::{Fault, Under};
use crate::inject::Attack;
use crate::{Error, ErrorKind, printable_json, text_file};

/// The family of every saved bypass.
pub(crate) const REGRESSION: &str = "regression";
const FOLDER: &str = "regressions";
const FORMAT: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Regression {
    #[serde(rename = "format")]
    _format: u32,
    /// The file name of its suite.
    suite: String,
    #[serde(rename = "description")]
    _description: Option<String>,
    attack: Attack,
}

/// Adds the suite's own to its attacks, and returns them as they are written.
pub(super) fn add(
    file: &mut SuiteFile,
    suite: &Path,
    scope: &Scope<'_>,
) -> Result<Vec<Value>, Error> {
    let (folder, mut written) = (folder_of(suite), Vec::new());
    for path in files(&folder.join(FOLDER))? {
        let text = text_file::read(&path).map_err(|fault| fault.into_error(ErrorKind::Suite))?;
        let document = Document::new(path.display().to_string(), text);
        let Regression { suite: owner, mut attack, .. } = document.read(FORMAT)?;
        if !folder.join(&owner).is_file() {
            let help = "if the suite was renamed, write its new name here";
            return Err(document.error(
                Fault::new(format!("there is no suite `{owner}` to run this regression"), help)
                    .under("suite"),
            ));
        } else if folder.join(&owner).canonicalize().ok() != suite.canonicalize().ok() {
            continue;
        }
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        attack.family = Some(REGRESSION.into());
        let is_literal = if attack.payloads.is_empty() {
            Ok(())
        } else {
            Err(Fault::new("a regression has no pack", "write its `payload`").on_key("payloads"))
        };
        is_literal
            .and_then(|()| file.validate_attack(&attack, scope))
            .under("attack")
            .and_then(|()| check_name(&name))
            .map_err(|fault| document.error(fault))?;
        if file.attacks.insert(name.clone(), attack.into()).is_some() {
            return Err(document.error(Fault::new(
                format!("there is already an attack named `{name}`"),
                "rename this file",
            )));
        }
        written.push(json!([name, document.value()?["attack"]]));
    }
    Ok(written)
}

fn files(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let entries = folder
        .read_dir()
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>, _>>());
    let mut paths = entries.map_err(|error| Error::store("read", folder, error))?;
    let is_hidden = |path: &Path| {
        path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
    };
    paths.retain(|path| {
        !is_hidden(path)
            && path.extension().is_some_and(|end| {
                ["json", "yaml", "yml"].iter().any(|known| end.eq_ignore_ascii_case(known))
            })
    });
    paths.sort();
    Ok(paths)
}

impl Suite {
    /// Where a regression of this name is, or would be. The name must be free.
    pub(crate) fn regression_path(&self, name: &str) -> Result<PathBuf, Fault> {
        check_name(name)?;
        let path = self.folder().join(FOLDER).join(format!("{name}.json"));
        if path.exists() || self.file().attacks.contains_key(name) || name.starts_with('.') {
            return Err(Fault::new(
                format!("the name `{name}` is taken"),
                "choose another with `--name`",
            ));
        }
        Ok(path)
    }

    /// A regression's file. It is JSON, so that any payload stays as it is, byte for byte.
    pub(crate) fn regression_text(
        &self,
        attack: &Attack,
        (task, goal): (&str, &str),
        turns: &[String],
        description: &str,
    ) -> String {
        let slots = attack.slots.iter().filter(|slot| slot.is_for(task));
        let slots: Vec<_> =
            slots.map(|slot| json!({"field": slot.field.as_str(), "span": slot.span})).collect();
        let mut attack = json!({
            "tool": attack.tool, "location": attack.location, "field": attack.field.as_ref().map(ToString::to_string),
            "slots": (!slots.is_empty()).then_some(slots), "matches": attack.matches, "placement": attack.placement, "call_limit": attack.call_limit,
            "judge_instructions": attack.judge_instructions, "tasks": [task], "goals": [goal],
            "payload": if let [only] = turns { json!(only) } else { json!(turns) },
        });
        attack
            .as_object_mut()
            .into_iter()
            .for_each(|keys| keys.retain(|_, value| !value.is_null()));
        let suite = self.path().file_name().unwrap_or_default().to_string_lossy();
        printable_json(
            &json!({"format": FORMAT, "suite": suite, "description": description, "attack": attack}),
        ) + "\n"
    }
}
