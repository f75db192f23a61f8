//! Reads the control blocks of an SCL file (IEC 61850-6), of any edition.
//!
//! A fault in one control block is a [`Warning`], and the rest loads. Only a file that is not
//! well-formed, is past a limit, or has entities or cyclic types is refused.
//!
//! | Module | Job |
//! |---|---|
//! | `xml` | The few elements that matter, as a tree |
//! | `templates` | From a data type to what its values take on the wire |
//! | `ied`, `address` | From the tree to control blocks |
//! | `size` | How long their messages are |
//! | `keys` | The scenario keys that name one |

mod address;
mod block;
mod ied;
mod keys;
mod size;
mod templates;
mod xml;

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Serialize;

pub use crate::block::{Address, ControlBlock, DataSet, Kind, Reporting, Sampling, Warning};
pub use crate::keys::{KEYS, named};

const MAX_FILE: u64 = 1 << 30;

/// What a file says that its IEDs publish.
#[derive(Debug, PartialEq, Serialize)]
pub struct Station {
    /// "1", "2" or "2.1".
    pub edition: &'static str,
    /// How many IEDs it has.
    pub ieds: usize,
    /// In the file's order.
    pub control_blocks: Vec<ControlBlock>,
    /// The same.
    pub warnings: Vec<Warning>,
}

impl Station {
    /// Reads a file.
    pub fn load(path: &Path) -> Result<Self> {
        let read = || Self::from_file(BufReader::new(File::open(path)?));
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    /// The same for one that is open, and may be a pipe.
    pub fn from_file(file: BufReader<File>) -> Result<Self> {
        const TOO_LARGE: &str = "it is larger than the limit of 1 GiB";
        ensure!(file.get_ref().metadata()?.len() <= MAX_FILE, TOO_LARGE);
        let mut bounded = file.take(MAX_FILE + 1);
        let station = Self::read(&mut bounded);
        ensure!(bounded.limit() > 0, TOO_LARGE);
        station
    }

    /// Reads a document, in whichever encoding it declares.
    pub fn read(source: impl BufRead) -> Result<Self> {
        let root = xml::read(source)?;
        let edition = match (&*root.get("version"), &*root.get("revision"), root.number("release"))
        {
            ("" | "2003", ..) => "1",
            ("2007", "" | "A", _) | ("2007", "B", None | Some(..4)) => "2",
            _ => "2.1",
        };
        let (control_blocks, warnings) = ied::control_blocks(&root)?;
        Ok(Self { edition, ieds: root.all("IED").count(), control_blocks, warnings })
    }
}
