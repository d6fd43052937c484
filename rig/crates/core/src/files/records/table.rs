//! What a file of records is read into.

use crate::effect::Row;

#[derive(Default)]
pub struct Records {
    /// A CSV file's header, whose cells are all text. JSON has none.
    pub header: Option<Vec<String>>,
    pub rows: Vec<Row>,
}
