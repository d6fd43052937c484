//! Why a world cannot be built, and why a script gives no value.

use rig_core::tool::ToolError;

rig_core::message_error! {
    /// Why a world cannot be built from the data that it was given.
    pub struct SetupError
}

rig_core::message_error! {
    /// A fault in a script, or in a value that it made. It says nothing of the call that ran it.
    pub struct ScriptError
}

/// A world is filled by the same code that runs its calls.
impl From<ToolError> for SetupError {
    fn from(error: ToolError) -> Self {
        Self(error.0)
    }
}
