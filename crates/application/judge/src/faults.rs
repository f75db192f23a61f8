//! What a cell's faults cost, in words.

use triptime_measure::{FaultKind, Nanos, PlannedFault};
use triptime_results::{Cell, Fault, KeyOutage};

/// What a fault is called in a table or a sentence, such as "the key server down for 5 s".
pub fn fault_name(fault: &PlannedFault) -> String {
    let lasts = fault.lasts_ns;
    match fault.what {
        FaultKind::KeyServerDown => format!("the key server down for {lasts:#}"),
        FaultKind::SubscriberRestart if lasts == Nanos(0) => "a restart of the subscriber".into(),
        FaultKind::SubscriberRestart => format!("a restart of the subscriber that takes {lasts:#}"),
        FaultKind::LinkDown => format!("the subscriber's link down for {lasts:#}"),
    }
}

/// A sentence or two for each of a cell's faults, and then what its keys ride out.
pub(crate) fn sentences(cell: &Cell) -> Vec<String> {
    cell.faults.iter().map(cost).chain(cell.key_outage.map(ridden_out)).collect()
}

fn cost(fault: &Fault) -> String {
    let Fault { times, missed, for_want_of_key, unrecovered, .. } = *fault;
    let name = fault_name(&fault.planned);
    let with = match times {
        0 => return format!("It ended before {name}."),
        1 => format!("With {name}"),
        _ => format!("With {name}, {times} times"),
    };
    if fault.is_buffered {
        return format!("{with}, {}", cost_with_buffer(fault));
    }
    let lost = match (missed, for_want_of_key) {
        (0, _) => "it lost no message".into(),
        (_, 0) => format!("it lost {}, none for want of a key", messages(missed)),
        _ if missed == for_want_of_key => format!("it lost {} for want of a key", messages(missed)),
        _ => format!("it lost {}, {for_want_of_key} of them for want of a key", messages(missed)),
    };
    let recovery = match (&fault.recovery, unrecovered) {
        (Some(_), 0) if missed == 0 => String::new(),
        (Some(recovery), 0) if times == 1 => {
            format!(" Messages were verified again {} after it.", recovery.max_ns)
        }
        (Some(recovery), 0) => {
            format!(" Messages were verified again at most {} after it.", recovery.max_ns)
        }
        (Some(_), _) => format!(" It did not recover in {unrecovered} of those."),
        (None, _) => " It was not seen to recover.".into(),
    };
    format!("{with}, {lost}.{recovery}")
}

fn cost_with_buffer(fault: &Fault) -> String {
    let lost = match (fault.missed, fault.overflowed) {
        (0, _) => "it lost no message".into(),
        (missed, overflowed) if missed == overflowed => {
            format!("it lost {} because the buffer overflowed", messages(missed))
        }
        (missed, overflowed) => {
            format!(
                "it lost {}, {overflowed} of them because the buffer overflowed",
                messages(missed)
            )
        }
    };
    let backlog = match &fault.backlog {
        Some(backlog) if backlog.count == fault.times => {
            let at_most = if fault.times > 1 { "at most " } else { "" };
            format!(
                "The backlog had been delivered {at_most}{} after the link returned.",
                backlog.max_ns
            )
        }
        Some(backlog) => {
            format!("It caught up with its backlog in only {} of those.", backlog.count)
        }
        None => "It was not seen to catch up with its backlog.".into(),
    };
    format!("{lost}. {backlog}")
}

fn messages(count: u64) -> String {
    if count == 1 { "1 message".into() } else { format!("{count} messages") }
}

fn ridden_out(KeyOutage { rides_out_ns, accepted_for_ns }: KeyOutage) -> String {
    let unsafe_outage = match rides_out_ns {
        Nanos(0) => "its keys are so short-lived that any outage of the key server".into(),
        time => {
            format!("its keys ride out an outage of the key server of up to {time:#}. A longer one")
        }
    };
    format!(
        "By calculation, {unsafe_outage} may cost messages when the server returns, and after \
         {accepted_for_ns:#} of it a subscriber may refuse them all."
    )
}
