//! The fuzz target's body. It holds the keys, to get past the ICV.

use triptime_crypto::packet::{Hash, Mac};
use triptime_framing::ethernet::MTU;

use super::ip::{self, HEADER};
use super::pair::{SETS, open, packet, pair, relay, schedule, seal};
use super::relay::Side;

/// An octet chooses the proposal. Each step is then an octet for what to do, one for a size, and a
/// mask after its length. The mask is laid over a genuine packet, which keeps it near to valid.
pub fn fuzz(input: &[u8]) {
    let [set, steps @ ..] = input else { return };
    let (set, mut steps) = (SETS[usize::from(*set) % SETS.len()], steps);
    let [mut near, mut far] = pair(set);
    while let [action, size, len, rest @ ..] = steps {
        let (size, mask) =
            ((HEADER + 6 * usize::from(*size)).min(MTU), &rest[..rest.len().min((*len).into())]);
        steps = &rest[mask.len()..];
        let alter =
            |packet: &mut [u8]| packet.iter_mut().zip(mask).for_each(|(octet, by)| *octet ^= by);
        let mut inner = packet(size, 0, 64);
        match action % 3 {
            0 => {
                let mut outer = seal(&mut near, size);
                outer.iter_mut().for_each(|packet| alter(packet));
                let opened = open(&mut far, &outer);
                let is_genuine = |inner: &Vec<u8>| *inner == packet(inner.len(), 0, 62);
                assert!(opened.iter().all(is_genuine), "an altered packet came out");
            }
            1 => {
                alter(&mut inner);
                open(&mut far, &relay(&mut near, [Side::Site, Side::Tunnel], &[inner]));
            }
            _ if set == "null-sha1" => {
                let mut outer = seal(&mut near, size.min(MTU / 2)).remove(0);
                let key = schedule(set).association(0, 0).expect("keys").integrity;
                let mut mac = Mac::new(Hash::Sha1, &key).expect("a MAC");
                let icv = outer.len() - mac.icv_len();
                let (covered, place) = outer.split_at_mut(icv);
                // From the end, where the padding and its length are.
                covered[HEADER..].reverse();
                alter(&mut covered[HEADER..]);
                covered[HEADER..].reverse();
                place.copy_from_slice(
                    &mac.compute(&[&covered[HEADER..]]).expect("a MAC")[..place.len()],
                );
                let opened = open(&mut far, &[outer]);
                assert!(opened.iter().all(|inner| ip::parse(inner).is_some()));
            }
            _ => {}
        }
    }
}
