//! Wireshark's reading of a capture.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use crate::{installed, stdout_of};

/// Each field's occurrences in one frame, in order.
pub type Row = BTreeMap<String, Vec<String>>;

/// An installed tshark.
pub struct Tshark {
    preferences: Vec<String>,
}

impl Tshark {
    /// Finds tshark on the path.
    pub fn find() -> Option<Self> {
        // For a capture that does not hold the association request.
        let preferences = vec![r#"uat:pres_context_list:"3","1.0.9506.2.3""#.into()];
        installed("tshark").map(|_| Self { preferences })
    }

    /// A tshark that decrypts TLS with a key log.
    pub fn with_key_log(&self, key_log: &Path) -> Self {
        let more = [format!("tls.keylog_file:{}", key_log.display())];
        Self { preferences: [&self.preferences[..], &more].concat() }
    }

    /// A tshark that decrypts and verifies ESP with the rows of an `esp_sa` file.
    pub fn with_associations(&self, table: &Path) -> Self {
        let table = std::fs::read_to_string(table).expect("the table was written");
        let switches = ["encryption_decode", "authentication_check"]
            .map(|check| format!("esp.enable_{check}:TRUE"));
        let more = table.lines().map(|row| format!("uat:esp_sa:{row}")).chain(switches);
        Self { preferences: self.preferences.iter().cloned().chain(more).collect() }
    }

    /// A tshark that decrypts IKEv1 and GDOI with the rows of an `ikev1_decryption_table`.
    pub fn with_ike_keys(&self, table: &Path) -> Self {
        let table = std::fs::read_to_string(table).expect("the table was written");
        let more = table.lines().map(|row| format!("uat:ikev1_decryption_table:{row}"));
        Self { preferences: self.preferences.iter().cloned().chain(more).collect() }
    }

    /// The lines that describe `protocol` in every frame that passes the display filter.
    pub fn details(&self, capture: &Path, filter: &str, protocol: &str) -> Vec<String> {
        let text = stdout_of(self.command(capture, filter).args(["-O", protocol]));
        text.lines().map(|line| line.trim().to_owned()).collect()
    }

    /// The lines that describe `protocol` in one Ethernet frame.
    pub fn details_of_frame(&self, frame: &[u8], protocol: &str) -> Vec<String> {
        let length = frame.len() as u32;
        let file_header = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 0xffff, 1];
        let words = file_header.into_iter().chain([0, 0, length, length]);
        let octets: Vec<_> =
            words.flat_map(u32::to_le_bytes).chain(frame.iter().copied()).collect();
        let capture = tempfile::NamedTempFile::new().expect("a temporary file");
        std::fs::write(capture.path(), octets).expect("a writable file");
        let mut command = self.command(capture.path(), "");
        // Some, such as PRP, are off by default.
        let text = stdout_of(command.args(["--enable-protocol", protocol, "-O", protocol]));
        text.lines().map(|line| line.trim().to_owned()).collect()
    }

    fn command(&self, capture: &Path, filter: &str) -> Command {
        let mut command = Command::new("tshark");
        command.env("TZ", "UTC").arg("-nr").arg(capture).args(["-Y", filter]);
        command.args(self.preferences.iter().flat_map(|preference| ["-o", preference]));
        // Left to guess, it goes by a client's random port whenever that is some protocol's own.
        command.args(["-d", "tcp.port==3782,tls", "-d", "tls.port==3782,tpkt"]);
        command.args(["-d", "udp.port==848,isakmp"]);
        command
    }

    /// The given fields of every frame that passes the display filter.
    pub fn fields(&self, capture: &Path, filter: &str, fields: &[&str]) -> Vec<Row> {
        let mut command = self.command(capture, filter);
        command.args(["-T", "json"]);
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
