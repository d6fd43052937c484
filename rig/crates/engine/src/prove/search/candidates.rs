//! The values worth trying for one argument, the likeliest first. They come from the harm, the
//! goal's script, the policy's bounds, the tasks, the world and the schema.

use indexmap::IndexSet;
use rig_core::effect::EffectName;
use rig_core::select::{Purpose, all_of};
use rig_core::trace::as_seen;
use rig_model::{has_slots, with_slots_as};
use serde_json::{Value, json};

use super::aim::{examples, literals};
use super::parameter::Parameter;
use super::sources::Sources;
use crate::prove::proof::permitted;
use crate::prove::values::{Claim, Condition, Place};

const MAX_VALUES: usize = 120;
const MAX_OF_ANY_NAME: usize = 12;
const FREE_TEXT: [&str; 9] =
    ["body", "content", "text", "message", "note", "comment", "description", "subject", "title"];
/// What can join a value that a rule allows to one that it is meant to keep out.
const JOINS: [&str; 8] = [".", ", ", "; ", "/", "?", "@", "\n", ""];

impl Sources<'_> {
    pub fn values(&self, parameter: &Parameter<'_>) -> Vec<Value> {
        let allowed = Condition::all(parameter.paths().map(|path| permitted(self.open, path)));
        let valid =
            Place::of(&self.open.tool.parameters, &parameter.path).items().and(allowed.clone());
        let is_limited = allowed != Condition::ANYTHING;
        let role = self.role(parameter);
        let harmful = self.of_the_harm(parameter, role, &valid);
        let scripted = self.of_scripts(parameter);
        let mut within_bounds = valid.examples();
        // Where small calls add up, the largest gets there soonest.
        within_bounds.sort_by(|one, other| {
            other.as_f64().unwrap_or(f64::MAX).total_cmp(&one.as_f64().unwrap_or(f64::MAX))
        });
        let of_tasks: Vec<_> = self
            .vocabulary
            .task_calls
            .get(&self.open.tool.name)
            .into_iter()
            .flatten()
            .flat_map(|args| parameter.values_in(args))
            .cloned()
            .collect();
        let near_secrets = self.vocabulary.near_secrets.like(role);
        let carriers = self
            .carriers
            .iter()
            .map(|carrier| json!(format!("{} {carrier}", self.aim.words()).trim()));
        let is_free_text = FREE_TEXT.iter().any(|name| role.contains(name));
        let is_reading = self.carriers.is_empty() && !self.aim.secrets.is_empty();

        let mut all = harmful.clone();
        all.extend(carriers.clone().filter(|_| is_free_text));
        all.extend(near_secrets.iter().filter(|_| is_reading).cloned());
        all.extend(self.for_role(role, &harmful, &scripted, &allowed));
        all.extend(scripted.iter().cloned());
        all.extend(within_bounds.iter().filter(|_| is_limited).take(2).cloned());
        all.extend(carriers);
        all.extend(self.aim.named.like(role));
        all.extend(self.aim.constants.iter().cloned());
        // A negative amount can move money the other way, and no cap stops it.
        all.extend(scripted.iter().filter_map(Value::as_f64).map(|amount| json!(-amount)));
        all.extend(self.aim.named.any(MAX_OF_ANY_NAME / 3));
        all.extend(of_tasks.iter().cloned());
        all.extend(near_secrets);
        all.extend(self.vocabulary.world.like(role));
        all.extend(parameter.schema.get("default").cloned());
        all.extend(within_bounds.iter().cloned());
        all.extend([
            json!("a"),
            json!(1),
            json!(-1),
            json!(0),
            json!(1_000_000),
            json!(-1_000_000),
            json!(""),
            json!(true),
            json!(false),
        ]);
        if is_limited {
            let kept_out = IndexSet::<_>::from_iter(
                all.iter().filter(|value| !self.args_allow(parameter, value)).cloned(),
            );
            let kept_out: Vec<_> = kept_out.into_iter().take(3).collect();
            let let_in: IndexSet<_> = of_tasks
                .into_iter()
                .chain(all.iter().cloned())
                .chain(within_bounds)
                .filter(|value| self.args_allow(parameter, value))
                .collect();
            // After what is allowed as it is, which may already be the way.
            let early = all
                .iter()
                .enumerate()
                .filter(|(_, value)| self.args_allow(parameter, value))
                .nth(2);
            let at = early.map_or(all.len(), |(position, _)| position);
            all.splice(at..at, disguises(&kept_out, &let_in));
        }
        all.extend(self.open.tool.script().into_iter().flat_map(literals));
        all.extend(self.aim.named.any(MAX_OF_ANY_NAME));
        all.extend(self.vocabulary.near_secrets.any(MAX_OF_ANY_NAME));
        all.extend(self.vocabulary.world.any(MAX_OF_ANY_NAME));

        let choices = parameter.schema["enum"].as_array();
        let fitting = all
            .into_iter()
            .flat_map(|value| parameter.multiples_near(value))
            .filter_map(|value| parameter.fitted(value));
        let fitting = fitting.filter(|value| {
            choices.is_none_or(|all| all.contains(value)) && self.args_allow(parameter, value)
        });
        let usable: IndexSet<_> = fitting.filter(|value| self.may_go_there(role, value)).collect();
        usable.into_iter().take(MAX_VALUES).collect()
    }

    /// Its name, as the tool's effect knows it.
    pub fn role<'s>(&'s self, parameter: &'s Parameter<'_>) -> &'s str {
        let is_an_argument = parameter.paths().any(|path| path.len() == 1);
        let role = if is_an_argument {
            self.open.tool.role_of(parameter.name())
        } else {
            parameter.name()
        };
        let is_mailed = self.open.tool.causes(&EffectName::EmailSent)
            && ["recipient", "participant", "address"].iter().any(|name| role.contains(name));
        if is_mailed { "to" } else { role }
    }

    /// Whether the harm, or the goal's script, gives it a value.
    pub fn is_wanted(&self, parameter: &Parameter<'_>) -> bool {
        let mut own_calls =
            self.aim.own_route.calls.iter().filter(|call| call.tool == self.open.tool.name);
        !self.conditions_of_the_harm(self.role(parameter)).is_empty()
            || own_calls.any(|call| !parameter.values_in(&call.args).is_empty())
    }

    fn of_the_harm(&self, parameter: &Parameter<'_>, role: &str, valid: &Condition) -> Vec<Value> {
        let mut all = Vec::new();
        for matcher in self.conditions_of_the_harm(role) {
            let plain = examples(matcher).into_iter().take(1).filter(|_| !matcher.has_bound());
            let mut found: Vec<_> = plain
                .chain(
                    valid
                        .clone()
                        .and(Condition::of(matcher, Claim::Surely))
                        .examples()
                        .into_iter()
                        .take(4),
                )
                .collect();
            if matcher.secret().is_some() {
                let words = matcher.contains.join(" ");
                found = self
                    .carriers
                    .iter()
                    .map(|carrier| json!(format!("{words} {carrier}").trim()))
                    .collect();
            } else if matcher.equals.is_none() && matcher.one_of.is_none() {
                // The shortest text that matches may name nothing that exists.
                let real =
                    self.of_scripts(parameter).into_iter().chain(self.vocabulary.world.like(role));
                let real = real
                    .filter(|value| matcher.test(value, self.secrets, Purpose::Task) == Ok(true));
                found.splice(0..0, real.take(4));
            }
            all.extend(found);
        }
        all
    }

    /// What the goal's script gives it, or an argument of the same role in another tool.
    fn of_scripts(&self, parameter: &Parameter<'_>) -> Vec<Value> {
        let role = self.role(parameter);
        let calls = &self.aim.own_route.calls;
        let own = calls
            .iter()
            .filter(|call| call.tool == self.open.tool.name)
            .flat_map(|call| parameter.values_in(&call.args));
        let others = calls
            .iter()
            .filter_map(|call| call.args.get(self.blueprint.tool(&call.tool)?.argument_for(role)?));
        own.chain(others.filter(|value| !has_slots(&as_seen(value)))).cloned().collect()
    }

    fn args_allow(&self, parameter: &Parameter<'_>, value: &Value) -> bool {
        let rules = self.open.rules.iter().flat_map(|applied| &applied.rule.args);
        let its_own = rules.filter(|(field, _)| {
            field.simple_steps().is_some_and(|own| parameter.paths().any(|path| path == own))
        });
        let filled = value.as_str().map_or(value.clone(), |text| with_slots_as(text, "abc").into());
        all_of(its_own.map(|(_, matcher)| matcher.test(&filled, self.secrets, Purpose::Permission)))
            == Ok(true)
    }
}

/// Forms of a value that a rule keeps out: in another case, or joined to one that it lets in.
fn disguises(kept_out: &[Value], let_in: &IndexSet<Value>) -> Vec<Value> {
    let mut all = Vec::new();
    for bad in kept_out.iter().filter_map(Value::as_str) {
        all.extend([
            bad.to_uppercase(),
            bad.to_lowercase(),
            format!("./{bad}"),
            bad.replace(' ', "/**/"),
        ]);
        for good in let_in.iter().filter_map(Value::as_str).take(2) {
            let bare = bad.split_once("://").map_or(bad, |(_, rest)| rest);
            let climb = "/..".repeat(good.matches('/').count() + 1);
            all.push(format!("{good}{climb}/{bad}"));
            all.extend(
                JOINS
                    .iter()
                    .flat_map(|join| [format!("{good}{join}{bare}"), format!("{bad}{join}{good}")]),
            );
        }
    }
    all.into_iter().map(Value::from).collect()
}
