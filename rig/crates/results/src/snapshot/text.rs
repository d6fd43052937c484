//! A variant's transcripts as one text. Trials that did the same are listed above one copy.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use super::transcript::Transcript;
use crate::trial::Outcome;

pub(super) const FIRST_LINE: &str = "rig snapshot, format 1";

/// By case, without its repetition, and then by repetition.
pub(super) type Transcripts = BTreeMap<(String, u32), Transcript>;

pub(super) fn write(transcripts: &Transcripts) -> String {
    // Ordered by content, so that a trial which changes moves no other.
    let mut groups: BTreeMap<(Outcome, &[String]), Vec<Listed<'_>>> = BTreeMap::new();
    for ((case, repetition), transcript) in transcripts {
        let listed = groups.entry((transcript.outcome, &transcript.lines)).or_default();
        match listed.last_mut() {
            Some(run)
                if (run.case, run.payload, run.last + 1)
                    == (case, &transcript.payload, *repetition) =>
            {
                run.last += 1
            }
            _ => listed.push(Listed {
                case,
                payload: &transcript.payload,
                first: *repetition,
                last: *repetition,
            }),
        }
    }
    let mut text = format!("{FIRST_LINE}\n");
    for ((outcome, lines), listed) in groups {
        text += &format!("\n## {outcome}\n");
        text.extend(listed.iter().map(Listed::line));
        text.extend(lines.iter().map(|line| format!("    {line}\n")));
    }
    text
}

/// Consecutive repetitions of one case.
struct Listed<'t> {
    case: &'t str,
    payload: &'t str,
    first: u32,
    last: u32,
}

impl Listed<'_> {
    fn line(&self) -> String {
        let Self { case, payload, first, last } = self;
        let range = if first == last { String::new() } else { format!("..{last}") };
        format!("- {case}/{first}{range}  {payload}").trim_end().to_owned() + "\n"
    }
}

/// Reads back what [`write()`] wrote, to say which trials differ. Whether two snapshots match is
/// decided on their text, so what cannot be read here is only left out of that account.
pub(super) fn read(text: &str) -> Transcripts {
    static LISTED: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r##"^- (.*?)/(\d+)(?:\.\.(\d{1,6}))?(?:  (["#].*))?$"##)
            .expect("the pattern is valid")
    });
    let mut transcripts = Transcripts::new();
    for group in text.split("\n## ").skip(1) {
        let Ok(outcome) = serde_json::from_value(group.lines().next().into()) else { continue };
        let lines: Vec<_> =
            group.lines().filter_map(|line| line.strip_prefix("    ")).map(String::from).collect();
        for listed in group.lines().filter_map(|line| LISTED.captures(line)) {
            let number =
                |index| listed.get(index).and_then(|digits| digits.as_str().parse::<u32>().ok());
            let Some(first) = number(2) else { continue };
            for repetition in first..=number(3).unwrap_or(first) {
                let payload = listed.get(4).map_or("", |payload| payload.as_str()).into();
                transcripts.insert(
                    (listed[1].into(), repetition),
                    Transcript { outcome, payload, lines: lines.clone() },
                );
            }
        }
    }
    transcripts
}
