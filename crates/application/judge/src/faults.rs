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

/// A sentence or two for each of a cell's faults, and then for how long its key server may be down.
pub(crate) fn sentences(cell: &Cell, control: Option<&Cell>) -> Vec<String> {
    let restarts_in =
        |outage: &Fault| cell.faults.iter().any(|other| is_restart_during(other, outage));
    let of_fault = |(place, fault): (usize, &Fault)| {
        let plain = control.and_then(|control| control.faults.get(place));
        let without_security = plain
            .filter(|plain| plain.missed > 0)
            .map(|plain| format!("Without security, it lost {}.", messages(plain.missed)));
        let outage = cell.faults.iter().find(|other| is_restart_during(fault, other));
        let why = outage.map(|outage| {
            format!(
                "It restarted during an outage of the key server of {:#}, so it had no key until the server was back.",
                outage.planned.lasts_ns
            )
        });
        // The losses of such an outage count for the restart, so it would look harmless.
        let own = (fault.missed > 0 || !restarts_in(fault)).then(|| cost(fault));
        [own, why, without_security]
    };
    let of_faults = cell.faults.iter().enumerate().flat_map(of_fault).flatten();
    let is_about_outages =
        cell.faults.iter().all(|fault| fault.planned.what != FaultKind::SubscriberRestart);
    of_faults.chain(cell.key_outage.filter(|_| is_about_outages).map(ridden_out)).collect()
}

/// Whether a restart lost messages because it first ended while the key server was down.
fn is_restart_during(restart: &Fault, outage: &Fault) -> bool {
    let [restart_ends, outage_ends] =
        [restart, outage].map(|fault| fault.planned.at_ns + fault.planned.lasts_ns);
    (restart.planned.what, outage.planned.what)
        == (FaultKind::SubscriberRestart, FaultKind::KeyServerDown)
        && restart.for_want_of_key > 0
        && (outage.planned.at_ns..outage_ends).contains(&restart_ends)
}

/// A time that is safe to rely on. A long one is rounded down to seconds, as in "11 h 59 min 57 s".
pub fn at_most(time: Nanos) -> String {
    match time.0 / Nanos::seconds(1).0 {
        ..120 => format!("{time:#}"),
        seconds => {
            let (hours, minutes, seconds) = (seconds / 3600, seconds / 60 % 60, seconds % 60);
            format!("{hours} h {minutes} min {seconds} s")
        }
    }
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
        (_, 0) => format!("it lost {}", messages(missed)),
        _ if missed == for_want_of_key => {
            format!("it lost {} because the subscriber had no valid key", messages(missed))
        }
        _ => format!(
            "it lost {}, {for_want_of_key} of them because the subscriber had no valid key",
            messages(missed)
        ),
    };
    let failure =
        if fault.planned.what == FaultKind::SubscriberRestart { "restart" } else { "outage" };
    let recovery = match (&fault.recovery, unrecovered) {
        (Some(_), 0) if missed == 0 => String::new(),
        (Some(recovery), 0) if times == 1 => {
            format!(" Messages were verified again {} after the {failure}.", recovery.max_ns)
        }
        (Some(recovery), 0) => {
            format!(
                " Messages were verified again at most {} after the {failure}.",
                recovery.max_ns
            )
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
    let harmless = match rides_out_ns {
        Nanos(0) => {
            "the keys are so short-lived that any outage of the key server may cost messages."
                .into()
        }
        time => format!(
            "the key server may be down for {} without any loss, if no relay restarts meanwhile. After a \
             longer outage, the publisher may get its new key before the subscriber does, whose messages are then lost until it has that key too.",
            at_most(time)
        ),
    };
    format!(
        "By calculation, {harmless} If the outage lasts over {}, the subscriber may refuse every message \
         until the server is back. That time includes `key_overlap` and `key_grace`.",
        at_most(accepted_for_ns)
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outage_is_not_called_harmless_if_a_restart_falls_into_it() {
        let fault = |what, at, lasts, missed| {
            let (at_ns, lasts_ns) = (Nanos::seconds(at), Nanos::seconds(lasts));
            let planned = PlannedFault { what, at_ns, lasts_ns, every_ns: None };
            Fault { times: 1, missed, for_want_of_key: missed, ..planned.into() }
        };
        let told = |restart_at| {
            let faults = vec![
                fault(FaultKind::KeyServerDown, 1, 4, 0),
                fault(FaultKind::SubscriberRestart, restart_at, 1, 9),
            ];
            let text = sentences(&Cell { faults, ..Cell::default() }, None).join(" ");
            ["it lost no message", "during an outage of the key server of 4 s"]
                .map(|part| text.contains(part))
        };
        assert_eq!([told(2), told(6)], [[false, true], [true, false]]);
    }

    #[test]
    fn a_long_time_is_given_in_hours_and_never_rounded_up() {
        assert_eq!(at_most(Nanos::millis(43_197_600)), "11 h 59 min 57 s");
        assert_eq!(at_most(Nanos::seconds(46_801)), "13 h 0 min 1 s");
        assert_eq!(at_most(Nanos::millis(2600)), "2.6 s");
    }
}
