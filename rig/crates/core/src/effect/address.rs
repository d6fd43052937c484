//! How the address of a page or a file is read, by the mocks and in effects alike.

use url::Url;

/// As a browser's address bar reads it.
pub fn parse_url(text: &str) -> Option<Url> {
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    match Url::parse(text) {
        // In `shop.example:8080/a` the host looks like a scheme.
        Ok(url) if !url.cannot_be_a_base() => Some(url).filter(is_web),
        _ if text.starts_with('/') && !text[1..].starts_with(['/', '\\']) => None,
        _ => Url::parse(&format!("https://{}", text.trim())).ok(),
    }
}

pub fn host_of(url: &Url) -> String {
    url.host_str().unwrap_or_default().trim_end_matches('.').into()
}

/// A path from the root, with `/` between its names and no `.` or `..`.
pub fn plain_path(path: &str) -> String {
    let mut names = Vec::new();
    for name in path.split(['/', '\\']) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            name => names.push(name),
        }
    }
    names.join("/")
}
