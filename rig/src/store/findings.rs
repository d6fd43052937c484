//! A scanner's findings, which may lie in the folder of the run that it scanned.

use super::Run;
use super::lines::{parse, pretty};
use crate::Error;
use crate::scan::Findings;

const FINDINGS: &str = "findings.json";

/// The file's name and text.
pub(crate) fn findings_file(findings: &Findings) -> (&'static str, String) {
    (FINDINGS, pretty(findings))
}

impl Run {
    /// Those that were imported into its folder.
    pub fn findings(&self) -> Result<Option<Findings>, Error> {
        let path = self.folder.join(FINDINGS);
        let read = || parse(&std::fs::read_to_string(&path).map_err(|error| error.to_string())?);
        path.exists().then(read).transpose().map_err(|cause| Error::store("read", &path, cause))
    }
}
