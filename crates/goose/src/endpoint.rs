//! The two ends of a cell on their link.

use anyhow::Result;
use serde_json::json;
use triptime_crypto::Protector;
use triptime_layer2::Link;
use triptime_measure::{Heard, Identity, Stopwatch};
use triptime_transport::keys::Pattern;
use triptime_transport::{Challenge, Endpoint, Evidence, Interest, Publisher, Setup, Site};

use crate::ENCODE;
use crate::publication::Publication;
use crate::settings::Settings;
use crate::stream::{Direction, Stream};
use crate::subscription::Subscription;

/// What both ends are made from.
struct Opening<'a> {
    setup: &'a Setup,
    settings: Settings,
    link: Link,
}

impl<'a> Opening<'a> {
    fn new(setup: &'a Setup, site: &mut Site) -> Result<Self> {
        let settings = Settings::read(&setup.params)?;
        let link = Link::open(&settings.addressing, site)?;
        Ok(Self { setup, settings, link })
    }

    fn is_round_trip(&self) -> bool {
        self.settings.pattern == Pattern::RoundTrip
    }

    fn publication(&self, direction: Direction) -> Result<Publication> {
        let protector = self.settings.protection.map(|it| it.protector(&self.setup.credentials));
        let stream = Stream::new(&self.settings, self.setup.stream, direction);
        Ok(Publication::new(&self.settings, stream, self.link.header(), protector.transpose()?))
    }

    fn subscription(&self, direction: Direction) -> Result<Subscription> {
        let verifier = self.settings.protection.map(|it| it.verifier(&self.setup.credentials));
        let stream = Stream::new(&self.settings, self.setup.stream, direction);
        Ok(Subscription::new(&self.settings, stream, verifier.transpose()?))
    }
}

fn retransmit(publication: &mut Publication, link: &Link, watch: &mut Stopwatch<'_>) -> Result<()> {
    publication.repeat(watch)?.map_or(Ok(()), |frame| link.send(frame))
}

/// The publisher. In a round trip it also subscribes to the echoes.
pub(crate) struct Sender {
    link: Link,
    publication: Publication,
    echoes: Option<Subscription>,
    impostor: Option<Protector>,
}

impl Sender {
    pub(crate) fn open(setup: &Setup, site: &mut Site) -> Result<Self> {
        let opening = Opening::new(setup, site)?;
        Ok(Self {
            publication: opening.publication(Direction::Out)?,
            echoes: opening
                .is_round_trip()
                .then(|| opening.subscription(Direction::Back))
                .transpose()?,
            impostor: opening
                .settings
                .protection
                .map(|it| it.impostor(&setup.credentials))
                .transpose()?,
            link: opening.link,
        })
    }
}

impl Endpoint for Sender {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.echoes.iter_mut().for_each(Subscription::resume);
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if let Some(echoes) = &mut self.echoes
            && let Some(heard) = self.link.receive(|frame| Some(echoes.receive(frame, watch)?.0))
        {
            return Ok(Some(heard));
        }
        retransmit(&mut self.publication, &self.link, watch)?;
        Ok(None)
    }

    fn interest(&self) -> Interest<'_> {
        let readable = self.echoes.is_some().then(|| self.link.readable());
        Interest { readable, timer: self.publication.next_repeat() }
    }

    fn park(&mut self) -> Result<u64> {
        self.publication.fall_silent();
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        let mut evidence = self.echoes.as_ref().map(Subscription::evidence).unwrap_or_default();
        evidence.insert("wire_bytes".into(), json!(self.publication.frame().len()));
        evidence.insert("retransmissions".into(), json!(self.publication.retransmissions));
        evidence
    }
}

impl Publisher for Sender {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.link.send(self.publication.change(watch)?)?;
        Ok(Identity(self.publication.st_num().0.into()))
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.link.send(&self.publication.forge(challenge, self.impostor.as_mut(), watch)?)?;
        // Not a replay's own stNum: its original may still be on the way, and would pass for it.
        Ok(Identity(self.publication.st_num().next().0.into()))
    }
}

/// The subscriber. In a round trip it also publishes the echoes.
pub(crate) struct Receiver {
    link: Link,
    subscription: Subscription,
    echoes: Option<Publication>,
}

impl Receiver {
    pub(crate) fn open(setup: &Setup, site: &mut Site) -> Result<Self> {
        let opening = Opening::new(setup, site)?;
        let echoes =
            opening.is_round_trip().then(|| opening.publication(Direction::Back)).transpose()?;
        Ok(Self {
            subscription: opening.subscription(Direction::Out)?,
            echoes: echoes.map(Publication::copying),
            link: opening.link,
        })
    }
}

impl Endpoint for Receiver {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.subscription.resume();
        self.link.resume()
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        let arrival = self.link.receive(|frame| {
            let (heard, new_state) = self.subscription.receive(frame, watch)?;
            let (Some(ping), Some(echoes)) = (new_state, &mut self.echoes) else {
                return Some(Ok(heard));
            };
            watch.enter(ENCODE);
            Some(echoes.echo(&ping, watch).and_then(|frame| self.link.send(frame)).map(|()| heard))
        });
        if let (None, Some(echoes)) = (&arrival, &mut self.echoes) {
            retransmit(echoes, &self.link, watch)?;
        }
        arrival.transpose()
    }

    fn interest(&self) -> Interest<'_> {
        let timer = self.echoes.as_ref().and_then(Publication::next_repeat);
        Interest { readable: Some(self.link.readable()), timer }
    }

    fn park(&mut self) -> Result<u64> {
        self.echoes.iter_mut().for_each(Publication::fall_silent);
        self.link.park()
    }

    fn evidence(&self) -> Evidence {
        self.subscription.evidence()
    }
}
