use triptime_measure::{Identity, Stopwatch};
use triptime_plugin::keys::{PATTERN, Pattern};
use triptime_plugin::{Credentials, Key, Kind, Params};
use triptime_stream::{
    Dialogue, ENCODE, Family, Fault, Phase, Progress, Protocol, Role, Step, USUAL_SIZE,
};

/// `transport = "tcp"`: numbered messages of a fixed size, in the clear or in TLS. It is the floor
/// under MMS.
pub struct Tcp;

impl Family for Tcp {
    const NAME: &'static str = "tcp";
    const SUMMARY: &'static str = "Numbered messages over TCP or TLS: the floor under MMS";
    const SIZE: Key = Key::new(
        triptime_plugin::names::SIZE,
        Kind::Integer(16, 65_536),
        "Octets in a message. By default 128",
    );
    const PORTS: [u16; 2] = [61_850, 62_351];
    const HANDSHAKE_STAGES: &'static [&'static str] = &["tcp", "tls", "confirmation"];

    fn protocol(
        params: &Params,
        _: Role,
        _: &Credentials,
    ) -> triptime_plugin::Result<Box<dyn Protocol>> {
        let server_sends = matches!(params.get(&PATTERN)?, Pattern::OneWay | Pattern::Throughput);
        Ok(Box::new(Messages {
            size: params.find(&Self::SIZE).unwrap_or(USUAL_SIZE),
            server_sends,
        }))
    }
}

struct Messages {
    size: usize,
    server_sends: bool,
}

impl Protocol for Messages {
    fn dialogue(&self, role: Role, _: usize) -> Box<dyn Dialogue> {
        let echoes = role == Role::Server && !self.server_sends;
        Box::new(Numbered { role, size: self.size, echoes, phase: Phase::Opening })
    }
}

struct Numbered {
    role: Role,
    size: usize,
    echoes: bool,
    phase: Phase,
}

impl Dialogue for Numbered {
    /// The server confirms with one octet. Without it, a TLS 1.3 client would count a handshake as
    /// over before the server had looked at its certificate.
    fn begin(&mut self, out: &mut Vec<u8>) {
        if self.role == Role::Server {
            out.push(0);
            self.phase = Phase::Ready;
        }
    }

    fn step(
        &mut self,
        input: &[u8],
        out: &mut Vec<u8>,
        watch: &mut Stopwatch<'_>,
    ) -> Result<Option<Step>, Fault> {
        if self.phase == Phase::Opening {
            self.phase = Phase::Ready;
            return Ok(Some(Step { used: 1, progress: None }));
        }
        let Some(number) = input.get(..self.size).and_then(<[u8]>::first_chunk) else {
            return Ok(None);
        };
        if self.echoes {
            watch.enter(ENCODE);
            out.extend_from_slice(&input[..self.size]);
        }
        Ok(Some(Step {
            used: self.size,
            progress: Some(Progress::Whole(Identity(u64::from_be_bytes(*number)))),
        }))
    }

    fn initiate(
        &mut self,
        identity: Identity,
        out: &mut Vec<u8>,
        _: &mut Stopwatch<'_>,
    ) -> Result<(), Fault> {
        let end = out.len() + self.size;
        out.extend(identity.0.to_be_bytes());
        out.resize(end, 0);
        Ok(())
    }

    fn leave(&mut self, _: &mut Vec<u8>) {
        self.phase = Phase::Over;
    }

    fn phase(&self) -> Phase {
        self.phase
    }
}
