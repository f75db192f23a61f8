//! The fuzz target's body. It reaches the parsers behind the encryption too.

use std::sync::{Arc, LazyLock};

use triptime_pki::KeyKind;
use triptime_time::{Instant, Nanos};

use crate::isakmp::{Message, Payloads};
use crate::policy::Policy;
use crate::proposal::Suite;
use crate::{Credentials, LabAuthority, MemberEvent, Result, Simulation, Stream};

/// The server's and a member's.
static CREDENTIALS: LazyLock<[Arc<Credentials>; 2]> = LazyLock::new(|| {
    let authority = LabAuthority::new(KeyKind::EcdsaP256).expect("an authority");
    [LabAuthority::SERVER, LabAuthority::MEMBER]
        .map(|name| authority.credentials(name).expect("a certificate"))
});

/// The ten of a registration, a push, and its acknowledgement.
const DATAGRAMS: u8 = 12;

/// If the first octet is the number of a datagram in a genuine exchange, the rest is a mask that is laid
/// over it. Otherwise the rest goes to every parser.
pub fn fuzz(input: &[u8]) {
    match input {
        [number @ ..DATAGRAMS, mask @ ..] => alter(*number, mask).expect("a simulation runs"),
        [_, first, octets @ ..] => parse(*first, octets).expect("a member has settings"),
        _ => {}
    }
}

fn alter(number: u8, mask: &[u8]) -> Result<()> {
    let [of_server, of_member] = CREDENTIALS.clone();
    let server = Simulation::server_settings(of_server, Nanos::seconds(10), true)?;
    let mut simulation = Simulation::new(server, [Simulation::member_settings(of_member)?])?;
    let mut numbers = 0..;
    simulation.run_until(Instant::seconds(45), |flight| {
        if numbers.next() == Some(u32::from(number)) {
            flight.datagram.iter_mut().zip(mask).for_each(|(octet, by)| *octet ^= by);
        }
        true
    })?;
    let current = simulation.server.current_key(0);
    let mut events = std::iter::from_fn(|| simulation.members[0].take_event());
    let has_current = events.any(|event| {
        matches!(event, MemberEvent::Key(key) if key.id == current.id && key.expose() == current.expose())
    });
    assert!(has_current, "one altered datagram has kept a member from its key");
    Ok(())
}

fn parse(first: u8, octets: &[u8]) -> Result<()> {
    let settings = Simulation::member_settings(CREDENTIALS[1].clone())?;
    Message::decode(octets).and_then(Message::clear_payloads).ok();
    Suite::choose(octets, |_| true).ok();
    if let Ok(Some(stream)) = Stream::from_identity(octets) {
        assert_eq!(stream.identity()[4..], octets[4..stream.identity().len()]);
    }
    let Ok(payloads) = Payloads::decode(first, octets) else { return Ok(()) };
    payloads.notified_error();
    payloads.sequence().ok();
    if let [(_, sa), (_, download), ..] = payloads.list[..] {
        let policy = Policy::decode(sa, &settings.stream, settings.algorithm, Instant::seconds(1));
        let keys =
            policy.and_then(|policy| policy.complete(download)).map(|download| download.keys);
        assert!(
            keys.iter().flatten().all(|key| key.expose().len() == settings.algorithm.key_len())
        );
    }
    Ok(())
}
