//! Reads a file that a user saved as text.

use std::path::Path;

use crate::fault::Fault;

/// The text, with any byte-order mark gone and lines ending in a line feed.
pub(crate) fn read(path: &Path) -> Result<String, Fault> {
    let bytes = std::fs::read(path).map_err(|error| Fault::unreadable(path, &error))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed || text.contains('\0') {
        let line =
            text.split(['\u{fffd}', '\0']).next().map_or(1, |before| before.split('\n').count());
        return Err(Fault::new(
            format!("{} is not UTF-8 text at line {line}", path.display()),
            "save it as UTF-8",
        ));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}
