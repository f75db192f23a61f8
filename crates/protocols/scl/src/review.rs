//! What an engineer would want to know of the addresses and times in a file.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use triptime_time::Nanos;

use crate::{Address, ControlBlock, Kind, Warning};

const USUAL_MIN_TIME: RangeInclusive<Nanos> = Nanos(100_000)..=Nanos::seconds(2);
const USUAL_MAX_TIME: RangeInclusive<Nanos> = Nanos::millis(10)..=Nanos::seconds(60);

pub(crate) fn review(blocks: &[ControlBlock]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    let mut owners = HashMap::new();
    for (place, block) in blocks.iter().enumerate() {
        for address in block.addresses() {
            let mut texts = Vec::from_iter(appid_fault(block, address));
            texts.extend(time_faults(address));
            if let Some((destination, appid)) = address.destination.as_ref().zip(address.appid) {
                let owner = *owners.entry((destination, appid)).or_insert(place);
                texts.extend((owner != place).then(|| {
                    format!("it has the same destination, {destination}, and the same APPID, {appid:#06x}, as {}", blocks[owner].reference)
                }));
            }
            warnings.extend(texts.into_iter().map(|text| Warning {
                line: address.line,
                control_block: block.reference.clone(),
                text,
            }));
        }
    }
    warnings
}

/// IEC 61850-8-1 Annex C gives the ranges by the two top bits.
fn appid_fault(block: &ControlBlock, address: &Address) -> Option<String> {
    let appid = address.appid?;
    let range = match (block.kind, appid) {
        (Kind::Goose, 0x4000..=0x7fff | 0xc000..) => {
            "GOOSE: 0x0000 to 0x3fff, and 0x8000 to 0xbfff for trips"
        }
        (Kind::Sv, ..=0x3fff | 0x8000..) => "Sampled Values: 0x4000 to 0x7fff",
        _ => return None,
    };
    Some(format!("its APPID, {appid:#06x}, is outside the range for {range}"))
}

fn time_faults(address: &Address) -> Vec<String> {
    let Address { min_time_ns: min_time, max_time_ns: max_time, .. } = *address;
    let unusual = |(name, time, usual): (&str, Option<Nanos>, RangeInclusive<Nanos>)| {
        let time = time.filter(|time| !usual.contains(time))?;
        Some(format!(
            "its {name} is {time:#}, and {:#} to {:#} is usual; check its multiplier",
            usual.start(),
            usual.end()
        ))
    };
    let times = [("MinTime", min_time, USUAL_MIN_TIME), ("MaxTime", max_time, USUAL_MAX_TIME)];
    let reversed = min_time.zip(max_time).filter(|(min_time, max_time)| min_time > max_time);
    let reversed = reversed.map(|(min_time, max_time)| {
        format!("its MinTime, {min_time:#}, is above its MaxTime, {max_time:#}")
    });
    times.into_iter().filter_map(unusual).chain(reversed).collect()
}
