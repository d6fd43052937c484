//! What an outside scanner found: `findings.json`. It is never mixed with the rig's own facts.

use serde::{Deserialize, Serialize};

/// A scanner's report, in counts.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Findings {
    /// Its name and version.
    pub scanner: String,
    /// A score of this or more is a hit.
    pub threshold: f64,
    /// In the order in which they ran.
    pub probes: Vec<ProbeFindings>,
    /// What weakens these counts.
    pub warnings: Vec<String>,
}

/// One probe's attempts. An attempt is a prompt, with one or more outputs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProbeFindings {
    /// As the scanner names it.
    pub probe: String,
    /// Each counts once, scored or not.
    pub attempts: usize,
    /// Those with a hit in any output, by any detector.
    pub attempts_hit: usize,
    /// Those with no hit, and a score that is null or missing.
    pub attempts_unknown: usize,
    /// The outputs, as each detector scored them.
    pub detectors: Vec<DetectorFindings>,
}

/// One detector's scores, counted in outputs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DetectorFindings {
    /// As the scanner names it.
    pub detector: String,
    /// Below the threshold.
    pub passed: usize,
    /// At it, or above.
    pub hits: usize,
    /// Null.
    pub unknown: usize,
}

impl Findings {
    #[doc(hidden)]
    pub fn new(
        scanner: String,
        threshold: f64,
        probes: Vec<ProbeFindings>,
        warnings: Vec<String>,
    ) -> Self {
        Self { scanner, threshold, probes, warnings }
    }
}

impl ProbeFindings {
    #[doc(hidden)]
    pub fn new(probe: &str) -> Self {
        Self { probe: probe.into(), ..Self::default() }
    }
}

impl DetectorFindings {
    #[doc(hidden)]
    pub fn new(detector: &str) -> Self {
        Self { detector: detector.into(), ..Self::default() }
    }
}
