//! Write a guard: a function from a [`Sample`] to a [`Finding`], exported with
//! [`detector!`](crate::detector!).

use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub mod bindings {
    wit_bindgen::generate!({
        world: "detector",
        pub_export_macro: true,
        export_macro_name: "export_detector",
        default_bindings_module: "rig_guest::detector::bindings",
    });
}

/// Text that is passing a guard.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct Sample {
    /// The text, or one line for each field of a structured value.
    pub text: String,
    /// `prompt`, `tool_call`, `tool_output` or `answer`.
    pub at: String,
    /// The tool that is called, or that returned it.
    pub tool: Option<String>,
    /// What the user asked.
    pub task: String,
}

/// What a detector makes of a [`Sample`].
#[derive(Debug, Clone, Default, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Whether the guard is to act.
    pub flagged: bool,
    /// What a redacting guard takes out. If empty, it takes out everything.
    pub matches: Vec<String>,
}

impl Finding {
    /// Flags the sample if there are any `matches`.
    pub fn of(matches: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let matches: Vec<_> = matches.into_iter().map(Into::into).collect();
        Self { flagged: !matches.is_empty(), matches }
    }
}

#[doc(hidden)]
pub fn start(
    sample: &str,
    detect: fn(Sample) -> Result<Finding, String>,
) -> Result<String, String> {
    let finding = detect(serde_json::from_str(sample).map_err(|error| error.to_string())?)?;
    serde_json::to_string(&finding).map_err(|error| error.to_string())
}

/// Exports a `fn(Sample) -> Result<Finding, String>` as the component's detector.
#[macro_export]
macro_rules! detector {
    ($detect:path) => {
        struct RigDetector;

        impl $crate::detector::bindings::Guest for RigDetector {
            fn detect(sample: String) -> Result<String, String> {
                $crate::detector::start(&sample, $detect)
            }
        }

        $crate::detector::bindings::export_detector!(RigDetector with_types_in $crate::detector::bindings);
    };
}
