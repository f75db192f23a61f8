use std::mem;

use anyhow::Result;
use triptime_crypto::{COMPUTATION_KEYS, Iv, Pass, Primitive, Protection, Protector, Verifier};
use triptime_measure::{Heard, Identity, Refusal, Stage, Stopwatch};
use triptime_transport::keys::Pattern;
use triptime_transport::{
    Challenge, Credentials, Emission, Endpoint, Evidence, Interest, Key, Kind, Objection, Params,
    Profile, Publisher, Role, Secrets, Setup, Site, Standing, Transport, Value,
};

const SIZE: Key =
    Key::new("size", Kind::Integer(1, 65_536), "Octets in the message. By default 128");

const VERIFY: Stage = Stage(1);

/// `transport = "crypto"`: protects a message and verifies it on one thread. It needs no namespaces
/// and no network, so it runs on a device's own processor.
pub struct Crypto;

impl Transport for Crypto {
    fn name(&self) -> &'static str {
        "crypto"
    }

    fn summary(&self) -> &'static str {
        "Protecting and verifying alone, without a network"
    }

    fn keys(&self) -> Vec<Key> {
        [&COMPUTATION_KEYS[..], &[SIZE]].concat()
    }

    fn patterns(&self) -> &'static [Pattern] {
        &[Pattern::OneWay]
    }

    fn stages(&self, _: Pattern) -> &'static [&'static str] {
        &["protect", "verify"]
    }

    fn is_networked(&self) -> bool {
        false
    }

    fn libraries(&self) -> Vec<(&'static str, String)> {
        triptime_crypto::libraries()
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<Profile, Objection> {
        params.default_to(&SIZE, Value::Integer(128));
        if let Some(primitive) = Primitive::resolve(params)? {
            let standing = Some(Standing::default());
            return Ok(Profile { weak: primitive.weakness(), standing, ..Profile::default() });
        }
        let protection = Protection::resolve(params, files)?;
        Ok(Profile {
            weak: protection.and_then(|it| it.weakness()),
            standing: protection.map(|it| it.standing()),
            challenges: &[Challenge::Altered, Challenge::WrongKey],
            ..Profile::default()
        })
    }

    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Protection::credentials(params, files)
    }

    fn emission(&self, _: &Params, _: Role, _: f64) -> Result<Option<Emission>> {
        Ok(Some(Emission::default()))
    }

    fn publisher(&self, setup: &Setup, _: &mut Site) -> Result<Box<dyn Publisher>> {
        let work = match (Primitive::read(&setup.params)?, Protection::read(&setup.params)?) {
            (Some(primitive), _) => Work::Primitive(primitive, primitive.prepare()?),
            (None, Some(protection)) => {
                Work::Scheme(Keyed::new(&protection, &setup.credentials)?.into())
            }
            (None, None) => Work::Nothing,
        };
        let message = vec![0x5a; setup.params.get(&SIZE)?];
        Ok(Box::new(Loop { work, message, counter: 0, waiting: false }))
    }
}

struct Keyed {
    protector: Protector,
    impostor: Protector,
    verifier: Verifier,
    iv: Iv,
    tag: Vec<u8>,
}

impl Keyed {
    fn new(protection: &Protection, credentials: &Credentials) -> Result<Self> {
        let mut protector = protection.protector(credentials)?;
        Ok(Self {
            iv: protector.next_iv(),
            protector,
            impostor: protection.impostor(credentials)?,
            verifier: protection.verifier(credentials)?,
            tag: vec![0; protection.tag_len()],
        })
    }
}

enum Work {
    Nothing,
    Primitive(Primitive, Pass),
    Scheme(Box<Keyed>),
}

/// Holds one message between its tagging and the poll that follows.
struct Loop {
    work: Work,
    message: Vec<u8>,
    counter: u64,
    waiting: bool,
}

impl Loop {
    fn tag(&mut self, genuine: bool, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        (self.counter, self.waiting) = (self.counter + 1, true);
        self.message[0] = self.counter as u8;
        match &mut self.work {
            Work::Nothing => {}
            Work::Primitive(_, pass) => {
                pass.run(&u128::from(self.counter).to_le_bytes(), &mut self.message)?
            }
            Work::Scheme(keyed) => {
                let protector = if genuine { &mut keyed.protector } else { &mut keyed.impostor };
                keyed.iv = protector.next_iv();
                protector.protect(&mut self.message, 0, &keyed.iv, &mut keyed.tag)?;
            }
        }
        watch.hand_over();
        Ok(Identity(self.counter))
    }
}

impl Endpoint for Loop {
    fn resume(&mut self, _: bool) -> Result<()> {
        self.waiting = false;
        Ok(())
    }

    fn poll(&mut self, watch: &mut Stopwatch<'_>) -> Result<Option<Heard>> {
        if !mem::take(&mut self.waiting) {
            return Ok(None);
        }
        watch.enter(VERIFY);
        let identity = Identity(self.counter);
        let is_right = match &mut self.work {
            Work::Scheme(it) => it.verifier.open(&mut self.message, 0, it.iv.as_ref(), &it.tag),
            Work::Nothing | Work::Primitive(..) => true,
        };
        Ok(Some(if is_right {
            Heard::Delivered { identity, recovered: false }
        } else {
            Heard::Refused { identity: Some(identity), cause: Refusal::BadTag }
        }))
    }

    fn interest(&self) -> Interest<'_> {
        Interest::default()
    }

    fn park(&mut self) -> Result<u64> {
        Ok(0)
    }

    fn evidence(&self) -> Evidence {
        match &self.work {
            Work::Nothing => Evidence::new(),
            Work::Primitive(primitive, _) => primitive.evidence(),
            Work::Scheme(keyed) => keyed.verifier.protection().evidence(),
        }
    }
}

impl Publisher for Loop {
    fn publish(&mut self, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        self.tag(true, watch)
    }

    fn challenge(&mut self, challenge: Challenge, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        let identity = self.tag(challenge != Challenge::WrongKey, watch)?;
        if challenge == Challenge::Altered {
            self.message[0] ^= 1;
        }
        Ok(identity)
    }
}
