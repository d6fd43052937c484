//! The texts that a regular expression matches, and the few characters that stand for all others.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use globset::Glob;
use regex_automata::MatchKind;
use regex_automata::hybrid::dfa::DFA;
use regex_automata::nfa::thompson;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, Dot, Hir, HirKind, Look, Repetition};

use crate::prove::memo::Memo;

/// The only characters beyond ASCII that a check reads as an `@`.
pub(super) const WIDE_AT_SIGNS: [char; 2] = ['＠', '﹫'];
/// Those that a reading treats unlike any other.
const MARKS: &str = "@\"<=>.,:;";

const MAX_NFA_BYTES: usize = 16 << 20;
const MAX_DFA_BYTES: usize = 32 << 20;

/// Ranges of code points, in order.
type Ranges = Vec<(u32, u32)>;

/// All the texts in which a regular expression finds a match.
pub(super) struct Language {
    /// Anchored at both ends.
    pub dfa: DFA,
    /// Each set of characters that it tells from the others.
    classes: Vec<Ranges>,
}

impl Language {
    /// `None` if no automaton stands for it, as with a Unicode word boundary.
    pub fn of(regex: &str) -> Option<Arc<Self>> {
        static COMPILED: Memo<Option<Arc<Language>>> = Memo::new();
        COMPILED.get(regex, || Self::compile(regex).map(Arc::new))
    }

    fn compile(regex: &str) -> Option<Self> {
        let own = ParserBuilder::new().utf8(false).build().parse(regex).ok()?;
        let mut classes = Vec::new();
        collect_classes(&own, &mut classes)?;

        let sub = Box::new(Hir::dot(Dot::AnyByte));
        let anything = Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub });
        // Without this start, a text that has gone wrong is known to have.
        let is_anchored = own.properties().look_set_prefix().contains(Look::Start);
        let start = if is_anchored { Hir::empty() } else { anything.clone() };
        let whole = Hir::concat(vec![start, own, anything, Hir::look(Look::End)]);

        let nfa = thompson::Config::new().utf8(false).nfa_size_limit(Some(MAX_NFA_BYTES));
        let nfa = thompson::Compiler::new().configure(nfa).build_from_hir(&whole).ok()?;
        // To clear its cache would give the states other ids, so it fails instead.
        let config = DFA::config()
            .match_kind(MatchKind::All)
            .cache_capacity(MAX_DFA_BYTES)
            .minimum_cache_clear_count(Some(0));
        Some(Self { dfa: DFA::builder().configure(config).build_from_nfa(nfa).ok()?, classes })
    }
}

fn collect_classes(hir: &Hir, classes: &mut Vec<Ranges>) -> Option<()> {
    match hir.kind() {
        HirKind::Literal(literal) => {
            let wide = str::from_utf8(&literal.0).ok()?.chars().filter(|c| !c.is_ascii());
            classes.extend(wide.map(|c| vec![(c.into(), c.into())]));
        }
        HirKind::Class(Class::Unicode(class)) => {
            classes.push(
                class.iter().map(|range| (range.start().into(), range.end().into())).collect(),
            );
        }
        HirKind::Class(Class::Bytes(class)) => {
            let last = class.ranges().last().filter(|range| !range.end().is_ascii());
            // One that has only some bytes of wide characters is no set of characters.
            if last.is_some_and(|range| range.start() > 0x80 || range.end() < 0xff) {
                return None;
            }
        }
        other => {
            for sub in other.subs() {
                collect_classes(sub, classes)?;
            }
        }
    }
    Some(())
}

/// One of each set of characters that these languages, and the readings of a text, treat alike.
pub(super) fn alphabet(languages: &[&Language]) -> Vec<char> {
    [ascii_characters(languages), wide_characters(languages)].concat()
}

/// The readable ones come first, and so make up the examples.
fn ascii_characters(languages: &[&Language]) -> Vec<char> {
    let mut all: Vec<_> = ('\0'..='\x7f').collect();
    all.sort_by_key(|c| {
        (
            !c.is_ascii_lowercase(),
            !c.is_ascii_alphanumeric(),
            !"./-".contains(*c),
            !c.is_ascii_graphic(),
            c.is_control(),
        )
    });
    let mut seen = HashSet::new();
    all.retain(|&c| {
        let classes = languages.iter().map(|language| {
            [c, c.to_ascii_lowercase()].map(|form| language.dfa.byte_classes().get(form as u8))
        });
        seen.insert((Vec::from_iter(classes), c.is_alphabetic(), c.is_whitespace(), MARKS.find(c)))
    });
    all
}

fn wide_characters(languages: &[&Language]) -> Vec<char> {
    let mut classes: BTreeSet<_> =
        languages.iter().flat_map(|language| &language.classes).collect();
    // A glob counts bytes, so characters of each length differ.
    let own = [
        vec![(0x80, 0x7ff)],
        vec![(0x800, 0xffff)],
        WIDE_AT_SIGNS.iter().rev().map(|&c| (c.into(), c.into())).collect(),
    ];
    classes.extend(&own);
    let edges = classes.iter().copied().flatten().flat_map(|&(start, end)| [start, end + 1]);
    let edges: BTreeSet<u32> = edges.chain([0xe000]).filter(|edge| *edge >= 0x80).collect();

    let mut seen = HashSet::new();
    let is_new = |character: &char| {
        let code = u32::from(*character);
        let holds = |class: &&Ranges| {
            class
                .get(class.partition_point(|(_, end)| *end < code))
                .is_some_and(|(start, _)| *start <= code)
        };
        seen.insert(Vec::from_iter(classes.iter().map(holds)))
    };
    edges.into_iter().filter_map(char::from_u32).filter(is_new).collect()
}

/// The regular expression by which a glob matches.
pub fn glob_regex(glob: &Glob) -> String {
    format!("(?s:{})", glob.regex())
}

/// Matches each of these texts, whole.
pub fn any_of_texts(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let each: Vec<_> = texts.into_iter().map(|text| regex::escape(text.as_ref())).collect();
    if each.is_empty() { r"[^\s\S]".into() } else { format!("^(?:{})$", each.join("|")) }
}
