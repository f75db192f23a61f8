//! What a processor means for one end of a cell, or for a box beside that end.

use triptime_measure::{Costs, Nanos, Work};
use triptime_plugin::keys::Pattern;
use triptime_plugin::{Implementation, Role, Scheme, Timing, TransportPlan, Value};

use super::{Entry, FromHost, Processor, Processors};
use crate::Cell;

/// A slower processor, as one measured thread is to emulate it.
#[derive(Clone, Debug, PartialEq)]
pub struct Emulated {
    /// What an answer calls the processor.
    pub name: String,
    /// Where its figures come from.
    pub source: String,
    /// Each kind of cryptographic work that the thread does, with its scheme.
    pub needs: Vec<(Work, Scheme)>,
    /// The size of a measured message, and then those of the other flows.
    pub sizes: Vec<usize>,
    /// How the runner gets the costs, if no file has them.
    pub from_host: Option<FromHost>,
    /// The processor's times. With `from_host`, the runner fills them in.
    pub costs: Costs,
    /// Whether the stack's own work is covered, and not the cryptography alone.
    pub covers_stack: bool,
    /// What had to be assumed of the figures, in sentences.
    pub assumptions: Vec<String>,
    /// The kinds of work that the thread does for each packet of a measured message.
    works: Vec<Work>,
}

impl Emulated {
    /// The processor's time for this work on one packet of a measured message, with everything warm.
    pub fn time_of(&self, work: Work) -> Option<Nanos> {
        let cost = self.costs.get(&work).filter(|_| self.works.contains(&work))?;
        let effort = work.on(self.sizes[0]);
        Some(Nanos(cost.time(effort.octets / effort.pieces, Nanos(0)).0 * effort.pieces as u64))
    }

    /// The processor's time for all its work on one such packet, or on one handshake.
    pub fn time_per_packet(&self) -> Nanos {
        Nanos(Work::ALL.into_iter().filter_map(|work| self.time_of(work)).map(|time| time.0).sum())
    }
}

/// Gives a cell's ends and boxes their processors. Fails with the reason if one cannot be emulated.
pub(crate) fn assign(cell: &mut Cell, processors: &Processors<'_>) -> Result<(), String> {
    let (pattern, is_alone) = (cell.pattern(), !cell.transport.has_subscriber());
    let is_two_way = matches!(pattern, Pattern::RoundTrip | Pattern::Handshake);
    let roles = [Role::Publisher, Role::Subscriber];
    if is_alone
        && roles
            .map(|role| processors.of(&cell.params, role).map(|processor| &processor.name))
            .windows(2)
            .any(|pair| pair[0] != pair[1])
    {
        return Err("both of its ends are one thread, so they cannot have two processors".into());
    }
    for (position, role) in roles.into_iter().enumerate().take(if is_alone { 1 } else { 2 }) {
        let Some(processor) = processors.of(&cell.params, role) else { continue };
        if processor.from_host.is_some() && cell.host.is_some() {
            return Err(
                "this processor is derived from the runner's host, and the variant runs on others"
                    .into(),
            );
        }
        let schemes =
            cell.plan.schemes.as_ref().filter(|_| cell.plan.implementation == Implementation::Own);
        let schemes = schemes.ok_or(
            "another processor is emulated only for triptime's own ends and whole schemes",
        )?;
        let works = works_of(role, is_two_way || is_alone, pattern);
        let mut emulated = processor.emulated(schemes, works, message_sizes(&cell.plan))?;
        if let Some(service) = &cell.plan.key_service {
            emulated.needs.push((Work::Client, service.scheme.clone()));
            if processor.from_host.is_none() {
                processor.add_cost(&mut emulated, Work::Client, &service.scheme)?;
            }
        }
        cell.emulated[position] = Some(emulated);

        let hops = cell.subscribers.iter_mut().flat_map(|subscriber| &mut subscriber.path);
        for hop in hops.filter(|hop| hop.position == position) {
            if hop.plan.works_out_of_sight || (hop.plan.schemes.is_some() && cell.host.is_some()) {
                return Err("a gateway's processor is emulated only in the throwaway lab, with `tunnel_engine = \"builtin\"`".into());
            }
            let Some(schemes) = &hop.plan.schemes else { continue };
            // A box passes on what it receives, and a connection's acknowledgements too.
            let mut works =
                works_of(role, is_two_way || cell.plan.has_connection(), Pattern::OneWay);
            works.extend([Work::Send, Work::Receive]);
            hop.emulated = Some(processor.emulated(schemes, works, packet_sizes(&cell.plan))?);
        }
    }
    Ok(())
}

/// What a thread on this side does for a message.
fn works_of(role: Role, is_two_way: bool, pattern: Pattern) -> Vec<Work> {
    let is_publisher = role == Role::Publisher;
    let all = [
        (Work::Send, is_publisher || is_two_way),
        (Work::Protect, is_publisher || is_two_way),
        (Work::Receive, !is_publisher || is_two_way),
        (Work::Verify, !is_publisher || is_two_way),
        (Work::Client, is_publisher && pattern == Pattern::Handshake),
        (Work::Server, !is_publisher && pattern == Pattern::Handshake),
    ];
    all.into_iter().filter_map(|(work, is_done)| is_done.then_some(work)).collect()
}

/// The octets of payload in each flow's packets, those of a measured message first.
fn message_sizes(plan: &TransportPlan) -> Vec<usize> {
    let own = plan.payload_bytes.unwrap_or(0) / plan.message().count().max(1);
    let wrapping = plan.message().next().map_or(0, |packet| packet.payload().saturating_sub(own));
    let others = plan.flows.iter().filter(|flow| flow.timing != Timing::Measured);
    [own]
        .into_iter()
        .chain(others.map(|flow| flow.packet.payload().saturating_sub(wrapping)))
        .collect()
}

/// The octets of each flow's longest frame. A handshake's are not known, and count as full ones.
fn packet_sizes(plan: &TransportPlan) -> Vec<usize> {
    const FULL: usize = 1500;
    let sizes = Vec::from_iter(plan.flows.iter().map(|flow| flow.packet.payload().min(FULL)));
    if sizes.is_empty() { vec![FULL] } else { sizes }
}

impl Processor {
    /// Its costs for a thread that does `works` under `schemes`, on messages of these sizes.
    pub(crate) fn emulated(
        &self,
        schemes: &[Scheme],
        works: Vec<Work>,
        sizes: Vec<usize>,
    ) -> Result<Emulated, String> {
        let is_timed_handshake = works.contains(&Work::Client) || works.contains(&Work::Server);
        // In a renegotiation, the pattern decides which end is the client, so both sides are asked for.
        let is_needed = |work: &Work, scheme: &Scheme| {
            works.contains(work) || (!scheme.has_size() && !is_timed_handshake)
        };
        let needs = schemes.iter().flat_map(|scheme| {
            scheme
                .works
                .into_iter()
                .filter(|work| is_needed(work, scheme))
                .map(|work| (work, scheme.clone()))
        });
        let mut of_stack = Scheme::stack().works.into_iter().filter(|work| works.contains(work));
        let mut emulated = Emulated {
            name: self.name.clone(),
            source: self.source.clone(),
            needs: needs.collect(),
            sizes,
            from_host: self.from_host,
            costs: self.stack.clone(),
            covers_stack: self.from_host.is_some()
                || of_stack.all(|work| self.stack.contains_key(&work)),
            assumptions: Vec::new(),
            works,
        };
        if self.from_host.is_none() {
            for (work, scheme) in emulated.needs.clone() {
                self.add_cost(&mut emulated, work, &scheme)?;
            }
        }
        emulated.assumptions.sort();
        emulated.assumptions.dedup();
        Ok(emulated)
    }

    fn add_cost(&self, emulated: &mut Emulated, work: Work, scheme: &Scheme) -> Result<(), String> {
        let name = scheme.name();
        let fitting = self.entries.iter().filter(|entry| entry.is_about(scheme));
        let costs = fitting.filter_map(|entry| Some((entry, entry.costs.get(&work)?)));
        // The entry that says the most holds. Among equals, doubt goes against the processor.
        let (entry, cost) = costs
            .max_by_key(|(entry, cost)| {
                (entry.selector.len(), cost.time(emulated.sizes[0], Nanos(0)))
            })
            .ok_or_else(|| {
                format!(
                    "{} has no `{}` time for {name}, and none is guessed",
                    self.name,
                    work.name()
                )
            })?;

        let assumptions = &mut emulated.assumptions;
        if entry.is_total {
            assumptions.push(format!(
                "Its time for {name} is for both ends together. Half of it is assumed for each."
            ));
        }
        if scheme.has_size() && cost.sizes.is_empty() {
            assumptions
                .push(format!("Its time for {name} names no size, and is assumed for every size."));
        }
        for size in emulated.sizes.iter().filter(|&&size| cost.is_extrapolated(size)) {
            let (least, most) = (cost.sizes[0], cost.sizes[cost.sizes.len() - 1]);
            assumptions.push(format!("Its times for {name} are for {least} to {most} octets, so that for {size} octets is extrapolated."));
        }
        emulated.costs.insert(work, cost.clone());
        Ok(())
    }
}

impl Entry {
    fn is_about(&self, scheme: &Scheme) -> bool {
        let agrees = |(name, values): &(String, Vec<Value>)| {
            let Some(own) = scheme.keys.0.get(name).map(Value::to_string) else { return false };
            values.iter().any(|value| value.to_string().eq_ignore_ascii_case(&own))
        };
        let is_stated = |required: &String| self.selector.iter().any(|(name, _)| name == required);
        self.selector.iter().all(agrees) && scheme.required.iter().all(is_stated)
    }
}
