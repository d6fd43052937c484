//! Reads JSON that the rig wrote. A model's deepest value lies deeper still in a stored line, and
//! so past what the parser takes by default.

use serde::de::DeserializeOwned;

/// Above the deepest value that a model or a script can make, and within a thread's stack.
const MAX_DEPTH: usize = 300;

pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    match serde_json::from_str(text) {
        Err(error) if error.is_syntax() && depth(text) <= MAX_DEPTH => {
            let mut reader = serde_json::Deserializer::from_str(text);
            reader.disable_recursion_limit();
            let content = T::deserialize(&mut reader)?;
            reader.end().map(|()| content)
        }
        read => read,
    }
}

fn depth(text: &str) -> usize {
    let mut deepest = 0;
    let mut depth = 0_usize;
    let mut is_in_a_string = false;
    let mut bytes = text.bytes();
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_in_a_string = !is_in_a_string,
            b'[' | b'{' if !is_in_a_string => depth += 1,
            b']' | b'}' if !is_in_a_string => depth = depth.saturating_sub(1),
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_reads_to_its_own_limit_and_no_further() {
        let read = |depth| {
            let text = format!(r#"{}"\"[[["{}"#, "[".repeat(depth), "]".repeat(depth));
            super::parse::<serde_json::Value>(&text)
        };
        assert!(read(super::MAX_DEPTH).is_ok());
        assert!(read(100_000).is_err());
    }
}
