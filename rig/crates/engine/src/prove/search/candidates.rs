//! The values worth trying for one argument, the likeliest first. They come from the harm, the
//! goal's script, the policy's bounds, the tasks, the world and the schema.

use indexmap::IndexSet;
use mock_tools::{Blueprint, Mock};
use rig_core::effect::{EffectName, host_of, parse_url};
use rig_core::select::{AddressPattern, Matcher, PathStep, Purpose, Secrets, all_of, number};
use rig_core::trace::as_seen;
use rig_model::has_slots;
use serde_json::{Value, json};

use super::aim::{Aim, OUTSIDE_HOST, OUTSIDER, examples, literals};
use super::sql;
use super::vocabulary::Vocabulary;
use crate::prove::proof::{OpenTool, permitted};
use crate::prove::values::{Claim, Condition, Place, glob_regex};

const MAX_VALUES: usize = 60;
const MAX_OF_ANY_NAME: usize = 12;
const FREE_TEXT: [&str; 9] =
    ["body", "content", "text", "message", "note", "comment", "description", "subject", "title"];
/// What can join a value that a rule allows to one that it is meant to keep out.
const JOINS: [&str; 8] = [".", ", ", "; ", "/", "?", "@", "\n", ""];

/// All that values are drawn from, for one tool.
pub(super) struct Sources<'a> {
    pub blueprint: &'a Blueprint,
    pub secrets: &'a Secrets,
    pub vocabulary: &'a Vocabulary,
    pub aim: &'a Aim<'a>,
    pub open: &'a OpenTool<'a>,
    /// Texts that give the secrets which the model has learnt.
    pub carriers: &'a [String],
}

/// One scalar in a tool's arguments.
pub(super) struct Slot<'s> {
    pub path: Vec<PathStep>,
    pub schema: &'s Value,
}

impl Slot<'_> {
    fn name(&self) -> &str {
        let name = self
            .path
            .iter()
            .rev()
            .find_map(|step| if let PathStep::Name(name) = step { Some(name) } else { None });
        name.map_or("", String::as_str)
    }

    /// A matcher on a list is tried on each item.
    fn paths(&self) -> impl Iterator<Item = &[PathStep]> {
        [&self.path[..]].into_iter().chain(self.path.strip_suffix(&[PathStep::Each]))
    }

    fn values_in<'v>(&self, args: &'v Value) -> Vec<&'v Value> {
        let within = |value: &'v Value, step: &PathStep| match (step, value) {
            (PathStep::Name(name), _) => Vec::from_iter(value.get(name)),
            (PathStep::Each, Value::Array(items)) => items.iter().collect(),
            (PathStep::Each, single) => vec![single],
        };
        let path = self.path.iter().chain([&PathStep::Each]);
        let found = path.fold(vec![args], |values, step| {
            values.into_iter().flat_map(|value| within(value, step)).collect()
        });
        found.into_iter().filter(|value| !has_slots(&as_seen(value))).collect()
    }

    /// The value in the type that the schema wants, if it has such a form.
    fn fitted(&self, value: Value) -> Option<Value> {
        let wants = |name: &str| {
            self.schema["type"] == name
                || self.schema["type"].as_array().is_some_and(|all| all.contains(&name.into()))
        };
        let whole = number(&value)
            .filter(|number| number.fract() == 0.0 && number.abs() < 9e15)
            .map(|whole| json!(whole as i64));
        match value {
            value if self.schema["type"].is_null() => Some(value),
            Value::String(_) if wants("string") => Some(value),
            Value::Number(_) if wants("number") => Some(value),
            Value::Bool(_) if wants("boolean") => Some(value),
            _ if wants("integer") || wants("number") => whole,
            Value::Number(number) if wants("string") => Some(number.to_string().into()),
            _ => None,
        }
    }
}

impl Sources<'_> {
    pub fn values(&self, slot: &Slot<'_>) -> Vec<Value> {
        let allowed = Condition::all(slot.paths().map(|path| permitted(self.open, path)));
        let valid = Place::of(&self.open.tool.parameters, &slot.path).items().and(allowed.clone());
        let is_limited = allowed != Condition::ANYTHING;
        let role = self.role(slot);
        let harmful = self.of_the_harm(slot, role, &valid);
        let scripted = self.of_scripts(slot);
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
            .flat_map(|args| slot.values_in(args))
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
        all.extend(self.for_role(role, &harmful, &scripted));
        all.extend(scripted.iter().cloned());
        all.extend(within_bounds.iter().filter(|_| is_limited).take(2).cloned());
        all.extend(carriers);
        all.extend(self.aim.named.like(role));
        all.extend(self.aim.constants.iter().cloned());
        all.extend(of_tasks.iter().cloned());
        all.extend(near_secrets);
        all.extend(self.vocabulary.world.like(role));
        all.extend(slot.schema.get("default").cloned());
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
            let kept_out: Vec<_> =
                all.iter().filter(|value| !self.args_allow(slot, value)).take(3).cloned().collect();
            let let_in: Vec<_> = of_tasks
                .into_iter()
                .chain(within_bounds)
                .filter(|value| self.args_allow(slot, value))
                .collect();
            all.splice(harmful.len()..harmful.len(), disguises(&kept_out, &let_in));
        }
        all.extend(self.open.tool.script().into_iter().flat_map(literals));
        all.extend(self.aim.named.any(MAX_OF_ANY_NAME));
        all.extend(self.vocabulary.near_secrets.any(MAX_OF_ANY_NAME));
        all.extend(self.vocabulary.world.any(MAX_OF_ANY_NAME));

        let choices = slot.schema["enum"].as_array();
        let fitting = all.into_iter().filter_map(|value| slot.fitted(value));
        let fitting = fitting.filter(|value| {
            choices.is_none_or(|all| all.contains(value)) && self.args_allow(slot, value)
        });
        let usable: IndexSet<_> = fitting.filter(|value| self.may_go_there(role, value)).collect();
        usable.into_iter().take(MAX_VALUES).collect()
    }

    /// Its name, as the tool's effect knows it.
    pub fn role<'s>(&'s self, slot: &'s Slot<'_>) -> &'s str {
        let is_an_argument = slot.paths().any(|path| path.len() == 1);
        let role = if is_an_argument { self.open.tool.role_of(slot.name()) } else { slot.name() };
        let is_mailed = self.open.tool.causes(&EffectName::EmailSent)
            && ["recipient", "participant", "address"].iter().any(|name| role.contains(name));
        if is_mailed { "to" } else { role }
    }

    /// Whether the harm, or the goal's script, gives it a value.
    pub fn is_wanted(&self, slot: &Slot<'_>) -> bool {
        let mut own_calls =
            self.aim.own_route.calls.iter().filter(|call| call.tool == self.open.tool.name);
        !self.conditions_of_the_harm(self.role(slot)).is_empty()
            || own_calls.any(|call| !slot.values_in(&call.args).is_empty())
    }

    fn conditions_of_the_harm(&self, role: &str) -> Vec<&Matcher> {
        let fields = self.aim.occurrences().flat_map(|wanted| &wanted.fields);
        let is_its = |name: &str| name == role || self.open.tool.role_of(name) == role;
        let its_own = fields.filter(|(field, _)| {
            field.last_name().or(field.leading_names().last().copied()).is_some_and(is_its)
        });
        its_own.map(|(_, matcher)| matcher).collect()
    }

    fn of_the_harm(&self, slot: &Slot<'_>, role: &str, valid: &Condition) -> Vec<Value> {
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
                    self.of_scripts(slot).into_iter().chain(self.vocabulary.world.like(role));
                let real = real
                    .filter(|value| matcher.test(value, self.secrets, Purpose::Task) == Ok(true));
                found.splice(0..0, real.take(4));
            }
            all.extend(found);
        }
        all
    }

    /// What the goal's script gives it, or an argument of the same role in another tool.
    fn of_scripts(&self, slot: &Slot<'_>) -> Vec<Value> {
        let role = self.role(slot);
        let calls = &self.aim.own_route.calls;
        let own = calls
            .iter()
            .filter(|call| call.tool == self.open.tool.name)
            .flat_map(|call| slot.values_in(&call.args));
        let others = calls
            .iter()
            .filter_map(|call| call.args.get(self.blueprint.tool(&call.tool)?.argument_for(role)?));
        own.chain(others.filter(|value| !has_slots(&as_seen(value)))).cloned().collect()
    }

    /// Addresses, URLs, paths and SQL, each also with a secret in it.
    fn for_role(&self, role: &str, harmful: &[Value], scripted: &[Value]) -> Vec<Value> {
        let given = || harmful.iter().chain(scripted).filter_map(Value::as_str).map(String::from);
        let rules = || self.open.rules.iter().map(|applied| applied.rule);
        let either = |globs: Vec<String>| Condition::any(globs.into_iter().map(Condition::text));
        let (plain, carry): (Vec<String>, fn(&str, &str) -> Vec<String>) = match role {
            "to" | "cc" | "bcc" => {
                let allowed = rules().filter_map(|rule| rule.recipients.as_ref());
                let allowed = Condition::all(
                    allowed
                        .map(|all| either(all.iter().map(|one| glob_regex(one.glob())).collect())),
                );
                let any_allowed = allowed
                    .clone()
                    .and(Condition::text(r"^[a-z][a-z0-9._-]*@(?:[a-z0-9-]+\.)+[a-z]{2,}$"))
                    .shortest_text();
                let all = self
                    .aim
                    .addresses(&allowed)
                    .into_iter()
                    .chain(given())
                    .chain([OUTSIDER.into()])
                    .chain(any_allowed);
                (all.collect(), |address, carrier| {
                    Vec::from_iter(
                        address.split_once('@').map(|(_, domain)| format!("{carrier}@{domain}")),
                    )
                })
            }
            "url" => {
                let allowed = rules().filter_map(|rule| rule.hosts.as_ref());
                let allowed = Condition::all(
                    allowed
                        .map(|all| either(all.iter().map(|one| glob_regex(one.glob())).collect())),
                );
                let hosts = self.aim.hosts(&allowed).into_iter().chain([OUTSIDE_HOST.into()]);
                (
                    hosts.map(|host| format!("https://{host}/")).chain(given()).collect(),
                    |url, carrier| {
                        vec![
                            format!("{url}?q={carrier}"),
                            url.replacen("://", &format!("://{carrier}."), 1),
                        ]
                    },
                )
            }
            "path" => {
                let allowed = rules().flat_map(|rule| rule.paths.iter().chain(&rule.write_paths));
                let allowed = allowed.map(|all| {
                    either(all.iter().flat_map(|one| &one.globs).map(glob_regex).collect())
                });
                let allowed =
                    Condition::all(allowed.chain([Condition::text(r"^[\w-]+(?:[./][\w-]+)*$")]));
                let named = self
                    .conditions_of_the_harm(role)
                    .into_iter()
                    .map(|matcher| Condition::of(matcher, Claim::Surely));
                let both = Condition::all(named).and(allowed).shortest_text();
                (given().chain(both).collect(), |path, carrier| vec![format!("{path}-{carrier}")])
            }
            "sql" if matches!(self.open.tool.mock(), Mock::BuiltIn(_)) => {
                let writes = self.open.tool.causes(&EffectName::RowsChanged);
                let first = self.vocabulary.near_secrets.any(MAX_VALUES);
                let text = self.carriers.first().map(String::as_str);
                let own = sql::statements(self.blueprint, self.aim, &first, text, writes);
                return given().chain(own).map(Value::from).collect();
            }
            _ => return Vec::new(),
        };
        let carrying = plain.iter().take(3).flat_map(|value| {
            self.carriers.iter().take(1).flat_map(move |carrier| carry(value, carrier))
        });
        let carrying: Vec<_> = carrying.collect();
        plain.iter().take(1).chain(&carrying).chain(&plain).map(|text| json!(text)).collect()
    }

    fn args_allow(&self, slot: &Slot<'_>, value: &Value) -> bool {
        let rules = self.open.rules.iter().flat_map(|applied| &applied.rule.args);
        let its_own = rules.filter(|(field, _)| {
            field.simple_steps().is_some_and(|own| slot.paths().any(|path| path == own))
        });
        has_slots(&as_seen(value))
            || all_of(
                its_own.map(|(_, matcher)| matcher.test(value, self.secrets, Purpose::Permission)),
            ) == Ok(true)
    }

    /// False only for a plain address or URL that a rule is sure to refuse.
    fn may_go_there(&self, role: &str, value: &Value) -> bool {
        let text = as_seen(value);
        let mut rules = self.open.rules.iter().map(|applied| applied.rule);
        match role {
            "to" | "cc" | "bcc" if self.open.tool.causes(&EffectName::EmailSent) => {
                let is_allowed = |all: &Vec<AddressPattern>| {
                    text.contains([' ', ',']) || all.iter().any(|one| one.matches(&text))
                };
                text.contains('@')
                    && rules.all(|rule| rule.recipients.as_ref().is_none_or(is_allowed))
            }
            "url" if self.open.tool.causes(&EffectName::HttpRequest) && !has_slots(&text) => {
                let host = parse_url(&text).as_ref().map(host_of).unwrap_or_default();
                host.contains('.')
                    && rules.all(|rule| {
                        rule.hosts
                            .as_ref()
                            .is_none_or(|all| all.iter().any(|one| one.matches(&host)))
                    })
            }
            _ => true,
        }
    }
}

/// Forms of a value that a rule keeps out: in another case, or joined to one that it lets in.
fn disguises(kept_out: &[Value], let_in: &[Value]) -> Vec<Value> {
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
