//! A part of a run, for one of several machines.

use std::fmt;
use std::str::FromStr;

use rig_core::error::{Error, ErrorKind};
use serde::{Deserialize, Serialize};

/// Every `N`th case of a run, under all its variants. It is written `I/N`, with `I` from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// Which one it is, from 1.
    pub fn index(self) -> u32 {
        self.index
    }

    /// How many there are.
    pub fn count(self) -> u32 {
        self.count
    }

    /// The positions of its own among so many cases.
    #[doc(hidden)]
    pub fn share(shard: Option<Self>, cases: usize) -> impl ExactSizeIterator<Item = usize> {
        let Self { index, count } = shard.unwrap_or(Self { index: 1, count: 1 });
        (index as usize - 1..cases).step_by(count as usize)
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| index.parse().ok().zip(count.parse().ok()));
        let shard = numbers.filter(|(index, count)| (1..=*count).contains(index));
        shard.map(|(index, count)| Self { index, count }).ok_or_else(|| {
            Error::new(ErrorKind::Argument, format!("`{text}` is not a shard"))
                .help("write I/N, with I from 1 to N")
        })
    }
}

impl TryFrom<String> for Shard {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}
