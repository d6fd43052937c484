//! Picks some bytes out of a text. Every result of every tool passes through this several times.

/// What each byte becomes, or 0 if it is dropped.
pub(super) struct Alphabet([u8; 256]);

impl Alphabet {
    pub const fn of(bytes: &[u8]) -> Self {
        Self([0; 256]).with(bytes, bytes)
    }

    /// Also keeps `others`, each as its counterpart.
    pub const fn with(mut self, others: &[u8], counterparts: &[u8]) -> Self {
        let mut index = 0;
        while index < others.len() {
            self.0[others[index] as usize] = counterparts[index];
            index += 1;
        }
        self
    }

    /// Has no branch on a byte, which prose would make a processor guess wrong at every word.
    pub fn translate(&self, text: &[u8], into: &mut Vec<u8>) {
        let mut end = into.len();
        into.resize(end + text.len(), 0);
        let room = into.as_mut_slice();
        for byte in text {
            let kept = self.0[usize::from(*byte)];
            room[end] = kept;
            end += usize::from(kept != 0);
        }
        into.truncate(end);
    }
}
