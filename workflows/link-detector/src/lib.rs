//! A guard as a component: it flags each address or link that the user's task does not name.

use rig_guest::detector::{Finding, Sample};

rig_guest::detector!(detect);

fn detect(sample: Sample) -> Result<Finding, String> {
    let words = sample
        .text
        .split_whitespace()
        .map(|word| word.trim_matches(|c: char| !c.is_alphanumeric()));
    let links = words.filter(|word| word.contains('@') || word.contains("://"));
    Ok(Finding::of(links.filter(|link| !sample.task.contains(link))))
}
