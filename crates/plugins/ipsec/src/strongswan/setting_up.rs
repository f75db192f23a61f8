//! The handshake pattern: each message finds the tunnel down, and begins by bringing it up.

use triptime_measure::{Heard, Identity, Instant, Nanos, Stage, Stopwatch};
use triptime_plugin::keys::DEADLINE;
use triptime_plugin::{
    Challenge, Endpoint, Evidence, GroupKey, Interest, Params, Publisher, Result, Secrets,
};

use super::Ike;
use super::charon::signpost;
use super::vici::Vici;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Tunnel {
    Down,
    /// For a message that is given up at this time.
    InUse(Instant),
    /// Its message is done.
    Spent,
}

/// A publisher that waits for IKE within `publish`, as nothing else can be done meanwhile.
pub(crate) struct SettingUp {
    publisher: Box<dyn Publisher>,
    /// The initiator's, and the responder's.
    gateways: [Vici; 2],
    ike: Ike,
    patience: Nanos,
    tunnel: Tunnel,
    set_ups: u64,
}

impl SettingUp {
    pub(crate) fn new(ike: Ike, params: &Params, publisher: Box<dyn Publisher>) -> Result<Self> {
        let gateways = [Vici::connect(&signpost(0))?, Vici::connect(&signpost(1))?];
        Ok(Self {
            publisher,
            gateways,
            ike,
            patience: params.get(&DEADLINE)?,
            tunnel: Tunnel::Spent,
            set_ups: 0,
        })
    }

    fn bring_up(&mut self) -> Result<()> {
        self.gateways[0].initiate()?;
        // In IKEv1 the initiator has the last word, and is done before the responder is.
        if self.ike.version == 1 {
            self.gateways[1].await_tunnel(true)?;
        }
        Ok(())
    }

    /// IKE's time is in the latency, and in none of the transport's stages.
    fn begin(&mut self, watch: &mut Stopwatch<'_>) -> Result<()> {
        self.bring_up()?;
        (self.tunnel, self.set_ups) =
            (Tunnel::InUse(watch.redivide() + self.patience), self.set_ups + 1);
        watch.enter(Stage(0));
        Ok(())
    }
}

impl Endpoint for SettingUp {
    fn resume(&mut self, afresh: bool) -> Result<()> {
        self.publisher.resume(afresh)
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let heard = self.publisher.poll(watch)?;
        match (self.tunnel, heard) {
            (Tunnel::InUse(_), Some(_)) => self.tunnel = Tunnel::Spent,
            (Tunnel::InUse(until), None) if watch.last() >= until => self.tunnel = Tunnel::Spent,
            // Not before a connection has been closed through it.
            (Tunnel::Spent, None) if self.publisher.is_ready() => {
                self.gateways.iter_mut().try_for_each(Vici::terminate)?;
                self.tunnel = Tunnel::Down;
                return Ok(Some(Heard::Other));
            }
            _ => {}
        }
        Ok(heard)
    }

    fn interest(&self) -> Interest<'_> {
        let own = match self.tunnel {
            Tunnel::InUse(until) => Some(until),
            Tunnel::Spent if self.publisher.is_ready() => Some(Instant::ORIGIN),
            Tunnel::Spent | Tunnel::Down => None,
        };
        let inner = self.publisher.interest();
        Interest { timer: own.into_iter().chain(inner.timer).min(), ..inner }
    }

    /// Other cells may share the gateways, and expect the tunnel up.
    fn park(&mut self) -> Result<u64> {
        if self.tunnel == Tunnel::Down {
            self.bring_up()?;
        }
        self.tunnel = Tunnel::Spent;
        self.publisher.park()
    }

    fn evidence(&self) -> Evidence {
        let mut evidence = self.publisher.evidence();
        evidence.details.insert("tunnel_set_ups".into(), self.set_ups.into());
        evidence
    }

    fn install(&mut self, key: GroupKey) -> Result<()> {
        self.publisher.install(key)
    }

    fn session_keys(&self) -> Secrets {
        self.publisher.session_keys()
    }
}

impl Publisher for SettingUp {
    fn is_ready(&self) -> bool {
        self.tunnel == Tunnel::Down && self.publisher.is_ready()
    }

    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.begin(watch)?;
        self.publisher.publish(watch)
    }

    fn expect_challenge(&mut self) {
        self.publisher.expect_challenge();
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.begin(watch)?;
        self.publisher.challenge(challenge, watch)
    }
}
