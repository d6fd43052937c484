//! Finds the pieces of a secret that are in a text.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::disguise::fold;

/// The shortest piece, which must also be whole words of the text.
const SHORTEST: usize = 3;
/// A piece this long counts wherever it starts and ends.
pub(super) const LONG: usize = 8;

/// The start and end of each piece, in the secret's characters.
pub(super) type Pieces = BTreeSet<(usize, usize)>;

/// A secret's letters and digits, ready to be looked for.
pub(super) struct Index {
    characters: Vec<char>,
    starts: HashMap<[char; SHORTEST], Vec<usize>>,
}

impl Index {
    pub fn of(folded: &str) -> Self {
        let characters: Vec<_> = folded.chars().collect();
        let mut starts = HashMap::<_, Vec<_>>::default();
        for (position, start) in characters.array_windows().enumerate() {
            starts.entry(*start).or_default().push(position);
        }
        Self { characters, starts }
    }

    pub fn len(&self) -> usize {
        self.characters.len()
    }

    pub fn pieces_in(&self, text: &str) -> Pieces {
        let words = Words::of(text);
        let mut pieces = Pieces::new();
        for (at, start) in words.characters.array_windows().enumerate() {
            for &position in self.starts.get(start).into_iter().flatten() {
                let began_earlier = at > 0
                    && position > 0
                    && words.characters[at - 1] == self.characters[position - 1];
                if began_earlier {
                    continue;
                }
                let pairs = words.characters[at..].iter().zip(&self.characters[position..]);
                let length = pairs.take_while(|(one, other)| one == other).count();
                if let Some((from, to)) = words.piece_at(at, length) {
                    pieces.insert((position + from, position + to));
                }
            }
        }
        pieces
    }
}

/// A text's letters and digits, and where its words start and end.
struct Words {
    characters: Vec<char>,
    /// For each position, and for the end.
    is_edge: Vec<bool>,
}

impl Words {
    fn of(text: &str) -> Self {
        let mut characters = Vec::new();
        let mut is_edge = vec![true];
        for word in text.split(|c: char| c.is_whitespace() || c.is_ascii_punctuation()) {
            characters.extend(fold(word).chars());
            is_edge.resize(characters.len() + 1, false);
            is_edge[characters.len()] = true;
        }
        Self { characters, is_edge }
    }

    /// What counts of a match, from its start.
    fn piece_at(&self, at: usize, length: usize) -> Option<(usize, usize)> {
        if length >= LONG {
            return Some((0, length));
        }
        let edges = &self.is_edge[at..=at + length];
        let from = edges.iter().position(|is_edge| *is_edge)?;
        let to = edges.iter().rposition(|is_edge| *is_edge)?;
        (to - from >= SHORTEST).then_some((from, to))
    }
}
