//! The file's structure: `[defaults]`, then each `[[test]]`, then its `[[test.case]]` rows.

use std::rc::Rc;

use toml::de::DeTable;
use triptime_measure::Limit;
use triptime_plugin::keys::{
    COMMON, FIND_MAX, PROCESSORS, PUBLISHER_HOST, REPETITIONS, SUBSCRIBER, TRANSPORT,
};
use triptime_plugin::{Key, Kind, Registry};

use crate::cells::Cells;
use crate::document::{Entry, Table};
use crate::matrix::{Axis, Matrix};
use crate::processor::Processors;
use crate::source::{Fault, Span};
use crate::station::rows::Rows;
use crate::station::{self};
use crate::{
    Cell, Gating, Host, Mistake, Plan, Source, Test, checks, faults, hosts, key_service, published,
    require, selector, shape,
};

const MAX_PUBLISHED: usize = 100;

pub(crate) const NAME: Key = Key::new("name", Kind::Text, "A title for the table and the report");
pub(crate) const OPTIONAL: Key =
    Key::new("optional", Kind::Boolean, "If this host cannot run the test, skip it with a notice");
pub(crate) const MIN_TAG_BITS: Key = Key::new(
    "min_tag_bits",
    Kind::Integer(0, 256),
    "The report recommends no profile with shorter tags",
);

impl Source {
    /// Checks the scenario against the plug-ins in `registry`, and expands it.
    pub fn plan(&self, registry: Registry) -> Result<Plan, Box<Mistake>> {
        let plan = DeTable::parse(&self.text)
            .map_err(|error| {
                let at = error.span().unwrap_or_default();
                Fault::new(&at, error.message(), syntax_hint(&self.text, &at))
            })
            .and_then(|root| Reader::new(self, registry).plan(Table::new(0..0, root.get_ref())?));
        plan.map_err(|fault| self.mistake(fault).into())
    }
}

fn syntax_hint(text: &str, at: &Span) -> String {
    let line = text.get(..at.start).and_then(|before| before.rfind('\n')).unwrap_or(0);
    let odd = text
        .get(line..at.end)
        .and_then(|typed| typed.chars().find(|letter| "“”‘’„\u{a0}".contains(*letter)));
    match odd {
        _ if text.trim_start().starts_with('<') => {
            "this looks like SCL; `triptime init --from` makes a scenario of it".into()
        }
        Some(odd) => format!("retype {odd:?} as a plain quote or space"),
        None => "a scenario is TOML: times go in quotes (\"3ms\"), paths with /, and hex after 0x"
            .into(),
    }
}

/// What one level of the file hands down to the next.
#[derive(Clone, Default)]
struct Level {
    matrix: Matrix,
    require: Vec<Limit>,
    optional: bool,
}

struct Reader<'a> {
    source: &'a Source,
    registry: Registry,
    /// Every transport's keys. Names recur.
    keys: Vec<Key>,
    hosts: Rc<[Host]>,
    combinations: usize,
    /// Every level's own axes, for a last look at values that no cell used.
    listed: Vec<Matrix>,
}

impl<'a> Reader<'a> {
    fn new(source: &'a Source, registry: Registry) -> Self {
        let keys =
            registry.transports.iter().flat_map(|transport| registry.keys(*transport)).collect();
        Self { source, registry, keys, hosts: Rc::default(), combinations: 0, listed: Vec::new() }
    }

    fn plan(mut self, mut root: Table<'_>) -> Result<Plan, Fault> {
        if let Some(stray) =
            root.entries.iter().find(|entry| self.keys.iter().any(|key| key.name == entry.name))
        {
            let problem = format!("`{}` stands outside any test", stray.name);
            return Err(Fault::new(&stray.name_at, problem, "put it under [[test]] or [defaults]"));
        }
        root.allow_only(&[
            NAME.name,
            MIN_TAG_BITS.name,
            "gate",
            hosts::CREDENTIALS.name,
            "hosts",
            "defaults",
            "test",
        ])?;
        let hosts_at = root
            .entries
            .iter()
            .find(|entry| entry.name == "hosts")
            .map(|entry| entry.name_at.clone());
        self.hosts = hosts::read(&mut root, &self.source.folder)?.into();
        let min_tag_bits =
            root.take(MIN_TAG_BITS.name).map(|entry| entry.read(&MIN_TAG_BITS)).transpose()?;
        let gating = Gating::default().overlaid(root.take("gate"))?;
        let name = root.take("name").map(|entry| entry.text()).transpose()?;
        let defaults =
            root.take("defaults").map(|entry| entry.table()).transpose()?.unwrap_or_default();
        let defaults = self.level(&Level::default(), defaults, &["optional"], true)?;

        let mut plan = Plan {
            name: name.unwrap_or_else(|| self.source.stem()),
            min_tag_bits: min_tag_bits.unwrap_or(crate::DEFAULT_MIN_TAG_BITS),
            tests: Vec::new(),
        };
        for table in rows(root.take("test"))? {
            let test = self.test(&defaults, &gating, table, &plan.tests)?;
            plan.tests.push(test);
        }
        if plan.tests.is_empty() {
            return Err(Fault::new(
                &root.at,
                "the scenario has no test",
                "add a [[test]] with a `transport`",
            ));
        }
        let is_placed = self.listed.iter().any(|listed| listed.axis(PUBLISHER_HOST.name).is_some());
        if let Some(at) = hosts_at.filter(|_| !is_placed) {
            let fix = "set `publisher_host` and `subscriber_host`, in [defaults] or a test";
            return Err(Fault::new(
                &at,
                "no test uses these hosts, so all would run on this machine",
                fix,
            ));
        }
        self.check_unused_values()?;
        plan.name_cells();
        Ok(plan)
    }

    fn test(
        &mut self,
        defaults: &Level,
        gating: &Gating,
        mut table: Table<'_>,
        earlier: &[Test],
    ) -> Result<Test, Fault> {
        const OWN: [&str; 7] =
            ["name", "case", "subscriber", "fault", "reference", "published", "gate"];
        let at = table.at.clone();
        let [name, cases, subscribers, fault_rows, reference, published, gate] =
            OWN.map(|name| table.take(name));
        let source = self.source;
        let mut processors = Processors::new(self.registry, &source.folder);
        let station_rows = Rows::take(&mut table, &mut processors)?;
        let row_names = station::rows::KINDS.map(|(name, _)| name);
        let level =
            self.level(defaults, table, &[&OWN[..], &row_names, &["optional"]].concat(), false)?;

        let name_at = name.as_ref().map_or(at.clone(), Entry::at);
        let name =
            name.map_or_else(|| Ok(format!("test {}", earlier.len() + 1)), |entry| entry.text())?;
        if earlier.iter().any(|test| test.name == name) {
            return Err(Fault::new(
                &name_at,
                format!("two tests are named \"{name}\""),
                "rename one",
            ));
        }

        let subscribers_at = subscribers.as_ref().map(|entry| entry.name_at.clone());
        let subscribers = shape::read_rows(rows(subscribers)?, self.registry)?;
        let hosts = self.hosts.clone();
        let mut cells = Cells::new(
            self.registry,
            &source.folder,
            &subscribers,
            &hosts,
            processors,
            &station_rows,
            faults::read(rows(fault_rows)?)?,
        );
        let mut cases = rows(cases)?;
        if cases.is_empty() {
            cases.push(Table { at: at.clone(), entries: Vec::new() });
        }
        let mut listed = Vec::new();
        for case in cases {
            let at = case.at.clone();
            let case = self.level(&level, case, &[], false)?;
            self.check_keys_apply(&case.matrix, &at)?;
            for choices in case.matrix.combinations(&mut self.combinations, &at)? {
                cells.add(&choices, &case.require, &at)?;
            }
            listed.extend(case.matrix.axes.into_iter().filter(|axis| !axis.inherited));
        }

        let mut cells = cells.finish();
        if let Some(at) =
            subscribers_at.filter(|_| !cells.iter().any(|cell| cell.transport.has_subscriber()))
        {
            return Err(Fault::new(&at, "this transport has no subscriber", "remove the rows"));
        }
        checks::check_station(&cells, station_rows.at.as_ref(), &at)?;
        shape::check_size(&cells, &at)?;
        checks::check_test(&cells, &at)?;
        checks::check_axes(&cells, &at)?;
        faults::check_test(&cells, &at)?;
        key_service::set_apart(&mut cells).map_err(|why| Fault::from_objection(&at, why))?;
        self.check_protection_was_meant(&listed, &cells)?;
        reference
            .map(|entry| selector::assign_references(&entry, &mut cells, self.registry))
            .transpose()?;
        for (count, row) in rows(published)?.into_iter().enumerate() {
            if count == MAX_PUBLISHED {
                let problem =
                    format!("a test has more than the limit of {MAX_PUBLISHED} published figures");
                return Err(Fault::new(&row.at, problem, "split the test"));
            }
            published::assign(row, &mut cells, self.registry)?;
        }
        let gating = gating.clone().overlaid(gate)?;
        gating.check_counts(&cells)?;
        Ok(Test {
            name,
            optional: level.optional,
            gating,
            keys: self.noteworthy_keys(&cells),
            cells,
        })
    }

    /// `own` lists what the table may hold besides cell keys and `require`.
    fn level(
        &mut self,
        above: &Level,
        mut table: Table<'_>,
        own: &[&str],
        inherited: bool,
    ) -> Result<Level, Fault> {
        let mut known: Vec<_> = self
            .keys
            .iter()
            .map(|key| key.name)
            .chain(["require"])
            .chain(own.iter().copied())
            .collect();
        known.sort_unstable();
        known.dedup();
        table.entries.iter().try_for_each(|entry| checks::check_intent(entry, &self.keys))?;
        table.allow_only(&known)?;

        let require = table.take("require").map(|entry| require::read(&entry)).transpose()?;
        let optional = table.take(OPTIONAL.name).map(|entry| entry.read(&OPTIONAL)).transpose()?;
        self.listed.push(Matrix::default().overlaid(&table, inherited)?);
        Ok(Level {
            matrix: above.matrix.overlaid(&table, inherited)?,
            require: require.unwrap_or_else(|| above.require.clone()),
            optional: optional.unwrap_or(above.optional),
        })
    }

    /// A key that none of a test's transports has would be ignored in silence.
    fn check_keys_apply(&self, matrix: &Matrix, at: &Span) -> Result<(), Fault> {
        let missing =
            || Fault::new(at, "`transport` is missing", "add one; `triptime list` shows them");
        let mut names = Vec::new();
        for (name, at) in matrix.axis(TRANSPORT.name).ok_or_else(missing)?.values.iter() {
            let transport = self
                .registry
                .transport(&name.to_string())
                .map_err(|why| Fault::from_objection(at, why))?;
            names.extend(self.registry.keys(transport).iter().map(|key| key.name));
        }
        match matrix
            .axes
            .iter()
            .find(|axis| !axis.inherited && !names.contains(&axis.name.as_str()))
        {
            None => Ok(()),
            Some(axis) => {
                let problem = format!("`{}` does not apply to this transport", axis.name);
                Err(Fault::new(
                    &axis.name_at,
                    problem,
                    "remove it; `triptime list` shows each transport's keys",
                ))
            }
        }
    }

    /// A test that gives a key length and forgets `security` would measure unprotected traffic.
    fn check_protection_was_meant(&self, listed: &[Axis], cells: &[Cell]) -> Result<(), Fault> {
        let protecting = |name: &str| self.keys.iter().any(|key| key.protects && key.name == name);
        let protected = cells.iter().any(|cell| {
            cell.control.is_some()
                || cell.plan.security_properties.is_some()
                || cell.unsupported.is_some()
        });
        if protected || listed.iter().any(|axis| protecting(&axis.name)) {
            return self.check_keys_are_used(listed, cells);
        }
        let is_of_protection = |name: &str| {
            self.keys.iter().any(|key| key.qualifies && key.name == name)
                && cells.iter().all(|cell| !cell.params.0.contains_key(name))
        };
        listed.iter().find(|axis| is_of_protection(&axis.name)).map_or(Ok(()), |axis| {
            let problem = format!("`{}` is given, but this test protects nothing", axis.name);
            Err(Fault::new(
                &axis.name_at,
                problem,
                "add `security`, `tunnel` or `macsec`, or remove it",
            ))
        })
    }

    /// A test that gives `ike_group` and forgets the engine would time no IKE.
    fn check_keys_are_used(&self, listed: &[Axis], cells: &[Cell]) -> Result<(), Fault> {
        let is_idle = |key: &&Key| {
            key.qualifies
                && cells
                    .iter()
                    .all(|cell| cell.unsupported.is_none() && !cell.params.0.contains_key(key.name))
        };
        let mut idle = self.keys.iter().filter(is_idle);
        let found = idle.find_map(|key| {
            Some((key, listed.iter().find(|axis| !axis.inherited && axis.name == key.name)?))
        });
        found.map_or(Ok(()), |(key, axis)| {
            Err(Fault::new(
                &axis.name_at,
                format!("`{}` applies to no variant of this test", key.name),
                "remove it; `triptime list` says what each key is for",
            ))
        })
    }

    /// A value that every cell overrides must still be one that some transport takes.
    fn check_unused_values(&self) -> Result<(), Fault> {
        for axis in self.listed.iter().flat_map(|matrix| &matrix.axes) {
            let keys = self.keys.iter().filter(|key| key.name == axis.name);
            for (value, at) in axis.values.iter() {
                if let Some(Err(why)) = keys.clone().map(|key| key.check(value)).reduce(Result::or)
                {
                    return Err(Fault::from_objection(at, why));
                }
            }
        }
        Ok(())
    }

    fn noteworthy_keys(&self, cells: &[Cell]) -> Vec<&'static str> {
        let mut names = vec![TRANSPORT.name];
        for (cell, params) in
            cells.iter().flat_map(|cell| cell.entries().map(move |entry| (cell, entry)))
        {
            let own = self.registry.keys(cell.transport).into_iter().skip(COMMON.len());
            for key in own.chain([SUBSCRIBER]).filter(|key| params.0.contains_key(key.name)) {
                let is_searched = cell.search.is_some_and(|searched| searched.name == key.name);
                if (is_searched || params.0.get(key.name) != params.default_of(&key).as_ref())
                    && !cell.imported.contains(&key.name)
                    && !names.contains(&key.name)
                {
                    names.push(key.name);
                }
            }
        }
        // Back into the order of declaration, which the control's fewer keys have upset.
        let own = cells.iter().flat_map(|cell| cell.transport.keys());
        let order: Vec<_> = [TRANSPORT]
            .into_iter()
            .chain(own)
            .chain([SUBSCRIBER])
            .chain(self.registry.network_keys())
            .chain(PROCESSORS)
            .chain([FIND_MAX])
            .collect();
        names.sort_by_key(|name| order.iter().position(|key| key.name == *name));
        let repeats = cells.iter().any(|cell| cell.params.find(&REPETITIONS) > Some(1u32));
        names.extend(
            COMMON[1..]
                .iter()
                .map(|key| key.name)
                .filter(|&name| repeats || name != REPETITIONS.name),
        );
        names
    }
}

fn rows(entry: Option<Entry<'_>>) -> Result<Vec<Table<'_>>, Fault> {
    entry.map_or(Ok(Vec::new()), |entry| entry.tables())
}
