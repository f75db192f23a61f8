//! The client and the server as a transport: what is sent, and what counts as its arrival.
//!
//! | Module | Job |
//! |---|---|
//! | `settings` | The scenario keys |
//! | `serving` | The server's side |
//! | `caller` | A client's side, whatever its task |
//! | `subscription`, `command` | The tasks that take more than one request |

mod caller;
mod command;
mod serving;
pub(crate) mod settings;
mod subscription;

use std::sync::Arc;

use triptime_plugin::keys::PATTERN;
use triptime_plugin::{Credentials, Key, Kind, Objection, Params, Result, Secrets};
use triptime_stream::{Family, Protocol, Role};

use self::caller::Callers;
use self::serving::Serving;
use self::settings::{COMMAND, MAX_PDU_SIZE, REPORT_BUFFER, REPORTING, Settings, Work};
use crate::MAX_PDU;
use crate::authentication::keys::{self as authentication, AUTHENTICATION, PASSWORD_FILE};

/// `transport = "mms"`.
pub struct Mms;

impl Family for Mms {
    const NAME: &'static str = "mms";
    const SUMMARY: &'static str =
        "MMS reports, Reads, commands and associations, over TCP or mutual TLS";
    const SIZE: Key = Key::new(
        triptime_plugin::names::SIZE,
        Kind::Integer(64, MAX_PDU as i64),
        "Octets of the MMS PDU: the report, or a Read's response. By default 128",
    );
    const PORTS: [u16; 2] = [102, 3782];
    const HANDSHAKE_STAGES: &'static [&'static str] = &["tcp", "tls", "association"];
    const HAS_SHORT_REQUESTS: bool = true;

    fn keys() -> Vec<Key> {
        let own = [AUTHENTICATION, PASSWORD_FILE, COMMAND, REPORTING, REPORT_BUFFER, MAX_PDU_SIZE];
        [&triptime_scl::KEYS[..], &own].concat()
    }

    /// Our server has its own model, so a report control block gives only the size of its reports.
    fn import(params: &mut Params, files: &Secrets) -> Result<(), Objection> {
        authentication::import(params);
        if params.find::<&str>(&COMMAND).is_some_and(|command| Some(command) != COMMAND.off) {
            params.default_to(&PATTERN, "round-trip");
        }
        let Some((block, _)) = triptime_scl::named(params, files, triptime_scl::Kind::Report)?
        else {
            return Ok(());
        };
        let size = block.pdu_bytes.unwrap_or(0).clamp(64, u32::MAX.into()).cast_signed();
        let too_long = |_| {
            Objection::Unsupported(format!(
                "its report may have {size} octets, and the limit is {MAX_PDU}"
            ))
        };
        params.default_to(
            &Self::SIZE,
            Self::SIZE.check(&triptime_plugin::Value::Integer(size)).map_err(too_long)?,
        );
        Ok(())
    }

    fn resolve(params: &mut Params, files: &Secrets) -> Result<(), Objection> {
        authentication::resolve(params, files, false)?;
        Settings::resolve(params)
    }

    fn writes(params: &Params) -> Vec<usize> {
        let pdus = Settings::read(params).map(|settings| settings.pdus()).unwrap_or_default();
        pdus.into_iter().map(framed_len).collect()
    }

    fn keeps_backlog(params: &Params) -> bool {
        Settings::read(params)
            .is_ok_and(|settings| matches!(settings.work, Work::Reports { buffer: Some(_), .. }))
    }

    fn has_own_cryptography(params: &Params) -> bool {
        authentication::is_by_certificate(params)
    }

    fn add_credentials(
        params: &Params,
        files: &Secrets,
        credentials: &mut Credentials,
    ) -> Result<()> {
        authentication::add_credentials(params, files, credentials)
    }

    fn conceal(credentials: &Credentials, frame: &mut [u8]) {
        authentication::conceal(credentials, frame);
    }

    fn protocol(
        params: &Params,
        role: Role,
        credentials: &Credentials,
    ) -> Result<Box<dyn Protocol>> {
        let (settings, authenticator) = (
            Settings::read(params)?,
            Arc::new(authentication::authenticator(params, role, credentials)?),
        );
        Ok(match role {
            Role::Server => Box::new(Serving::new(settings, authenticator)),
            Role::Client => Box::new(Callers::new(settings, authenticator)),
        })
    }
}

impl Mms {
    /// The payload that brings a first unbuffered report to `size` octets, or else a Read's response.
    pub fn payload_len(size: usize, is_report: bool) -> usize {
        let work =
            if is_report { Work::Reports { buffer: None, max_pdu: None } } else { Work::Reads };
        serving::payload_len(Settings { work, size, clients: 1 }, 0)
    }

    /// Whether a resolved cell has nothing but plain associations, Reads or whole unbuffered reports.
    pub fn is_basic(params: &Params) -> bool {
        let is_basic = |settings: Settings| {
            matches!(
                settings.work,
                Work::Associations | Work::Reads | Work::Reports { buffer: None, max_pdu: None }
            )
        };
        params.find(&AUTHENTICATION) == Some("none") && Settings::read(params).is_ok_and(is_basic)
    }
}

/// A PDU with the session's and the presentation's headers, and TPKT's and COTP's for each TPDU.
fn framed_len(pdu: usize) -> usize {
    const UPPER_LAYERS: usize = 19;
    const EACH_TPDU: usize = 7;
    const TPDU_HOLDS: usize = 8192 - 3;
    let data = pdu + UPPER_LAYERS;
    data + EACH_TPDU * data.div_ceil(TPDU_HOLDS)
}
