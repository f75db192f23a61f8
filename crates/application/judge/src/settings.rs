//! Which profiles compete: those that protect the same traffic under the same circumstances.
//!
//! A circumstance that only some protections have, such as TLS's resumption, divides those into
//! several settings. The other protections compete in each of them.

use triptime_plugin::Params;

/// One setting, and which of the cells run in it.
pub(crate) struct Setting {
    /// The values that tell it from the test's other settings. It is empty if there are none.
    pub(crate) label: String,
    pub(crate) members: Vec<usize>,
}

/// Groups cells by their circumstances. Labels list keys in the order of `keys`.
pub(crate) fn settings(circumstances: &[&Params], keys: &[String]) -> Vec<Setting> {
    let mut all: Vec<Params> = Vec::new();
    for &own in circumstances {
        let mut is_placed = false;
        for setting in all.iter_mut().filter(|setting| agree(setting, own)) {
            if own.0.keys().any(|key| !setting.0.contains_key(key)) {
                *setting = setting.overlaid(own);
            }
            is_placed = true;
        }
        if !is_placed {
            all.push(own.clone());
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
    let describe = |setting: &Params| Setting {
        label: setting.labels(&telling).join(" "),
        members: (0..circumstances.len())
            .filter(|&index| agree(setting, circumstances[index]))
            .collect(),
    };
    all.iter().map(describe).collect()
}

/// Whether they have the same value for every key that both have.
fn agree(one: &Params, other: &Params) -> bool {
    one.0.iter().all(|(key, value)| other.0.get(key).is_none_or(|its| its == value))
}
