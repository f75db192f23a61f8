//! Security associations without IKE.
//!
//! The gateways of a lab share one fresh secret, which they get over the control channel. Every
//! association's keys are derived from it, as IKE derives a child's from its own. A generation is
//! the associations of both directions between two rekeys.

use std::fmt::Write;
use std::ops::RangeInclusive;

use serde_json::json;
use triptime_crypto::packet::{Block, Combined, Hash, derive};
use triptime_plugin::{Error, Result, Secret, Secrets};
use zeroize::Zeroizing;

use crate::engine::Place;
use crate::proposal::{Esp, Proposal};

const FIRST_SPI: u32 = 0x1000;
pub(crate) const SECRET: &str = "secret";
/// The octets after a combined cipher's key that begin its nonce (RFC 4106, RFC 7634).
pub(crate) const SALT: usize = 4;

pub(crate) fn credentials() -> Result<Secrets> {
    let mut secret = vec![0; 32];
    triptime_crypto::randomize(&mut secret)?;
    Ok([(SECRET.into(), secret.into())].into())
}

/// The generations whose packets a gateway accepts, while it sends under `current`. A slow line can
/// hold a packet for several.
pub(crate) fn accepted(current: u32) -> RangeInclusive<u32> {
    current.saturating_sub(16)..=current + 1
}

/// ESP's and AH's association in one direction. They have the same SPI. A key that the proposal
/// does not need is empty.
pub(crate) struct Association {
    pub(crate) spi: u32,
    pub(crate) encryption: Zeroizing<Vec<u8>>,
    pub(crate) integrity: Zeroizing<Vec<u8>>,
    pub(crate) ah: Zeroizing<Vec<u8>>,
}

#[derive(Clone)]
pub(crate) struct Schedule {
    pub(crate) proposal: Proposal,
    secret: Secret,
    /// The first octet of its SPIs, which tells tunnels between the same two hosts apart.
    pub(crate) number: u8,
}

impl Schedule {
    pub(crate) fn new(proposal: Proposal, credentials: &Secrets) -> Result<Self> {
        Ok(Self {
            proposal,
            number: 0,
            secret: credentials
                .get(SECRET)
                .ok_or(Error::NotReady("the tunnel has no secret"))?
                .clone(),
        })
    }

    /// The SPI under which the gateway at `sender` sends. Those under 256 are reserved.
    pub(crate) fn spi(&self, sender: usize, generation: u32) -> u32 {
        (u32::from(self.number) << 24) + FIRST_SPI + 2 * generation + sender as u32
    }

    pub(crate) fn owns(&self, spi: u32) -> bool {
        spi >> 24 == u32::from(self.number)
    }

    pub(crate) fn generation_of(&self, spi: u32) -> u32 {
        spi.saturating_sub(self.spi(0, 0)) / 2
    }

    pub(crate) fn association(&self, sender: usize, generation: u32) -> Result<Association> {
        let (encryption, integrity) = match self.proposal.esp {
            Some(Esp::Separate(block, hash)) => (block.map_or(0, Block::key_len), hash.key_len()),
            Some(Esp::Combined(cipher)) => (cipher.key_len() + SALT, 0),
            None => (0, 0),
        };
        let spi = self.spi(sender, generation);
        if !self.owns(spi) {
            return Err(Error::Unsupported(
                "the tunnel has used up its SPIs; make `rekey_every` longer".into(),
            ));
        }
        let key = |purpose: &str, len| {
            derive(self.secret.expose(), format!("{spi} {purpose}").as_bytes(), len)
        };
        Ok(Association {
            spi,
            encryption: key("encryption", encryption)?,
            integrity: key("integrity", integrity)?,
            ah: key("ah", self.proposal.ah.map_or(0, Hash::key_len))?,
        })
    }

    /// All associations up to `latest`: as JSON, and for ESP in the form of Wireshark's `esp_sa`.
    pub(crate) fn export(&self, place: &Place, latest: u32) -> Result<Secrets> {
        let (mut all, mut wireshark) = (Vec::new(), Zeroizing::new(String::new()));
        for (generation, side) in
            (0..=latest).flat_map(|generation| [(generation, 0), (generation, 1)])
        {
            let keys = self.association(place.position ^ side, generation)?;
            let (spi, source, destination) =
                (keys.spi, place.gateways[side], place.gateways[1 - side]);
            let [encryption, integrity, ah] =
                [keys.encryption, keys.integrity, keys.ah].map(hex::encode);
            if let Some([cipher, mac]) = self.proposal.esp.and_then(wiresharks_names) {
                let length = if self.proposal.esn { 64 } else { 32 };
                writeln!(
                    wireshark,
                    r#""IPv4","{source}","{destination}","{spi:#010x}","{cipher}","0x{encryption}","{mac}","0x{integrity}","{length}-bit","0x0""#
                )?;
            }
            all.push(json!({ "spi": spi, "source": source, "destination": destination, "encryption_key": encryption, "integrity_key": integrity, "ah_key": ah }));
        }
        let files = [
            ("associations.json", format!("{:#}\n", json!(all))),
            ("esp_sa", wireshark.to_string()),
        ];
        Ok(files
            .into_iter()
            .filter(|(_, text)| !text.is_empty())
            .map(|(name, text)| (name.into(), text.into_bytes().into()))
            .collect())
    }
}

/// Wireshark 4.0 has no ChaCha20.
fn wiresharks_names(esp: Esp) -> Option<[&'static str; 2]> {
    let (block, hash) = match esp {
        Esp::Combined(Combined::AesGcm(_)) => {
            return Some(["AES-GCM with 16 octet ICV [RFC4106]", "NULL"]);
        }
        Esp::Combined(Combined::ChaCha20Poly1305) => return None,
        Esp::Separate(block, hash) => (block, hash),
    };
    let cipher = block.map_or("NULL", |block| match block {
        Block::Des => "DES-CBC [RFC2405]",
        Block::TripleDes => "TripleDES-CBC [RFC2451]",
        Block::Aes(_) => "AES-CBC [RFC3602]",
    });
    Some([
        cipher,
        ["HMAC-MD5-96 [RFC2403]", "HMAC-SHA-1-96 [RFC2404]", "HMAC-SHA-256-128 [RFC4868]"]
            [hash as usize],
    ])
}
