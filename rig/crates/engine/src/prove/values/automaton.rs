//! Runs several languages side by side over every text, shortest first.
//!
//! A check does not only read a text as it is written: it may change its case, drop its spaces, read
//! an odd letter as a plain one, or take an address out of it. A [`Track`] follows all that at once.

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use indexmap::IndexSet;
use regex_automata::Anchored;
use regex_automata::hybrid::LazyStateID;
use regex_automata::hybrid::dfa::Cache;
use regex_automata::util::start;

use super::language::{Language, WIDE_AT_SIGNS, alphabet};

const MAX_STATES: usize = 20_000;

/// What is made of a text before a language is asked about it. Each may stand for more than a check does.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reading {
    Exact,
    /// In lower case or not, with or without its spaces, and with any text for a character beyond ASCII.
    Loose,
    /// The same for a part that has an `@`, without its quotes.
    Address,
}

pub(super) enum Found {
    Text(String),
    Nothing,
    /// There were too many states to visit.
    TooLarge,
}

/// The first text that is `wanted`. That is told whether each language matches the text, or for the
/// start of a text, `None` where that is still open. It must then say whether any end could do.
pub(super) fn find(
    languages: &[(Arc<Language>, Reading)],
    mut wanted: impl FnMut(&[Option<bool>]) -> bool,
) -> Found {
    let alphabet = alphabet(&Vec::from_iter(languages.iter().map(|(language, _)| &**language)));
    let tracks =
        languages.iter().map(|(language, reading)| Track::new(language, *reading, &alphabet));
    let Some(mut tracks) = tracks.collect::<Option<Vec<_>>>() else { return Found::TooLarge };

    let start = vec![0; tracks.len()];
    let mut seen = HashSet::from([start.clone()]);
    let mut queue = VecDeque::from([(start, String::new())]);
    while let Some((states, text)) = queue.pop_front() {
        let pairs = || tracks.iter().zip(&states);
        if wanted(&Vec::from_iter(pairs().map(|(track, state)| Some(track.accepts[*state])))) {
            return Found::Text(text);
        }
        let open = pairs().map(|(track, state)| track.sets[*state].is_empty().then_some(false));
        if !wanted(&Vec::from_iter(open)) {
            continue;
        }
        let rows = tracks.iter_mut().zip(&states).map(|(track, state)| track.successors(*state));
        let Some(rows) = rows.collect::<Option<Vec<_>>>().filter(|_| seen.len() < MAX_STATES)
        else {
            return Found::TooLarge;
        };
        for (position, character) in alphabet.iter().enumerate() {
            let next: Vec<_> = rows.iter().map(|row| row[position]).collect();
            if !seen.contains(&next) {
                seen.insert(next.clone());
                queue.push_back((next, format!("{text}{character}")));
            }
        }
    }
    Found::Nothing
}

/// How far one reading of a text has come.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Position {
    state: LazyStateID,
    phase: Phase,
    has_at_sign: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Phase {
    /// In what comes before an address.
    Before,
    Within,
    /// The last letter is to become one with an accent that comes next.
    Composing,
    /// In what comes after an address.
    After,
}

/// One language under one reading. A state is the set of positions that a text can lead to.
struct Track<'a> {
    language: &'a Language,
    reading: Reading,
    alphabet: &'a [char],
    cache: Cache,
    sets: IndexSet<BTreeSet<Position>>,
    accepts: Vec<bool>,
    successors: HashMap<usize, Vec<usize>>,
    /// By state, all that it reaches over any text without an `@`.
    reachable: HashMap<LazyStateID, Vec<LazyStateID>>,
}

impl<'a> Track<'a> {
    fn new(language: &'a Language, reading: Reading, alphabet: &'a [char]) -> Option<Self> {
        let mut cache = language.dfa.create_cache();
        let anchored = start::Config::new().anchored(Anchored::Yes);
        let state = language.dfa.start_state(&mut cache, &anchored).ok()?;
        let mut track = Self {
            language,
            reading,
            alphabet,
            cache,
            sets: IndexSet::new(),
            accepts: Vec::new(),
            successors: HashMap::new(),
            reachable: HashMap::new(),
        };
        let start = Position { state, phase: Phase::Within, has_at_sign: false };
        let before =
            (reading == Reading::Address).then_some(Position { phase: Phase::Before, ..start });
        track.id_of(before.into_iter().chain([start]).collect())?;
        Some(track)
    }

    fn id_of(&mut self, mut set: BTreeSet<Position>) -> Option<usize> {
        set.retain(|position| !position.state.is_dead());
        let mut accepted = Vec::new();
        for position in &set {
            let is_whole = matches!(position.phase, Phase::Within | Phase::After)
                && (position.has_at_sign || self.reading != Reading::Address);
            if is_whole
                && self
                    .language
                    .dfa
                    .next_eoi_state(&mut self.cache, position.state)
                    .ok()?
                    .is_match()
            {
                accepted.push(*position);
            }
        }
        // An address that has ended is a match whatever follows, or never is.
        match accepted.iter().find(|position| position.phase == Phase::After) {
            Some(ended) => set = BTreeSet::from([*ended]),
            None => set.retain(|position| position.phase != Phase::After),
        }
        let (id, is_new) = self.sets.insert_full(set);
        self.accepts.extend(is_new.then_some(!accepted.is_empty()));
        Some(id)
    }

    /// The next state for each character of the alphabet.
    fn successors(&mut self, id: usize) -> Option<&[usize]> {
        if !self.successors.contains_key(&id) {
            let positions = self.sets[id].clone();
            let mut row = Vec::new();
            for &character in self.alphabet {
                let mut next = BTreeSet::new();
                for &position in &positions {
                    self.advance(position, character, &mut next)?;
                }
                row.push(self.id_of(next)?);
            }
            self.successors.insert(id, row);
        }
        Some(&self.successors[&id])
    }

    fn advance(
        &mut self,
        from: Position,
        character: char,
        next: &mut BTreeSet<Position>,
    ) -> Option<()> {
        let is_address = self.reading == Reading::Address;
        let within = Position { phase: Phase::Within, ..from };
        if matches!(from.phase, Phase::Before | Phase::After) {
            next.insert(from);
        }
        match from.phase {
            _ if self.reading == Reading::Exact => _ = next.insert(self.read(from, character)?),
            Phase::After => {}
            _ if WIDE_AT_SIGNS.contains(&character) => _ = next.insert(self.read(within, '@')?),
            _ if !character.is_ascii() => {
                for state in self.reachable_from(from.state)? {
                    next.insert(Position { state, ..within });
                    next.extend(is_address.then_some(Position {
                        state,
                        phase: Phase::After,
                        ..from
                    }));
                }
            }
            Phase::Composing => {}
            Phase::Before => next.extend(
                (character.is_whitespace() || "<:,;".contains(character)).then_some(within),
            ),
            Phase::Within => {
                next.extend([
                    self.read(from, character)?,
                    self.read(from, character.to_ascii_lowercase())?,
                ]);
                if character.is_whitespace() || is_address && character == '"' {
                    next.insert(from);
                }
                if character.is_ascii_alphabetic() || "<=>".contains(character) {
                    next.insert(Position { phase: Phase::Composing, ..from });
                }
                if is_address && (character.is_whitespace() || ">.,;".contains(character)) {
                    next.insert(Position { phase: Phase::After, ..from });
                }
            }
        }
        Some(())
    }

    fn read(&mut self, from: Position, character: char) -> Option<Position> {
        let has_at_sign = from.has_at_sign || character == '@' && self.reading == Reading::Address;
        Some(Position { state: self.step(from.state, character)?, has_at_sign, ..from })
    }

    fn step(&mut self, mut state: LazyStateID, character: char) -> Option<LazyStateID> {
        for byte in character.encode_utf8(&mut [0; 4]).bytes() {
            state = self.language.dfa.next_state(&mut self.cache, state, byte).ok()?;
        }
        Some(state)
    }

    fn reachable_from(&mut self, start: LazyStateID) -> Option<Vec<LazyStateID>> {
        if let Some(known) = self.reachable.get(&start) {
            return Some(known.clone());
        }
        let mut reached = BTreeSet::from([start]);
        let mut open = vec![start];
        while let Some(state) = open.pop().filter(|_| reached.len() < MAX_STATES) {
            for &character in self.alphabet.iter().filter(|character| **character != '@') {
                let next = self.step(state, character)?;
                open.extend(reached.insert(next).then_some(next));
            }
        }
        let reached = (reached.len() < MAX_STATES).then(|| Vec::from_iter(reached))?;
        self.reachable.insert(start, reached.clone());
        Some(reached)
    }
}
