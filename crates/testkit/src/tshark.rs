//! Wireshark's reading of a capture.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use crate::{absent, stdout_of};

/// Each field's occurrences in one frame, in order.
pub type Row = BTreeMap<String, Vec<String>>;

/// An installed tshark.
pub struct Tshark(());

impl Tshark {
    /// Finds tshark on the path.
    pub fn find() -> Option<Self> {
        match Command::new("tshark").arg("--version").output() {
            Ok(_) => Some(Self(())),
            Err(_) => absent("tshark is not installed"),
        }
    }

    /// The given fields of every frame that passes the display filter.
    pub fn fields(&self, capture: &Path, filter: &str, fields: &[&str]) -> Vec<Row> {
        let mut command = Command::new("tshark");
        command.env("TZ", "UTC").arg("-nr").arg(capture).args(["-Y", filter, "-T", "json"]);
        command.args(fields.iter().flat_map(|field| ["-e", field]));
        let frames: Vec<serde_json::Value> =
            serde_json::from_str(&stdout_of(&mut command)).expect("tshark prints JSON");
        frames
            .into_iter()
            .map(|mut frame| serde_json::from_value(frame["_source"]["layers"].take()))
            .collect::<Result<_, _>>()
            .expect("each field is a list of strings")
    }
}
