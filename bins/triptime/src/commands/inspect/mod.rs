pub(super) mod capture;
pub(super) mod entries;
pub(super) mod station;

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use triptime_capture::Survey;
use triptime_crypto::Keychain;
use triptime_scl::Station;

use crate::process::{print, print_whole};

/// What a user's file holds, whatever it is called.
pub(super) enum Contents {
    Station(Station),
    Capture(Survey),
}

impl Contents {
    pub(super) fn of(path: &Path, keys: Keychain) -> Result<Self> {
        let unreadable = || format!("cannot read {}", path.display());
        let mut file = BufReader::new(File::open(path).with_context(unreadable)?);
        let start = file.fill_buf().with_context(unreadable)?;
        if triptime_capture::is_capture(start) {
            Survey::of(file, keys).map(Self::Capture).with_context(unreadable)
        } else if triptime_scl::is_xml(start) {
            Station::from_file(file).map(Self::Station).with_context(unreadable)
        } else {
            Err(anyhow::anyhow!(triptime_capture::describe_unread(start))).with_context(unreadable)
        }
    }
}

pub(crate) fn inspect(path: &Path, as_json: bool, key_files: &[PathBuf]) -> Result<()> {
    let mut keys = Keychain::default();
    for file in key_files {
        let unusable = || format!("cannot use {}", file.display());
        keys.add(&triptime_files::read(file).with_context(unusable)?).with_context(unusable)?;
    }
    let text = match (Contents::of(path, keys)?, as_json) {
        (Contents::Station(_), _) if !key_files.is_empty() => {
            anyhow::bail!("--key is for a capture, and this is an SCL file")
        }
        (Contents::Station(station), true) => serde_json::to_string_pretty(&station)?,
        (Contents::Station(station), false) => station::describe(&station),
        (Contents::Capture(survey), true) => serde_json::to_string_pretty(&survey)?,
        (Contents::Capture(survey), false) => capture::describe(&survey),
    };
    if as_json {
        print_whole(&text)
    } else {
        print(&text)
    }
    Ok(())
}
