//! What a stream calls itself, if not by triptime's own names.

use triptime_plugin::{Key, Kind, Objection, Params};

use crate::service::Direction;

pub(crate) const GOCB_REF: Key = Key::new(
    "gocb_ref",
    Kind::Text,
    "The control block's reference. On a real network, a name that does not begin with TT/ needs `allow.live`",
);
pub(crate) const SV_ID: Key = Key::new(
    "sv_id",
    Kind::Text,
    "The svID. On a real network, a name that does not begin with TT/ needs `allow.live`",
);
pub(crate) const GO_ID: Key = Key::new("go_id", Kind::Text, "The goID, under the same rule");
pub(crate) const DAT_SET_REF: Key =
    Key::new("dat_set_ref", Kind::Text, "The data set's reference, under the same rule");
pub(crate) const CONF_REV: Key =
    Key::new("conf_rev", Kind::Integer(0, u32::MAX as i64), "The configuration's revision").or("1");

/// No IED has this name, since a reference has its logical device's before the stroke.
const TEST_PREFIX: &str = "TT/";
const LONGEST: usize = 255;

#[derive(Clone)]
pub(crate) struct Names {
    /// Its gocbRef or svID.
    own: Option<String>,
    pub(crate) data_set: Option<String>,
    pub(crate) go_id: Option<String>,
    pub(crate) conf_rev: u32,
}

impl Default for Names {
    fn default() -> Self {
        Self { own: None, data_set: None, go_id: None, conf_rev: 1 }
    }
}

impl Names {
    pub(crate) fn read(params: &Params, own: Key) -> Result<Self, Objection> {
        let [own, data_set, go_id] =
            [own, DAT_SET_REF, GO_ID].map(|key| match params.find::<&str>(&key) {
                Some(name) if !(1..=LONGEST).contains(&name.len()) => Err(key.invalid(
                    format!("`{}` has {} octets", key.name, name.len()),
                    format!("it takes 1 to {LONGEST}"),
                )),
                name => Ok(name.map(Into::into)),
            });
        Ok(Self { own: own?, data_set: data_set?, go_id: go_id?, conf_rev: params.get(&CONF_REV)? })
    }

    /// The given name of a cell's stream with this index. Any other than the first ends in a mark,
    /// which has a tilde so that MU01 never becomes its neighbour MU02.
    pub(crate) fn of(&self, direction: Direction, index: usize) -> Option<Vec<u8>> {
        let mut name = self.own.clone()?.into_bytes();
        let mark = match direction {
            Direction::Back(reflector) => Some(0x40 + reflector),
            _ => (index > 0).then_some(index),
        };
        let mark = mark.into_iter().flat_map(|mark| [b'!' + mark as u8, b'~']);
        name.iter_mut().rev().zip(mark).for_each(|(place, octet)| *place = octet);
        Some(name)
    }

    /// Whether a relay might be configured for any of them.
    pub(crate) fn might_be_real(&self) -> bool {
        let is_for_tests =
            |name: &String| name.starts_with(TEST_PREFIX) || TEST_PREFIX.starts_with(name);
        [&self.own, &self.data_set, &self.go_id]
            .into_iter()
            .flatten()
            .any(|name| !is_for_tests(name))
    }
}

/// A name of the same length that no relay knows.
pub(crate) fn disguise(name: &str) -> String {
    TEST_PREFIX.chars().chain(std::iter::repeat('x')).take(name.len()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn further_streams_differ_from_each_other_and_from_any_neighbours_name() {
        let names = Names { own: Some("MU01".into()), ..Names::default() };
        let out = (1..64).map(|index| names.of(Direction::Out, index));
        let back = (0..16).map(|reflector| names.of(Direction::Back(reflector), 0));
        let all = std::collections::HashSet::<_>::from_iter(out.chain(back).flatten());
        assert_eq!(all.len(), 63 + 16);
        assert!(all.iter().all(|name| name.starts_with(b"MU~") && name[3].is_ascii_graphic()));
    }
}
