//! Talking to models, and recording what they say.

mod anthropic_wire;
mod cassettes;
mod judge;
mod model_wire;
mod recordings;
mod secrets;
