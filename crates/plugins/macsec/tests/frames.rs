//! IEEE's vectors, the replay window, and an exchange with Linux's own MACsec.
#![cfg(test)]

use std::process::Command;

use proptest::prelude::*;
use triptime_macsec::{
    Association, AssociationKey, ChannelId, CipherSuite, ProtectError, Settings,
};
use triptime_measure::Refusal;
use triptime_sys::packet::Port;
use triptime_testkit::stdout_of;
use triptime_testkit::uml::Uml;

const KEY: &str = "AD7A2BD03EAC835A6F620FDCB506B345";
const SALT: &str = "E630E81A48DE86A21C66FA6D";
const CHANNEL: &str = "12153524C0895E81";
const SHORT_CHANNEL: u32 = 0x7a30_c118;
const ADDRESSES: &str = "D609B1F056637A0D46DF998D";

fn octets(text: &str) -> Vec<u8> {
    hex::decode(text.replace(' ', "")).unwrap()
}

fn settings(key_bits: usize, has_extended_numbers: bool, encrypts: bool) -> Settings {
    let suite = CipherSuite { key_bits, has_extended_numbers };
    Settings { suite, encrypts, vlan_in_clear: false, replay_window: 0, rekey_every: None }
}

fn association(settings: Settings, channel: &str, short_channel: u32) -> Association {
    let key = octets(KEY).repeat(settings.suite.key_bits / 128).into();
    let key = AssociationKey { number: 2, key, salt: octets(SALT).try_into().unwrap() };
    Association::new(settings, &key, ChannelId(octets(channel).try_into().unwrap()), short_channel)
        .unwrap()
}

/// A sender and its receiver, whose first frame has this number.
fn pair(settings: Settings, first: u64) -> [Association; 2] {
    [(); 2].map(|()| association(settings, CHANNEL, SHORT_CHANNEL).continuing_at(first))
}

fn secured(sender: &mut Association, plain: &[u8]) -> Vec<u8> {
    let mut frame = plain.to_vec();
    sender.protect(&mut frame).unwrap();
    frame
}

/// From Randall's "MACsec GCM-AES Test Vectors" (2011), and from Annex C of IEEE 802.1AEbw.
#[test]
fn it_gives_the_published_vectors() {
    let data =
        |last: u8, ending: u8| [vec![8, 0], (0x0f..=last).collect(), vec![0, ending]].concat();
    let encrypted = "701AFA1CC039C0D765128A665DAB69243899BF7318CCDC81C9931DA17FBE8EDD7D17CB8B4C26FC81E3284F2B7FBA713D";
    for (settings, number, plain, control, sent, check_value) in [
        (
            settings(128, false, false),
            0xb2c2_8465,
            data(0x34, 1),
            "222A",
            data(0x34, 1),
            "F09478A9B09007D06F46E9B6A1DA25DD",
        ),
        (
            settings(128, true, false),
            0xb0df_459c_b2c2_8465,
            data(0x34, 1),
            "222A",
            data(0x34, 1),
            "17FE1981EBDD4AFC5062697E8BAA0C23",
        ),
        (
            settings(128, false, true),
            0xb2c2_8465,
            data(0x3a, 2),
            "2E00",
            octets(encrypted),
            "4F8D55E7D3F06FD5A13C0C29B9D5B880",
        ),
    ] {
        let [mut sender, mut receiver] = pair(settings, number);
        let plain = [octets(ADDRESSES), plain].concat();
        let mut frame = secured(&mut sender, &plain);
        assert_eq!(
            frame,
            [
                octets(&format!("{ADDRESSES} 88E5 {control} B2C28465 {CHANNEL}")),
                sent,
                octets(check_value)
            ]
            .concat()
        );
        assert_eq!((receiver.verify(&mut frame), frame), (Ok(()), plain));
    }
}

#[test]
fn a_frame_further_behind_than_the_window_is_stale() {
    for (replay_window, accepted) in [(0, [false; 3]), (2, [false, true, true])] {
        let [mut sender, mut receiver] =
            pair(Settings { replay_window, ..settings(128, false, false) }, 1);
        let frames = [(); 3].map(|()| secured(&mut sender, &[1; 60]));
        assert_eq!(receiver.verify(&mut frames[2].clone()), Ok(()));
        let expected =
            accepted.map(|is_accepted| if is_accepted { Ok(()) } else { Err(Refusal::Stale) });
        assert_eq!(frames.map(|mut frame| receiver.verify(&mut frame)), expected);
    }
}

#[test]
fn extended_numbers_pass_32_bits_where_plain_ones_end() {
    let last = u64::from(u32::MAX);
    let [mut sender, mut receiver] = pair(settings(256, true, true), last - 1);
    (0..4).for_each(|_| assert_eq!(receiver.verify(&mut secured(&mut sender, &[1; 60])), Ok(())));
    let [mut sender, _] = pair(settings(256, false, true), last);
    assert_eq!(
        [(); 2].map(|()| sender.protect(&mut vec![1; 60])),
        [Ok(()), Err(ProtectError::NumbersUsedUp)]
    );
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    #[test]
    fn a_frame_comes_out_as_it_went_in_and_no_other_is_accepted(
        [is_long_key, is_extended, encrypts, vlan_in_clear, is_tagged] in any::<[bool; 5]>(),
        payload in prop_oneof![0..60usize, 0..=1500usize],
        damage in any::<prop::sample::Index>(),
        bit in 0..8u8,
    ) {
        let settings = Settings { vlan_in_clear, ..settings(if is_long_key { 256 } else { 128 }, is_extended, encrypts) };
        let [mut sender, mut receiver] = pair(settings, 1);
        let header = format!("{ADDRESSES} {} 88B8", if is_tagged { "8100 8005" } else { "" });
        let plain = [octets(&header), vec![0x5a; payload]].concat();
        let mut frame = secured(&mut sender, &plain);
        prop_assert_eq!(frame.len(), plain.len() + 32);

        let place = damage.index(frame.len());
        let is_unprotected = vlan_in_clear && is_tagged && (14..16).contains(&place);
        let mut damaged = frame.clone();
        damaged[place] ^= 1 << bit;
        prop_assert!(is_unprotected || receiver.verify(&mut damaged).is_err());
        prop_assert!(receiver.verify(&mut frame[..place].to_vec()).is_err());
        prop_assert_eq!(receiver.verify(&mut plain.clone()), Err(Refusal::Unsigned));

        // Ethernet pads a short frame.
        frame.resize(frame.len().max(60), 0);
        prop_assert_eq!((receiver.verify(&mut frame), frame), (Ok(()), plain));
    }
}

const IN_GUEST: &str = "TRIPTIME_IN_GUEST";
const LINUX_CHANNEL: &str = "0200000000070001";

/// The test runs itself again in a guest kernel, which has the module.
#[test]
fn it_exchanges_goose_with_linux() {
    if std::env::var_os(IN_GUEST).is_none() {
        let Some(uml) = Uml::find() else { return };
        let own = std::env::current_exe().unwrap();
        let command =
            format!("{IN_GUEST}=1 '{}' --exact it_exchanges_goose_with_linux", own.display());
        return uml.boot(tempfile::tempdir().unwrap().path(), &command, 0);
    }
    for (key_bits, encrypts) in [(128, false), (128, true), (256, true)] {
        exchange_with_linux(
            settings(key_bits, false, encrypts),
            &format!("gcm-aes-{key_bits}"),
            "pn 1",
        );
        exchange_with_linux(
            settings(key_bits, true, encrypts),
            &format!("gcm-aes-xpn-{key_bits}"),
            &format!("xpn 1 salt {SALT} ssci SSCI"),
        );
    }
}

fn exchange_with_linux(settings: Settings, cipher: &str, numbering: &str) {
    let key = format!("on key 01 {}", KEY.repeat(settings.suite.key_bits / 128));
    let [sending, receiving] =
        ["1", "2"].map(|short_channel| numbering.replace("SSCI", short_channel));
    let encrypt = if settings.encrypts { "on" } else { "off" };
    let script = format!(
        "ip link add ours type veth peer name theirs
         ip link add link theirs secured type macsec sci {LINUX_CHANNEL} cipher {cipher} encrypt {encrypt} encodingsa 2 replay on window 0
         ip macsec add secured tx sa 2 {sending} {key}
         ip macsec add secured rx sci {CHANNEL}
         ip macsec add secured rx sci {CHANNEL} sa 2 {receiving} {key}
         for link in ours theirs secured; do ip link set $link up; done"
    );
    stdout_of(
        Command::new("sh").args(["-ec", &script]).env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"),
    );
    let [wire, linux] = ["ours", "secured"].map(|interface| Port::open(interface).unwrap());
    let mut sender = association(settings, CHANNEL, 2);
    let mut receiver = association(settings, LINUX_CHANNEL, 1);
    let goose = |number: u8| {
        [octets("010CCD010001 020000000009 88B8 0001 0048 0000 0000"), vec![number; 64]].concat()
    };
    // The link takes a moment to come up, and Linux sends frames of its own.
    let wait_for =
        |port: &Port, send: &mut dyn FnMut(), take: &mut dyn FnMut(&mut Vec<u8>) -> bool| {
            let mut frames = (0..200).flat_map(|_| {
                send();
                std::thread::sleep(std::time::Duration::from_millis(20));
                Vec::from_iter(std::iter::from_fn(|| {
                    let mut frame = Vec::new();
                    port.receive(|arrival| arrival.encode(&mut frame)).map(|()| frame)
                }))
            });
            assert!(frames.any(|mut frame| take(&mut frame)), "{cipher}, encryption {encrypt}");
        };
    wait_for(&linux, &mut || wire.send(&secured(&mut sender, &goose(1))).unwrap(), &mut |frame| {
        *frame == goose(1)
    });
    wait_for(&wire, &mut || linux.send(&goose(2)).unwrap(), &mut |frame| {
        receiver.verify(frame).is_ok() && *frame == goose(2)
    });
    stdout_of(
        Command::new("sh")
            .args(["-c", "ip link delete ours"])
            .env("PATH", "/usr/sbin:/usr/bin:/sbin:/bin"),
    );
}
