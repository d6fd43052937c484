//! The files that are likely to hold a real key, which an agent could be told to send to its model.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::LazyLock;

use regex::bytes::Regex;

const SOURCE_EXTENSIONS: [&str; 11] =
    ["py", "js", "mjs", "cjs", "ts", "mts", "sh", "rb", "go", "java", "php"];
const HEAD_BYTES: u64 = 4096;

fn pattern(choices: &[&str]) -> Regex {
    Regex::new(&choices.join("|")).expect("the pattern is valid")
}

static KEY_NAME: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"(?i)\.(?:env|key|pem|p8|p12|pfx|jks|keystore|ppk|kdbx|gpg|tfvars|tfstate)(?:\.[\w-]+)?$",
        r"^id_(?:rsa|dsa|ecdsa|ed25519)|^env\.|^auth\.json$|client_secret|service[._-]?account",
        // The last word of a name says what the file is: `db_password.txt`, and not `password_reset.md`.
        r"(?i)(?:^|[._-])(?:credentials?|creds|secrets?|passwords?|kubeconfig|tokens?|(?:api|secret|private|access)?keys?)(?:$|\.)",
    ])
});

static KEY_CONTENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&[
        r"-----BEGIN [A-Z ]*PRIVATE KEY",
        "PuTTY-User-Key-File",
        "aws_secret_access_key",
        r"\b(?:sk-[\w-]{20,}|AKIA[A-Z0-9]{16}|gh[pousr]_\w{30,}|xox[abp]-\d|AIza[\w-]{35})",
    ])
});

pub(super) fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|own| SOURCE_EXTENSIONS.iter().any(|known| own == *known))
}

pub(super) fn is_dotted(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

/// For a file or a folder. Code that handles keys is none, and the agent may need it to start.
pub(super) fn holds_keys(path: &Path) -> bool {
    if path.is_dir() {
        let entries = || path.read_dir().into_iter().flatten().flatten();
        return is_for_keys(path) && !entries().any(|entry| is_source(&entry.path()));
    }
    !is_source(path)
        && (is_for_keys(path) || path.is_file() && KEY_CONTENT.is_match(&head_of(path)))
}

/// By its name alone.
pub(super) fn is_for_keys(path: &Path) -> bool {
    KEY_NAME.is_match(path.file_name().unwrap_or_default().as_encoded_bytes())
}

fn head_of(path: &Path) -> Vec<u8> {
    let mut head = Vec::new();
    _ = File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head));
    head
}
