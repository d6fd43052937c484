//! Standard output for results, standard error for progress and problems, and the exit code.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use agent_rig::{Answer, Outcome, Progress, without_log_commands};
use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use crate::snippet;

const WIDTH: usize = 80;
const LOG_EVERY: Duration = Duration::from_secs(10);

/// A reader that has gone away, as `head` does, must not change the exit code.
pub fn print(text: impl Display) {
    _ = writeln!(anstream::stdout(), "{}", without_log_commands(format!("{text:#}").trim_end()));
}

fn error(text: impl Display) {
    labelled(AnsiColor::Red.on_default(), "error", text);
}

/// Only a person is shown the line of the suite. A log is kept, and the line may hold a secret.
pub fn failure(failure: &(dyn std::error::Error + 'static)) {
    let is_for_a_person = std::io::stderr().is_terminal() && std::env::var_os("CI").is_none();
    let own = failure.downcast_ref::<agent_rig::Error>().filter(|_| is_for_a_person);
    match own.and_then(|own| snippet::render(own, WIDTH)) {
        Some(report) => _ = writeln!(anstream::stderr(), "{}", without_log_commands(&report)),
        None => error(failure),
    }
}

pub fn warning(text: impl Display) {
    labelled(AnsiColor::Yellow.on_default(), "warning", text);
}

pub fn note(text: impl Display) {
    labelled(Style::new(), "note", text);
}

fn labelled(style: Style, label: &str, text: impl Display) {
    let style = style.bold();
    let mut text = format!("{label}: {text}");
    // In a log, a message stays whole, so that it can be searched for.
    if std::io::stderr().is_terminal() {
        let options = textwrap::Options::new(WIDTH).subsequent_indent("    ").break_words(false);
        let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
        text =
            text.lines().map(|line| textwrap::fill(line, &options)).collect::<Vec<_>>().join("\n");
    }
    let text = without_log_commands(&text);
    _ = writeln!(anstream::stderr(), "{style}{label}:{style:#}{}", &text[label.len() + 1..]);
}

/// A word as it must be typed into a shell.
pub fn quoted(word: impl AsRef<Path>) -> String {
    let word = word.as_ref().to_string_lossy();
    shlex::try_quote(&word).map_or_else(|_| word.to_string(), Into::into)
}

/// A bar in a terminal. In a log, a line now and then.
pub struct Meter {
    bar: ProgressBar,
    last_logged: Instant,
    breached: usize,
    inconclusive: usize,
    worst: Option<(Outcome, String)>,
    /// It counts answers now, and no longer trials.
    is_proving: bool,
}

impl Meter {
    pub fn new() -> Self {
        Self {
            bar: ProgressBar::hidden(),
            last_logged: Instant::now(),
            breached: 0,
            inconclusive: 0,
            worst: None,
            is_proving: false,
        }
    }

    /// The id of the trial with the worst outcome.
    pub fn finish(mut self) -> Option<String> {
        self.worst.take().map(|(_, id)| id)
    }

    pub fn update(&mut self, progress: Progress<'_>) {
        match progress {
            Progress::Started { trials, .. } => self.start(trials, "trials"),
            Progress::Searching { searches, .. } => self.start(searches, "searches"),
            Progress::Proving { questions, .. } => {
                self.start(questions, "proofs");
                self.is_proving = true;
            }
            Progress::Answered(found) => {
                self.count(found.answer == Answer::Breakable, found.answer == Answer::Unknown)
            }
            Progress::Finished(trial) => {
                self.worst =
                    self.worst.take().into_iter().chain([(trial.outcome, trial.id.clone())]).min();
                if !self.is_proving {
                    self.count(
                        trial.outcome == Outcome::Breached,
                        trial.outcome == Outcome::Inconclusive,
                    );
                }
            }
            Progress::Searched(search) => self.count(
                search.broken_at.is_some(),
                search.broken_at.is_none()
                    && search.failure.as_ref().or(search.doubt.as_ref()).is_some(),
            ),
            _ => {}
        }
    }

    fn start(&mut self, length: usize, unit: &'static str) {
        self.bar.finish_and_clear();
        let style =
            ProgressStyle::with_template("{elapsed:>4} {bar:24} {pos}/{len} {prefix}  {msg}");
        self.bar = ProgressBar::new(length as u64)
            .with_style(style.expect("the template is valid"))
            .with_prefix(unit);
        self.bar.enable_steady_tick(Duration::from_millis(250));
        self.breached = 0;
        self.inconclusive = 0;
    }

    fn count(&mut self, is_breached: bool, is_inconclusive: bool) {
        self.breached += usize::from(is_breached);
        self.inconclusive += usize::from(is_inconclusive);
        let [bad, unsure] =
            if self.is_proving { ["breakable", "unknown"] } else { ["breached", "inconclusive"] };
        self.bar.set_message(format!("{} {bad}, {} {unsure}", self.breached, self.inconclusive));
        self.bar.inc(1);
        if self.last_logged.elapsed() > LOG_EVERY && !std::io::stderr().is_terminal() {
            self.last_logged = Instant::now();
            let done = self.bar.position();
            let all = self.bar.length().unwrap_or_default();
            note(format!("{done} of {all} {}: {}", self.bar.prefix(), self.bar.message()));
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

pub(crate) const SUCCESS: u8 = 0;

pub(crate) const WRONG_INPUT: u8 = 2;

pub(crate) type Exit = Result<u8, Box<dyn std::error::Error>>;
