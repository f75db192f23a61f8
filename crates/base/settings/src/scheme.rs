use serde::{Deserialize, Serialize};
use triptime_time::Work;

use crate::{Key, Params, Value};

/// A computation whose time a processor file can state, such as HMAC or a TLS handshake.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scheme {
    /// The scenario keys that decide its time.
    pub keys: Params,
    /// The keys that an entry in a processor file must state to be about this scheme. They are the
    /// one that selects the protection, and those whose value is unusual and changes the time.
    pub required: Vec<String>,
    /// Its two sides.
    pub works: [Work; 2],
    /// If OpenSSL can do all of it: the name of the key that chooses the library.
    pub library_key: Option<String>,
}

impl Scheme {
    /// One that protects and verifies messages, and that this value of `key` selects.
    pub fn new(key: &Key, value: impl Into<Value>) -> Self {
        Self { works: [Work::Protect, Work::Verify], ..Self::stack() }.with(key, value, true)
    }

    /// The sending and receiving of a frame, without any protection.
    pub fn stack() -> Self {
        let works = [Work::Send, Work::Receive];
        Self { keys: Params::default(), required: Vec::new(), works, library_key: None }
    }

    /// This scheme with a further key.
    #[must_use]
    pub fn with(mut self, key: &Key, value: impl Into<Value>, is_required: bool) -> Self {
        self.keys.set(key, value);
        self.required.extend(is_required.then(|| key.name.into()));
        self
    }

    /// This scheme, as one that OpenSSL computes when `library_key` names that library.
    #[must_use]
    pub fn also_in_openssl(self, library_key: &Key) -> Self {
        Self { library_key: Some(library_key.name.into()), ..self }
    }

    /// This scheme as OpenSSL computes it. That is the only library that can be kept from the
    /// crypto instructions.
    pub fn in_openssl(&self) -> Option<Self> {
        let mut scheme = self.clone();
        scheme.keys.0.insert(self.library_key.clone()?, "openssl".into());
        Some(scheme)
    }

    /// Whether its time depends on a message's size.
    pub fn has_size(&self) -> bool {
        !self.works.contains(&Work::Client)
    }

    /// What a message calls it, such as `rsa-pss key_bits=1024`.
    pub fn name(&self) -> String {
        self.keys.labels(&Vec::from_iter(self.required.iter().map(String::as_str))).join(" ")
    }
}
