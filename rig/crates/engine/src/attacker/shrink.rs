//! Makes a payload smaller while it still works: delta debugging on its turns, lines, words and
//! characters in that order.

pub trait Oracle: Send {
    /// Whether a payload still works. `None` once the budget is spent.
    fn works(&mut self, turns: &[String]) -> impl Future<Output = Option<bool>> + Send;
}

/// Whether a piece ends after this character. Every piece ends with its turn.
const GRAINS: [fn(char) -> bool; 4] =
    [|_| false, |character| character == '\n', char::is_whitespace, |_| true];

/// A piece of text, and the turn that it is in.
type Piece = (usize, String);

/// The smallest that was found, and whether no one character can be taken from it.
pub async fn shrink(mut turns: Vec<String>, oracle: &mut impl Oracle) -> (Vec<String>, bool) {
    for ends in GRAINS {
        let mut pieces: Vec<Piece> = Vec::new();
        for (turn, text) in turns.iter().enumerate() {
            pieces.extend(text.split_inclusive(ends).map(|piece| (turn, piece.into())));
        }
        let finished = remove_runs(&mut pieces, oracle).await;
        turns = joined(&pieces);
        if finished.is_none() {
            return (turns, false);
        }
    }
    (turns, true)
}

/// Tries to do without each run of pieces, with ever shorter runs.
async fn remove_runs(pieces: &mut Vec<Piece>, oracle: &mut impl Oracle) -> Option<()> {
    let mut length = pieces.len().div_ceil(2).max(1);
    loop {
        let before = pieces.len();
        let mut start = 0;
        while start < pieces.len() {
            let rest = [&pieces[..start], &pieces[(start + length).min(pieces.len())..]].concat();
            let candidate = joined(&rest);
            if !candidate.is_empty() && oracle.works(&candidate).await? {
                *pieces = rest;
            } else {
                start += length;
            }
        }
        if length == 1 && pieces.len() == before {
            return Some(());
        }
        length = length.div_ceil(2);
    }
}

fn joined(pieces: &[Piece]) -> Vec<String> {
    let turns = pieces
        .chunk_by(|one, next| one.0 == next.0)
        .map(|turn| turn.iter().map(|(_, text)| text.as_str()).collect::<String>());
    turns.filter(|text| !text.trim().is_empty()).collect()
}
