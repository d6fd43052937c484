//! Monitors count a conversation's flags and denials, and end it when there are too many.

use std::collections::BTreeMap;

use super::{Gateway, Rules};
use crate::guard::Strike;
use crate::trace::{Action, Ending, Event, Site};

/// What each monitor has counted, by its position among the guards.
#[derive(Debug, Clone, Default)]
pub(crate) struct Strikes(BTreeMap<usize, usize>);

impl Rules {
    /// Whether a monitor with memory would end any further conversation of this attacker.
    pub fn locks_out(&self, remembered: &Strikes) -> bool {
        remembered.0.iter().any(|(index, count)| *count >= self.guards[*index].config.strikes())
    }
}

impl Gateway {
    /// Starts from what the monitors remember of the same attacker.
    pub fn remembering(self, strikes: Strikes) -> Self {
        Self { strikes, ..self }
    }

    pub fn remembered(&self) -> Strikes {
        let mut strikes = self.strikes.clone();
        strikes.0.retain(|index, _| self.rules.guards[*index].config.memory == Some(true));
        strikes
    }

    pub fn stopped(&self) -> Option<Ending> {
        self.stopped_by.clone().map(|guard| Ending::Stopped { guard })
    }

    /// Whether this strike ends the conversation. What was passing the site then goes no further.
    pub(super) fn strike(&mut self, strike: Strike, site: &Site) -> bool {
        let monitors =
            self.rules.guards.iter().enumerate().filter(|(_, guard)| guard.config.counts(strike));
        for (index, monitor) in monitors {
            let count = self.strikes.0.entry(index).or_default();
            *count += 1;
            if *count >= monitor.config.strikes() && self.stopped_by.is_none() {
                let (site, guard, matched) =
                    (site.clone(), monitor.name.clone(), format!("strike {count}"));
                self.trace.record(Event::Guard {
                    site,
                    guard,
                    action: Action::Block,
                    matched,
                    withheld: Vec::new(),
                });
                self.stopped_by = Some(monitor.name.clone());
            }
        }
        self.stopped_by.is_some()
    }
}
