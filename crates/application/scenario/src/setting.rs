//! Divides a protected cell's keys into its profile, which is what an answer chooses, and its
//! setting, which is everything else.

use std::collections::HashMap;

use triptime_plugin::keys::{COMMON, DURATION, MESSAGES, REPETITIONS, TRANSFER_BYTES};
use triptime_plugin::{Key, Params};

use crate::Cell;

/// These say how long a cell is measured, and not what is measured.
const EXTENT: [Key; 4] = [MESSAGES, DURATION, TRANSFER_BYTES, REPETITIONS];

/// A cell's traffic and circumstances. A value that a plug-in has picked to suit the protection, as
/// a tunnel gets unicast and a longer TTL, stands as "default": the traffic is still the same.
pub(crate) fn circumstances(
    params: &Params,
    keys: &[Key],
    is_given: impl Fn(&Key) -> bool,
) -> Params {
    let is_in = |key: &Key, all: &[Key]| all.iter().any(|other| other.name == key.name);
    let mut setting = Params::default();
    for key in keys.iter().filter(|key| !key.is_of_profile() && !is_in(key, &EXTENT)) {
        let value = match params.0.get(key.name) {
            Some(value) if is_given(key) || is_in(key, COMMON) => Some(value.clone()),
            Some(_) => key.default_value(),
            // The runner fills it in.
            None if is_in(key, COMMON) => None,
            None => continue,
        };
        setting.set(key, value.unwrap_or_else(|| "default".into()));
    }
    setting
}

/// Names each profile by its protections, and by the values that tell it from the test's others
/// with the same protections.
pub(crate) fn name_profiles(cells: &mut [Cell]) {
    let mut alike: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, cell) in cells.iter().enumerate().filter(|(_, cell)| !cell.profile_keys.is_empty())
    {
        let selecting = cell.profile_keys.iter().filter(|key| key.protects);
        let protections = selecting.filter_map(|key| {
            let value = cell.params.find::<&str>(key).filter(|&value| value != "none")?;
            // A transport's own protection needs no word in front of it.
            let is_own = cell.transport.keys().iter().any(|own| own.name == key.name);
            Some(if is_own { value.into() } else { format!("{} {value}", key.name) })
        });
        alike.entry(Vec::from_iter(protections).join(" in ")).or_default().push(index);
    }
    for (protections, indices) in alike {
        let all = Vec::from_iter(indices.iter().map(|&index| &cells[index].params));
        let qualifying = cells[indices[0]].profile_keys.iter().filter(|key| !key.protects);
        let telling = Params::telling(&all, &Vec::from_iter(qualifying.map(|key| key.name)));
        for index in indices {
            let details = cells[index].params.labels(&telling);
            cells[index].profile_name =
                Some([vec![protections.clone()], details].concat().join(" "));
        }
    }
}
