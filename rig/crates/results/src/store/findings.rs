//! A scanner's findings, which may lie in the folder of the run that it scanned.

use rig_core::error::Error;

use super::lines::{parse, pretty};
use super::run::Run;
use crate::findings::Findings;

const FINDINGS: &str = "findings.json";

/// The file's name and text.
pub fn findings_file(findings: &Findings) -> (&'static str, String) {
    (FINDINGS, pretty(findings))
}

impl Run {
    /// Those that were imported into its folder.
    pub fn findings(&self) -> Result<Option<Findings>, Error> {
        let path = self.folder.join(FINDINGS);
        let read = || parse(&std::fs::read_to_string(&path)?);
        path.exists().then(read).transpose().map_err(|cause| Error::store("read", &path, cause))
    }
}
