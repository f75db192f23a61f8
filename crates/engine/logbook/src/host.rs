//! What a daemon reports of the machine that it runs on.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A machine that measures.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    /// The processor's name.
    pub cpu: String,
    /// The physical cores that the run could use.
    pub cores: usize,
    /// Those of the processor's extensions that decide how fast cryptography is.
    #[serde(default)]
    pub crypto_instructions: Option<Vec<String>>,
    /// The environment's setting that hid some of those from OpenSSL, if there was one.
    #[serde(default)]
    pub crypto_mask: Option<String>,
    /// Whether it runs under a hypervisor, if the processor says.
    pub hypervisor: Option<bool>,
    /// The kernel's release.
    pub kernel: Option<String>,
    /// What the monotonic clock is read from.
    pub clock_source: Option<String>,
    /// The policy that sets the processor's speed.
    pub governor: Option<String>,
    /// The real-time policy and priority that triptime was started with, if any.
    #[serde(default)]
    pub real_time_policy: Option<String>,
    /// triptime was built without release optimisation, so its own stages are slower.
    pub debug_build: bool,
    /// Versions, by library.
    pub libraries: BTreeMap<String, String>,
    /// For a named host: the driver of each interface that it allows.
    #[serde(default)]
    pub adapters: BTreeMap<String, String>,
}
