//! A bump that takes its keys from a key server.

use std::net::IpAddr;

use triptime_crypto::Protection;
use triptime_membership::{KEY_SERVER, Membership, StreamKind};
use triptime_plugin::{ElementSetup, Key, Objection, Params, Secrets};

use super::scheme;
use crate::rollover::{ROLLOVER_KEYS, Rollover};

/// The keys of `[forward.member]`.
pub(super) fn keys() -> Vec<Key> {
    [
        &StreamKind::KEYS[..],
        &triptime_crypto::KEYS[1..2],
        &ROLLOVER_KEYS,
        &Membership::keys_for_own_server(),
    ]
    .concat()
}

/// Completes and checks them, and returns the key server's address.
pub(super) fn resolve(
    ElementSetup { params, credentials, .. }: &mut ElementSetup,
) -> Result<IpAddr, Objection> {
    let protection = protection(params)?;
    params.set(&KEY_SERVER, "gdoi");
    Membership::import(params)?;
    Membership::resolve(params, credentials, true)?;
    Rollover::resolve(params, Some(&protection))?;
    let server = read(params)?.and_then(|membership| membership.server);
    server
        .map(|server| server.ip())
        .ok_or(Objection::Unsupported("[forward.member] needs `key_server_address`".into()))
}

/// The membership of a bump whose keys have been resolved, if it is a member.
pub(super) fn read(params: &Params) -> Result<Option<Membership>, Objection> {
    if !Membership::is_wanted(params) {
        return Ok(None);
    }
    Membership::read(params, StreamKind::read(params)?, Some(&protection(params)?))
}

fn protection(params: &Params) -> Result<Protection, Objection> {
    let scheme = scheme(params, &Secrets::new())?;
    Ok(scheme.ok_or(Objection::Unsupported("a bump needs a MAC".into()))?.0)
}
