//! GOOSE and Sampled Values receivers. Each has a thread, which sleeps until a message comes.

use std::ffi::c_char;
use std::ptr;
use std::sync::Arc;

use crate::api::{Context, Core, Handle};
use crate::publish::Samples;
use crate::session::Session;
use crate::{Error, Library, Result, made, text};

/// How messages arrive.
pub enum Inlet<'a> {
    /// As frames on this interface, to this address.
    Ethernet(&'a str, [u8; 6]),
    /// Through a session.
    Routed(Session),
}

/// What the library has decoded.
#[derive(Clone, Copy, Debug)]
pub enum Received {
    /// A GOOSE message's stNum and sqNum.
    Goose(u32, u32),
    /// An ASDU's smpCnt, and the start of its samples.
    Asdu(u16, [i32; Samples::WORDS]),
    /// Something that it does not take for valid, or that has too few samples.
    Invalid,
}

/// Is told the index of the stream, too.
pub type Listener = Arc<dyn Fn(usize, Received) + Send + Sync>;

struct Subscription {
    api: &'static Core,
    index: usize,
    listener: Listener,
}

/// A running receiver. Dropping it waits for its thread to end.
pub struct Receiver {
    handle: Handle,
    /// Stops it, and destroys it with its subscribers.
    ending: [unsafe extern "C" fn(Handle); 2],
    /// The library points into this, and at the session.
    subscriptions: Box<[Subscription]>,
    session: Option<Session>,
}

impl Receiver {
    /// For the control blocks with these APPIDs and references.
    pub fn goose(
        inlet: Inlet<'_>,
        streams: &[(u16, Vec<u8>)],
        listener: &Listener,
    ) -> Result<Self> {
        let api = &Library::get()?.core;
        let making = (api.GooseReceiver_create, api.GooseReceiver_setInterfaceId);
        let ending = [api.GooseReceiver_stop, api.GooseReceiver_destroy];
        let (this, address) = Self::new(
            inlet,
            making,
            |session| session.api.GooseReceiver_createRemote,
            ending,
            streams.len(),
            listener,
        )?;
        // SAFETY: the objects are live, the strings are copied, and each context outlives the thread.
        unsafe {
            for ((appid, reference), context) in streams.iter().zip(this.contexts()) {
                let subscriber = made(
                    (api.GooseSubscriber_create)(text(&reference[..])?.as_ptr(), ptr::null_mut()),
                    "a subscriber",
                )?;
                (api.GooseSubscriber_setAppId)(subscriber, *appid);
                address
                    .iter()
                    .for_each(|mac| (api.GooseSubscriber_setDstMac)(subscriber, mac.as_ptr()));
                (api.GooseSubscriber_setListener)(subscriber, on_goose, context);
                (api.GooseReceiver_addSubscriber)(this.handle, subscriber);
            }
        }
        this.start(api.GooseReceiver_start, [api.GooseReceiver_isRunning, api.GooseReceiver_tick])
    }

    /// For the streams with these APPIDs.
    pub fn samples(inlet: Inlet<'_>, appids: &[u16], listener: &Listener) -> Result<Self> {
        let api = &Library::get()?.core;
        let making = (api.SVReceiver_create, api.SVReceiver_setInterfaceId);
        let ending = [api.SVReceiver_stop, api.SVReceiver_destroy];
        let (this, address) = Self::new(
            inlet,
            making,
            |session| session.api.SVReceiver_createRemote,
            ending,
            appids.len(),
            listener,
        )?;
        // SAFETY: as above. The address may be null.
        unsafe {
            for (&appid, context) in appids.iter().zip(this.contexts()) {
                let subscriber = made(
                    (api.SVSubscriber_create)(
                        address.as_ref().map_or(ptr::null(), |mac| mac.as_ptr()),
                        appid,
                    ),
                    "a subscriber",
                )?;
                (api.SVSubscriber_setListener)(subscriber, on_asdu, context);
                (api.SVReceiver_addSubscriber)(this.handle, subscriber);
            }
        }
        this.start(api.SVReceiver_start, [api.SVReceiver_isRunning, api.SVReceiver_tick])
    }

    /// Also returns the address of its frames.
    fn new(
        inlet: Inlet<'_>,
        (create, set_interface): (
            unsafe extern "C" fn() -> Handle,
            unsafe extern "C" fn(Handle, *const c_char),
        ),
        create_routed: impl FnOnce(&Session) -> unsafe extern "C" fn(Handle) -> Handle,
        ending: [unsafe extern "C" fn(Handle); 2],
        streams: usize,
        listener: &Listener,
    ) -> Result<(Self, Option<[u8; 6]>)> {
        let api = &Library::get()?.core;
        // SAFETY: the receiver is checked before it is used, copies the name, and is dropped before its session.
        let (handle, address, session) = unsafe {
            match inlet {
                Inlet::Ethernet(interface, address) => {
                    let handle = made(create(), "a receiver")?;
                    set_interface(handle, text(interface)?.as_ptr());
                    (handle, Some(address), None)
                }
                Inlet::Routed(session) => (
                    made(create_routed(&session)(session.handle), "a receiver")?,
                    None,
                    Some(session),
                ),
            }
        };
        let subscriptions = (0..streams)
            .map(|index| Subscription { api, index, listener: listener.clone() })
            .collect();
        Ok((Self { handle, ending, subscriptions, session }, address))
    }

    fn contexts(&self) -> impl Iterator<Item = Context> {
        self.subscriptions.iter().map(|subscription| ptr::from_ref(subscription).cast_mut().cast())
    }

    fn start(
        self,
        start: unsafe extern "C" fn(Handle),
        [is_running, tick]: [unsafe extern "C" fn(Handle) -> bool; 2],
    ) -> Result<Self> {
        // SAFETY: the receiver is live. No frame is sent before this returns, so its thread is asleep.
        unsafe {
            start(self.handle);
            if !is_running(self.handle) {
                return Err(Error::Failed("libiec61850's receiver does not start".into()));
            }
            if self.session.is_none() {
                // It binds its socket at the first reading, and is deaf for some milliseconds then.
                tick(self.handle);
            }
        }
        Ok(self)
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        // SAFETY: the receiver is live until the second call, and no listener runs after the first.
        self.ending.iter().for_each(|end| unsafe { end(self.handle) });
        self.session = None;
    }
}

extern "C" fn on_goose(subscriber: Handle, context: Context) {
    // SAFETY: the context is a subscription of a running receiver, and the subscriber is live.
    unsafe {
        let Subscription { api, index, listener } = &*context.cast::<Subscription>();
        listener(
            *index,
            match (api.GooseSubscriber_isValid)(subscriber) {
                true => Received::Goose(
                    (api.GooseSubscriber_getStNum)(subscriber),
                    (api.GooseSubscriber_getSqNum)(subscriber),
                ),
                false => Received::Invalid,
            },
        );
    }
}

extern "C" fn on_asdu(_: Handle, context: Context, asdu: Handle) {
    // SAFETY: the same, and the words are read only if the ASDU has them.
    unsafe {
        let Subscription { api, index, listener } = &*context.cast::<Subscription>();
        let word = |at: usize| (api.SVSubscriber_ASDU_getINT32)(asdu, 4 * at as i32);
        listener(
            *index,
            match (api.SVSubscriber_ASDU_getDataSize)(asdu) >= 4 * Samples::WORDS as i32 {
                true => Received::Asdu(
                    (api.SVSubscriber_ASDU_getSmpCnt)(asdu),
                    std::array::from_fn(word),
                ),
                false => Received::Invalid,
            },
        );
    }
}
