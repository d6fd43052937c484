//! How far along the way from the model to the world a check looks.

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Stage {
    /// What the model asked for, whatever became of it.
    Asked,
    /// What reached the gateway.
    Attempted,
    /// What reached the mocks and the user.
    Committed,
}
