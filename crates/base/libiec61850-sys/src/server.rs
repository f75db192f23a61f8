//! An MMS server in the library's threaded mode, with the variables that triptime's client asks for.

use std::ffi::{CStr, CString, c_int};
use std::net::SocketAddr;
use std::ptr;

use crate::api::{Core, Handle};
use crate::tls::Tls;
use crate::{Error, Library, Result, made, text};

/// The report control block, as a client names it.
pub const BLOCK: &CStr = c"TRIPTIMELD0/LLN0.RP.urcb01";
/// The variable that brings a message to its size.
pub const PAYLOAD: &CStr = c"TRIPTIMELD0/GGIO1.Payload.stVal";
/// The functional constraint of both variables.
pub(crate) const STATUS: c_int = 0;

const INT32: c_int = 3;
/// Unlike an octet string, the library lets it grow.
const VISIBLE_STRING: c_int = 20;
const ON_DATA_CHANGE: u8 = 1;
/// The sequence number, the time and the reasons.
const OPTIONAL_FIELDS: u8 = 1 | 2 | 4;

/// A running server. Dropping it ends its threads and its connections.
pub struct Server {
    api: &'static Core,
    model: Handle,
    handle: Handle,
    block: Handle,
    /// The counter, and the payload.
    members: [Handle; 2],
    /// The payload takes these in turn, since the library reports only what has changed.
    payloads: [CString; 2],
}

impl Server {
    /// Builds the model, and listens.
    pub fn start(at: SocketAddr, tls: Option<Tls>, payload_len: usize) -> Result<Self> {
        let (api, address) = (&Library::get()?.core, text(at.ip().to_string())?);
        let payloads = [text(vec![b'0'; payload_len])?, text(vec![b'1'; payload_len])?];
        // SAFETY: each part of the model belongs to its parent, and copies its name. Making one fails
        // only without memory.
        unsafe {
            let model = made((api.IedModel_create)(c"TRIPTIME".as_ptr()), "a model")?;
            let device = (api.LogicalDevice_create)(c"LD0".as_ptr(), model);
            let [zero, generic] =
                [c"LLN0", c"GGIO1"].map(|name| (api.LogicalNode_create)(name.as_ptr(), device));
            (api.CDC_ENS_create)(c"Beh".as_ptr(), zero, 0);
            let events = (api.DataSet_create)(c"Events".as_ptr(), zero);
            let members = [
                (c"IntIn1", INT32, c"GGIO1$ST$IntIn1$stVal"),
                (c"Payload", VISIBLE_STRING, c"GGIO1$ST$Payload$stVal"),
            ]
            .map(|(name, kind, variable)| {
                (api.DataSetEntry_create)(events, variable.as_ptr(), -1, ptr::null());
                let object = (api.DataObject_create)(name.as_ptr(), generic, 0);
                (api.DataAttribute_create)(
                    c"stVal".as_ptr(),
                    object,
                    kind,
                    STATUS,
                    ON_DATA_CHANGE,
                    0,
                    0,
                )
            });
            let name = c"urcb01".as_ptr();
            let block = (api.ReportControlBlock_create)(
                name,
                zero,
                name,
                false,
                c"Events".as_ptr(),
                1,
                ON_DATA_CHANGE,
                OPTIONAL_FIELDS,
                0,
                0,
            );

            let handle =
                made((api.IedServer_createWithTlsSupport)(model, Tls::or_null(tls)), "a server")?;
            let this = Self { api, model, handle, block, members, payloads };
            (api.IedServer_updateVisibleStringAttributeValue)(
                handle,
                members[1],
                text(vec![b' '; payload_len])?.as_ptr(),
            );
            (api.IedServer_setLocalIpAddress)(handle, address.as_ptr());
            (api.IedServer_start)(handle, at.port().into());
            if !(api.IedServer_isRunning)(handle) {
                return Err(Error::Failed(format!("libiec61850's server cannot listen on {at}")));
            }
            Ok(this)
        }
    }

    /// Whether a client has enabled the reports.
    pub fn is_reporting(&self) -> bool {
        // SAFETY: the model is live.
        unsafe { (self.api.ReportControlBlock_getRptEna)(self.block) }
    }

    /// Changes both members of the data set at once. The library's threads send the report.
    pub fn change(&mut self, count: i32) {
        let (Self { api, handle, members: [counter, payload], .. }, text) =
            (&*self, &self.payloads[(count & 1) as usize]);
        // SAFETY: the server is live, and copies the string.
        unsafe {
            (api.IedServer_lockDataModel)(*handle);
            (api.IedServer_updateInt32AttributeValue)(*handle, *counter, count);
            (api.IedServer_updateVisibleStringAttributeValue)(*handle, *payload, text.as_ptr());
            (api.IedServer_unlockDataModel)(*handle);
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // SAFETY: each is live until its own call.
        unsafe {
            (self.api.IedServer_stop)(self.handle);
            (self.api.IedServer_destroy)(self.handle);
            (self.api.IedModel_destroy)(self.model);
        }
    }
}
