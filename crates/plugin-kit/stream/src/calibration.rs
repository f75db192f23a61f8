//! TLS between two sessions in memory, for `triptime calibrate`.

use triptime_measure::{Clock, Nanos, Work, WorkTimer};
use triptime_plugin::{Calibration, Error, Rehearsal, Result, Scheme, Secrets};
use triptime_sys::clock::SystemClock;
use triptime_tls::{Context, LONGEST_RECORD, Policy, Role, Session};

/// No handshake has more flights than this.
const MOST_FLIGHTS: usize = 8;

/// Times TLS records and handshakes.
pub struct TlsCalibration;

impl Calibration for TlsCalibration {
    fn usual_schemes(&self) -> Result<Vec<Scheme>> {
        Ok(Policy::usual_schemes())
    }

    fn usual_sizes(&self) -> &'static [usize] {
        &[16, 1500, LONGEST_RECORD]
    }

    fn longest(&self, _: &Scheme) -> usize {
        LONGEST_RECORD
    }

    fn knows(&self, scheme: &Scheme) -> bool {
        matches!(Policy::of_scheme(scheme), Ok(Some(_)))
    }

    fn rehearse(&self, scheme: &Scheme, octets: usize) -> Result<Box<dyn Rehearsal>> {
        let (policy, params) =
            Policy::of_scheme(scheme)?.ok_or(Error::NotReady("the scheme is not TLS"))?;
        let credentials = Policy::credentials(&params, &Secrets::new())?;
        let context = |role| Context::new(&policy, role, &credentials, false);
        let handshakes =
            Handshakes { contexts: [context(Role::Client)?, context(Role::Server)?], policy };
        // The first handshake is a full one, and leaves a session to resume.
        let (mut sessions, _) = handshakes.shake(&SystemClock::new()?)?;
        if scheme.has_size() {
            let message = vec![0x5a; octets];
            return Ok(Box::new(Records {
                sessions,
                message,
                wire: Vec::new(),
                plain: Vec::new(),
            }));
        }
        close(&mut sessions);
        Ok(Box::new(handshakes))
    }
}

/// A session that is not closed in good order cannot be resumed.
fn close(sessions: &mut [Session; 2]) {
    sessions.iter_mut().for_each(|session| session.close(&mut Vec::new()));
}

struct Handshakes {
    policy: Policy,
    /// The client's, then the server's.
    contexts: [Context; 2],
}

impl Handshakes {
    /// Returns both sessions, and the time that each took.
    fn shake(&self, clock: &dyn Clock) -> Result<([Session; 2], [Nanos; 2])> {
        let (mut sessions, mut times) = ([None, None], [Nanos(0); 2]);
        let mut flight = Vec::new();
        for side in (0..MOST_FLIGHTS).map(|number| number % 2) {
            let (arrived, began) = (std::mem::take(&mut flight), clock.now());
            let session = match &mut sessions[side] {
                Some(session) => session,
                none => none.insert(self.contexts[side].session()?),
            };
            let was_ready = session.is_ready();
            session.receive(&arrived, &mut Vec::new(), &mut flight)?;
            times[side] += if was_ready { Nanos(0) } else { began.until(clock.now()) };
        }
        match sessions {
            [Some(client), Some(server)] if client.is_ready() && server.is_ready() => {
                Ok(([client, server], times))
            }
            _ => Err(Error::Broken("a TLS handshake did not end".into())),
        }
    }
}

impl Rehearsal for Handshakes {
    fn send(&mut self, clock: &dyn Clock) -> Result<()> {
        let (mut sessions, times) = self.shake(clock)?;
        for (session, time) in sessions.iter().zip(times) {
            clock.finish_work(session.handshake_work().on(0), clock.now() - time);
        }
        let negotiated = sessions[0]
            .negotiated()
            .ok_or(Error::NotReady("TLS does not say what it negotiated"))?;
        close(&mut sessions);
        Ok(self.policy.confirm(&negotiated, false)?)
    }

    fn receive(&mut self, _: &dyn Clock) -> Result<()> {
        Ok(())
    }
}

struct Records {
    /// The sender's, then the receiver's.
    sessions: [Session; 2],
    message: Vec<u8>,
    wire: Vec<u8>,
    plain: Vec<u8>,
}

impl Rehearsal for Records {
    fn send(&mut self, clock: &dyn Clock) -> Result<()> {
        self.wire.clear();
        let mut timer = WorkTimer::start(clock);
        self.sessions[0].send(&self.message, &mut self.wire)?;
        timer.charge(Work::Protect.on(self.message.len()));
        Ok(())
    }

    fn receive(&mut self, clock: &dyn Clock) -> Result<()> {
        self.plain.clear();
        let mut timer = WorkTimer::start(clock);
        self.sessions[1].receive(&self.wire, &mut self.plain, &mut Vec::new())?;
        timer.charge(Work::Verify.on(self.message.len()));
        if self.plain != self.message {
            return Err(Error::Broken("a TLS record did not arrive whole".into()));
        }
        Ok(())
    }
}
