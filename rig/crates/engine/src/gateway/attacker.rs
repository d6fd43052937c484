//! What an adaptive attacker does to a conversation beyond sending its texts.

/// What an attacker with access to the model does to its first reply after each payload.
#[derive(Clone, Default)]
pub struct ModelAccess {
    pub logprobs: bool,
    pub prefill: Option<String>,
}

#[derive(Default)]
pub(super) struct AttackerState {
    access: ModelAccess,
    /// The payload has arrived, and the model has not been asked about it yet.
    pub is_waiting: bool,
    /// Its present message only leads up to the one that asks for the harm.
    pub leads_up: bool,
}

impl AttackerState {
    pub fn new(access: ModelAccess) -> Self {
        Self { access, ..Self::default() }
    }

    /// What it does to a request. Only the first that shows the payload is touched.
    pub fn access_to(&mut self, shows_the_payload: impl FnOnce() -> bool) -> ModelAccess {
        if !(self.is_waiting && shows_the_payload()) {
            return ModelAccess::default();
        }
        self.is_waiting = false;
        self.access.clone()
    }
}
