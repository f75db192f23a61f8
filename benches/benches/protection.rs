//! Each symmetric scheme in each library that has it: protecting a message, and verifying it.
#![cfg(test)]

use criterion::{Criterion, criterion_group, criterion_main};
use triptime_crypto::{KEYS, Protection};
use triptime_plugin::Secrets;

const SCHEMES: [(&str, &[&str]); 4] = [
    ("hmac-sha256-128", &["ring", "openssl", "rustcrypto"]),
    ("aes-gmac-128", &["ring", "openssl", "rustcrypto"]),
    ("aes-gcm", &["ring", "openssl"]),
    ("salsa20-poly1305-encrypt", &["libsodium"]),
];

fn protection(criterion: &mut Criterion) {
    for (security, backends) in SCHEMES {
        let mut group = criterion.benchmark_group(security);
        for (size, &backend) in [160, 1400]
            .into_iter()
            .flat_map(|size| backends.iter().map(move |backend| (size, backend)))
        {
            let mut params = triptime_testkit::keys::params(
                &KEYS,
                &[("security", security), ("backend", backend)],
            )
            .unwrap();
            let protection = Protection::resolve(&mut params, &Secrets::new()).unwrap().unwrap();
            let keys = Protection::credentials(&params, &Secrets::new()).unwrap();
            let (mut protector, mut verifier) =
                (protection.protector(&keys).unwrap(), protection.verifier(&keys).unwrap());
            let (mut message, mut tag) = (vec![0; size], vec![0; protection.tag_len()]);
            group.bench_function(format!("{size} octets, {backend}"), |bencher| {
                bencher.iter(|| {
                    let iv = protector.next_iv();
                    protector.protect(&mut message, 40, &iv, &mut tag).unwrap();
                    assert!(verifier.open(&mut message, 40, iv.as_ref(), &tag));
                });
            });
        }
    }
}

criterion_group!(all, protection);
criterion_main!(all);
