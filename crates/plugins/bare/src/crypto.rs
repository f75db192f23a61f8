use std::mem;

use triptime_crypto::{COMPUTATION_KEYS, Iv, Pass, Primitive, Protection, Protector, Verifier};
use triptime_measure::{Heard, Identity, Refusal, Stage, Stopwatch, Work};
use triptime_plugin::keys::Pattern;
use triptime_plugin::{
    Challenge, Credentials, Description, Emission, Endpoint, Ends, Evidence, Interest, Key, Keying,
    Kind, LiveSafety, Objection, Params, Planning, Publisher, Result, Role, Secrets,
    SecurityProperties, Setup, Site, TransportPlan, Value,
};

const SIZE: Key = Key::new(
    triptime_plugin::names::SIZE,
    Kind::Integer(1, 65_536),
    "Octets in the message. By default 128",
);

const VERIFY: Stage = Stage(1);

/// `transport = "crypto"`: protects a message and verifies it on one thread. It needs no namespaces
/// and no network, so it runs on a device's own processor.
pub struct Crypto;

impl Planning for Crypto {
    fn describe(&self) -> Description {
        Description {
            name: "crypto",
            summary: "Protecting and verifying alone, without a network",
            patterns: &[Pattern::OneWay],
            stages: |_| &["protect", "verify"],
            has_subscriber: false,
            libraries: triptime_crypto::libraries,
        }
    }

    fn keys(&self) -> Vec<Key> {
        [&COMPUTATION_KEYS[..], &[SIZE]].concat()
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        params.default_to(&SIZE, Value::Integer(128));
        if let Some(primitive) = Primitive::resolve(params)? {
            let security_properties = Some(SecurityProperties::default());
            return Ok(TransportPlan {
                weak: primitive.weakness(),
                security_properties,
                ..TransportPlan::default()
            });
        }
        let protection = Protection::resolve(params, files)?;
        Ok(TransportPlan {
            weak: protection.and_then(|protection| protection.weakness()),
            security_properties: protection.map(|protection| protection.security_properties()),
            challenges: &[Challenge::Altered, Challenge::WrongKey],
            payload_bytes: params.find(&SIZE),
            schemes: Some(Vec::from_iter(protection.map(|protection| protection.scheme()))),
            ..TransportPlan::default()
        })
    }
}

impl Keying for Crypto {
    fn credentials(&self, params: &Params, files: &Secrets) -> Result<Credentials> {
        Ok(Protection::credentials(params, files)?)
    }
}

impl LiveSafety for Crypto {
    fn emission(&self, _: &Setup, _: Role, _: f64) -> Result<Option<Emission>> {
        Ok(Some(Emission::default()))
    }
}

impl Ends for Crypto {
    fn publisher(&self, setup: &Setup, _: &mut Site) -> Result<Box<dyn Publisher>> {
        let work = match (Primitive::read(&setup.params)?, Protection::read(&setup.params)?) {
            (Some(primitive), _) => Computation::Primitive(primitive, primitive.prepare()?),
            (None, Some(protection)) => {
                Computation::Scheme(Keyed::new(&protection, &setup.credentials)?.into())
            }
            (None, None) => Computation::Nothing,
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

enum Computation {
    Nothing,
    Primitive(Primitive, Pass),
    Scheme(Box<Keyed>),
}

/// Holds one message between its tagging and the poll that follows.
struct Loop {
    work: Computation,
    message: Vec<u8>,
    counter: u64,
    waiting: bool,
}

impl Loop {
    fn tag(&mut self, genuine: bool, watch: &mut Stopwatch<'_>) -> Result<Identity> {
        (self.counter, self.waiting) = (self.counter + 1, true);
        self.message[0] = self.counter as u8;
        match &mut self.work {
            Computation::Nothing => {}
            Computation::Primitive(_, pass) => {
                pass.run(&u128::from(self.counter).to_le_bytes(), &mut self.message)?
            }
            Computation::Scheme(keyed) => {
                let protector = if genuine { &mut keyed.protector } else { &mut keyed.impostor };
                keyed.iv = protector.next_iv();
                protector.protect(&mut self.message, 0, &keyed.iv, &mut keyed.tag)?;
            }
        }
        watch.charge(Work::Protect.on(self.message.len()));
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
            Computation::Scheme(scheme) => {
                scheme.verifier.open(&mut self.message, 0, scheme.iv.as_ref(), &scheme.tag)
            }
            Computation::Nothing | Computation::Primitive(..) => true,
        };
        watch.charge(Work::Verify.on(self.message.len()));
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
            Computation::Nothing => Evidence::default(),
            Computation::Primitive(primitive, _) => Evidence {
                known_answer: Some(primitive.known_answer().into()),
                ..primitive.evidence().into()
            },
            Computation::Scheme(keyed) => keyed.verifier.protection().evidence().into(),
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
