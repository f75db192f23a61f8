//! A scenario together with the files that it names, so that it can be run from another folder.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path, PathBuf};

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use triptime_files::key_name;
use triptime_plugin::keys::PROCESSORS;
use triptime_plugin::{Kind, Registry};

use crate::source::Span;
use crate::{Source, hosts};

/// Where a file goes that cannot keep its own path.
const INPUTS: &str = "inputs";

/// What another folder must hold for a scenario to run there.
#[derive(Debug, Default)]
pub struct Portable {
    /// The scenario. It differs only in the paths of the files that had to move.
    pub text: String,
    /// The SCL, trace and processor files: each one's path in that folder, and where it is now.
    pub copies: BTreeMap<String, PathBuf>,
    /// The paths of keys, passwords and credentials, which must not be copied. Certificates are among
    /// them, since such a file may hold its private key too.
    pub secrets: BTreeSet<String>,
}

impl Source {
    /// This scenario, made ready for a folder in which some names are `taken`. It must have given a plan.
    pub fn portable(&self, registry: Registry, taken: &[&str]) -> Portable {
        let keys = Vec::from_iter(
            registry.transports.iter().flat_map(|&transport| registry.keys(transport)),
        );
        let is_of_kind = |name: &str, is_kind: fn(&Kind) -> bool| {
            keys.iter().any(|key| key.name == name && is_kind(&key.kind))
        };
        let (mut portable, mut texts) =
            (Portable { text: self.text.clone(), ..Portable::default() }, Vec::new());
        let Ok(root) = DeTable::parse(&self.text) else { return portable };
        for (key, value) in root.get_ref() {
            collect_texts(&key_name(key.get_ref()), value, &mut texts);
        }
        let has = |wanted: &str| root.get_ref().keys().any(|key| key_name(key.get_ref()) == wanted);
        if has("hosts") && !has(hosts::CREDENTIALS.name) {
            portable.secrets.insert(hosts::USUAL_CREDENTIALS.into());
        }

        let mut named = Vec::new();
        for (key, at, path) in texts {
            let is_data = is_of_kind(&key, |kind| matches!(kind, Kind::LargeFile))
                || PROCESSORS.iter().any(|own| own.name == key);
            if is_data && self.folder.join(path).is_file() {
                named.push((at, path));
            } else if key == hosts::CREDENTIALS.name
                || is_of_kind(&key, |kind| matches!(kind, Kind::File))
            {
                portable.secrets.insert(path.into());
            }
        }
        let (staying, mut moving): (Vec<_>, Vec<_>) =
            named.into_iter().partition(|(_, path)| can_stay(path, taken));
        portable
            .copies
            .extend(staying.into_iter().map(|(_, path)| (path.into(), self.folder.join(path))));
        // From the end, so that the places of the earlier ones stay right.
        moving.sort_by_key(|(at, _)| std::cmp::Reverse(at.start));
        for (at, path) in moving {
            let place = portable.place_for(&self.folder.join(path));
            portable.text.replace_range(at, &toml::Value::from(place).to_string());
        }
        portable
    }
}

impl Portable {
    /// Enters a file under `inputs`, by its own name unless another file has that.
    fn place_for(&mut self, file: &Path) -> String {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut place = format!("{INPUTS}/{name}");
        for number in 2.. {
            if self.copies.entry(place.clone()).or_insert(file.into()) == file {
                break;
            }
            place = format!("{INPUTS}/{number}-{name}");
        }
        place
    }
}

/// Whether a path leads down from its folder, and to nothing that is taken there.
fn can_stay(path: &str, taken: &[&str]) -> bool {
    let mut parts = Path::new(path).components().peekable();
    let is_free =
        parts.peek().is_some_and(|first| taken.iter().all(|name| first.as_os_str() != *name));
    is_free && parts.all(|part| matches!(part, Component::Normal(_)))
}

/// Adds every text within `value`, with the name of its key and its place.
fn collect_texts<'v>(
    key: &str,
    value: &'v Spanned<DeValue<'_>>,
    texts: &mut Vec<(String, Span, &'v str)>,
) {
    match value.get_ref() {
        DeValue::String(text) => texts.push((key.into(), value.span(), text.trim())),
        DeValue::Array(values) => values.iter().for_each(|value| collect_texts(key, value, texts)),
        DeValue::Table(table) => table
            .iter()
            .for_each(|(key, value)| collect_texts(&key_name(key.get_ref()), value, texts)),
        _ => {}
    }
}
