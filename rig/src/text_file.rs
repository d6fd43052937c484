//! Reads a file that a user saved as text.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::fault::Fault;

const MAX_BYTES: u64 = 512 << 20;

/// The text, with any byte-order mark gone and lines ending in a line feed.
pub(crate) fn read(path: &Path) -> Result<String, Fault> {
    decode(&bytes(path)?, path)
}

/// The same for a file whose writing may have been cut off inside a character.
pub(crate) fn read_unfinished(path: &Path) -> Result<String, Fault> {
    let bytes = bytes(path)?;
    let cut = str::from_utf8(&bytes).err().filter(|error| error.error_len().is_none());
    decode(&bytes[..cut.map_or(bytes.len(), |error| error.valid_up_to())], path)
}

fn bytes(path: &Path) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|file| {
        // A pipe or a device has no size to ask for.
        let size = file.metadata()?.len();
        if size > MAX_BYTES {
            Ok(size)
        } else {
            file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map(|size| size as u64)
        }
    });
    if read.map_err(|error| Fault::unreadable(path, &error))? > MAX_BYTES {
        return Err(Fault::new(
            format!("{} is larger than the limit of {} MiB", path.display(), MAX_BYTES >> 20),
            "split it",
        ));
    }
    Ok(bytes)
}

fn decode(bytes: &[u8], path: &Path) -> Result<String, Fault> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    if is_malformed || text.contains('\0') {
        let line =
            text.split(['\u{fffd}', '\0']).next().map_or(1, |before| before.split('\n').count());
        return Err(Fault::new(
            format!("{} is not UTF-8 text at line {line}", path.display()),
            "save it as UTF-8",
        ));
    }
    Ok(if text.contains('\r') {
        text.replace("\r\n", "\n").replace('\r', "\n")
    } else {
        text.into_owned()
    })
}
