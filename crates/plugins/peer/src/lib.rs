//! libiec61850 as a second stack, at either end of a cell or at both.
//!
//! It is used as its own examples use it: in its threaded mode, with listeners. A message has
//! arrived when the listener is called, and the clock is read there.
//!
//! | Module | Job |
//! |---|---|
//! | `pubsub`, `mms` | What the library can do of each family, and its ends |
//! | `inbox` | From the library's threads to the measured one |

mod inbox;
mod mms;
mod pubsub;

use std::fs;

pub use libiec61850_sys::PATH_VARIABLE;
use libiec61850_sys::{Library, Missing};
use serde_json::json;
use triptime_measure::Nanos;
use triptime_plugin::keys::{WAIT, Wait};
use triptime_plugin::{
    Challenge, Claim, Description, Details, Emission, Endpoint, Ends, Error, Evidence,
    Implementation, Key, Keying, Kind, LiveSafety, LoadedLibrary, Objection, Params, Planning,
    Publisher, Result, Role, Secrets, Setup, Site, TakenNumbers, Transport, TransportPlan,
};

const LIBRARY: &str = "libiec61850";
/// The library's MMS threads look for work this often at the least.
const SLEEP_CYCLE: Nanos = Nanos::millis(20);
const STACKS: Kind = Kind::Choice(&["native", LIBRARY]);
const STACK: Key = Key::new(
    "stack",
    STACKS,
    "Whose code runs at both ends. libiec61850 is loaded from LIBIEC61850_PATH",
)
.or("native");
const SUBSCRIBER_STACK: Key = Key {
    follows: Some(STACK.name),
    ..Key::new(
        "subscriber_stack",
        STACKS,
        "The same for the end that receives or answers. By default `stack`",
    )
};

/// Which of a cell's ends the library runs.
#[derive(Clone, Copy, Debug)]
pub struct LibraryEnds {
    publisher: bool,
    subscriber: bool,
}

impl LibraryEnds {
    fn read(params: &Params) -> Self {
        let [publisher, subscriber] =
            [STACK, SUBSCRIBER_STACK].map(|key| params.find(&key) == Some(LIBRARY));
        Self { publisher, subscriber }
    }
}

/// A transport that the library has too.
pub trait Shared: Planning + Keying + LiveSafety + Ends {
    /// [`Planning::resolve`], for a cell that the library has a part in.
    fn resolve_with(
        &self,
        ends: LibraryEnds,
        params: &mut Params,
        files: &Secrets,
    ) -> Result<TransportPlan, Objection>;

    /// The library's publisher. `evidence` names the library.
    fn their_publisher(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Publisher>>;

    /// The library's subscriber.
    fn their_subscriber(
        &self,
        setup: &Setup,
        site: &Site,
        evidence: Evidence,
    ) -> Result<Box<dyn Endpoint>>;
}

/// A transport with the keys that choose its stack.
pub struct Stacked<T>(pub T);

impl<T: Shared> Stacked<T> {
    /// Its parts. Both stacks take the same cryptographic keys.
    pub const fn transport(&'static self) -> Transport {
        Transport { planning: self, keying: &self.0, live_safety: self, ends: self }
    }
}

impl<T: Shared> Planning for Stacked<T> {
    fn describe(&self) -> Description {
        self.0.describe()
    }

    fn keys(&self) -> Vec<Key> {
        [vec![STACK, SUBSCRIBER_STACK], self.0.keys()].concat()
    }

    fn import(&self, params: &mut Params, files: &Secrets, is_real: bool) -> Result<(), Objection> {
        self.0.import(params, files, is_real)
    }

    fn resolve(&self, params: &mut Params, files: &Secrets) -> Result<TransportPlan, Objection> {
        let ends = LibraryEnds::read(params);
        if !ends.publisher && !ends.subscriber {
            return self.0.resolve(params, files);
        }
        params.default_to(&WAIT, "block");
        let plan = self.0.resolve_with(ends, params, files)?;
        refuse([
            (
                params.get::<Wait>(&WAIT)? == Wait::Spin,
                "sleeps in its own threads, so its variants block",
            ),
            (
                params.0.get("timestamps").is_some_and(|value| *value != "none".into()),
                "has sockets of its own, which are not stamped",
            ),
        ])?;
        Ok(TransportPlan {
            implementation: Implementation::Library {
                sleep_cycle: plan.has_connection().then_some(SLEEP_CYCLE),
            },
            unexplained_refusals: if ends.subscriber { TransportPlan::WITHOUT_CAUSE } else { &[] },
            challenges: &[Challenge::Altered],
            ..plan
        })
    }

    fn prefer_unicast(&self, params: &mut Params) {
        self.0.prefer_unicast(params);
    }
}

impl<T: Shared> LiveSafety for Stacked<T> {
    /// The library has sockets of its own.
    fn emission(&self, setup: &Setup, role: Role, rate: f64) -> Result<Option<Emission>> {
        let LibraryEnds { publisher, subscriber } = LibraryEnds::read(&setup.params);
        if publisher || subscriber { Ok(None) } else { self.0.emission(setup, role, rate) }
    }

    fn claim(&self, setup: &Setup, role: Role) -> Result<Option<Claim>> {
        self.0.claim(setup, role)
    }

    fn set_apart(&self, params: &mut Params, taken: &mut TakenNumbers) -> Result<(), Objection> {
        self.0.set_apart(params, taken)
    }
}

impl<T: Shared> Ends for Stacked<T> {
    fn publisher(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Publisher>> {
        match LibraryEnds::read(&setup.params).publisher {
            true => with_library(|evidence| self.0.their_publisher(setup, site, evidence)),
            false => self.0.publisher(setup, site),
        }
    }

    fn subscriber(&self, setup: &Setup, site: &mut Site) -> Result<Box<dyn Endpoint>> {
        match LibraryEnds::read(&setup.params).subscriber {
            true => with_library(|evidence| self.0.their_subscriber(setup, site, evidence)),
            false => self.0.subscriber(setup, site),
        }
    }
}

/// Makes the cell unsupported for the first reason that holds.
fn refuse<'a>(reasons: impl IntoIterator<Item = (bool, &'a str)>) -> Result<(), Objection> {
    let reason = reasons.into_iter().find(|&(holds, _)| holds);
    reason.map_or(Ok(()), |(_, why)| Err(Objection::Unsupported(format!("{LIBRARY} {why}"))))
}

/// Loads the library into this daemon, which serves one cell alone, and opens an end.
fn with_library<T>(open: impl FnOnce(Evidence) -> Result<T>) -> Result<T> {
    let opened = || {
        let Library { version, path, .. } = Library::get()?;
        libiec61850_sys::silence()?;
        let sha256 = hex::encode(ring::digest::digest(&ring::digest::SHA256, &fs::read(path)?));
        let loaded = LoadedLibrary { version: version.to_string(), sha256 };
        open(Details::from_iter([(LIBRARY.into(), json!(loaded))]).into())
    };
    opened().map_err(|why| match why {
        Error::Library(cause) if is_missing(&*cause) => Error::HostLacks(cause.to_string()),
        other => other,
    })
}

/// Whether a failure says that the library is not installed, or lacks a function.
fn is_missing(cause: &(dyn std::error::Error + 'static)) -> bool {
    cause.is::<Missing>()
        || matches!(cause.downcast_ref(), Some(libiec61850_sys::Error::Missing(_)))
}
