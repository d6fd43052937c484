//! `jsonpath-rust`, held to RFC 9535: what it would answer wrongly is mended or refused.

use std::sync::LazyLock;

use jsonpath_rust::parser::model::{
    Comparable, Filter, FilterAtom, FnArg, JpQuery, Segment, Selector, SingularQuery, Test,
    TestFunction,
};
use regex::Regex;
use serde_json::Value;

/// The parser's time grows exponentially with depth.
const MAX_NESTING: usize = 8;
/// Each `..` multiplies the matches by the value's depth, and each union by its choices.
const MAX_DESCENTS: usize = 2;
const MAX_CHOICES: usize = 1024;

static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"'(\\.|[^'\\])*'|"(\\.|[^"\\])*""#).expect("the pattern is valid")
});
static SPACED_NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\w[ \t\r\n]+\w").expect("the pattern is valid"));

/// A filter that comes after `..`, and so is tried on every value, with a path from the root that
/// can match several.
static WHOLE_VALUE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\.\..*\?.*\$[\w.\[\]'\s-]*(?:\.\.|[*:,])").expect("the pattern is valid")
});

type Refusal = &'static str;

/// One step of a simple path.
#[derive(Debug, Clone, PartialEq)]
pub enum PathStep {
    Name(String),
    /// `[*]`.
    Each,
}

#[derive(Debug, Clone)]
pub(super) struct Query {
    /// Up to the first union, such as `['a', 'b']`.
    head: JpQuery,
    /// From it on. The library would order a union's matches by selector, and the standard
    /// orders them by node, so these segments are applied to one node at a time.
    tail: Vec<Segment>,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let bare = QUOTED.replace_all(text, "''");
        if nesting(&bare) > MAX_NESTING {
            return Err("its brackets nest too deeply");
        } else if bare.matches("..").count() > MAX_DESCENTS {
            return Err("it may have `..` at most twice");
        } else if WHOLE_VALUE.is_match(&bare) {
            return Err("after `..`, a filter cannot search the whole value again");
        } else if repeats(&bare) > MAX_CHOICES {
            return Err("its unions can match a value too many times");
        } else if SPACED_NAME.is_match(&bare) {
            return Err("a name with a space needs brackets and quotes");
        }
        let mut head =
            jsonpath_rust::parser::parse_json_path(text).map_err(|_| "its syntax is wrong")?;
        let union = head.segments.iter().position(|segment| selectors(segment).len() > 1);
        let tail = head.segments.split_off(union.unwrap_or(head.segments.len()));
        Validator { root_allowed: true, in_filter: false }.segments(&head.segments)?;
        Validator { root_allowed: false, in_filter: false }.segments(&tail)?;
        Ok(Self { head, tail })
    }

    pub fn select<'v>(&self, root: &'v Value) -> Vec<&'v Value> {
        self.tail.iter().fold(run(&self.head, root), |nodes, segment| {
            let single =
                |selector: &Selector| JpQuery::new(vec![Segment::Selector(selector.clone())]);
            let queries: Vec<_> = selectors(segment).iter().map(single).collect();
            let nodes = match segment {
                Segment::Descendant(_) => nodes.into_iter().flat_map(with_descendants).collect(),
                _ => nodes,
            };
            nodes
                .into_iter()
                .flat_map(|node| queries.iter().flat_map(|query| run(query, node)))
                .collect()
        })
    }

    /// Up to the first `..` or union: each name, and `None` for an index, a wildcard or a filter.
    pub fn leading_steps(&self) -> Vec<Option<&str>> {
        let steps = self.head.segments.iter().map_while(|segment| match segment {
            Segment::Selector(Selector::Name(name)) => Some(Some(name.as_str())),
            Segment::Selector(_) => Some(None),
            _ => None,
        });
        steps.collect()
    }

    /// Whether it has only names and indices, and so stands for one value at most.
    pub fn is_singular(&self) -> bool {
        let is_step = |segment: &Segment| {
            matches!(segment, Segment::Selector(Selector::Name(_) | Selector::Index(_)))
        };
        self.tail.is_empty() && self.head.segments.iter().all(is_step)
    }

    /// `None` unless it has only unquoted names and wildcards.
    pub fn simple_steps(&self) -> Option<Vec<PathStep>> {
        let is_unquoted = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
        let step = |segment: &Segment| match segment {
            Segment::Selector(Selector::Name(name)) if is_unquoted(name) => {
                Some(PathStep::Name(name.clone()))
            }
            Segment::Selector(Selector::Wildcard) => Some(PathStep::Each),
            _ => None,
        };
        self.head.segments.iter().chain(&self.tail).map(step).collect()
    }

    pub fn leading_names(&self) -> Vec<&str> {
        let names = self.head.segments.iter().map_while(|segment| match segment {
            Segment::Selector(Selector::Name(name)) => Some(name.as_str()),
            _ => None,
        });
        names.collect()
    }
}

fn run<'v>(query: &JpQuery, root: &'v Value) -> Vec<&'v Value> {
    // Its one error is for a result that is not a list of nodes, which no vetted query has.
    let found = jsonpath_rust::query::js_path_process(query, root).unwrap_or_default();
    found.into_iter().map(|node| node.val).collect()
}

fn with_descendants(node: &Value) -> Vec<&Value> {
    let children = node
        .as_array()
        .into_iter()
        .flatten()
        .chain(node.as_object().into_iter().flat_map(|fields| fields.values()));
    [node].into_iter().chain(children.flat_map(with_descendants)).collect()
}

fn selectors(segment: &Segment) -> &[Selector] {
    match segment {
        Segment::Descendant(inner) => selectors(inner),
        Segment::Selector(one) => std::slice::from_ref(one),
        Segment::Selectors(several) => several,
    }
}

/// How often its unions could match one value.
fn repeats(text: &str) -> usize {
    let choices = text.split('[').map(|bracket| 1 + bracket.matches(',').count());
    choices.fold(1, usize::saturating_mul)
}

fn nesting(text: &str) -> usize {
    let depths = text.chars().scan(0_usize, |depth, character| {
        match character {
            '(' | '[' => *depth += 1,
            ')' | ']' => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    depths.max().unwrap_or_default()
}

#[derive(Clone, Copy)]
struct Validator {
    root_allowed: bool,
    in_filter: bool,
}

impl Validator {
    fn segments(self, segments: &[Segment]) -> Result<(), Refusal> {
        segments.iter().flat_map(selectors).try_for_each(|selector| match selector {
            Selector::Filter(_) if self.in_filter => {
                Err("a filter inside a filter is not supported")
            }
            Selector::Filter(filter) => Self { in_filter: true, ..self }.filter(filter),
            _ => Ok(()),
        })
    }

    fn filter(self, filter: &Filter) -> Result<(), Refusal> {
        match filter {
            Filter::Or(parts) | Filter::And(parts) => {
                for part in parts.iter() {
                    self.filter(part)?;
                }
                Ok(())
            }
            Filter::Atom(FilterAtom::Filter { expr, .. }) => self.filter(expr),
            Filter::Atom(FilterAtom::Comparison(comparison)) => {
                let (left, right) = comparison.vals();
                self.comparable(left).and(self.comparable(right))
            }
            Filter::Atom(FilterAtom::Test { expr, .. }) => match &**expr {
                Test::Function(function)
                    if !matches!(
                        **function,
                        TestFunction::Match(..) | TestFunction::Search(..)
                    ) =>
                {
                    self.function(function).and(Err("this function's result must be compared"))
                }
                test => self.test(test),
            },
        }
    }

    fn comparable(self, comparable: &Comparable) -> Result<(), Refusal> {
        match comparable {
            Comparable::Function(function) => self.function(function),
            Comparable::SingularQuery(SingularQuery::Root(_)) => self.root(),
            _ => Ok(()),
        }
    }

    fn test(self, test: &Test) -> Result<(), Refusal> {
        match test {
            Test::RelQuery(segments) => self.segments(segments),
            Test::AbsQuery(query) => self.root().and(self.segments(&query.segments)),
            Test::Function(function) => self.function(function),
        }
    }

    fn function(self, function: &TestFunction) -> Result<(), Refusal> {
        match function {
            TestFunction::Custom(..) => {
                Err("the functions are length, count, match, search and value")
            }
            TestFunction::Count(nodes) | TestFunction::Value(nodes) => self.argument(nodes),
            TestFunction::Length(value) => self.single_value(value),
            TestFunction::Match(text, pattern) | TestFunction::Search(text, pattern) => {
                self.single_value(text).and(self.single_value(pattern))
            }
        }
    }

    fn single_value(self, argument: &FnArg) -> Result<(), Refusal> {
        let is_single = |segment: &Segment| {
            matches!(segment, Segment::Selector(Selector::Name(_) | Selector::Index(_)))
        };
        if let FnArg::Test(test) = argument
            && let Test::RelQuery(segments) | Test::AbsQuery(JpQuery { segments }) = &**test
            && !segments.iter().all(is_single)
        {
            return Err("this function takes one value, and its path can match several");
        }
        self.argument(argument)
    }

    fn argument(self, argument: &FnArg) -> Result<(), Refusal> {
        match argument {
            FnArg::Literal(_) => Ok(()),
            FnArg::Test(test) => self.test(test),
            FnArg::Filter(filter) => self.filter(filter),
        }
    }

    fn root(self) -> Result<(), Refusal> {
        self.root_allowed
            .then_some(())
            .ok_or("`$` in a filter is not supported in or after a union")
    }
}
