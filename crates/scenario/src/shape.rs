//! A cell's subscribers, and what lies on the way to each.

use triptime_transport::keys::{MAX_SUBSCRIBERS, SUBSCRIBER, SUBSCRIBERS, TTL};
use triptime_transport::{Layer, Objection, Params, Profile, Registry, Value};

use crate::document::Table;
use crate::source::{Fault, Span};
use crate::{Cell, Hop, Subscriber};

/// The most hosts in the labs of one test, which all stay up for its rounds.
const MAX_HOSTS: usize = 100;

/// What each `[[test.subscriber]]` row sets.
pub(crate) fn read_rows(rows: Vec<Table<'_>>, registry: Registry) -> Result<Vec<Params>, Fault> {
    if let Some(extra) = rows.get(MAX_SUBSCRIBERS) {
        let problem = format!("a test has at most {MAX_SUBSCRIBERS} subscribers");
        return Err(Fault::new(&extra.at, problem, "split the test"));
    }
    let keys: Vec<_> = registry
        .elements
        .iter()
        .flat_map(|element| element.keys())
        .filter(|key| !key.protects && !key.qualifies)
        .collect();
    let read = |mut row: Table<'_>| {
        row.allow_only(&keys.iter().map(|key| key.name).collect::<Vec<_>>())?;
        let mut own = Params::default();
        for (key, entry) in keys.iter().filter_map(|key| Some((key, row.take(key.name)?))) {
            own.set(
                key,
                key.check(&entry.single()?)
                    .map_err(|why| Fault::from_objection(&entry.at(), why))?,
            );
        }
        Ok(own)
    };
    rows.into_iter().map(read).collect()
}

/// Completes a networked cell's keys for the lab's shape.
pub(crate) fn subscribers(
    params: &mut Params,
    rows: &[Params],
    registry: Registry,
) -> Result<Vec<Subscriber>, Objection> {
    params.default_to(&SUBSCRIBERS, Value::Integer(rows.len().max(1) as i64));
    let count: usize = params.get(&SUBSCRIBERS)?;
    if !rows.is_empty() && count != rows.len() {
        let problem =
            format!("`subscribers` is {count}, and {} have a [[test.subscriber]] row", rows.len());
        return Err(SUBSCRIBERS.invalid(problem, "leave `subscribers` out"));
    }
    let keys = registry.network_keys();
    params.fill_defaults(&keys);

    let subscriber = |index: usize| {
        let mut own = rows.get(index).cloned().unwrap_or_default();
        let path = path(&params.overlaid(&own), registry);
        if count > 1 {
            own.set(&SUBSCRIBER, Value::Integer(index as i64 + 1));
        }
        Subscriber { own, path, ..Subscriber::default() }
    };
    Ok((0..count).map(subscriber).collect())
}

fn path(params: &Params, registry: Registry) -> Vec<Hop> {
    let mut path = Vec::new();
    for element in registry.elements {
        let (keys, mut own) = (element.keys(), params.clone());
        own.0.retain(|name, _| keys.iter().any(|key| key.name == name));
        path.extend((0..element.hosts(&own)).map(|position| Hop {
            element: element.name(),
            position,
            is_router: element.is_router(),
            transit: element.transit(&own),
            params: own.clone(),
        }));
    }
    path
}

/// Gives a TTL its default, and says why the cell's messages cannot reach every subscriber, if so.
pub(crate) fn obstacle(
    params: &mut Params,
    has_ttl: bool,
    profile: &Profile,
    subscribers: &[Subscriber],
) -> Option<String> {
    let routers =
        |subscriber: &Subscriber| subscriber.path.iter().filter(|hop| hop.is_router).count();
    let routers = subscribers.iter().map(routers).max().unwrap_or(0);
    if has_ttl {
        params.default_to(
            &TTL,
            Value::Integer(if profile.is_multicast { routers as i64 + 1 } else { 64 }),
        );
    }
    if routers > 0 && profile.layer == Layer::Ethernet {
        Some("its frames are not IP, and so cross no router".into())
    } else if let Some(ttl) = params.find::<usize>(&TTL).filter(|&ttl| ttl <= routers) {
        Some(format!("a TTL of {ttl} runs out on the way; it takes {}", routers + 1))
    } else if subscribers.len() > 1 && profile.is_connected {
        Some("a connection has one subscriber".into())
    } else {
        None
    }
}

/// `at` is the test's table.
pub(crate) fn check_size(cells: &[Cell], at: &Span) -> Result<(), Fault> {
    let (mut labs, mut hosts): (Vec<&Cell>, _) = (Vec::new(), 0);
    for cell in cells.iter().filter(|cell| cell.unsupported.is_none()) {
        if labs.iter().any(|known| known.shares_lab_with(cell)) {
            continue;
        }
        labs.push(cell);
        hosts += 1 + cell.subscribers.iter().map(|it| it.path.len() + 1).sum::<usize>();
        if hosts > MAX_HOSTS {
            let problem =
                format!("this test's paths take more than the limit of {MAX_HOSTS} hosts");
            let fix = "each distinct path has a lab of its own; split the test";
            return Err(Fault::new(at, problem, fix));
        }
    }
    Ok(())
}
