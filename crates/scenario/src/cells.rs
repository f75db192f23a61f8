//! Turns combinations of values into a test's cells, each with its control.

use std::collections::HashMap;
use std::path::Path;

use triptime_transport::keys::{PATTERN, Pattern, TRANSPORT, TTL};
use triptime_transport::{
    Key, Kind, Objection, Params, Profile, Registry, Secrets, Transport, Value,
};

use crate::matrix::Choice;
use crate::source::{Fault, Span, read_file};
use crate::{Cell, Limit, Subscriber, shape};

pub(crate) struct Cells<'a> {
    registry: Registry,
    folder: &'a Path,
    /// What each `[[test.subscriber]]` sets.
    rows: &'a [Params],
    cells: Vec<Cell>,
    /// By their values, so that a collapsed axis leaves one cell.
    known: HashMap<String, usize>,
}

impl<'a> Cells<'a> {
    pub(crate) fn new(registry: Registry, folder: &'a Path, rows: &'a [Params]) -> Self {
        Self { registry, folder, rows, cells: Vec::new(), known: HashMap::new() }
    }

    pub(crate) fn finish(self) -> Vec<Cell> {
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
        let mut cell = self.cell(choices).map_err(blame)?;
        let keys = self.registry.keys(cell.transport);
        let protecting = keys.iter().filter(|key| {
            key.protects && cell.params.find(key).is_some_and(|it: &str| it != "none")
        });
        let mut plain = cell.params.clone();
        protecting.for_each(|key| plain.set(key, "none"));
        if plain != cell.params && cell.unsupported.is_none() {
            let control = self.resolve(cell.transport, plain, Secrets::new()).map_err(blame)?;
            cell.control = Some(self.insert(control));
        }

        let index = self.insert(cell);
        let limits = &mut self.cells[index].require;
        limits.extend(require.iter().filter(|limit| !limits.contains(limit)).collect::<Vec<_>>());
        Ok(())
    }

    fn insert(&mut self, cell: Cell) -> usize {
        *self.known.entry(format!("{:?}", cell.params)).or_insert_with(|| {
            self.cells.push(cell);
            self.cells.len() - 1
        })
    }

    fn cell(&self, choices: &[Choice<'_>]) -> Result<Cell, Objection> {
        let chosen = |key: &Key| {
            choices.iter().find(|choice| choice.name == key.name).map(|choice| choice.value)
        };
        let transport = self
            .registry
            .transport(&chosen(&TRANSPORT).map(Value::to_string).unwrap_or_default())?;
        let (mut params, mut files) = (Params::default(), Secrets::new());
        for key in self.registry.keys(transport) {
            let Some(value) = chosen(&key).map(|value| key.check(value)).transpose()? else {
                continue;
            };
            if let Kind::File = key.kind {
                let path = self.folder.join(value.to_string());
                let content = read_file(&path).map_err(|why| {
                    key.invalid(
                        format!("cannot read {}: {why}", path.display()),
                        "a path is relative to the scenario",
                    )
                })?;
                files.insert(key.name.into(), content.into());
            }
            params.set(&key, value);
        }
        params.set(&TRANSPORT, transport.name());
        self.resolve(transport, params, files)
    }

    fn resolve(
        &self,
        transport: &'static dyn Transport,
        mut params: Params,
        files: Secrets,
    ) -> Result<Cell, Objection> {
        let subscribers = match transport.is_networked() {
            true => shape::subscribers(&mut params, self.rows, self.registry)?,
            false => vec![Subscriber::default()],
        };
        params.fill_defaults(triptime_transport::keys::COMMON.iter().chain(&transport.keys()));
        let (profile, mut unsupported) = match transport.resolve(&mut params, &files) {
            Ok(profile) => (profile, None),
            Err(Objection::Unsupported(why)) => (Profile::default(), Some(why)),
            Err(invalid) => return Err(invalid),
        };
        let has_ttl = transport.keys().iter().any(|key| key.name == TTL.name);
        unsupported =
            unsupported.or_else(|| shape::obstacle(&mut params, has_ttl, &profile, &subscribers));
        crate::extent::resolve(&mut params, &profile)?;
        if !transport.patterns().contains(&params.get::<Pattern>(&PATTERN)?) {
            unsupported = Some(format!(
                "`{}` has no {} pattern",
                transport.name(),
                params.get::<&str>(&PATTERN)?
            ));
        }
        let (id, control, reference, require) = Default::default();
        Ok(Cell {
            id,
            transport,
            params,
            files,
            subscribers,
            profile,
            unsupported,
            control,
            reference,
            require,
        })
    }
}
