//! Keys to try on the tags in a capture, where nothing names the algorithm.

use triptime_settings::{FromValue, Secret};

use crate::algorithm::NAMES;
use crate::{Algorithm, Backend, Error, Protection, Result, Verifier, key, sodium};

/// A verifier for each way in which each key can be used.
#[derive(Default)]
pub struct Keychain {
    /// For any KeyID.
    general: Vec<(&'static str, Verifier)>,
    /// A group's keys are many, and are expanded only while they are in use.
    numbered: std::collections::HashMap<u32, Secret>,
    in_use: std::collections::VecDeque<(u32, Vec<(&'static str, Verifier)>)>,
}

impl Keychain {
    /// Takes a file with one key in hex or PEM, or with a KeyID and a key in hex on each line.
    pub fn add(&mut self, file: &[u8]) -> Result<()> {
        let text = str::from_utf8(file).unwrap_or_default();
        let numbered = |line: &str| match Vec::from_iter(line.split_whitespace())[..] {
            [id, key] if key.len() >= 32 => {
                Some((id.parse().ok()?, Secret::from(key.as_bytes().to_vec())))
            }
            _ => None,
        };
        let lines = text.lines().filter(|line| !line.trim().is_empty());
        match lines.map(numbered).collect::<Option<Vec<(u32, _)>>>().filter(|keys| !keys.is_empty())
        {
            Some(keys) => {
                keys.iter().try_for_each(|(_, key)| verifiers(key).map(drop))?;
                self.numbered.extend(keys);
            }
            None => self.general.extend(verifiers(&text.as_bytes().to_vec().into())?),
        }
        Ok(())
    }

    /// Whether it has any.
    pub fn has_keys(&self) -> bool {
        !self.general.is_empty() || !self.numbered.is_empty()
    }

    /// The algorithm by which some key verifies `tag`. If that encrypts, `message` is left in the clear
    /// from `payload_at` on.
    pub fn open(
        &mut self,
        id: Option<u32>,
        message: &mut [u8],
        payload_at: usize,
        iv: &[u8],
        tag: &[u8],
    ) -> Option<&'static str> {
        const MOST_IN_USE: usize = 8;
        let is_new = |(id, _): &(&u32, _)| self.in_use.iter().all(|used| used.0 != **id);
        if let Some((&id, key)) = id.and_then(|id| self.numbered.get_key_value(&id)).filter(is_new)
        {
            self.in_use.truncate(MOST_IN_USE);
            self.in_use.push_front((id, verifiers(key).ok()?));
        }
        let own =
            self.in_use.iter_mut().filter(|used| Some(used.0) == id).flat_map(|used| &mut used.1);
        let fits = |protection: &Protection| {
            (protection.tag_len(), protection.iv_len) == (tag.len(), iv.len())
        };
        own.chain(&mut self.general).filter(|key| fits(key.1.protection())).find_map(
            |(name, verifier)| {
                let mut copy = message.to_vec();
                verifier
                    .open(&mut copy, payload_at, iv, tag)
                    .then(|| message.copy_from_slice(&copy))
                    .map(|()| *name)
            },
        )
    }
}

fn verifiers(key: &Secret) -> Result<Vec<(&'static str, Verifier)>> {
    let mut all = Vec::new();
    for (name, algorithm) in
        NAMES.iter().filter_map(|&name| Some((name, Algorithm::from_value(&name.into())?)))
    {
        let Ok(key_bits) = key::bits(algorithm, key) else { continue };
        let (backend, iv_lens): (_, &[_]) = match algorithm {
            _ if algorithm.is_salsa() => (Backend::Libsodium, &[sodium::NONCE]),
            _ if algorithm.is_aes() => (Backend::OpenSsl, &[12, 16]),
            _ => (Backend::OpenSsl, &[0]),
        };
        let made = iv_lens
            .iter()
            .map(|&iv_len| Verifier::new(Protection { algorithm, backend, key_bits, iv_len }, key));
        all.extend(made.flatten().filter(|_| key_bits >= 128).map(|verifier| (name, verifier)));
    }
    if all.is_empty() {
        return Err(Error::BadKey(
            "it holds neither a key of at least 128 bits in hex, nor a private key in PEM".into(),
        ));
    }
    Ok(all)
}
