//! An MMS client in the library's threaded mode.

use std::ffi::{CStr, c_int};
use std::net::SocketAddr;
use std::ptr;
use std::sync::Arc;

use crate::api::{Context, Core, Handle};
use crate::server::STATUS;
use crate::tls::Tls;
use crate::{Error, Library, Result, made, text};

/// Under the time after which a daemon is taken to hang.
const CONNECT_MILLIS: u32 = 5000;
const CLOSED: c_int = 0;
const INTEGER: c_int = 4;
const ACCESS_ERROR: c_int = 15;
/// Which attribute of a report control block to write.
const RPT_ENA: u32 = 2;

/// What the library's thread has to tell.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    /// A report, by its first value.
    Report(i32),
    /// The value for the Read with this invoke id.
    Answer(u32),
    /// That Read has failed.
    NoAnswer(u32),
    /// The connection has ended, whoever ended it.
    Closed,
}

/// Is told each event.
pub type Listener = Arc<dyn Fn(Event) + Send + Sync>;

struct Audience {
    api: &'static Core,
    listener: Listener,
}

/// A client. Dropping it closes its connection and ends its thread.
pub struct Client {
    handle: Handle,
    /// The library points at this.
    audience: Box<Audience>,
}

impl Client {
    /// One that is not connected yet.
    pub fn new(tls: Option<Tls>, listener: Listener) -> Result<Self> {
        let api = &Library::get()?.core;
        // SAFETY: the client is checked before it is used, and its context outlives it.
        unsafe {
            let handle =
                made((api.IedConnection_createWithTlsSupport)(Tls::or_null(tls)), "a client")?;
            let this = Self { handle, audience: Box::new(Audience { api, listener }) };
            (api.IedConnection_setConnectTimeout)(handle, CONNECT_MILLIS);
            (api.IedConnection_installStateChangedHandler)(handle, on_state, this.context());
            Ok(this)
        }
    }

    /// Returns once the association is made.
    pub fn connect(&mut self, to: SocketAddr) -> Result<()> {
        let address = text(to.ip().to_string())?;
        // SAFETY: the client is live, and copies the string.
        self.call("connect", |api, error| unsafe {
            (api.IedConnection_connect)(self.handle, error, address.as_ptr(), to.port().into())
        })
    }

    /// Returns once the server has enabled this control block.
    pub fn enable_reports(&mut self, reference: &CStr) -> Result<()> {
        let (handle, reference) = (self.handle, reference.as_ptr());
        // SAFETY: the client is live, and copies the strings.
        let block = self.call("read the control block", |api, error| unsafe {
            (api.IedConnection_getRCBValues)(handle, error, reference, ptr::null_mut())
        })?;
        let block = made(block, "a control block")?;
        // SAFETY: the same, and the block is ours to destroy.
        self.call("enable the reports", |api, error| unsafe {
            (api.IedConnection_installReportHandler)(
                handle,
                reference,
                (api.ClientReportControlBlock_getRptId)(block),
                on_report,
                self.context(),
            );
            (api.ClientReportControlBlock_setRptEna)(block, true);
            (api.IedConnection_setRCBValues)(handle, error, block, RPT_ENA, true);
            (api.ClientReportControlBlock_destroy)(block);
        })
    }

    /// Sends a Read, and returns its invoke id.
    pub fn read(&mut self, reference: &CStr) -> Result<u32> {
        // SAFETY: the client is live, only reads the string, and its context outlives it.
        self.call("send a Read", |api, error| unsafe {
            (api.IedConnection_readObjectAsync)(
                self.handle,
                error,
                reference.as_ptr(),
                STATUS,
                on_answer,
                self.context(),
            )
        })
    }

    fn call<T>(&self, what: &str, call: impl FnOnce(&Core, *mut c_int) -> T) -> Result<T> {
        let mut error = 0;
        let result = call(self.audience.api, &raw mut error);
        if error != 0 {
            return Err(Error::Failed(format!(
                "libiec61850's client could not {what} (error {error})"
            )));
        }
        Ok(result)
    }

    fn context(&self) -> Context {
        ptr::from_ref(&*self.audience).cast_mut().cast()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        // SAFETY: the client is live until the second call, after which no listener runs.
        unsafe {
            (self.audience.api.IedConnection_close)(self.handle);
            (self.audience.api.IedConnection_destroy)(self.handle);
        }
    }
}

extern "C" fn on_state(context: Context, _: Handle, state: c_int) {
    if state == CLOSED {
        // SAFETY: the context is the audience of a live client.
        (unsafe { &*context.cast::<Audience>() }.listener)(Event::Closed);
    }
}

extern "C" fn on_report(context: Context, report: Handle) {
    // SAFETY: the same. The report is live, and each value is checked before it is read.
    unsafe {
        let Audience { api, listener } = &*context.cast::<Audience>();
        let values = (api.ClientReport_getDataSetValues)(report);
        let first = if values.is_null() { values } else { (api.MmsValue_getElement)(values, 0) };
        if !first.is_null() && (api.MmsValue_getType)(first) == INTEGER {
            listener(Event::Report((api.MmsValue_toInt32)(first)));
        }
    }
}

extern "C" fn on_answer(invoke_id: u32, context: Context, error: c_int, value: Handle) {
    // SAFETY: the same. The value is ours to delete.
    unsafe {
        let Audience { api, listener } = &*context.cast::<Audience>();
        let is_answer =
            error == 0 && !value.is_null() && (api.MmsValue_getType)(value) != ACCESS_ERROR;
        listener(if is_answer { Event::Answer(invoke_id) } else { Event::NoAnswer(invoke_id) });
        if !value.is_null() {
            (api.MmsValue_delete)(value);
        }
    }
}
