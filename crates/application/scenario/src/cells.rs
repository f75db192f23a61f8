//! Turns combinations of values into a test's cells, each with its control.

use std::collections::HashMap;
use std::path::Path;

use triptime_measure::{Faults, Limit, Nanos};
use triptime_plugin::keys::{
    COMMON, FIND_MAX, PATTERN, PROCESSORS, PUBLISHER_HOST, Pattern, RATE, TRANSPORT, TTL, WAIT,
};
use triptime_plugin::station::{KEYS as STATION_KEYS, STATION};
use triptime_plugin::{
    Implementation, Key, Objection, Params, Registry, Secrets, SecurityProperties, Transport,
    TransportPlan, Value,
};

use crate::matrix::Choice;
use crate::plan::MODEST_RATE;
use crate::processor::{self, Processors};
use crate::setting::circumstances;
use crate::shape::Shape;
use crate::source::{Fault, Span};
use crate::{Cell, Host, faults, files, hosts, key_service, station};

pub(crate) struct Cells<'a> {
    registry: Registry,
    folder: &'a Path,
    /// What each `[[test.subscriber]]` sets.
    rows: &'a [Params],
    hosts: &'a [Host],
    processors: Processors<'a>,
    station_rows: &'a station::rows::Rows,
    faults: Faults,
    cells: Vec<Cell>,
    /// By their values, so that a collapsed axis leaves one cell.
    known: HashMap<String, usize>,
    /// Cells with a device, and their controls. A device gets nothing unprotected that the scenario
    /// does not list.
    unlinked: Vec<[String; 2]>,
}

fn identify(cell: &Cell) -> String {
    format!("{:?}", cell.params)
}

impl<'a> Cells<'a> {
    pub(crate) fn new(
        registry: Registry,
        folder: &'a Path,
        rows: &'a [Params],
        hosts: &'a [Host],
        processors: Processors<'a>,
        station_rows: &'a station::rows::Rows,
        faults: Faults,
    ) -> Self {
        Self {
            registry,
            folder,
            rows,
            hosts,
            processors,
            station_rows,
            faults,
            cells: Vec::new(),
            known: HashMap::new(),
            unlinked: Vec::new(),
        }
    }

    pub(crate) fn finish(mut self) -> Vec<Cell> {
        for [cell, control] in &self.unlinked {
            self.cells[self.known[cell]].control = self.known.get(control).copied();
        }
        self.cells
    }

    /// Adds one combination of the table at `at`.
    pub(crate) fn add(
        &mut self,
        choices: &[Choice<'_>],
        require: &[Limit],
        at: &Span,
    ) -> Result<(), Fault> {
        let blame = |objection: Objection| {
            let named = |choice: &&Choice<'_>| matches!(objection, Objection::Invalid { key, .. } if key == choice.name);
            Fault::from_objection(
                choices.iter().find(named).map_or(at, |choice| choice.at),
                objection,
            )
        };
        let (transport, mut params, files) = self.read(choices).map_err(blame)?;
        self.processors.load(choices, &mut params)?;
        for params in self.expand(params).map_err(blame)? {
            let mut cell = self.resolve(transport, params, files.clone()).map_err(blame)?;
            station::plan(&mut cell, self.station_rows, &self.processors, &blame)?;
            if cell.plan.security_properties.is_some() {
                let keys = self.registry.keys(transport);
                let is_given = |key: &Key| choices.iter().any(|choice| choice.name == key.name);
                cell.setting = circumstances(&cell.params, &keys, is_given);
                cell.profile_keys = keys.into_iter().filter(Key::is_of_profile).collect();
            }
            let mut plain = cell.params.clone();
            for key in self.registry.keys(transport).iter().filter(|key| key.protects) {
                plain.0.entry(key.name.into()).and_modify(|value| *value = "none".into());
            }
            if plain != cell.params && cell.unsupported.is_none() {
                // It has the values that the cell took from its other files.
                let (mut files, keys) = (files.clone(), self.registry.keys(transport));
                let is_circumstance =
                    |name: &str| keys.iter().any(|key| key.name == name && key.is_circumstance);
                files.retain(|name, _| name == STATION.name || is_circumstance(name));
                if files.contains_key(STATION.name) {
                    plain.collapse(&FIND_MAX);
                }
                let mut control = self.resolve(transport, plain, files).map_err(blame)?;
                station::plan(&mut control, self.station_rows, &self.processors, &blame)?;
                match cell.plan.implementation {
                    Implementation::Device { .. } => {
                        self.unlinked.push([&cell, &control].map(identify))
                    }
                    Implementation::Own | Implementation::Library { .. } => {
                        cell.control =
                            Some(self.insert(Cell { imported: cell.imported.clone(), ..control }))
                    }
                }
            }

            let index = self.insert(cell);
            let limits = &mut self.cells[index].require;
            limits
                .extend(require.iter().filter(|limit| !limits.contains(limit)).collect::<Vec<_>>());
        }
        Ok(())
    }

    /// A path element may let one combination stand for several cells.
    fn expand(&self, params: Params) -> Result<Vec<Params>, Objection> {
        let mut all = vec![params];
        for element in self.registry.elements {
            let expand = |params: &Params| {
                let each = element.expand(&params.only(&element.keys()))?;
                Ok(each.iter().map(|own| params.overlaid(own)).collect::<Vec<_>>())
            };
            all = all.iter().map(expand).collect::<Result<Vec<_>, _>>()?.concat();
        }
        Ok(all)
    }

    fn insert(&mut self, cell: Cell) -> usize {
        *self.known.entry(identify(&cell)).or_insert_with(|| {
            self.cells.push(Cell { number: self.cells.len(), ..cell });
            self.cells.len() - 1
        })
    }

    fn read(&self, choices: &[Choice<'_>]) -> Result<(Transport, Params, Secrets), Objection> {
        let chosen = |key: &Key| {
            choices.iter().find(|choice| choice.name == key.name).map(|choice| choice.value)
        };
        let transport = self
            .registry
            .transport(&chosen(&TRANSPORT).map(Value::to_string).unwrap_or_default())?;
        let (mut params, keys) = (Params::default(), self.registry.keys(transport));
        for key in &keys {
            if let Some(value) = chosen(key) {
                params.set(key, key.check(value)?);
            }
        }
        let files = files::read(self.folder, &keys, &params)?;
        params.set(&TRANSPORT, transport.name());
        Ok((transport, params, files))
    }

    fn resolve(
        &self,
        transport: Transport,
        mut params: Params,
        files: Secrets,
    ) -> Result<Cell, Objection> {
        let host = hosts::resolve(&mut params, &PUBLISHER_HOST, self.hosts)?;
        // A station's ports take the link's keys, so that no emulated link is put on its path.
        let is_station = params.0.contains_key(STATION.name);
        let of_ports: &[Key] = if is_station { &STATION_KEYS } else { &[] };
        let mut shape = match transport.has_subscriber() {
            true => Shape::resolve(
                &params.without(of_ports),
                self.rows,
                self.registry,
                self.hosts,
                self.folder,
            )?,
            false => Shape::alone(),
        };
        shape.params = shape.params.without(of_ports);
        shape.params = shape.params.overlaid(&params.only(&[PUBLISHER_HOST]));
        let is_between_hosts = transport.has_subscriber() && shape.is_on_hosts(host.as_ref())?;
        if is_between_hosts {
            // A round trip needs no common clock.
            params.default_to(&PATTERN, "round-trip");
            params.default_to(&WAIT, "block");
        }
        let keys = [COMMON, &transport.keys(), &PROCESSORS, &[FIND_MAX]].concat();
        params = params.only(&keys);
        if shape.element_plans().any(|element| element.needs_unicast) {
            transport.planning.prefer_unicast(&mut params);
        }
        let given = params.clone();
        let taken_in = transport.planning.import(&mut params, &files, host.is_some());
        let is_imported = |key: &&Key| {
            !key.is_assumption && params.0.contains_key(key.name) && !given.0.contains_key(key.name)
        };
        let imported = keys.iter().filter(is_imported).map(|key| key.name).collect();
        params.fill_defaults(&keys);
        let (mut plan, unsupported) =
            match taken_in.and_then(|()| transport.planning.resolve(&mut params, &files)) {
                Ok(plan) => (plan, shape.unsupported.clone()),
                Err(Objection::Unsupported(why)) => (TransportPlan::default(), Some(why)),
                Err(invalid) => return Err(invalid),
            };
        params = params.overlaid(&shape.params);
        if plan.has_device() && host.is_none() {
            let fix = "name the host that is wired to it as `publisher_host`; docs/devices.md has the steps";
            return Err(TRANSPORT.invalid("a throwaway lab cannot reach a device", fix));
        }
        let has_ttl = keys.iter().any(|key| key.name == TTL.name);
        let mut unsupported =
            unsupported.or_else(|| shape.obstacle(&mut params, has_ttl, &plan, self.registry));
        plan.weak = plan.weak.or(shape.element_plans().find_map(|plan| plan.weak.clone()));
        let elements = shape.subscribers[0].path.iter().filter(|hop| hop.position == 0);
        let outer = elements.rev().filter_map(|hop| hop.plan.security_properties.clone());
        plan.security_properties =
            plan.security_properties.into_iter().chain(outer).reduce(SecurityProperties::within);
        if host.is_some() && params.get::<Pattern>(&PATTERN)? != Pattern::Throughput {
            params.default_to(&RATE, MODEST_RATE);
        }
        if host.is_some() && plan.has_library() {
            unsupported.get_or_insert(
                "a foreign stack has sockets of its own, which no host's allow-list covers".into(),
            );
        }
        faults::make_room(&self.faults, &mut params)?;
        let tail = shape.element_plans().find_map(|element| element.tail);
        crate::extent::resolve(&mut params, &plan, tail)?;
        let pattern: Pattern = params.get(&PATTERN)?;
        let times_path =
            pattern == Pattern::Handshake && shape.element_plans().any(|plan| plan.is_set_up);
        if !transport.planning.describe().patterns.contains(&pattern)
            && !times_path
            && shape.unsupported.is_none()
        {
            unsupported = Some(format!(
                "`{}` has no {} pattern",
                transport.name(),
                params.get::<&str>(&PATTERN)?
            ));
        }
        let ((id, control, reference, require), subscribers) =
            (Default::default(), shape.subscribers);
        let is_on = |key: &Key| key.is_periodic && params.find::<Nanos>(key).is_some();
        let has_periodic_events = self.registry.keys(transport).iter().any(is_on);
        let search = params
            .find::<&str>(&FIND_MAX)
            .filter(|_| !is_station)
            .map(|name| (name, keys.iter().find(|key| key.name == name)));
        match search {
            Some((name, None)) => drop(
                unsupported
                    .get_or_insert(format!("`{}` has no `{name}` to search for", transport.name())),
            ),
            Some(_) if plan.has_device() => drop(
                unsupported
                    .get_or_insert("a search would overload someone's device on purpose".into()),
            ),
            _ => {}
        }
        let search = search.and_then(|(_, key)| key.copied());
        let watched = keys.iter().filter(|key| key.is_watched);
        let watched =
            watched.filter_map(|key| Some((key.name, self.folder.join(params.find::<&str>(key)?))));
        let mut cell = Cell {
            watched: watched.collect(),
            id,
            number: 0,
            transport,
            params,
            files,
            imported,
            host,
            subscribers,
            plan,
            profile_keys: Vec::new(),
            profile_name: None,
            setting: Params::default(),
            has_periodic_events,
            faults: self.faults,
            key_path: Vec::new(),
            unsupported,
            control,
            reference,
            require,
            emulated: [None, None],
            search,
            station: None,
            view: None,
        };
        cell.unsupported = match key_service::place(&mut cell, self.registry, self.folder) {
            Ok(()) => cell.unsupported.take().or_else(|| faults::obstacle(&cell)),
            Err(Objection::Unsupported(why)) => cell.unsupported.or(Some(why)),
            Err(invalid) => return Err(invalid),
        };
        if cell.unsupported.is_none() && !is_station {
            cell.unsupported = processor::assign(&mut cell, &self.processors).err();
        }
        Ok(cell)
    }
}
