//! A store's certificates and CRL, held against the policy that accepts a peer.
#![cfg(test)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use openssl::x509::X509;
use tempfile::TempDir;
use triptime_pki::{Error, KeyKind, Profile, Store, Trust, load};

/// An authority that has issued `relay` and `other`.
struct Authority {
    folder: TempDir,
    store: Store,
}

fn profile(name: &str) -> Profile {
    Profile::bundled("server").unwrap().named(name)
}

impl Authority {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let kind = KeyKind::named("ecdsa-p256", 0).unwrap();
        let store = Store::create(folder.path(), &Profile::bundled("ca").unwrap(), kind).unwrap();
        for name in ["relay", "other"] {
            store.issue(name, &profile(name), None).unwrap();
        }
        Self { folder, store }
    }

    fn read(&self, file: &str) -> Vec<u8> {
        fs::read(self.folder.path().join(file)).unwrap()
    }

    fn chain(&self, name: &str) -> Vec<X509> {
        load::certificates(&self.read(&format!("{name}.pem"))).unwrap()
    }

    /// A policy that expects `relay`.
    fn trust(&self, pin: bool) -> Trust {
        let trust = Trust::new(self.chain("ca"), &self.chain("relay"), pin, true).unwrap();
        trust.load_crls(&load::crls(&self.read("crl.pem")).unwrap()).unwrap();
        trust
    }
}

#[test]
fn a_pin_and_a_crl_decide_who_is_admitted() {
    for (pin, revoked, presented, refusal) in [
        (false, None, "other", None),
        (true, None, "relay", None),
        (true, None, "other", Some("is not the pinned one")),
        (false, Some("other"), "relay", None),
        (false, Some("other"), "other", Some("is revoked")),
        (true, Some("relay"), "relay", Some("is revoked")),
    ] {
        let authority = Authority::new();
        revoked.into_iter().for_each(|name| authority.store.revoke(name).unwrap());
        let found = authority.trust(pin).admit(&[authority.chain(presented)[0].to_der().unwrap()]);
        let refusal_found = found.as_ref().err().and_then(|why| why.rsplit("\" ").next());
        assert_eq!(refusal_found, refusal, "{pin} {revoked:?} {presented}");
    }
}

#[test]
fn a_strangers_crl_and_a_policy_that_names_nobody_are_refused() {
    let [own, stranger] = [(); 2].map(|()| Authority::new());
    let foreign = load::crls(&stranger.read("crl.pem")).unwrap();
    assert!(matches!(own.trust(false).load_crls(&foreign), Err(Error::NotIssued(_))));
    let open = Trust::new(Vec::new(), &own.chain("relay"), false, true);
    assert!(matches!(open, Err(Error::AcceptsAnyone)));
}

#[test]
fn a_store_overwrites_nothing_and_keeps_its_keys_private() {
    let Authority { folder, store } = Authority::new();
    assert!(matches!(store.issue("relay", &profile("relay"), None), Err(Error::Exists(_))));
    assert!(matches!(store.issue("../up", &profile("up"), None), Err(Error::BadName(_))));
    assert!(matches!(store.revoke("ca"), Err(Error::NotIssued(_))));
    assert!(matches!(store.revoke("absent"), Err(Error::Unreadable(..))));
    let mode = fs::metadata(folder.path().join("relay.key")).unwrap().permissions().mode();
    assert_eq!(mode & 0o077, 0);
}
