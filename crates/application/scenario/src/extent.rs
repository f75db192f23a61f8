//! How much a cell sends and how soon it must arrive, where that depends on its pattern.

use triptime_measure::Nanos;
use triptime_plugin::keys::{
    DEADLINE, DURATION, FIND_MAX, MESSAGES, PATTERN, Pattern, RATE, SPACING, TRANSFER_BYTES,
};
use triptime_plugin::{Objection, Params, Tail, TransportPlan, Value};

/// By default a cell has so many messages.
const USUAL_MESSAGES: u64 = 3000;

/// `tail` is that of a link on the cell's path.
pub(crate) fn resolve(
    params: &mut Params,
    plan: &TransportPlan,
    tail: Option<Tail>,
) -> Result<(), Objection> {
    let pattern: Pattern = params.get(&PATTERN)?;
    params.default_to(&DEADLINE, if pattern == Pattern::Handshake { "1s" } else { "3ms" });
    let is_search = params.0.contains_key(FIND_MAX.name);
    if is_search && pattern == Pattern::Throughput {
        let fix = "a search needs a deadline, so use another pattern";
        return Err(FIND_MAX.invalid("`find_max` is not for the throughput pattern", fix));
    }
    if pattern != Pattern::Throughput {
        if params.0.contains_key(TRANSFER_BYTES.name) {
            let fix = "give `messages`; [[test.case]] rows can differ in this";
            return Err(
                TRANSFER_BYTES.invalid("`transfer_bytes` is only for the throughput pattern", fix)
            );
        }
        if is_search {
            // Its rate may not be known yet, so its confirming run keeps a length in time.
            params.default_to(&DURATION, "2s");
            return Ok(());
        }
        count_messages(params)?;
        let usual = tail.map_or(USUAL_MESSAGES, |tail| tail.samples.min(USUAL_MESSAGES));
        params.default_to(&MESSAGES, Value::Integer(usual.cast_signed()));
        return Ok(());
    }

    // A connection sets its own pace.
    if plan.has_connection() {
        params.collapse(&RATE);
    }
    params.collapse(&SPACING);
    if let Some((total, each)) = params.find::<u64>(&TRANSFER_BYTES).zip(plan.payload_bytes) {
        params.set(&MESSAGES, Value::Integer(total.div_ceil(each as u64) as i64));
    } else if params.0.contains_key(DURATION.name) {
        params.collapse(&MESSAGES);
    } else if !params.0.contains_key(MESSAGES.name) {
        params.set(&DURATION, "2s");
    }
    if params.0.contains_key(RATE.name) {
        count_messages(params)?;
    }
    Ok(())
}

/// Turns the duration of a cell that has a rate into messages.
fn count_messages(params: &mut Params) -> Result<(), Objection> {
    if let Some(duration) = params.find::<Nanos>(&DURATION) {
        let missing =
            || DURATION.invalid("`duration` needs a `rate` here", "add one, or give `messages`");
        let messages = params.find::<f64>(&RATE).ok_or_else(missing)? * duration.0 as f64 / 1e9;
        params.set(&MESSAGES, MESSAGES.check(&Value::number(messages.round().max(1.0)))?);
        params.collapse(&DURATION);
    }
    Ok(())
}
