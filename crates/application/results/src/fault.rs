//! What a cell's planned faults cost, and what its key lifetimes ride out.

use serde::{Deserialize, Serialize};
use triptime_measure::{Nanos, PlannedFault, Toll};

use crate::{Cell, Folder, Summary};

/// One `[[test.fault]]` at one subscriber, with all its occurrences taken together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Fault {
    /// What the scenario asked for.
    #[serde(flatten)]
    pub planned: PlannedFault,
    /// How often it happened.
    pub times: u64,
    /// The messages from its beginning until the recovery that never arrived, or only by a
    /// retransmission after their deadline.
    pub missed: u64,
    /// Those of them that were refused for want of the key.
    pub for_want_of_key: u64,
    /// Those of them that were pushed out of the publisher's buffer.
    #[serde(default)]
    pub overflowed: u64,
    /// How often nothing was delivered before it came again, or before the cell ended.
    pub unrecovered: u64,
    /// The other times: from its end until messages were verified again.
    pub recovery: Option<Summary>,
    /// The percentile table of that, within the folder.
    pub hgrm: Option<String>,
    /// If the publisher keeps a backlog: from the fault's end until all of that had been delivered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backlog: Option<Summary>,
    /// Whether the publisher keeps its messages for a subscriber that is cut off.
    #[serde(default)]
    pub is_buffered: bool,
}

impl From<PlannedFault> for Fault {
    fn from(planned: PlannedFault) -> Self {
        Self {
            planned,
            times: 0,
            missed: 0,
            for_want_of_key: 0,
            overflowed: 0,
            backlog: None,
            is_buffered: false,
            unrecovered: 0,
            recovery: None,
            hgrm: None,
        }
    }
}

/// For how long a cell's key server may be out of reach. Both are calculated, and not measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyOutage {
    /// An outage up to this length costs no message, whenever it begins, unless a member restarts or
    /// the server's link loses frames afterwards.
    pub rides_out_ns: Nanos,
    /// For at least this long into an outage, subscribers accept the last key that they have.
    pub accepted_for_ns: Nanos,
}

impl Cell {
    /// Enters what each of its faults has cost.
    pub fn enter_tolls(&mut self, tolls: &[Toll]) {
        for (fault, toll) in self.faults.iter_mut().zip(tolls) {
            let Toll { times, missed, for_want_of_key, overflowed, unrecovered, .. } = *toll;
            let [recovery, backlog] = [&toll.recovery, &toll.backlog]
                .map(|times| (times.count() > 0).then(|| times.into()));
            *fault = Fault {
                times,
                missed,
                for_want_of_key,
                unrecovered,
                overflowed,
                recovery,
                backlog: backlog.filter(|_| fault.is_buffered),
                is_buffered: fault.is_buffered,
                ..fault.planned.into()
            };
        }
    }

    /// Writes the percentile table of each fault's recovery.
    pub fn write_recoveries(&mut self, folder: &Folder, tolls: &[Toll]) -> anyhow::Result<()> {
        for ((fault, toll), number) in self.faults.iter_mut().zip(tolls).zip(1..) {
            if toll.recovery.count() > 0 {
                let name = format!("histograms/{}.fault-{number}.hgrm", self.id);
                folder.write_percentiles(&name, &toll.recovery)?;
                fault.hgrm = Some(name);
            }
        }
        Ok(())
    }
}
