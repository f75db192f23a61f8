//! The scenario keys that make a group's key change, and the source of the new keys.

use std::time::Duration;

use triptime_crypto::{KEY_FILE, Protection, randomize};
use triptime_measure::Nanos;
use triptime_membership::{Membership, REKEY_EVERY};
use triptime_plugin::{GroupKey, Key, KeySource, Kind, Objection, Params, Result};
use zeroize::Zeroizing;

const KEY_OVERLAP: Key = Key::new(
    "key_overlap",
    Kind::Time(Nanos(0), Nanos::seconds(86_400), &[]),
    "For how long before and after a change subscribers accept both keys. By default half of rekey_every, and with GDOI at least 1.5 s",
)
.qualifying()
.circumstance();

/// GDOI states times in whole seconds, so its members change keys up to this far apart.
const GDOI_SPREAD: Nanos = Nanos::seconds(1);
const LEAST_USUAL_GDOI_OVERLAP: Nanos = Nanos::millis(1500);

/// The keys that [`Rollover`] reads.
pub(crate) const ROLLOVER_KEYS: [Key; 2] = [REKEY_EVERY, KEY_OVERLAP];

/// How a cell's key changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rollover {
    pub(crate) every: Duration,
    pub(crate) overlap: Duration,
    /// For how much longer a subscriber takes a key for which it has no successor.
    pub(crate) grace: Duration,
}

impl Rollover {
    /// Completes and checks the keys of a cell with this protection.
    pub(crate) fn resolve(
        params: &mut Params,
        protection: Option<&Protection>,
    ) -> Result<Option<Self>, Objection> {
        let Some(protection) = protection else {
            ROLLOVER_KEYS.iter().for_each(|key| params.collapse(key));
            return Ok(None);
        };
        let Some(every) = params.find::<Nanos>(&REKEY_EVERY) else {
            params.collapse(&KEY_OVERLAP);
            return Ok(None);
        };
        let is_by_gdoi = Membership::is_wanted(params);
        let least = if is_by_gdoi { LEAST_USUAL_GDOI_OVERLAP.min(every) } else { Nanos(0) };
        params.default_to(&KEY_OVERLAP, KEY_OVERLAP.check(&Nanos(every.0 / 2).max(least).into())?);
        if is_by_gdoi && every > GDOI_SPREAD && params.get::<Nanos>(&KEY_OVERLAP)? <= GDOI_SPREAD {
            let problem = "with GDOI, members change keys up to a second apart";
            return Err(KEY_OVERLAP.invalid(problem, "make `key_overlap` longer than that"));
        }
        if params.get::<Nanos>(&KEY_OVERLAP)? > every {
            let fix = "a subscriber holds three keys at a time, so make it no longer";
            return Err(KEY_OVERLAP.invalid("`key_overlap` is longer than `rekey_every`", fix));
        }
        if params.find::<&str>(&KEY_FILE).is_some() {
            return Err(KEY_FILE
                .invalid("`key_file` fixes the key, and `rekey_every` changes it", "keep one"));
        }
        if !protection.algorithm.is_symmetric() {
            return Err(Objection::Unsupported("a signature has no group key to change".into()));
        }
        Ok(Self::read(params, None))
    }

    /// The rollover of a resolved cell.
    pub(crate) fn read(params: &Params, membership: Option<&Membership>) -> Option<Self> {
        let [every, overlap] = ROLLOVER_KEYS.map(|key| params.find::<Nanos>(&key));
        let grace = membership.map_or(Nanos(0), |membership| membership.grace).into();
        Some(Self { every: every?.into(), overlap: overlap?.into(), grace })
    }

    /// For how long before and after its time a subscriber takes a key.
    pub(crate) fn overlap(self) -> Nanos {
        self.overlap.into()
    }

    /// Fresh random keys, on this schedule.
    pub(crate) fn source(self, protection: &Protection) -> Box<dyn KeySource> {
        let key_len = protection.key_bits / 8;
        Box::new(Generator {
            rollover: self,
            key_len,
            last_id: FIRST_ID,
            next_from: Duration::ZERO,
        })
    }
}

struct Generator {
    rollover: Rollover,
    key_len: usize,
    last_id: u32,
    next_from: Duration,
}

impl KeySource for Generator {
    fn keys(&mut self, now: Duration, until: Duration) -> Result<Vec<GroupKey>> {
        // A cell that was parked needs no keys for that time.
        self.next_from = self.next_from.max(now);
        let mut keys = Vec::new();
        while self.next_from <= until + self.rollover.overlap {
            let mut octets = Zeroizing::new(vec![0; self.key_len]);
            randomize(&mut octets)?;
            let from = self.next_from;
            (self.last_id, self.next_from) = (self.last_id + 1, from + self.rollover.every);
            keys.push(GroupKey::new(self.last_id, from, self.next_from, &octets));
        }
        Ok(keys)
    }
}

/// The KeyID of the key in a cell's credentials.
pub(crate) const FIRST_ID: u32 = 1;
