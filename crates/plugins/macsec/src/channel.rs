//! Both directions of a secured link, through its rekeys.
//!
//! Each generation's key is derived from one secret, which the runner hands to both ports over the
//! control channel. There is no key agreement (MKA) on the wire.

use std::fmt::Write;

use triptime_crypto::packet::derive;
use triptime_measure::Refusal;
use triptime_plugin::{Result, Secret};
use zeroize::Zeroizing;

use crate::association::{Association, AssociationKey, ProtectError};
use crate::frame::{ChannelId, association_number};
use crate::settings::Settings;

pub(crate) const SECRET_NAME: &str = "macsec-secret";
pub(crate) const SECRET_LEN: usize = 32;
const ASSOCIATION_NUMBERS: u64 = 4;

/// The identifiers of the channel that the port at this position sends on.
fn identifiers(position: usize) -> (ChannelId, u32) {
    let number = position as u8 + 1;
    (ChannelId([0x02, 0x74, 0x74, 0xe5, 0, number, 0, 1]), number.into())
}

/// One port's sending and receiving channels.
pub(crate) struct Channels {
    settings: Settings,
    secret: Secret,
    /// 0 on the publisher's side, and 1 on the other.
    position: usize,
    generation: u64,
    sending: Association,
    /// By their association numbers: the next generation, the current one, and the two before it.
    receiving: [Option<Association>; ASSOCIATION_NUMBERS as usize],
}

impl Channels {
    pub(crate) fn new(settings: Settings, secret: Secret, position: usize) -> Result<Self> {
        let sending = association(settings, &secret, 0, position)?;
        let mut channels = Self {
            settings,
            secret,
            position,
            generation: 0,
            sending,
            receiving: Default::default(),
        };
        (0..=1).try_for_each(|generation| channels.receive_under(generation))?;
        Ok(channels)
    }

    /// Sends under the key of a later generation. Returns whether that is a change.
    pub(crate) fn rekey(&mut self, generation: u64) -> Result<bool> {
        if generation <= self.generation {
            return Ok(false);
        }
        // An association that it has already keeps its replay window.
        let first_new = (self.generation + 2).max(generation.saturating_sub(2));
        (first_new..=generation + 1).try_for_each(|new| self.receive_under(new))?;
        self.sending = association(self.settings, &self.secret, generation, self.position)?;
        self.generation = generation;
        Ok(true)
    }

    pub(crate) fn generation(&self) -> u64 {
        self.generation
    }

    pub(crate) fn protect(&mut self, frame: &mut Vec<u8>) -> Result<(), ProtectError> {
        self.sending.protect(frame)
    }

    pub(crate) fn verify(&mut self, frame: &mut Vec<u8>) -> Result<(), Refusal> {
        let number = association_number(frame, self.settings.vlan_in_clear)?;
        self.receiving[usize::from(number)].as_mut().ok_or(Refusal::UnknownKey)?.verify(frame)
    }

    /// A line for each generation so far: its association number, its key, and its salt.
    pub(crate) fn exported_keys(&self) -> Result<Secret> {
        let mut text = Zeroizing::new(String::new());
        for generation in 0..=self.generation + 1 {
            let AssociationKey { number, key, salt } =
                key_of(self.settings, &self.secret, generation)?;
            writeln!(
                text,
                "{number} {} {}",
                *Zeroizing::new(hex::encode(&key)),
                hex::encode(salt)
            )?;
        }
        Ok(text.as_bytes().to_vec().into())
    }

    fn receive_under(&mut self, generation: u64) -> Result<()> {
        let association = association(self.settings, &self.secret, generation, 1 - self.position)?;
        self.receiving[(generation % ASSOCIATION_NUMBERS) as usize] = Some(association);
        Ok(())
    }
}

fn association(
    settings: Settings,
    secret: &Secret,
    generation: u64,
    sender: usize,
) -> Result<Association> {
    let (channel, short_channel) = identifiers(sender);
    Ok(Association::new(settings, &key_of(settings, secret, generation)?, channel, short_channel)?)
}

fn key_of(settings: Settings, secret: &Secret, generation: u64) -> Result<AssociationKey> {
    let derived = |purpose: &str, len| {
        derive(secret.expose(), format!("macsec {purpose} {generation}").as_bytes(), len)
    };
    Ok(AssociationKey {
        number: (generation % ASSOCIATION_NUMBERS) as u8,
        key: derived("key", settings.suite.cipher().key_len())?,
        salt: derived("salt", 12)?[..].try_into()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CipherSuite;

    fn ports() -> [Channels; 2] {
        let suite = CipherSuite { key_bits: 128, has_extended_numbers: false };
        let settings = Settings {
            suite,
            encrypts: true,
            vlan_in_clear: false,
            replay_window: 0,
            rekey_every: None,
        };
        [0, 1]
            .map(|position| Channels::new(settings, vec![7; SECRET_LEN].into(), position).unwrap())
    }

    fn secured(port: &mut Channels) -> Vec<u8> {
        let mut frame = vec![1; 60];
        port.protect(&mut frame).unwrap();
        frame
    }

    #[test]
    fn a_receiver_takes_the_next_generation_and_the_two_before_its_own() {
        let verdicts = [2, 3, 4, 5, 6, 7].map(|generation| {
            let [mut sender, mut receiver] = ports();
            sender.rekey(generation).unwrap();
            receiver.rekey(5).unwrap();
            receiver.verify(&mut secured(&mut sender)).is_ok()
        });
        assert_eq!(verdicts, [false, true, true, true, true, false]);
    }

    #[test]
    fn a_rekey_does_not_let_an_old_frame_in_again_and_a_port_refuses_its_own() {
        let [mut sender, mut receiver] = ports();
        sender.rekey(1).unwrap();
        let frame = secured(&mut sender);
        assert_eq!(receiver.verify(&mut frame.clone()), Ok(()));
        for generation in 1..=3 {
            receiver.rekey(generation).unwrap();
            assert_eq!(receiver.verify(&mut frame.clone()), Err(Refusal::Stale));
        }
        assert_eq!(sender.verify(&mut frame.clone()), Err(Refusal::UnknownKey));
    }
}
