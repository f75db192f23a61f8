//! Passwords and signed times in the association.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use triptime_measure::{Refusal, VirtualClock};
use triptime_mms::{Authenticator, Calling, Client, Server, SharedIed, Signing};
use triptime_stream::Fault;

use crate::bench::Pki;
use crate::pair::feed;

pub(crate) fn password(text: &str) -> Authenticator {
    Authenticator::Password(text.as_bytes().to_vec().into())
}

/// `own` has the end's certificate, and `trusted` the file that it trusts.
fn signing(
    own: &Pki,
    end: &str,
    (trusted, anchor): (&Pki, &str),
    minutes_ahead: i64,
) -> Authenticator {
    let read = |pki: &Pki, name: String| std::fs::read(pki.path().join(name)).unwrap();
    let files = [
        read(own, format!("{end}.pem")),
        read(own, format!("{end}.key")),
        read(trusted, anchor.into()),
    ];
    let clock = move || Timestamp::now() + SignedDuration::from_mins(minutes_ahead);
    Authenticator::Certificate(
        Signing::new(&files[0], &files[1], &files[2]).unwrap().with_clock(clock).into(),
    )
}

fn device(authenticator: Authenticator) -> SharedIed {
    SharedIed { authenticator: authenticator.into(), ..SharedIed::default() }
}

/// Returns all that the client sent, after `edit` has had its association request.
fn associate(
    client: impl Into<Arc<Authenticator>>,
    device: &SharedIed,
    edit: fn(&mut [u8]),
) -> Result<Vec<u8>, Fault> {
    let mut client = Client::new(Calling::authenticated(client.into()));
    let (mut server, mut up, mut all) = (Server::new(device.clone()), Vec::new(), Vec::new());
    client.open(&mut up);
    while !client.is_associated() {
        let mut down = Vec::new();
        all.extend(&up);
        feed(&mut server, &std::mem::take(&mut up), &mut down, &VirtualClock::default())?;
        client.receive(&down, &mut up)?;
        edit(&mut up);
    }
    Ok(all)
}

#[track_caller]
fn assert_refused(outcome: Result<Vec<u8>, Fault>, why: &str) {
    let fault = outcome.unwrap_err();
    assert!(fault.cause == Refusal::Untrusted && fault.text.ends_with(why), "{fault:?}");
}

#[test]
fn only_the_right_password_is_accepted() {
    let device = device(password("s3cret"));
    assert!(associate(password("s3cret"), &device, |_| ()).is_ok());
    for wrong in ["S3cret", "s3cre", "s3cret "] {
        assert_refused(
            associate(password(wrong), &device, |_| ()),
            "the client's password is wrong",
        );
    }
    assert_refused(associate(Authenticator::None, &device, |_| ()), "the client sent no password");
}

#[test]
fn a_signed_time_must_be_trusted_genuine_recent_and_new() {
    let (ours, foreign) = (Pki::new(), Pki::new());
    let (authority, untouched): (_, fn(&mut [u8])) = ((&ours, "ca.pem"), |_| ());
    let device = device(signing(&ours, "server", authority, 0));
    let client = Arc::new(signing(&ours, "client", (&ours, "server.pem"), 9));
    // These are quicker than the time's resolution.
    let recordings =
        Vec::from_iter((0..5).map(|_| associate(client.clone(), &device, untouched).unwrap()));
    let replayed = feed(
        &mut Server::new(device.clone()),
        &recordings[0],
        &mut Vec::new(),
        &VirtualClock::default(),
    );
    assert_refused(replayed.map(|_| Vec::new()), "its time has been used before");

    let alter_signature: fn(&mut [u8]) = |request| {
        let header = request.windows(4).rposition(|octets| octets == [0x82, 0x82, 1, 0]);
        header.into_iter().for_each(|at| request[at + 100] ^= 1);
    };
    assert_refused(associate(client, &device, alter_signature), "its signature is wrong");
    for (client, why) in [
        (signing(&ours, "client", authority, 11), "its time is more than 10 minutes off"),
        (signing(&ours, "client", authority, -11), "its time is more than 10 minutes off"),
        (password("s3cret"), "the peer did not authenticate with a certificate"),
        (signing(&foreign, "client", authority, 0), ""),
    ] {
        assert_refused(associate(client, &device, untouched), why);
    }

    let wary = signing(&ours, "client", (&foreign, "ca.pem"), 0);
    assert!(
        associate(wary, &device, untouched)
            .unwrap_err()
            .text
            .contains("CN=triptime server\" is refused")
    );
    let wary = signing(&ours, "client", authority, 0);
    assert_refused(
        associate(wary, &SharedIed::default(), untouched),
        "did not authenticate with a certificate",
    );
}
