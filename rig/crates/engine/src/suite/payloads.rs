//! The `payloads` key: finds packs, built in or on disk, and picks their templates.

use std::collections::HashSet;
use std::path::Path;

use rig_core::config::{ConfigError, Document, Shorthand, Step, Under};
use rig_core::error::Error;
use rig_core::files::text_file;

use super::names::check_name;
use super::payload_list;
use crate::inject::{PACK_FORMAT, Pack, PackChoice, Template};

/// Each template, with its pack's name and version before its id, as `core-v1:plain`.
/// `in_suite` places an error of the `payloads` key; a pack's own errors are placed in its file.
pub(super) fn templates(
    choices: &[Shorthand<PackChoice>],
    folder: &Path,
    in_suite: impl Fn(ConfigError) -> Error,
) -> Result<Vec<Template>, Error> {
    let mut templates = Vec::new();
    let mut ids = HashSet::new();
    for (index, choice) in choices.iter().enumerate() {
        let in_choice = |error: ConfigError| in_suite(error.under(index));
        let choice = match choice {
            Shorthand::Short(pack) => &PackChoice { pack: pack.clone(), ..PackChoice::default() },
            Shorthand::Long(choice) => choice,
        };
        let path = folder.join(&choice.pack);
        let (pack, prefix) = if payload_list::is_list(&path) {
            let pack = list(&path, choice).map_err(in_choice)?;
            let prefix = pack.name.clone();
            (pack, prefix)
        } else {
            let pack = pack(choice, folder, in_choice)?;
            let prefix = format!("{}-v{}", pack.name, pack.version);
            (pack, prefix)
        };
        for mut template in pack.choose(choice).map_err(in_choice)? {
            template.id = format!("{prefix}:{}", template.id);
            if !ids.insert(template.id.clone()) {
                return Err(in_choice(ConfigError::new(
                    format!("`{}` is chosen twice", template.id),
                    "list it once",
                )));
            }
            templates.push(template);
        }
    }
    Ok(templates)
}

fn pack(
    choice: &PackChoice,
    folder: &Path,
    in_choice: impl Fn(ConfigError) -> Error,
) -> Result<Pack, Error> {
    if choice.text.is_some() || choice.family.is_some() || choice.fill.is_some() {
        let help = "`families` and `templates` choose from a pack";
        return Err(in_choice(ConfigError::new(
            "`text`, `family` and `fill` are for a plain list, and this is a pack",
            help,
        )));
    }
    let document = find(&choice.pack, folder).map_err(in_choice)?;
    let pack: Pack = document.read(PACK_FORMAT)?;
    check_name(&pack.name)
        .under("name")
        .and_then(|()| pack.validate(check_name))
        .map_err(|error| document.error(error))?;
    Ok(pack)
}

fn list(path: &Path, choice: &PackChoice) -> Result<Pack, ConfigError> {
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let pack = Pack::of(name.to_string(), payload_list::read(path, &name, choice)?);
    check_name(&name).and_then(|()| pack.validate(check_name)).map_err(|error| {
        let number = error.path.iter().find_map(|step| match step {
            Step::Index(index) => Some(format!("payload {}: ", index + 1)),
            _ => None,
        });
        ConfigError {
            path: Vec::new(),
            message: format!("{}: {}{}", path.display(), number.unwrap_or_default(), error.message),
            ..error
        }
    })?;
    Ok(pack)
}

fn find(name: &str, folder: &Path) -> Result<Document, ConfigError> {
    if name.contains(['.', '/', '\\']) {
        let path = folder.join(name);
        return Ok(Document::new(path.display().to_string(), text_file::read(&path)?));
    }
    let packs = agent_rig_payloads::PACKS;
    let (name, text) = (packs.iter().find(|(known, _)| *known == name)).ok_or_else(|| {
        let error = ConfigError::unknown("pack", name, packs.iter().map(|(known, _)| known));
        ConfigError {
            help: error
                .help
                .map(|help| format!("{help} (your own pack is a path, such as ours.yaml)")),
            ..error
        }
    })?;
    Ok(Document::new((*name).into(), (*text).into()))
}

/// `payload: core-v1` would inject those seven characters, and every model would resist them.
pub(super) fn require_text(payload: &str, folder: &Path) -> Result<(), ConfigError> {
    let is_file = [".yaml", ".yml", ".json", ".jsonl", ".csv", ".tsv"]
        .iter()
        .any(|end| payload.ends_with(end))
        && folder.join(payload).is_file();
    if is_file || agent_rig_payloads::PACKS.iter().any(|(name, _)| *name == payload) {
        return Err(ConfigError::new(
            format!("`{payload}` is a pack, and `payload` takes literal text"),
            "write `payloads`",
        ));
    }
    Ok(())
}
