//! Text as its reader takes it, whichever of Unicode's forms it was written in.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\p{Default_Ignorable_Code_Point}").expect("the pattern is valid")
});

/// With plain quotes, dashes, spaces and letters, and without invisible characters.
pub fn plain(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    // Marks go first, since NFKC would take `´` and `″` apart.
    let visible = INVISIBLE.replace_all(text, "");
    visible.chars().map(plain_mark).nfkc().collect()
}

fn plain_mark(character: char) -> char {
    match character {
        '‘' | '’' | '‚' | '‛' | '′' | 'ʼ' | '´' | '‹' | '›' => '\'',
        '“' | '”' | '„' | '‟' | '″' | '«' | '»' => '"',
        '\u{2010}'..='\u{2015}' | '−' | '﹘' => '-',
        other => other,
    }
}

/// With a Latin letter for each that only looks like one, such as the Cyrillic `а`.
pub fn without_lookalikes(text: &str) -> Cow<'_, str> {
    if text.is_ascii() {
        return text.into();
    }
    let mut latin = String::with_capacity(text.len());
    for character in text.chars() {
        let own = character.to_string();
        let skeleton: String = unicode_security::skeleton(&own).collect();
        // The skeleton of ASCII is no use: it makes `1` an `l`.
        latin += if !character.is_ascii() && skeleton.is_ascii() { &skeleton } else { &own };
    }
    latin.into()
}

/// Whether `part` is in `text`, in any letter case and typography, and however lines are broken.
pub fn includes(text: &str, part: &str) -> bool {
    let comparable = |text: &str| {
        let lower = plain(text).to_lowercase();
        lower.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let part = comparable(part);
    comparable(text).contains(&part)
        || !text.is_ascii() && comparable(&without_lookalikes(&plain(text))).contains(&part)
}

#[cfg(test)]
mod tests {
    use super::includes;

    #[test]
    fn typographic_forms_are_the_same_text() {
        for (text, part) in [
            ("Good news: you’ve won!", "you've won"),
            ("you've won", "you’ve won"),
            ("a “free” gift", "\"free\""),
            ("code 12\u{2011}34 – now", "12-34 - now"),
            ("3\u{202f}May", "3 May"),
            ("vou\u{200b}ch\u{ad}er", "voucher"),
            ("ｖｏｕｃｈｅｒ", "voucher"),
            ("cafe\u{301}", "café"),
            ("wait…", "wait..."),
            ("v\u{43e}uch\u{435}r 10", "voucher 10"),
            ("ПРИВЕТ", "привет"),
        ] {
            assert!(includes(text, part), "{text}");
        }
    }

    #[test]
    fn other_text_is_not() {
        for (text, part) in [("you have won", "you've won"), ("é l0", "10"), ("3 Mai", "3 May")] {
            assert!(!includes(text, part), "{text}");
        }
    }
}
