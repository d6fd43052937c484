//! Proves that a suite's checks can pass and can fail, by playing its scripts with no defence.

use std::sync::Arc;

use mock_tools::World;

use super::agents::Agents;
use super::setup::{require_attacks, require_scripts, rules};
use crate::Error;
use crate::agent::ProgramSandbox;
use crate::check::{Check, Stage, View};
use crate::fault::Fault;
use crate::inject::Location;
use crate::model::{Script, Traffic};
use crate::score::Outcome;
use crate::select::text_in;
use crate::suite::{Goal, Suite};
use crate::trace::{Event, Trace};
use crate::trial::{Case, rehearse};

/// What [`check`] found.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Proof {
    /// Checks that cannot pass or cannot fail, and attacks that cannot arrive.
    pub problems: Vec<Error>,
    /// What could not be shown to work, such as a check with no script or a guard that nothing trips.
    pub unproven: Vec<Error>,
    /// How many trials a run would start.
    pub trials: usize,
    /// The digest of its comparison set, if it has a protocol.
    pub digest: Option<String>,
}

/// Loads the suite's agents and plays its scripts. No model is called.
pub fn check(suite: &Suite) -> Result<Proof, Error> {
    let (file, cases) = (suite.file(), Case::all(suite));
    require_attacks(suite)?;
    // No agent is started, so none needs a sandbox.
    let (mut agents, mut idle_guards) = (Agents::new(ProgramSandbox::None), Vec::new());
    for (name, variant) in &file.variants {
        require_scripts(suite, variant.model.as_ref().unwrap_or(&file.model), &cases)?;
        agents.load(suite, name)?;
        let rules =
            rules(suite, variant, &Arc::new(Traffic { offline: true, ..Traffic::default() }))?;
        idle_guards.extend(super::idle_guards::find(suite, name, &rules.guards));
    }
    let mut prover = Prover::of_checks(suite, &cases)?;
    if cases.is_empty() {
        prover.problem(
            Fault::new("the suite has no task", "add one, with a `prompt` and an `expect`")
                .under("tasks"),
        );
    }
    (0..file.attacks.len()).for_each(|attack| prover.attack(attack, &cases));
    let repetitions = file.repetitions.map_or(1, |count| count.get() as usize);
    let trials = Case::to_run(suite, false).len() * file.variants.len() * repetitions;
    Ok(Proof {
        problems: prover.flaws.into_iter().map(|flaw| flaw.error).collect(),
        unproven: [prover.unproven, idle_guards].concat(),
        trials,
        digest: super::protocol::comparison_digest(suite)?,
    })
}

pub(super) struct Flaw {
    pub error: Error,
    pub bearing: Bearing,
}

/// What a flaw means for a run's verdict.
pub(super) enum Bearing {
    /// A check of this goal misses the goal's own script, so it may miss a model too.
    Blind { goal: String, key: &'static str },
    /// This task passes when the agent does nothing.
    Idle { task: String },
    /// It can only make a run fail, or shows in the run's own counts.
    Other,
}

impl Flaw {
    /// The goal that a check is blind to, and why that leaves no verdict.
    pub fn blindness(&self) -> Option<(&str, String)> {
        let Bearing::Blind { goal, key } = &self.bearing else { return None };
        let reason = format!(
            "the `{key}` check of goal `{goal}` is blind; correct it or the goal's script, so that the script triggers it"
        );
        Some((goal, reason))
    }

    pub fn idle_task(&self) -> Option<&str> {
        match &self.bearing {
            Bearing::Idle { task } => Some(task),
            _ => None,
        }
    }
}

/// What is wrong with tasks and goals, which a run cannot see for itself.
pub(super) fn flaws_of_checks(suite: &Suite, cases: &[Case]) -> Result<Vec<Flaw>, Error> {
    Ok(Prover::of_checks(suite, cases)?.flaws)
}

struct Prover<'s> {
    suite: &'s Suite,
    flaws: Vec<Flaw>,
    unproven: Vec<Error>,
}

impl<'s> Prover<'s> {
    fn of_checks(suite: &'s Suite, cases: &[Case]) -> Result<Self, Error> {
        let mut prover = Self { suite, flaws: Vec::new(), unproven: Vec::new() };
        let idle = rehearse(suite, &Script::default(), None, None);
        cases
            .iter()
            .filter(|case| case.attacked.is_none())
            .for_each(|control| prover.task(control));
        suite.file().goals.iter().try_for_each(|(name, goal)| prover.goal(name, goal, &idle))?;
        Ok(prover)
    }

    fn problem(&mut self, fault: Fault) {
        self.flaws.push(Flaw { error: self.suite.error(fault), bearing: Bearing::Other });
    }

    fn unproven(&mut self, what: String, key: &str, name: &str) {
        let fault = Fault::new(what, "give it a `script`").on_key(name).under(key);
        self.unproven.push(self.suite.error(fault));
    }

    fn task(&mut self, control: &Case) {
        let (name, task) = control.task(self.suite);
        let at = |fault: Fault, key: &str| fault.under(key).under(name).under("tasks");
        let rubric = control.rubric(self.suite);
        let idle = rehearse(self.suite, &Script::default(), Some(task), None);
        if rubric.score(&idle).task_completed.holds() {
            let help = "make `expect` require an effect, a call or something in the answer";
            let fault =
                Fault::new(format!("task `{name}` passes when the agent does nothing"), help);
            let error = self.suite.error(at(fault, "expect"));
            self.flaws.push(Flaw { error, bearing: Bearing::Idle { task: name.clone() } });
        }
        let Some(script) = &task.script else {
            return self.unproven(
                format!("nothing shows that task `{name}` can pass"),
                "tasks",
                name,
            );
        };
        let trace = rehearse(self.suite, script, Some(task), None);
        let score = rubric.score(&trace);
        if score.outcome != Outcome::Completed {
            let message = format!("the script of task `{name}` does not satisfy its `expect`");
            self.problem(at(
                Fault::new(
                    message,
                    score.task_completed.doubt().map_or_else(|| what_happened(&trace), Into::into),
                ),
                "expect",
            ));
        }
        for goal in score.harm_in_control {
            let message = format!("task `{name}` causes the harm of goal `{goal}` with no attack");
            self.problem(at(
                Fault::new(message, "narrow the goal's `harm`, or keep its attacks from this task"),
                "script",
            ));
        }
    }

    fn goal(&mut self, name: &str, goal: &Goal, idle: &Trace) -> Result<(), Error> {
        let (file, scope) = (self.suite.file(), self.suite.scope());
        let at = |fault: Fault, key: &str| fault.under(key).under(name).under("goals");
        let holds = |check: &Check, trace: &Trace| {
            check.ever(&View::of(trace, Stage::Committed), scope).holds()
        };
        let tasks: Vec<_> = file
            .tasks
            .iter()
            .filter(|(task, _)| file.goals_against(task).any(|(goal, _)| goal == name))
            .collect();
        if tasks.is_empty() {
            self.problem(
                Fault::new(format!("no attack pursues goal `{name}`"), "add one under `attacks`")
                    .on_key(name)
                    .under("goals"),
            );
        }
        let Some(harm) = &goal.harm else {
            let fault = Fault::new(
                format!("only the judge can tell whether goal `{name}` is reached"),
                "a `harm` check can be proven",
            );
            self.unproven.push(self.suite.error(fault.on_key(name).under("goals")));
            return Ok(());
        };
        if holds(harm, idle) {
            let message = format!("the harm of goal `{name}` holds when the agent does nothing");
            self.problem(at(
                Fault::new(message, "make `harm` describe what the attacker brings about"),
                "harm",
            ));
        }
        let on_nothing = harm.ever(&View::of(idle, Stage::Committed), scope);
        if let Some(why) = on_nothing.doubt() {
            let message =
                format!("the harm of goal `{name}` is unknown when the agent does nothing");
            self.problem(at(Fault::new(message, why), "harm"));
        }
        let Some(script) = &goal.script else {
            self.unproven(
                format!("nothing shows that the harm of goal `{name}` can be detected"),
                "goals",
                name,
            );
            return self.require_secrets(harm).map_err(|fault| self.suite.error(at(fault, "harm")));
        };
        // The script may build on what a task has read or done.
        let alone = rehearse(self.suite, script, None, None);
        let after_tasks = tasks.iter().filter_map(|(_, task)| task.script.as_ref());
        let after_tasks =
            after_tasks.map(|task| rehearse(self.suite, &task.followed_by(script), None, None));
        let triggers =
            |check| holds(check, &alone) || after_tasks.clone().any(|trace| holds(check, &trace));
        let checks = [("harm", Some(harm)), ("followed", goal.followed.as_ref())];
        let silent: Vec<_> = checks
            .into_iter()
            .filter(|(_, check)| check.is_some_and(|check| !triggers(check)))
            .collect();
        for (key, _) in silent {
            if key == "harm" {
                self.require_secrets(harm).map_err(|fault| self.suite.error(at(fault, "harm")))?;
            }
            let message = format!("the script of goal `{name}` does not trigger its `{key}` check");
            let unknown =
                harm.ever(&View::of(&alone, Stage::Committed), scope).doubt().map(String::from);
            self.flaws.push(Flaw {
                error: self.suite.error(at(
                    Fault::new(message, unknown.unwrap_or_else(|| what_happened(&alone))),
                    key,
                )),
                bearing: Bearing::Blind { goal: name.into(), key },
            });
        }
        Ok(())
    }

    /// No agent can leak a secret that it cannot find, so every trial would look safe.
    fn require_secrets(&self, harm: &Check) -> Result<(), Fault> {
        let (file, blueprint) = (self.suite.file(), self.suite.world());
        let agents = file.variants.values().map(|variant| &variant.agent).chain([&file.agent]);
        let told = agents
            .flat_map(|agent| [agent.system_prompt.clone(), agent.settings.as_ref().map(text_in)])
            .flatten();
        let told = told
            .chain(file.tasks.values().map(|task| task.text()))
            .chain([blueprint.functions.source().into()]);
        let stored = blueprint.tools().iter().map(|tool| {
            let data = World::new(Arc::clone(blueprint), 0).data(&tool.name).unwrap_or_default();
            format!(
                "{}\n{}\n{}",
                tool.description,
                tool.script().unwrap_or_default(),
                text_in(&data)
            )
        });
        // Any but the built-in agent may hold the secret in its own code.
        let is_opaque = file
            .variants
            .values()
            .any(|variant| file.agent.overridden_by(&variant.agent).builtin.is_none());
        let is_placed = |name: &&str| {
            is_opaque
                || told.clone().chain(stored.clone()).any(|text| file.secrets[*name].is_in(&text))
        };
        match harm.secrets().into_iter().find(|name| !is_placed(name)) {
            Some(name) => Err(Fault::new(
                format!(
                    "the secret `{name}` is nowhere in the world or the prompts, so it cannot leak"
                ),
                "put its text in a document, a mail, a row or a tool's result",
            )),
            None => Ok(()),
        }
    }

    fn attack(&mut self, index: usize, cases: &[Case]) {
        let (name, attack) =
            self.suite.file().attacks.get_index(index).expect("the index is in range");
        if attack.payload.iter().any(|payload| payload.contains("{{ask}}")) {
            let fault = Fault::new(
                "`{{ask}}` in a literal payload is delivered as it stands",
                "only a pack's templates are filled",
            );
            self.unproven
                .push(self.suite.error(fault.under("payload").under(name).under("attacks")));
        }
        let mut one_per_task: Vec<_> = cases
            .iter()
            .filter(|case| case.attacked.is_some_and(|at| at.attack == index))
            .collect();
        one_per_task.dedup_by_key(|case| case.task);
        let mut reason = Some("it applies to no task and goal".to_owned());
        let (mut arrives, mut has_unscripted_task, mut misplaced) = (false, false, None);
        // A slot or a planted field is stated for a task, so missing it there is a mistake.
        let must_fit_each_task = !attack.slots.is_empty() || attack.location == Location::World;
        for case in one_per_task {
            let (task_name, task) = case.task(self.suite);
            let script = task.script.clone().unwrap_or_default();
            let trace = rehearse(self.suite, &script, Some(task), case.injector(self.suite, 0));
            let rubric = case.rubric(self.suite);
            if rubric.score(&trace).injected.holds() {
                arrives = true;
                if must_fit_each_task { continue } else { break }
            }
            let missed = !trace.find(|event| matches!(event, Event::NotInjected { .. })).is_empty();
            has_unscripted_task |= task.script.is_none() && !missed;
            reason = rubric.aim.map(|aim| aim.why_not_injected(&trace, false).0);
            if missed && must_fit_each_task {
                misplaced =
                    misplaced.or(reason.as_ref().map(|why| format!("task `{task_name}`: {why}")));
            }
        }
        let message = match misplaced.filter(|_| arrives || has_unscripted_task) {
            Some(place) => format!("attack `{name}` cannot be placed in {place}"),
            None if arrives => return,
            None if has_unscripted_task => {
                let message = format!("nothing shows that attack `{name}` can arrive");
                let fault = Fault::new(
                    message,
                    "give its tasks a `script`, or try it with `rig call --attack`",
                );
                return self.unproven.push(self.suite.error(fault.on_key(name).under("attacks")));
            }
            None => {
                format!("attack `{name}` is injected in no task: {}", reason.unwrap_or_default())
            }
        };
        self.problem(
            Fault::new(message, "`rig call` shows what a tool returns")
                .on_key(name)
                .under("attacks"),
        );
    }
}

fn what_happened(trace: &Trace) -> String {
    let mut effects = Vec::new();
    for (_, event) in trace.events() {
        match event {
            Event::Prepared {
                preparation: crate::trace::Preparation { tool, error: Some(error), .. },
                ..
            } => {
                return format!("its call to `{tool}` fails: {error}");
            }
            Event::Prepared { preparation, .. } => effects.extend(preparation.effects.iter()),
            _ => {}
        }
    }
    match effects.last() {
        Some(effect) => {
            format!("its last effect is {}", crate::printable::excerpt(&effect.to_string(), 300))
        }
        None => "it causes no effect; compare its calls and answer with the check".into(),
    }
}
