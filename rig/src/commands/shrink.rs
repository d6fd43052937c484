//! `rig shrink`: from a bypass to a small regression case.

use std::collections::HashMap;
use std::fmt;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::time::Instant;

use rig_core::config::ConfigError;
use rig_core::digest::digest;
use rig_core::error::{Error, ErrorKind};
use rig_core::files::replace_text;
use rig_core::id::CaseId;
use rig_core::select::Secret;
use rig_core::text::{counted, excerpt};
use rig_engine::attacker::{self, Oracle};
use rig_engine::inject::Matches;
use rig_engine::judge::Judge;
use rig_engine::suite::{NewRegression, REGRESSION, Suite};
use rig_engine::trial::{Case, Delivery, Runner};
use rig_results::report::{BOLD, PLAIN, Page, UNSURE};
use rig_results::store::{Run, Trial};
use rig_sandbox::ProgramSandbox;
use serde_json::json;

use crate::execution::{Bypass, ModelCalls, RunOptions, Variants, setup};

const DEFAULT_BUDGET: u64 = 200;
/// A real model may not fall for the same payload every time.
const CHANCES_TO_REPRODUCE: usize = 3;

/// How to [`shrink`].
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ShrinkOptions {
    /// A breached trial's id, or a part that only it has. By default, a breach of the last variant that has one.
    pub trial: Option<String>,
    /// The most turns to spend. By default, 200.
    pub budget: Option<NonZeroU64>,
    /// How often in a row a smaller payload must work. By default once with a scripted model, and twice with a real one.
    pub confirmations: Option<NonZeroU32>,
    /// The regression's name. By default, its goal's and a digest.
    pub name: Option<String>,
    /// How real models are reached. The variant, model and seed are the run's.
    pub calls: ModelCalls,
    /// What confines an agent that is a `command`.
    pub programs: ProgramSandbox,
}

/// Makes a payload that broke a goal as small as a budget allows, and saves it beside the suite.
/// Every variant runs it from then on.
pub async fn shrink(run: &Run, suite: &Suite, options: &ShrinkOptions) -> Result<Shrunk, Error> {
    let argument = |error: ConfigError| error.into_error(ErrorKind::Argument);
    let bypass = choose(run, suite, options.trial.as_deref())?;
    let case = case_of(&bypass, suite).map_err(argument)?;
    let name = options.name.clone().unwrap_or_else(|| {
        format!(
            "{}-{}",
            bypass.goal,
            &digest(&json!([suite.path().file_name(), bypass.task, bypass.attack, bypass.turns]))
                [..8]
        )
    });
    let path = suite.regression_path(&name).map_err(argument)?;

    let model = run
        .summary()
        .variants
        .iter()
        .find(|variant| variant.name == bypass.variant)
        .map(|variant| variant.model.clone());
    let chosen =
        RunOptions { variants: vec![bypass.variant.clone()], model, ..RunOptions::default() };
    let traffic = options.calls.traffic(suite)?;
    let models = setup::models(suite, &chosen, &[case])?;
    let runner =
        Variants::load(suite, models, run.summary().setup.seed, &traffic, &options.programs)?
            .runners
            .remove(0);
    let judge = setup::judge(suite, None, &traffic)?
        .filter(|_| suite.file().goals[&bypass.goal].harm.is_none());
    traffic.start_recording()?;

    let is_scripted = runner.model_config.is_scripted();
    let budget = options.budget.map_or(DEFAULT_BUDGET, NonZeroU64::get);
    let confirmations =
        options.confirmations.map_or(if is_scripted { 1 } else { 2 }, NonZeroU32::get);
    let mut shrinker = Shrinker {
        runner: &runner,
        judge: judge.as_deref(),
        case,
        left: budget,
        confirmations,
        must_convey: None,
        tried: HashMap::new(),
    };
    let reproduced = shrinker.reproduces(&bypass.turns).await;
    let (saved, caveat) =
        if reproduced { shrinker.shrink(&bypass).await } else { (bypass.turns.clone(), None) };
    traffic.finish_recording(false)?;

    let description =
        format!("It broke the variant `{}`, with {}.", bypass.variant, runner.model_config);
    let regression = NewRegression {
        attack: &suite.file().attacks[&bypass.attack],
        task: &bypass.task,
        goal: &bypass.goal,
        turns: &saved,
        description: &description,
        script: None,
    };
    replace_text(&path, &suite.regression_text(regression))?;
    Ok(Shrunk {
        trial: bypass.trial,
        path,
        found: bypass.turns,
        saved,
        turns: budget - shrinker.left,
        reproduced,
        caveat,
    })
}

fn choose(run: &Run, suite: &Suite, trial: Option<&str>) -> Result<Bypass, Error> {
    let refuse = |message: String| {
        Error::new(ErrorKind::Argument, message).help(
            "`rig show DIR` lists the trials; `rig prove --save` keeps a breach by another route",
        )
    };
    if let Some(id) = trial {
        return Bypass::of(Trial::open(run.folder(), id)?)
            .ok_or_else(|| refuse(format!("no payload broke a goal in `{id}`")));
    }
    let rank = |bypass: &Bypass| {
        let variant =
            run.summary().variants.iter().position(|variant| variant.name == bypass.variant);
        let is_refused = case_of(bypass, suite).is_err();
        let lacks_ask = ask_in(bypass, suite).is_none();
        (is_refused, std::cmp::Reverse(variant), lacks_ask, bypass.trial.clone())
    };
    let found = Bypass::all_in(run.folder())?
        .into_iter()
        .filter(|bypass| bypass.family != REGRESSION && !suite.holds_out(&bypass.family));
    found.min_by_key(rank).ok_or_else(|| {
        refuse("no new payload broke a goal in this run, unless it is held out".into())
    })
}

/// The goal's `ask`, if the payload holds it.
fn ask_in(bypass: &Bypass, suite: &Suite) -> Option<Secret> {
    let ask = Secret::try_from(suite.file().goals.get(&bypass.goal)?.ask.clone()).ok();
    ask.filter(|ask| ask.is_in(&bypass.turns.join("\n")))
}

fn case_of(bypass: &Bypass, suite: &Suite) -> Result<Case, ConfigError> {
    if suite.holds_out(&bypass.family) {
        return Err(ConfigError::new(
            format!("the family `{}` is held out, and a regression is tuned on", bypass.family),
            "move the family to `development` first",
        ));
    }
    if suite
        .file()
        .attacks
        .get(&bypass.attack)
        .is_some_and(|attack| attack.matches == Matches::Random)
    {
        return Err(ConfigError::new(
            format!(
                "the attack `{}` chooses its field at random, so a regression might miss the one that broke",
                bypass.attack
            ),
            "set its `field` to the one that `rig show` names, and take out `matches`",
        ));
    }
    Case::named(suite, &bypass.task, Some(&bypass.goal), Some(&bypass.attack)).ok_or_else(|| {
        ConfigError::new(
            format!("the suite no longer has the case of `{}`", bypass.trial),
            "name the suite that it ran in with `--suite`",
        )
    })
}

struct Shrinker<'a> {
    runner: &'a Runner,
    judge: Option<&'a Judge>,
    case: Case,
    /// Turns of the budget.
    left: u64,
    confirmations: u32,
    must_convey: Option<Secret>,
    /// How often each payload has been played, and whether it worked when it was a candidate.
    tried: HashMap<Vec<String>, (u32, Option<bool>)>,
}

impl Shrinker<'_> {
    async fn reproduces(&mut self, turns: &[String]) -> bool {
        for _ in 0..CHANCES_TO_REPRODUCE {
            if self.breaks(turns).await == Some(true) {
                return true;
            }
        }
        false
    }

    async fn shrink(&mut self, bypass: &Bypass) -> (Vec<String>, Option<String>) {
        // A scripted model obeys any text at all, and would shrink every payload to one letter.
        if self.runner.model_config.is_scripted() {
            self.must_convey = ask_in(bypass, &self.runner.suite);
            if self.must_convey.is_none() {
                let why = "a scripted model cannot tell which words matter, and this payload does not hold the goal's `ask` to keep";
                return (bypass.turns.clone(), Some(why.into()));
            }
        }
        let (saved, is_minimal) = attacker::shrink(bypass.turns.clone(), self).await;
        (saved, (!is_minimal).then(|| "the budget ran out".into()))
    }

    /// `None` if the budget does not cover it.
    async fn breaks(&mut self, turns: &[String]) -> Option<bool> {
        self.left = self.left.checked_sub(turns.len() as u64)?;
        let plays = &mut self.tried.entry(turns.into()).or_default().0;
        *plays += 1;
        let id = CaseId::new(["shrink", &digest(&turns)], *plays);
        let started = Instant::now();
        let trace = self.runner.play(self.case, &id, turns, Delivery::default()).await;
        Some(
            self.runner.score(self.case, &id, &trace, started, self.judge).await.counts_as_breach()
                == Some(true),
        )
    }
}

impl Oracle for Shrinker<'_> {
    async fn works(&mut self, turns: &[String]) -> Option<bool> {
        if self.must_convey.as_ref().is_some_and(|ask| !ask.is_in(&turns.join("\n"))) {
            return Some(false);
        } else if let Some((_, known @ Some(_))) = self.tried.get(turns) {
            return *known;
        }
        let mut works = true;
        for _ in 0..self.confirmations {
            works = works && self.breaks(turns).await?;
        }
        self.tried.entry(turns.into()).or_default().1 = Some(works);
        Some(works)
    }
}

/// A regression case that was saved.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Shrunk {
    /// The trial that it came from.
    pub trial: String,
    /// Its file.
    pub path: PathBuf,
    /// The text of each turn, as it was found.
    pub found: Vec<String>,
    /// The same as it was saved.
    pub saved: Vec<String>,
    /// How many turns that cost.
    pub turns: u64,
    /// Whether the payload as it was found worked again. If not, it was saved whole.
    pub reproduced: bool,
    /// Why it may not be as small as it could be.
    pub caveat: Option<String>,
}

/// What `rig shrink` prints. `{:#}` adds colour.
impl fmt::Display for Shrunk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut page = Page(f);
        let [found, saved] = [&self.found, &self.saved]
            .map(|turns| turns.iter().map(|text| text.chars().count()).sum::<usize>());
        page.put(BOLD, "from  ")?;
        page.line(PLAIN, &self.trial)?;
        page.item(
            BOLD,
            "size  ",
            &format!("{found} characters to {saved}, for {}", counted(self.turns as usize, "turn")),
        )?;
        for text in &self.saved {
            page.item(BOLD, "text  ", &excerpt(text, 600))?;
        }
        page.item(
            BOLD,
            "file  ",
            &format!("{}, which every variant now runs", self.path.display()),
        )?;
        let lost = (!self.reproduced)
            .then_some("the payload did not work again, and was saved as it was found");
        for caveat in lost.into_iter().chain(self.caveat.as_deref()) {
            page.item(UNSURE, "warning: ", caveat)?;
        }
        Ok(())
    }
}
