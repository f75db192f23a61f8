//! From a cell's values to its settings, with the size that they come to.

use triptime_plugin::keys::{PATTERN, Pattern, RATE};
use triptime_plugin::{Objection, Params, Value};
use triptime_wire::envelope::AppId;

use super::Publishing;
use super::settings::{ASDUS, PROFILE, Profile, SAMPLE_BYTES, SIZE, STREAMS, Settings, options};
use crate::keys::{APPID, MAX_ROUTED_PDU, SIMULATION};
use crate::names::{Names, SV_ID};
use crate::service::{Direction, Message, Publication};

impl Settings {
    pub(crate) fn resolve(params: &mut Params) -> Result<(), Objection> {
        let profile: Profile = params.get(&PROFILE)?;
        if params.get::<Pattern>(&PATTERN)? != Pattern::Throughput {
            params.default_to(&RATE, Value::Integer(profile.frames_a_second.into()));
        }
        let size = Self::read(params)?.pdu_len();
        if size > MAX_ROUTED_PDU {
            return Err(Objection::Unsupported(format!("its ASDUs take {size} octets")));
        }
        params.set(&SIZE, Value::Integer(size as i64));
        Ok(())
    }

    pub(crate) fn read(params: &Params) -> Result<Self, Objection> {
        let (rate, mut profile) = (params.find(&RATE), params.get::<Profile>(&PROFILE)?);
        profile.asdus = params.find(&ASDUS).unwrap_or(profile.asdus);
        let usual = Self::new(profile, rate, params.get(&STREAMS)?, params.get(&SIMULATION)?);
        let mut settings = Self {
            appid: AppId(params.get(&APPID)?),
            names: Names::read(params, SV_ID)?,
            sample_bytes: params.find(&SAMPLE_BYTES).unwrap_or(usual.sample_bytes),
            options: options(params)?,
            ..usual
        };
        let least = settings.pdu_len();
        settings.size = params.find(&SIZE).filter(|&size| size != least);
        if let Some(size) = settings.size.filter(|&size| size < least) {
            return Err(Objection::Unsupported(format!(
                "this profile's ASDUs take {least} octets, and `size` is {size}"
            )));
        }
        Ok(settings)
    }

    pub(crate) fn pdu_len(&self) -> usize {
        let mut pdu = Vec::new();
        Publishing::new(self, 0, Direction::Out).encode(Message::Current, 0, &mut pdu);
        pdu.len()
    }
}
