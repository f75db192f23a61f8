//! GOOSE and Sampled Values publishers. They send within the call, and have no thread.

use std::ffi::c_int;
use std::ptr;

use crate::api::{CommParameters, Core, Handle};
use crate::session::Session;
use crate::{Error, Library, Result, made, text};

/// How messages leave.
pub enum Outlet<'a> {
    /// As frames.
    Ethernet {
        /// On this interface.
        interface: &'a str,
        /// To this address.
        destination: [u8; 6],
        /// With this VLAN's number and priority.
        tag: Option<(u16, u8)>,
    },
    /// Through a session, which must outlive the publisher's last message.
    Routed(&'a Session),
}

impl Outlet<'_> {
    fn open(
        &self,
        appid: u16,
        framed: unsafe extern "C" fn(
            *const CommParameters,
            *const std::ffi::c_char,
            bool,
        ) -> Handle,
        routed: impl FnOnce(&Session) -> unsafe extern "C" fn(Handle, u16) -> Handle,
    ) -> Result<Handle> {
        let handle = match *self {
            Self::Ethernet { interface, destination, tag } => {
                let (interface, (vlan, priority)) = (text(interface)?, tag.unwrap_or_default());
                // SAFETY: both are only read, during the call.
                unsafe {
                    framed(
                        &CommParameters { priority, vlan, appid, destination },
                        interface.as_ptr(),
                        tag.is_some(),
                    )
                }
            }
            // SAFETY: the session is live.
            Self::Routed(session) => unsafe { routed(session)(session.handle, appid) },
        };
        made(handle, "a publisher")
    }
}

/// What is fixed about a GOOSE stream.
pub struct ControlBlock<'a> {
    /// Its APPID.
    pub appid: u16,
    /// Its reference, its data set's, and its goID.
    pub names: [&'a [u8]; 3],
    /// Its confRev.
    pub conf_rev: u32,
    /// Its simulation flag.
    pub simulation: bool,
    /// Two states of its values, in BER. Odd and even stNums have one each.
    pub states: [&'a [u8]; 2],
}

/// A GOOSE publisher.
pub struct Goose {
    api: &'static Core,
    handle: Handle,
    states: [Handle; 2],
}

// SAFETY: nothing in it belongs to a thread, and `&mut self` keeps the calls apart.
unsafe impl Send for Goose {}

impl Goose {
    /// Opens its socket.
    pub fn new(outlet: &Outlet<'_>, block: &ControlBlock<'_>) -> Result<Self> {
        let api = &Library::get()?.core;
        let handle = outlet.open(block.appid, api.GoosePublisher_createEx, |session| {
            session.api.GoosePublisher_createRemote
        })?;
        let setters = [
            api.GoosePublisher_setGoCbRef,
            api.GoosePublisher_setDataSetRef,
            api.GoosePublisher_setGoID,
        ];
        // SAFETY: the publisher is live, and copies the strings.
        unsafe {
            for (set, name) in setters.into_iter().zip(block.names) {
                set(handle, text(name)?.as_ptr());
            }
            (api.GoosePublisher_setConfRev)(handle, block.conf_rev);
            (api.GoosePublisher_setSimulation)(handle, block.simulation);
        }
        let [even, odd] = block.states.map(|encoded| values(api, encoded));
        Ok(Self { api, handle, states: [even?, odd?] })
    }

    /// Begins the state with this stNum, now.
    pub fn change_to(&mut self, st_num: u32) {
        // SAFETY: the publisher is live.
        unsafe {
            (self.api.GoosePublisher_setStNum)(self.handle, st_num.wrapping_sub(1));
            (self.api.GoosePublisher_increaseStNum)(self.handle);
        }
    }

    /// Sends that state, under the next sqNum.
    pub fn publish(&mut self, st_num: u32, millis_to_live: u32) -> Result<()> {
        // SAFETY: the publisher and the list are live.
        let error = unsafe {
            (self.api.GoosePublisher_setTimeAllowedToLive)(self.handle, millis_to_live);
            (self.api.GoosePublisher_publish)(self.handle, self.states[st_num as usize % 2])
        };
        if error != 0 {
            return Err(Error::Failed("libiec61850 could not publish a GOOSE message".into()));
        }
        Ok(())
    }
}

/// The library's list for a run of encoded values.
fn values(api: &Core, encoded: &[u8]) -> Result<Handle> {
    let (mut at, end) = (0, encoded.len() as c_int);
    // SAFETY: the decoder keeps within `end`, and each object is checked before it is used.
    unsafe {
        let list = made((api.LinkedList_create)(), "a list")?;
        while at < end {
            let value = (api.MmsValue_decodeMmsData)(encoded.as_ptr(), at, end, &raw mut at);
            (api.LinkedList_add)(list, made(value, "a value of the data set")?);
        }
        Ok(list)
    }
}

/// The publisher of one Sampled Values stream.
pub struct Samples {
    api: &'static Core,
    handle: Handle,
    asdus: Vec<Handle>,
}

// SAFETY: as for `Goose`.
unsafe impl Send for Samples {}

impl Samples {
    /// The 32-bit words that begin each ASDU's samples: eight values, each with its quality.
    pub const WORDS: usize = 16;

    /// Has an ASDU for each of `sizes`, with so many octets of samples. Zeros follow the words.
    pub fn new(
        outlet: &Outlet<'_>,
        appid: u16,
        sv_id: &[u8],
        conf_rev: u32,
        sizes: &[usize],
    ) -> Result<Self> {
        let api = &Library::get()?.core;
        let handle = outlet.open(appid, api.SVPublisher_createEx, |session| {
            session.api.SVPublisher_createRemote
        })?;
        // The library keeps this pointer.
        let (sv_id, mut asdus) = (text(sv_id)?.into_raw(), Vec::new());
        // SAFETY: the objects are live, and an octet is set only once its ASDU is laid out.
        unsafe {
            for &size in sizes {
                let asdu = made(
                    (api.SVPublisher_addASDU)(handle, sv_id, ptr::null(), conf_rev),
                    "an ASDU",
                )?;
                (0..Self::WORDS).for_each(|_| _ = (api.SVPublisher_ASDU_addINT32)(asdu));
                (4 * Self::WORDS..size).for_each(|_| _ = (api.SVPublisher_ASDU_addINT8)(asdu));
                asdus.push(asdu);
            }
            (api.SVPublisher_setupComplete)(handle);
            for (&asdu, &size) in asdus.iter().zip(sizes) {
                (4 * Self::WORDS..size)
                    .for_each(|at| (api.SVPublisher_ASDU_setINT8)(asdu, at as c_int, 0));
            }
        }
        Ok(Self { api, handle, asdus })
    }

    /// Sends a frame whose ASDUs count from `first`.
    pub fn publish(&mut self, first: u16, words: &[i32; Self::WORDS]) {
        // SAFETY: the objects are live, and each ASDU has these words.
        unsafe {
            for (index, &asdu) in self.asdus.iter().enumerate() {
                (0..)
                    .step_by(4)
                    .zip(words)
                    .for_each(|(at, &word)| (self.api.SVPublisher_ASDU_setINT32)(asdu, at, word));
                (self.api.SVPublisher_ASDU_setSmpCnt)(asdu, first.wrapping_add(index as u16));
            }
            (self.api.SVPublisher_publish)(self.handle);
        }
    }
}
