//! Published vectors, and each backend against the other.
#![cfg(test)]

use std::collections::HashSet;

use triptime_crypto::{KEYS, Protection, Rekey};
use triptime_settings::{Credentials, Objection, Params, Secrets};

const BACKENDS: [&str; 2] = ["ring", "openssl"];
const MAC_BACKENDS: [&str; 3] = ["ring", "openssl", "rustcrypto"];

fn key_file(text: &str) -> Secrets {
    [("key_file".to_owned(), text.as_bytes().to_vec().into())].into()
}

fn resolve(settings: &[(&str, &str)], files: &Secrets) -> Result<(Protection, Params), Objection> {
    let mut params = triptime_testkit::keys::params(&KEYS, settings)?;
    Ok((Protection::resolve(&mut params, files)?.unwrap(), params))
}

fn keyed(security: &str, backend: &str, files: &Secrets) -> (Protection, Credentials) {
    let (protection, params) =
        resolve(&[("security", security), ("backend", backend)], files).unwrap();
    (protection, Protection::credentials(&params, files).unwrap())
}

fn verifies(security: &str, key: &str, [message, iv, tag]: [&str; 3]) -> [bool; 3] {
    let [message, iv, tag] = [message, iv, tag].map(|text| hex::decode(text).unwrap());
    MAC_BACKENDS.map(|backend| {
        let (protection, credentials) = keyed(security, backend, &key_file(key));
        protection.verifier(&credentials).unwrap().verify(&message, &iv, &tag)
    })
}

#[test]
fn hmac_matches_rfc_4231_case_2_at_each_tag_length() {
    // HMAC pads its key with zeros, so "Jefe" and twelve zeros are the vector's key.
    let key = "4a656665000000000000000000000000";
    let message = hex::encode("what do ya want for nothing?");
    let tag = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    for bits in [80, 128, 256] {
        let security = format!("hmac-sha256-{bits}");
        assert_eq!(verifies(&security, key, [&message, "", &tag[..bits / 4]]), [true; 3]);
        assert_eq!(verifies(&security, key, [&message, "", &tag[..bits / 4 - 2]]), [false; 3]);
        assert_eq!(verifies(&security, key, [&message, "", ""]), [false; 3]);
    }
}

#[test]
fn gmac_matches_nists_vector_without_plaintext() {
    // CAVP gcmEncryptExtIV128, PTlen 0, AADlen 128, count 0.
    let key = "77be63708971c4e240d1cb79e8d77feb";
    let (iv, message) = ("e0e00f19fed7ba0136a797f3", "7a43ec1d9c0a5a78a0b16533a6213cab");
    let tag = "209fcc8d3675ed938e9c7166709dd946";
    assert_eq!(verifies("aes-gmac-128", key, [message, iv, tag]), [true; 3]);
    assert_eq!(verifies("aes-gmac-64", key, [message, iv, &tag[..16]]), [true; 3]);
    assert_eq!(verifies("aes-gmac-128", key, [message, &iv[2..], tag]), [false; 3]);
}

#[test]
fn gcm_opens_test_case_4_of_its_specification() {
    let key = key_file("feffe9928665731c6d6a8f9467308308");
    let [header, ciphertext, plaintext, iv, tag] = [
        "feedfacedeadbeeffeedfacedeadbeefabaddad2",
        "42831ec2217774244b7221b784d0d49ce3aa212f2c02a4e035c17e2329aca12e21d514b25466931c7d8f6a5aac84aa051ba30b396a0aac973d58e091",
        "d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a721c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39",
        "cafebabefacedbaddecaf888",
        "5bc94fbc3221a5db94fae95ae7121a47",
    ]
    .map(|text| hex::decode(text).unwrap());
    for backend in BACKENDS {
        let (protection, credentials) = keyed("aes-gcm", backend, &key);
        let mut verifier = protection.verifier(&credentials).unwrap();
        let message = [&header[..], &ciphertext].concat();
        assert!(!verifier.open(&mut message.clone(), header.len(), &iv, &tag[..12]));
        assert!(!verifier.open(&mut message.clone(), header.len() + 1, &iv, &tag));
        let mut opened = message;
        assert!(verifier.open(&mut opened, header.len(), &iv, &tag));
        assert_eq!(opened, [&header[..], &plaintext].concat());
    }
}

#[test]
fn an_encrypting_scheme_hides_the_payload_alone_at_every_length() {
    for (security, backend) in
        [("aes-gcm", "ring"), ("aes-gcm", "openssl"), ("salsa20-poly1305-encrypt", "libsodium")]
    {
        let (protection, credentials) = keyed(security, backend, &Secrets::new());
        let mut protector = protection.protector(&credentials).unwrap();
        let mut verifier = protection.verifier(&credentials).unwrap();
        for length in 0..200 {
            let (clear, mut tag, iv) = (vec![7; 5 + length], [0; 16], protector.next_iv());
            let mut message = clear.clone();
            protector.protect(&mut message, 5, &iv, &mut tag).unwrap();
            assert!(
                message[..5] == [7; 5] && !message[5..].windows(8).any(|window| window == [7; 8])
            );
            assert!(verifier.open(&mut message, 5, iv.as_ref(), &tag), "{security} {length}");
            assert_eq!(message, clear);
        }
    }
}

#[test]
fn each_backend_verifies_the_other_and_refuses_what_it_should() {
    for security in
        ["hmac-sha256-128", "aes-gmac-64", "rsa-pss", "rsa-pkcs1", "ecdsa-p256", "ed25519"]
    {
        let (_, credentials) = keyed(security, "openssl", &Secrets::new());
        let sides = BACKENDS.map(|backend| {
            resolve(&[("security", security), ("backend", backend)], &Secrets::new()).unwrap().0
        });
        for [signing, checking] in [sides, [sides[1], sides[0]]] {
            let mut verifier = checking.verifier(&credentials).unwrap();
            let protectors = [signing.impostor(&credentials), signing.protector(&credentials)];
            for (protector, genuine) in protectors.into_iter().zip([false, true]) {
                let (mut protector, mut tag) = (protector.unwrap(), vec![0; signing.tag_len()]);
                let iv = protector.next_iv();
                assert!(!verifier.verify(b"trip", iv.as_ref(), &tag), "{security}: zeros");
                protector.protect(&mut b"trip".to_owned(), 0, &iv, &mut tag).unwrap();
                assert!(!verifier.verify(b"trap", iv.as_ref(), &tag), "{security}: altered");
                assert_eq!(verifier.verify(b"trip", iv.as_ref(), &tag), genuine, "{security}");
            }
        }
    }
}

#[test]
fn the_default_library_gives_openssls_tags_at_every_length_and_after_a_new_key() {
    for security in ["hmac-sha256-256", "aes-gmac-128"] {
        for key_len in [16, 32] {
            let key = key_file(&"ab".repeat(key_len));
            let (ours, credentials) = keyed(security, "rustcrypto", &key);
            let mut protector = ours.protector(&credentials).unwrap();
            let mut verifier = keyed(security, "openssl", &key).0.verifier(&credentials).unwrap();
            for length in 0..300 {
                let (mut message, mut tag) = (vec![length as u8; length], vec![0; ours.tag_len()]);
                let iv = protector.next_iv();
                protector.protect(&mut message, 0, &iv, &mut tag).unwrap();
                assert!(verifier.verify(&message, iv.as_ref(), &tag), "{security} {length}");
                protector.rekey(&vec![length as u8; key_len]).unwrap();
                verifier.rekey(&vec![length as u8; key_len]).unwrap();
            }
        }
    }
}

#[test]
fn senders_that_share_a_key_start_apart_and_count_up() {
    let (protection, credentials) = keyed("aes-gmac-128", "ring", &key_file(&"ab".repeat(16)));
    let mut seen = HashSet::new();
    for _ in 0..20 {
        let mut protector = protection.protector(&credentials).unwrap();
        let mut next = || u128::from_str_radix(&hex::encode(protector.next_iv()), 16).unwrap();
        let first = next();
        assert!(seen.insert(first >> 32), "two senders began within 2^32 of each other");
        assert_eq!([next(), next()], [first + 1, first + 2]);
    }
}

#[test]
fn a_hex_key_may_be_typed_as_tools_print_it() {
    let clean = "00112233445566778899aabbccddeeff";
    let tag = |text: &str| {
        let (protection, credentials) = keyed("hmac-sha256-128", "ring", &key_file(text));
        let (mut protector, mut tag) = (protection.protector(&credentials).unwrap(), [0; 16]);
        let iv = protector.next_iv();
        protector.protect(&mut b"trip".to_owned(), 0, &iv, &mut tag).unwrap();
        tag
    };
    for typed in [
        "00:11:22:33:44:55:66:77:88:99:AA:BB:CC:DD:EE:FF\r\n",
        "0x0011223344556677 8899aabbccddeeff\n",
    ] {
        assert_eq!(tag(typed), tag(clean));
    }
}

#[test]
fn impossible_keys_are_invalid_and_a_backends_gaps_are_unsupported() {
    let blamed = |settings: &[_], files: &Secrets| match resolve(settings, files).unwrap_err() {
        Objection::Invalid { key, .. } => key,
        Objection::Unsupported(_) => "unsupported",
    };
    let none = Secrets::new();
    assert_eq!(blamed(&[("security", "aes-gmac-128"), ("key_bits", "192")], &none), "key_bits");
    assert_eq!(blamed(&[("security", "rsa-pss"), ("key_bits", "256")], &none), "key_bits");
    assert_eq!(blamed(&[("security", "rsa-pss")], &key_file("00ff")), "key_file");
    let hmac_256 = [("security", "hmac-sha256-80"), ("key_bits", "256")];
    assert_eq!(blamed(&hmac_256, &key_file(&"00".repeat(16))), "key_bits");
    let ring_1024 = [("security", "rsa-pss"), ("key_bits", "1024"), ("backend", "ring")];
    assert_eq!(blamed(&ring_1024, &none), "unsupported");
}
