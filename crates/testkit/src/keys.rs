//! A cell's keys, without a scenario file.

use triptime_plugin::keys::COMMON;
use triptime_plugin::{Key, Objection, Params};

/// `values` as a scenario would give them, checked against `keys` and with their defaults.
pub fn params(keys: &[Key], values: &[(&str, &str)]) -> Result<Params, Objection> {
    let (keys, mut params) = ([COMMON, keys].concat(), Params::default());
    for &(name, value) in values {
        let key = keys.iter().find(|key| key.name == name).expect("a declared key");
        params.set(key, key.check(&value.into())?);
    }
    params.fill_defaults(&keys);
    Ok(params)
}
