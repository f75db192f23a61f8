//! A tunnel's algorithms, in strongSwan's spelling.

use std::fmt;
use std::str::FromStr;

use triptime_crypto::packet::{Block, Combined, Hash};
use triptime_plugin::SecurityProperties;

/// Each table has a value's own spelling first.
const HASHES: [(&str, Hash); 5] = [
    ("md5", Hash::Md5),
    ("sha1", Hash::Sha1),
    ("sha256", Hash::Sha256),
    ("sha", Hash::Sha1),
    ("sha2_256", Hash::Sha256),
];
const BLOCKS: [(&str, Option<Block>); 7] = [
    ("null", None),
    ("des", Some(Block::Des)),
    ("3des", Some(Block::TripleDes)),
    ("aes128", Some(Block::Aes(128))),
    ("aes192", Some(Block::Aes(192))),
    ("aes256", Some(Block::Aes(256))),
    ("aes", Some(Block::Aes(128))),
];
const COMBINED: [(&str, Combined); 7] = [
    ("aes128gcm16", Combined::AesGcm(128)),
    ("aes256gcm16", Combined::AesGcm(256)),
    ("chacha20poly1305", Combined::ChaCha20Poly1305),
    ("aes128gcm", Combined::AesGcm(128)),
    ("aes256gcm", Combined::AesGcm(256)),
    ("aes128gcm128", Combined::AesGcm(128)),
    ("aes256gcm128", Combined::AesGcm(256)),
];

fn value_of<T: Copy>(table: &[(&str, T)], word: &str) -> Option<T> {
    table.iter().find(|(name, _)| *name == word).map(|&(_, value)| value)
}

fn name_of<T: PartialEq>(table: &[(&'static str, T)], value: &T) -> &'static str {
    table.iter().find(|(_, known)| known == value).map_or("", |(name, _)| name)
}

/// ESP's algorithms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Esp {
    /// Without a cipher, it is NULL encryption.
    Separate(Option<Block>, Hash),
    Combined(Combined),
}

/// At least one of ESP and AH. With both, AH goes outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Proposal {
    pub(crate) esp: Option<Esp>,
    pub(crate) ah: Option<Hash>,
    /// Extended sequence numbers.
    pub(crate) esn: bool,
}

impl Proposal {
    /// RFC 8221 forbids DES and MD5, and advises against 3DES and against ESP within AH.
    pub(crate) fn security_properties(&self) -> SecurityProperties {
        let (cipher, hash) = match self.esp {
            Some(Esp::Separate(cipher, hash)) => (cipher, Some(hash)),
            Some(Esp::Combined(_)) | None => (None, None),
        };
        let hashes = [hash, self.ah];
        let is_named = !matches!(cipher, Some(Block::Des | Block::TripleDes))
            && !hashes.contains(&Some(Hash::Md5))
            && self.esp.zip(self.ah).is_none();
        let is_cut_to_96 = hashes.iter().flatten().any(|&hash| hash != Hash::Sha256);
        // Its sections 5 and 6 require AES-GCM, AES-CBC and NULL, and HMAC-SHA-256. AH is optional.
        let (required, key_bits) = match self.esp {
            Some(Esp::Combined(Combined::AesGcm(bits))) => (true, Some(bits as u32)),
            Some(Esp::Combined(Combined::ChaCha20Poly1305)) => (false, Some(256)),
            Some(Esp::Separate(Some(Block::Aes(bits)), _)) => (bits != 192, Some(bits as u32)),
            Some(Esp::Separate(None, _)) => (true, None),
            Some(Esp::Separate(Some(Block::Des), _)) => (false, Some(56)),
            Some(Esp::Separate(Some(Block::TripleDes), _)) => (false, Some(168)),
            None => (false, None),
        };
        SecurityProperties {
            standard: is_named.then(|| "RFC 8221".into()),
            required: is_named && required,
            key_bits,
            tag_bits: Some(if is_cut_to_96 { 96 } else { 128 }),
            encrypts: cipher.is_some() || matches!(self.esp, Some(Esp::Combined(_))),
        }
    }

    /// NULL encryption is not weak: RFC 8221 requires it, and prefers it to AH for integrity alone.
    pub(crate) fn weakness(&self) -> Option<String> {
        let (cipher, hash) = match self.esp {
            Some(Esp::Separate(Some(Block::Des), hash)) => (Some("DES is broken"), Some(hash)),
            Some(Esp::Separate(Some(Block::TripleDes), hash)) => {
                (Some("3DES has 64-bit blocks"), Some(hash))
            }
            Some(Esp::Separate(_, hash)) => (None, Some(hash)),
            Some(Esp::Combined(_)) | None => (None, None),
        };
        cipher
            .or([hash, self.ah].contains(&Some(Hash::Md5)).then_some("MD5 is broken"))
            .map(Into::into)
    }
}

impl FromStr for Proposal {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let (typed, mut proposal) =
            (typed.to_lowercase(), Self { esp: None, ah: None, esn: false });
        for part in typed.split('+') {
            let mut words: Vec<_> = part.split('-').map(str::trim).collect();
            proposal.esn |= words.pop_if(|word| ["esn", "noesn"].contains(word)) == Some("esn");
            let is_new = match words[..] {
                ["ah", hash] => proposal
                    .ah
                    .replace(value_of(&HASHES, hash).ok_or_else(|| stranger(&words))?)
                    .is_none(),
                ["esp", ref words @ ..] | ref words => {
                    proposal.esp.replace(esp(words).ok_or_else(|| stranger(words))?).is_none()
                }
            };
            if !is_new {
                return Err("it has ESP or AH twice".into());
            }
        }
        Ok(proposal)
    }
}

fn esp(words: &[&str]) -> Option<Esp> {
    match *words {
        [cipher] => value_of(&COMBINED, cipher).map(Esp::Combined),
        [cipher, hash] => Some(Esp::Separate(value_of(&BLOCKS, cipher)?, value_of(&HASHES, hash)?)),
        _ => None,
    }
}

/// Why these words are no proposal.
fn stranger(words: &[&str]) -> String {
    let is_known = |word: &str| {
        word == "ah"
            || value_of(&HASHES, word).is_some()
            || value_of(&BLOCKS, word).is_some()
            || value_of(&COMBINED, word).is_some()
    };
    match (words.iter().find(|word| !is_known(word)), words) {
        (Some(&"seal"), _) => "SEAL is one vendor's cipher, and no engine here has it".into(),
        (Some(word), _)
            if ["modp", "ecp", "curve", "x25519"].iter().any(|prefix| word.starts_with(prefix)) =>
        {
            format!("{word} is a DH group, which goes in `ike_group`")
        }
        (Some(word), _) => format!("there is no algorithm \"{}\"", word.escape_debug()),
        (None, [cipher, ..]) if value_of(&COMBINED, cipher).is_some() => {
            format!("{cipher} takes no hash")
        }
        (None, _) => "it takes a cipher and then a hash".into(),
    }
}

impl fmt::Display for Proposal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let esp = self.esp.map(|esp| match esp {
            Esp::Separate(block, hash) => {
                format!("{}-{}", name_of(&BLOCKS, &block), name_of(&HASHES, &hash))
            }
            Esp::Combined(cipher) => name_of(&COMBINED, &cipher).into(),
        });
        let parts: Vec<_> = esp
            .into_iter()
            .chain(self.ah.map(|hash| format!("ah-{}", name_of(&HASHES, &hash))))
            .collect();
        write!(f, "{}{}", parts.join("+"), if self.esn { "-esn" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proposal_has_one_spelling() {
        for (typed, spelling) in [
            ("AES-SHA", "aes128-sha1"),
            ("esp-aes256gcm128-noesn", "aes256gcm16"),
            ("ah-sha2_256", "ah-sha256"),
            ("ah-md5 + 3des-sha1-esn", "3des-sha1+ah-md5-esn"),
        ] {
            assert_eq!(
                [typed, spelling].map(|text| text.parse::<Proposal>().unwrap().to_string()),
                [spelling; 2]
            );
        }
    }

    #[test]
    fn for_integrity_alone_rfc_8221_requires_esp_with_null_and_leaves_ah_optional() {
        let [null, ah] = ["null-sha256", "ah-sha256"].map(|name| name.parse::<Proposal>().unwrap());
        assert_eq!([null, ah].map(|proposal| proposal.weakness()), [None, None]);
        assert_eq!(
            [null, ah].map(|proposal| proposal.security_properties().required),
            [true, false]
        );
        assert!(!null.security_properties().encrypts);
    }

    #[test]
    fn a_mistake_is_named() {
        for (typed, cause) in [
            ("seal-sha1", "SEAL"),
            ("aes128-sha256-modp2048", "`ike_group`"),
            ("aes128", "a cipher and then a hash"),
            ("aes128gcm16-sha256", "takes no hash"),
            ("aes512-sha1", "\"aes512\""),
            ("ah-sha1+ah-md5", "twice"),
            ("", "no algorithm"),
        ] {
            assert!(typed.parse::<Proposal>().unwrap_err().contains(cause), "{typed}");
        }
    }
}
