//! What the MMS targets share.

use triptime_measure::{Clock, Nanos, Stopwatch, VirtualClock};
use triptime_mms::{Client, Server, SharedIed};
use triptime_stream::{Dialogue, Fault};
use triptime_wire::iso::cotp::{self, TpduSize};
use triptime_wire::iso::presentation::{self, Contexts};
use triptime_wire::iso::session::{self, Kind};

/// An input as a peer's octets, and whether they follow a genuine association. If its first octet is
/// TPKT's, it is the whole stream. Otherwise it is MMS PDUs, each after an octet with its length.
pub fn as_stream(mut input: &[u8]) -> (Vec<u8>, bool) {
    if input.first() == Some(&3) {
        return (input.into(), false);
    }
    let mut stream = Vec::new();
    while let Some((&len, rest)) = input.split_first() {
        let pdu;
        (pdu, input) = rest.split_at(rest.len().min(len.into()));
        let data = |out: &mut Vec<u8>| {
            presentation::encode_data(out, Contexts::USUAL.mms, |out| out.extend(pdu))
        };
        cotp::encode_data(&mut stream, TpduSize::LARGEST, |out| {
            session::encode(out, Kind::Data, data)
        });
    }
    (stream, true)
}

/// A client that has called, and a server. With `associated`, they have gone on until they are.
pub fn pair(associated: bool, clock: &VirtualClock) -> (Client, Server) {
    let (mut client, mut server) = (Client::default(), Server::new(SharedIed::default()));
    let mut asked = Vec::new();
    client.open(&mut asked);
    while associated && !client.is_associated() {
        let answer =
            serve(&mut server, &std::mem::take(&mut asked), clock).expect("our own client");
        client.receive(&answer, &mut asked).expect("our own server");
    }
    (client, server)
}

/// What the server says to `stream`, while time passes.
pub fn serve(
    server: &mut Server,
    mut stream: &[u8],
    clock: &VirtualClock,
) -> Result<Vec<u8>, Fault> {
    let (mut out, watch) = (Vec::new(), || Stopwatch::polling(clock, clock.now()));
    while let Some(step) = server.step(stream, &mut out, &mut watch())? {
        stream = &stream[step.used..];
        clock.advance(Nanos::millis(100));
        if server.timer().is_some_and(|due| due <= clock.now()) {
            server.tick(&mut out, &mut watch())?;
        }
    }
    Ok(out)
}
