use serde::{Deserialize, Serialize};

/// What a report must know of a protection to recommend it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SecurityProperties {
    /// The current standard that names it for this use, if any does.
    pub standard: Option<String>,
    /// Whether that standard requires every device to have it.
    #[serde(default)]
    pub required: bool,
    /// The length of the key that protects each message.
    #[serde(default)]
    pub key_bits: Option<u32>,
    /// The length of what authenticates a message, if anything does.
    pub tag_bits: Option<u32>,
    /// Whether it hides the payload, too.
    pub encrypts: bool,
}

impl SecurityProperties {
    /// Of this protection within another. Each layer must be fit to be chosen.
    #[must_use]
    pub fn within(self, outer: Self) -> Self {
        Self {
            standard: self
                .standard
                .zip(outer.standard)
                .map(|(own, outer)| format!("{own} and {outer}")),
            required: self.required && outer.required,
            key_bits: self.key_bits.min(outer.key_bits),
            tag_bits: self.tag_bits.min(outer.tag_bits),
            encrypts: self.encrypts || outer.encrypts,
        }
    }
}
