//! From an SCL file and a profile to a station's flows, with the sizes that their packets then have.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use triptime_crypto::Protection;
use triptime_plugin::station::{
    Cadence, Ied, STATION, Station, StationFlow, Subscription, Traffic,
};
use triptime_plugin::{Objection, Packet, Params, Repeats, Secrets};
use triptime_scl::{self as scl, ControlBlock, FrequencySource, Kind};

use crate::import::frequency_ratio;
use crate::keys::MAX_ROUTED_PDU;
use crate::wrapping::{self, Wrapping};
use crate::{goose, sv};

/// The value of `station` for the bundled file, and that file.
const EXAMPLE: (&str, &str) =
    ("example", include_str!("../../../../../scenarios/stations/example.scd"));
/// IEC 61850-8-1 and 9-2 give it to a stream whose file names no priority.
const USUAL_PRIORITY: u8 = 4;
/// No merging unit sends more frames a second.
const MOST_SAMPLES: f64 = 1e6;
const ETHERTYPE_LEN: usize = 2;

pub(super) fn read(
    params: &mut Params,
    files: &Secrets,
    protection: Option<&Protection>,
) -> Result<Station, Objection> {
    let file = load(params, files)?;
    let places =
        HashMap::<_, _>::from_iter(file.ied_loads.iter().map(|ied| ied.name.as_str()).zip(0..));
    let mut networks = Networks::default();
    let ieds = Vec::from_iter(file.ied_loads.iter().map(|ied| Ied {
        name: tame(&ied.name),
        networks: ied.subnetworks.iter().map(|name| networks.place_of(name)).collect(),
    }));

    let streams =
        || file.control_blocks.iter().enumerate().filter(|(_, block)| block.kind != Kind::Report);
    let assumes_frequency = |block: &ControlBlock| {
        block
            .sampling
            .as_ref()
            .is_some_and(|sampling| sampling.nominal_hz_from == Some(FrequencySource::Assumed))
    };
    if !streams().any(|(_, block)| assumes_frequency(block)) {
        params.collapse(&sv::ASSUMED_FREQUENCY);
    }

    let (mut flows, mut flow_of_block) = (Vec::new(), HashMap::new());
    for (place, block) in streams() {
        let publisher: usize = places[block.ied.as_str()];
        let named = block.addresses().filter_map(|address| address.subnetwork.as_ref());
        let mut own_networks = Vec::from_iter(named.map(|name| networks.place_of(name)));
        if own_networks.is_empty() {
            own_networks.push(ieds[publisher].networks.first().copied().unwrap_or(0));
        }
        let sampling = block.sampling.as_ref().filter(|_| assumes_frequency(block));
        let rate_factor = sampling.map_or(1.0, |sampling| frequency_ratio(sampling, params));
        flow_of_block.insert(place, flows.len());
        flows.push(StationFlow {
            reference: tame(&block.reference),
            spellings: block.spellings().into(),
            publisher,
            networks: own_networks,
            vlan: block.address.vlan.unwrap_or(0),
            priority: block.address.priority.unwrap_or(USUAL_PRIORITY),
            traffic: traffic(block, wrapping(block, protection)?, protection, rate_factor),
        });
    }

    let subscriptions = file.subscriptions.iter().map(|subscription| Subscription {
        flow: flow_of_block[&subscription.block],
        subscriber: places[subscription.subscriber.as_str()],
    });
    let subscriptions = subscriptions.collect();
    if networks.names.is_empty() {
        networks.place_of("the station");
    }
    Ok(Station {
        networks: networks.names,
        ieds,
        flows,
        subscriptions,
        remarks: remarks(&file, params),
    })
}

/// A file's text, in a form that cannot steer a terminal.
fn tame(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

/// Gives each network a place when it is first named.
#[derive(Default)]
struct Networks {
    names: Vec<String>,
    places: HashMap<String, usize>,
}

impl Networks {
    fn place_of(&mut self, name: &str) -> usize {
        *self.places.entry(name.into()).or_insert_with(|| {
            self.names.push(tame(name));
            self.names.len() - 1
        })
    }
}

fn load(params: &Params, files: &Secrets) -> Result<Arc<scl::Station>, Objection> {
    let missing = || STATION.invalid("`station` is missing", "name an SCD file");
    let path = Path::new(OsStr::from_bytes(files.get(STATION.name).ok_or_else(missing)?.expose()));
    let (example_name, example) = EXAMPLE;
    let is_example =
        params.get::<&str>(&STATION)?.eq_ignore_ascii_case(example_name) && !path.is_file();
    let file = match is_example {
        true => scl::Station::read(example.as_bytes()).map(Arc::new),
        false => scl::load_shared(path),
    };
    file.map_err(|why| STATION.invalid(why.to_string(), "a path is relative to the scenario"))
}

fn wrapping(block: &ControlBlock, protection: Option<&Protection>) -> Result<Wrapping, Objection> {
    let mut session = Params::default();
    session.fill_defaults(&wrapping::KEYS);
    Wrapping::read(block.routed, &session, protection)
}

fn traffic(
    block: &ControlBlock,
    wrapping: Wrapping,
    protection: Option<&Protection>,
    rate_factor: f64,
) -> Result<Traffic, String> {
    let pdu_bytes = block.pdu_bytes.ok_or_else(|| tame(block.why_it_has_no_size()))?;
    if pdu_bytes > MAX_ROUTED_PDU as u64 {
        return Err(format!(
            "its PDU may have {pdu_bytes} octets, which no GOOSE or SV message can carry"
        ));
    }
    let pdu_bytes = pdu_bytes as usize;
    let body = wrapping.longest_body(pdu_bytes, protection, false);
    let packet = if block.routed {
        let is_ipv6 = block.address.destination.as_ref().is_some_and(|group| group.contains(':'));
        Packet::Datagram { is_ipv6, payload: body }
    } else {
        Packet::Frame { is_tagged: true, payload: body - ETHERTYPE_LEN }
    };
    let cadence = match &block.sampling {
        Some(sampling) => {
            let rate = sampling.frames_per_s.filter(|&rate| rate <= MOST_SAMPLES);
            Cadence::Samples(rate.ok_or("it has no usable sampling rate")? * rate_factor)
        }
        None => {
            let [min_time, max_time] =
                goose::usable_times(block.address.min_time_ns, block.address.max_time_ns);
            Cadence::Events(Repeats { min_time, max_time })
        }
    };
    Ok(Traffic { pdu_bytes, packet, cadence })
}

fn remarks(file: &scl::Station, params: &Params) -> Vec<String> {
    let (warnings, unbound) = (file.warnings.len(), file.unbound_inputs);
    let remarks = [
        (warnings > 0).then(|| {
            format!("Warnings about the file: {warnings}. `triptime inspect` shows them.")
        }),
        (unbound > 0).then(|| {
            format!("ExtRefs that wait for a later binding, and are left out: {unbound}.")
        }),
        params.find::<&str>(&sv::ASSUMED_FREQUENCY).map(|frequency| {
            format!(
                "The file states no frequency for some merging units, so {frequency} is assumed."
            )
        }),
    ];
    remarks.into_iter().flatten().collect()
}
