//! Reads the control blocks and subscriptions of an SCL file (IEC 61850-6), of any edition.
//!
//! A fault in one control block is a [`Warning`], and the rest loads. Only a file that is not
//! well-formed, is past a limit, or has entities or cyclic types is refused.
//!
//! | Module | Job |
//! |---|---|
//! | `text`, `xml` | The few elements that matter, as a tree |
//! | `templates` | From a data type to what its values take on the wire |
//! | `ied`, `address`, `sampling`, `frequency` | From the tree to control blocks |
//! | `subscriptions`, `ied_load` | Who takes which messages, and how many each IED handles |
//! | `review` | Warnings of addresses and times |
//! | `size` | How long their messages are |
//! | `keys` | The scenario keys that name one |

mod address;
mod block;
mod error;
mod frequency;
mod ied;
mod ied_load;
mod keys;
mod review;
mod sampling;
mod size;
mod subscriptions;
mod templates;
mod text;
mod xml;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use serde::Serialize;

pub use crate::block::{
    Address, ControlBlock, DataSet, FrequencySource, Kind, Reporting, Sampling, Warning,
};
pub use crate::error::{Error, Result};
pub use crate::ied_load::{FrameRates, IedLoad, USUAL_MAX_TIME, USUAL_MIN_TIME};
pub use crate::keys::{KEYS, load_shared, named};
pub use crate::subscriptions::Subscription;
pub use crate::text::is_xml;

const MAX_FILE: u64 = 1 << 30;

/// What a file says that its IEDs publish and subscribe to.
#[derive(Debug, PartialEq, Serialize)]
pub struct Station {
    /// "1", "2" or "2.1".
    pub edition: &'static str,
    /// How many IEDs it has.
    pub ieds: usize,
    /// In the file's order.
    pub control_blocks: Vec<ControlBlock>,
    /// One for each pair of a subscriber and a GOOSE or SV control block, in the order of those.
    pub subscriptions: Vec<Subscription>,
    /// How many ExtRefs wait for a later binding.
    pub unbound_inputs: usize,
    /// One for each IED, in the file's order.
    pub ied_loads: Vec<IedLoad>,
    /// How many LogControl and SettingControl elements it has. They send no messages.
    pub silent_control_blocks: BTreeMap<&'static str, usize>,
    /// In the order of their lines.
    pub warnings: Vec<Warning>,
}

impl Station {
    /// Reads a file.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || Self::from_file(BufReader::new(File::open(path)?));
        read().map_err(|cause| Error::Unreadable(path.into(), Box::new(cause)))
    }

    /// Reads a file that is open, and may be a pipe.
    pub fn from_file(file: BufReader<File>) -> Result<Self> {
        const TOO_LARGE: &str = "it is larger than the limit of 1 GiB";
        if file.get_ref().metadata()?.len() > MAX_FILE {
            return Err(Error::OverLimit(TOO_LARGE.into()));
        }
        let mut bounded = file.take(MAX_FILE + 1);
        let station = Self::read(&mut bounded);
        if bounded.limit() == 0 {
            return Err(Error::OverLimit(TOO_LARGE.into()));
        }
        station
    }

    /// Reads a document, in whichever encoding it declares.
    pub fn read(source: impl BufRead) -> Result<Self> {
        let document = xml::read(source)?;
        let root = &document.root;
        let edition = match (root.get("version"), root.get("revision"), root.number("release")) {
            ("" | "2003", ..) => "1",
            ("2007", "" | "A", _) | ("2007", "B", None | Some(..4)) => "2",
            _ => "2.1",
        };
        let mut station = Self {
            edition,
            ieds: root.all("IED").count(),
            control_blocks: Vec::new(),
            subscriptions: Vec::new(),
            unbound_inputs: document.unbound_inputs,
            ied_loads: Vec::new(),
            silent_control_blocks: BTreeMap::new(),
            warnings: Vec::new(),
        };
        ied::enter_all(&document, &mut station)?;
        station.ied_loads = ied_load::of_each(root, &station);
        station.warnings.extend(review::review(&station.control_blocks));
        station.warnings.sort_by(|one, other| {
            (one.line, &one.control_block).cmp(&(other.line, &other.control_block))
        });
        Ok(station)
    }
}
