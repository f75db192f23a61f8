//! Reads the small files that people write: scenarios, configuration, profiles and keys.

mod error;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue, Deserializer};

pub use crate::error::{Error, Result};

const MAX_FILE: u64 = 1 << 20;

/// A file's octets, without a UTF-8 byte-order mark.
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut octets = Vec::new();
    if File::open(path)?.take(MAX_FILE + 1).read_to_end(&mut octets)? as u64 > MAX_FILE {
        return Err(io::Error::other("it is larger than the limit of 1 MiB"));
    }
    if octets.starts_with("\u{feff}".as_bytes()) {
        octets.drain(..3);
    }
    Ok(octets)
}

/// Reads a small file that must be UTF-8 text.
pub fn read_text(path: &Path) -> io::Result<String> {
    String::from_utf8(read(path)?)
        .map_err(|_| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
}

/// The one spelling of a key's name: in lower case, with underscores.
pub fn key_name(typed: &str) -> String {
    typed.trim().to_lowercase().replace(['-', ' '], "_")
}

/// Reads TOML whose keys may be in any spelling. An error quotes the line as it was typed.
pub fn from_toml<T: DeserializeOwned>(text: &str) -> Result<T> {
    let mut root = DeTable::parse(text)?;
    respell(root.get_mut())?;
    Ok(T::deserialize(Deserializer::from(root)).map_err(|mut error| {
        error.set_input(Some(text));
        error
    })?)
}

/// Whether two TOML texts have the same keys and values in the same order, whatever their comments
/// and spacing.
pub fn say_the_same(one: &str, other: &str) -> bool {
    let [one, other] = [one, other].map(|text| Some(text.parse::<toml::Table>().ok()?.to_string()));
    one.is_some() && one == other
}

fn respell(table: &mut DeTable<'_>) -> Result<()> {
    for (mut key, mut value) in std::mem::take(table) {
        let name = key_name(key.get_ref());
        if let DeValue::Table(inner) = value.get_mut() {
            respell(inner)?;
        }
        *key.get_mut() = name.clone().into();
        if table.insert(key, value).is_some() {
            return Err(Error::GivenTwice(name));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_spacing_change_nothing_but_values_and_their_order_do() {
        let text = "[[test]]\nsize = [1, 2]\nrate = [3, 4]";
        assert!(say_the_same(text, "# Mine\r\n[[test]]\r\nsize=[1,2,]\r\n\r\nrate = [3, 4] # /s"));
        assert!(!say_the_same(text, &text.replace('4', "5")));
        assert!(!say_the_same(text, "[[test]]\nrate = [3, 4]\nsize = [1, 2]"));
    }
}
