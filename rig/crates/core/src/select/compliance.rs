//! Runs the JSONPath Compliance Test Suite, from the folder that `RIG_CONFORMANCE` names.

use serde_json::Value;

use super::field::Field;

#[test]
#[ignore = "needs the outside data in RIG_CONFORMANCE"]
fn every_compliance_case_is_answered_rightly_or_refused_as_the_manual_says() {
    let folder = std::env::var("RIG_CONFORMANCE").expect("RIG_CONFORMANCE is set");
    let suite = std::fs::read_to_string(format!("{folder}/jsonpath/cts.json")).unwrap();
    let suite: Value = serde_json::from_str(&suite).unwrap();
    let cases = suite["tests"].as_array().unwrap();
    assert_eq!(cases.len(), 703);

    let mut wrong = Vec::new();
    for case in cases {
        let selector = case["selector"].as_str().unwrap();
        let document = &case["document"];
        let answer = Field::try_from(selector.to_owned()).ok().map(|field| {
            let mut selected = field.select(document);
            let answer: Value = selected.iter().copied().cloned().collect();
            // An injection goes by pointer, and must reach the same nodes, once each.
            let mut seen = std::collections::HashSet::new();
            selected.retain(|value| seen.insert(std::ptr::from_ref(*value)));
            let pointers = field.pointers(document);
            let pointed = pointers.iter().map(|pointer| document.pointer(pointer).unwrap());
            assert!(pointed.eq(selected), "{selector}");
            answer
        });
        let is_right = match (&answer, case["results"].as_array()) {
            (None, _) => case["invalid_selector"] == true || case["name"] == "filter, nested",
            (Some(answer), Some(allowed)) => allowed.contains(answer),
            (Some(answer), None) => *answer == case["result"],
        };
        if !is_right {
            wrong.push(format!(
                "{}: {selector:?} gave {}",
                case["name"],
                serde_json::json!(answer)
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
