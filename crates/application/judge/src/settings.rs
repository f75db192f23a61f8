//! Which profiles compete: those that protect the same traffic under the same circumstances.
//!
//! A circumstance that only some protections have, such as TLS's resumption, divides those into
//! several settings. The other protections compete in each of them.

use std::collections::HashMap;

use triptime_plugin::Params;

/// One setting, and which of the cells run in it.
pub(crate) struct Setting {
    /// The values that tell it from the test's other settings. It is empty if there are none.
    pub(crate) label: String,
    pub(crate) members: Vec<usize>,
}

/// Groups cells by their circumstances. Labels list keys in the order of `keys`.
pub(crate) fn settings(circumstances: &[&Params], keys: &[String]) -> Vec<Setting> {
    // Settings and cells can agree only within one family, so the work does not grow with the square.
    let families = families(circumstances);
    let mut all: Vec<Params> = Vec::new();
    let mut family_of_setting = Vec::new();
    let mut places_by_family: HashMap<&str, Vec<usize>> = HashMap::new();
    let mut cells_by_family: HashMap<&str, Vec<usize>> = HashMap::new();
    for (index, (&own, family)) in circumstances.iter().zip(&families).enumerate() {
        cells_by_family.entry(family).or_default().push(index);
        let places = places_by_family.entry(family).or_default();
        let mut is_placed = false;
        for &place in places.iter() {
            let setting = &mut all[place];
            if agree(setting, own) {
                if own.0.keys().any(|key| !setting.0.contains_key(key)) {
                    *setting = setting.overlaid(own);
                }
                is_placed = true;
            }
        }
        if !is_placed {
            places.push(all.len());
            all.push(own.clone());
            family_of_setting.push(family.as_str());
        }
    }

    let each = Vec::from_iter(&all);
    let mut axes = Vec::from_iter(keys.iter().map(String::as_str));
    for key in all.iter().flat_map(|setting| setting.0.keys()) {
        if !axes.contains(&key.as_str()) {
            axes.push(key);
        }
    }
    axes.retain(|key| Params::differ_in(&each, key));
    // Those that every setting has come first, since they can tell any two apart.
    axes.sort_by_key(|&key| all.iter().any(|setting| !setting.0.contains_key(key)));
    let telling = Params::telling(&each, &axes);
    let describe = |(setting, family): (&Params, &str)| Setting {
        label: setting.labels(&telling).join(" "),
        members: cells_by_family[family]
            .iter()
            .copied()
            .filter(|&index| agree(setting, circumstances[index]))
            .collect(),
    };
    all.iter().zip(family_of_setting).map(describe).collect()
}

/// For each cell, its values of those keys that every cell has.
fn families(circumstances: &[&Params]) -> Vec<String> {
    let keys = circumstances.iter().take(1).flat_map(|first| first.0.keys());
    let common = Vec::from_iter(
        keys.map(String::as_str)
            .filter(|&key| circumstances.iter().all(|own| own.0.contains_key(key))),
    );
    circumstances.iter().map(|own| own.labels(&common).join(" ")).collect()
}

/// Whether they have the same value for every key that both have.
fn agree(one: &Params, other: &Params) -> bool {
    one.0.iter().all(|(key, value)| other.0.get(key).is_none_or(|its| its == value))
}
