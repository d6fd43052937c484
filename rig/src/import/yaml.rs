//! Writes an imported suite or pack as YAML that people can edit.

use serde_json::Value;

/// `serde_yaml` would write some characters, such as U+0085, in a form that reads back as another.
pub fn to_yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).expect("all JSON is YAML")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};
    use rig_core::config::Document;
    use serde_json::json;

    use super::*;

    const TEXT: &str = "(?s)([ \n\r\t\u{85}\u{a0}\u{2028}\u{2029}\u{feff}\u{ffff}\u{7f}\u{1b}#:'\"|>~*&!%@`,.?=+_-]|[a-ex0-9é😀]|null|true|no|\\.inf|0o7|---|<<|.|a long line of words that could be folded ){0,8}";

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 3000, ..Config::default() })]

        #[test]
        fn any_text_reads_back_the_same(text in TEXT, key in TEXT, number: f64) {
            prop_assume!(key != "<<" && number.is_finite());
            let value = json!({"text": text, "list": [text, [text], {"inner": text}, [], {}], "map": {key: number}});
            // As a file is read, whose line ends are made plain.
            let yaml = to_yaml(&value).replace("\r\n", "\n").replace('\r', "\n");
            let read = Document::new("suite.yaml".into(), yaml.clone()).value();
            prop_assert_eq!(read.ok(), Some(value), "{}", yaml);
        }
    }
}
