//! What the runner and init tell each other, as one line of JSON each.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// One host of a lab.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Host {
    /// Its name in messages.
    pub name: String,
    /// The binary whose `daemon` command runs on it.
    pub program: PathBuf,
    /// Variables to add to its environment.
    pub environment: Vec<(String, PathBuf)>,
    /// The text of that daemon's configuration. Relative paths are in the lab's private folder.
    pub config: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Event {
    /// Every daemon is listening.
    Ready,
    /// The lab could not be made on this host.
    Refused(String),
    /// A daemon has ended.
    Trouble(String),
}

impl Event {
    /// Tells the runner. If it is gone, the closed pipe ends the lab anyway.
    pub(crate) fn tell(&self) {
        use std::io::Write;
        let line = serde_json::to_string(self).expect("an event is plain data");
        writeln!(std::io::stdout(), "{line}").ok();
    }
}
