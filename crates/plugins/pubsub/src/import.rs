//! From a control block in an SCL file to a cell's values.

use std::net::IpAddr;

use triptime_plugin::keys::{COMMON, RATE};
use triptime_plugin::{Objection, Params, Planning, Secrets, Value};
use triptime_scl::{self as scl, Address, FrequencySource, Sampling};
use triptime_wire::envelope::Service;

use crate::keys::{IDENTITY, longest_pdu};
use crate::names::disguise;
use crate::variant::PubSub;
use crate::{goose, sv};

/// A key that the scenario gives stands.
pub(crate) fn import(
    transport: &PubSub,
    params: &mut Params,
    files: &Secrets,
    is_real: bool,
) -> Result<(), Objection> {
    let kind = if transport.service == Service::Goose { scl::Kind::Goose } else { scl::Kind::Sv };
    let Some((block, data_set)) = scl::named(params, files, kind)? else {
        if !params.0.contains_key("control_block") {
            params.collapse(&sv::ASSUMED_FREQUENCY);
        }
        return Ok(());
    };
    let (pdu, most) = (block.pdu_bytes, longest_pdu(transport));
    let pdu = pdu.ok_or_else(|| Objection::Unsupported(block.why_it_has_no_size().into()))?;
    if pdu > most as u64 {
        return Err(Objection::Unsupported(format!(
            "even unprotected, its PDU may have {pdu} octets, and this transport takes {most}"
        )));
    }
    params.default_to(&IDENTITY, if is_real { "test" } else { "own" });
    let is_own = params.find(&IDENTITY) == Some("own");
    let name = |name: &str| Some(Value::Text(if is_own { name.into() } else { disguise(name) }));
    let number = |number: Option<u64>| number.map(|number| Value::Integer(number.cast_signed()));
    let Address { destination, appid, vlan, priority, min_time_ns, max_time_ns, .. } =
        block.address;
    let mut values = vec![
        ("conf_rev", number(Some(block.conf_rev.into()))),
        ("dat_set_ref", name(&data_set.reference)),
        (
            "destination",
            destination.filter(|_| is_own).and_then(|own| usable_destination(own, transport)),
        ),
        ("appid", number(appid.filter(|_| is_own).map(Into::into))),
        ("vlan", number(vlan.map(Into::into))),
        ("priority", number(priority.map(Into::into))),
    ];
    match block.sampling {
        Some(sampling) => {
            let Some((rate, octets)) = sampling.frames_per_s.zip(data_set.sample_bytes) else {
                return Err(Objection::Unsupported("it has no sampling rate".into()));
            };
            let rate = rate * frequency_ratio(&sampling, params);
            values.extend([
                (RATE.name, Some(Value::number(rate))),
                (sv::ASDUS.name, number(Some(sampling.asdus.into()))),
                (sv::SAMPLE_BYTES.name, number(Some(octets))),
                ("sv_id", name(&block.id)),
                ("sv_options", Some(Value::Text(sampling.options.join(", ")))),
            ]);
        }
        None => {
            let layout = data_set.layout.unwrap_or_default();
            goose::check_data_set(&layout).map_err(|why| {
                Objection::Unsupported(format!("its data set cannot be sent: {why}"))
            })?;
            let [min_time, max_time] =
                goose::usable_times(min_time_ns, max_time_ns).map(|time| Some(time.into()));
            // Our publisher writes the shortest form of each number, so padding stands for fixed widths.
            let content = if block.fixed_offsets {
                ("size", number(Some(pdu.max(goose::LEAST_SIZE))))
            } else {
                ("data_set", Some(Value::Text(layout)))
            };
            let has_content = ["size", "data_set"].iter().any(|&key| params.0.contains_key(key));
            values.extend((!has_content).then_some(content));
            values.extend([
                ("gocb_ref", name(&block.reference)),
                ("go_id", name(&block.id)),
                ("min_time", min_time),
                ("max_time", max_time),
            ]);
        }
    }
    for key in COMMON.iter().chain(&transport.keys()) {
        let value = values
            .iter()
            .find(|imported| imported.0 == key.name)
            .and_then(|imported| imported.1.as_ref());
        let Some(value) = value.filter(|_| !params.0.contains_key(key.name)) else { continue };
        let unfit = |_| {
            Objection::Unsupported(format!(
                "`{}` would be {value}, and takes {}",
                key.name,
                key.describe()
            ))
        };
        params.set(key, key.check(value).map_err(unfit)?);
    }
    Ok(())
}

/// The lab gives out hosts' addresses itself, so a stream to one host keeps only that it is unicast.
fn usable_destination(destination: String, transport: &PubSub) -> Option<Value> {
    match destination.parse::<IpAddr>() {
        Ok(host) if transport.is_routed() && !host.is_multicast() => Some("unicast".into()),
        parsed => (parsed.is_ok() == transport.is_routed()).then_some(Value::Text(destination)),
    }
}

/// The scenario's frequency over the one that was assumed for the file. An assumption stays
/// among the cell's values, so that every output shows it.
pub(crate) fn frequency_ratio(sampling: &Sampling, params: &mut Params) -> f64 {
    let Some((assumed, FrequencySource::Assumed)) =
        sampling.nominal_hz.zip(sampling.nominal_hz_from)
    else {
        params.collapse(&sv::ASSUMED_FREQUENCY);
        return 1.0;
    };
    params.default_to(&sv::ASSUMED_FREQUENCY, Value::Text(format!("{assumed} Hz")));
    let chosen = params
        .find::<&str>(&sv::ASSUMED_FREQUENCY)
        .and_then(|text| text.trim_end_matches(" Hz").parse().ok());
    chosen.unwrap_or(assumed) / assumed
}
