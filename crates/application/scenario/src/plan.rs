//! What a scenario asks for.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use triptime_measure::{Faults, Limit, Nanos};
use triptime_plugin::keys::{
    DEADLINE, DURATION, MESSAGES, PATTERN, Pattern, RATE, REPETITIONS, TRANSPORT, WAIT,
};
use triptime_plugin::relay_view::RelayView;
use triptime_plugin::station::STATION;
use triptime_plugin::{
    ElementPlan, HostRole, Key, Objection, Params, Secrets, TakenNumbers, Transport, TransportPlan,
    Value,
};

use crate::setting::name_profiles;
use crate::source::slug;
use crate::{Emulated, Gating, Host, Published, StationPlan, Way};

/// The shortest tags that an answer recommends, unless the scenario says otherwise.
pub const DEFAULT_MIN_TAG_BITS: u32 = 128;

/// Ends the id of a cell that is emulated.
const EMULATED: &str = "_emulated";

/// A checked scenario.
pub struct Plan {
    /// Its title.
    pub name: String,
    /// The report recommends no profile with shorter tags.
    pub min_tag_bits: u32,
    /// In the file's order.
    pub tests: Vec<Test>,
}

/// Cells that are measured together and compared with each other.
#[derive(Clone)]
pub struct Test {
    /// Unique in the scenario.
    pub name: String,
    /// If this host cannot run it, it is skipped.
    pub optional: bool,
    /// What a gate holds it to.
    pub gating: Gating,
    /// The keys that are not simply at their default in every cell, in the order to show them.
    pub keys: Vec<&'static str>,
    /// Each control comes before the cells that are compared with it.
    pub cells: Vec<Cell>,
}

/// One combination of values.
#[derive(Clone)]
pub struct Cell {
    /// Unique in the scenario, and safe as a file name.
    pub id: String,
    /// Tells it from its test's other cells, even before it has an id.
    pub(crate) number: usize,
    /// Its transport.
    pub transport: Transport,
    /// Every key, but `rate` and `wait` if they are left to the runner.
    pub params: Params,
    /// The content of each file that it names.
    pub files: Secrets,
    /// Where those are that may change while it runs, by the name of their key.
    pub watched: Vec<(&'static str, PathBuf)>,
    /// The keys whose values come from those, and would only crowd a table.
    pub(crate) imported: Vec<&'static str>,
    /// Its publisher's, unless it runs in the throwaway lab.
    pub host: Option<Host>,
    /// At least one.
    pub subscribers: Vec<Subscriber>,
    /// What its transport says of it.
    pub plan: TransportPlan,
    /// If it is protected: the keys whose values make up its profile.
    pub(crate) profile_keys: Vec<Key>,
    /// If it is protected: what an answer calls its profile.
    pub profile_name: Option<String>,
    /// If it is protected: its traffic and circumstances.
    pub setting: Params,
    /// Whether something happens from time to time while it runs, such as a rekey.
    pub has_periodic_events: bool,
    /// What is made to fail while it runs. Its control has the same.
    pub faults: Faults,
    /// What lies between the throwaway lab's key server and its members.
    pub key_path: Vec<Hop>,
    /// Why it cannot work, if so.
    pub unsupported: Option<String>,
    /// The index of the same cell without protection. Only a protected cell has one.
    pub control: Option<usize>,
    /// The index of the cell that `reference` sets beside it.
    pub reference: Option<usize>,
    /// Its limits. A control that the runner added has none.
    pub require: Vec<Limit>,
    /// The publisher's processor and the subscribers', unless they are the host's own.
    pub emulated: [Option<Emulated>; 2],
    /// The key whose limit is searched for, if any.
    pub search: Option<Key>,
    /// If it is a whole station: all that its prediction needs.
    pub station: Option<StationPlan>,
    /// What its ends then play. The runner takes it from the prediction.
    pub view: Option<RelayView>,
}

/// One of the ends that a cell's messages go to, and so one entry in the results.
#[derive(Clone, Default)]
pub struct Subscriber {
    /// The cell's id, and its own number if there are several.
    pub id: String,
    /// The keys in which it may differ from the cell's others.
    pub own: Params,
    /// If its cell has one.
    pub host: Option<Host>,
    /// What lies between the publisher and it.
    pub path: Vec<Hop>,
    /// Figures from the literature.
    pub published: Vec<Published>,
}

/// One host between the two ends.
#[derive(Clone, Debug, PartialEq)]
pub struct Hop {
    /// The path element that runs on it.
    pub element: &'static str,
    /// Which of that element's hosts it is.
    pub position: usize,
    /// All that the element puts on the path.
    pub plan: ElementPlan,
    /// That element's keys.
    pub params: Params,
    /// The files that they name.
    pub files: Secrets,
    /// Its processor, unless that is the host's own.
    pub emulated: Option<Emulated>,
}

impl Hop {
    /// What results call its host, such as `gateway-1`.
    pub fn name(&self) -> String {
        format!("{}-{}", self.element, self.position + 1)
    }

    /// What it is to its neighbours.
    pub fn host_role(&self) -> HostRole {
        self.plan.hosts[self.position]
    }
}

impl Cell {
    /// What is timed.
    pub fn pattern(&self) -> Pattern {
        self.params.find(&PATTERN).expect("every cell has a pattern")
    }

    /// Its publisher's, then each subscriber's. None if it runs in the throwaway lab.
    pub fn hosts(&self) -> impl Iterator<Item = &Host> {
        self.host.iter().chain(self.subscribers.iter().flat_map(|subscriber| &subscriber.host))
    }

    /// Each subscriber's keys, in full.
    pub fn entries(&self) -> impl Iterator<Item = Params> {
        self.subscribers.iter().map(|subscriber| self.params.overlaid(&subscriber.own))
    }

    /// Whether any of its figures come from something that only stands in for the real thing.
    pub fn is_emulated(&self) -> bool {
        self.processors().next().is_some() || self.plan.emulates_network()
    }

    /// For a station: the id of its prediction.
    pub fn prediction_id(&self) -> String {
        format!("{}_predicted", self.id.replace(EMULATED, ""))
    }

    /// For a station: the id of the predicted entry for the subscription at this place.
    pub fn path_id(&self, place: usize, subscriber: &str) -> String {
        format!("{}_{}_{}", self.prediction_id(), place + 1, slug(subscriber))
    }

    /// Each of its threads' processors that is emulated, with what a result calls the thread.
    pub fn processors(&self) -> impl Iterator<Item = (String, &Emulated)> {
        let ends = ["publisher", "subscriber"].into_iter().zip(&self.emulated);
        let ends = ends.filter_map(|(end, emulated)| Some((end.to_owned(), emulated.as_ref()?)));
        let hops = self.subscribers[0].path.iter();
        ends.chain(hops.filter_map(|hop| Some((hop.name(), hop.emulated.as_ref()?))))
    }

    /// Every emulated processor of its ends and of all its paths, for the runner to fill in.
    pub fn processors_mut(&mut self) -> impl Iterator<Item = &mut Emulated> {
        let hops = self.subscribers.iter_mut().flat_map(|subscriber| &mut subscriber.path);
        self.emulated.iter_mut().chain(hops.map(|hop| &mut hop.emulated)).flatten()
    }

    /// The time that its emulated processors take for one sending of a message: all of them together,
    /// and the busiest. The boxes on a path share one core, and so count as one.
    pub fn emulated_time(&self) -> [Nanos; 2] {
        let packets = self.plan.message().count().max(1 + self.plan.extra_clients) as u64;
        let time = |emulated: &Option<Emulated>| {
            emulated.as_ref().map_or(0, |emulated| emulated.time_per_packet().0 * packets)
        };
        let of_path = self.subscribers[0].path.iter().map(|hop| time(&hop.emulated)).sum();
        let parts = [time(&self.emulated[0]), time(&self.emulated[1]), of_path];
        [parts.iter().sum(), parts.into_iter().max().unwrap_or(0)].map(Nanos)
    }

    /// This cell with another value of the key that it searches for. It sends for `length`, and at
    /// least `fewest` messages.
    pub fn at(&self, key: &Key, value: f64, length: Nanos, fewest: u64) -> Result<Self, Objection> {
        let mut cell = self.clone();
        cell.params.set(key, Value::number(value));
        let messages = (cell.params.get::<f64>(&RATE)? * length.0 as f64 / 1e9).ceil();
        cell.params.set(&MESSAGES, Value::number(messages.max(fewest as f64)));
        cell.params.collapse(&DURATION);
        let TransportPlan { flows, payload_bytes, extra_clients, .. } =
            self.transport.planning.resolve(&mut cell.params, &self.files)?;
        cell.plan = TransportPlan { flows, payload_bytes, extra_clients, ..cell.plan };
        Ok(cell)
    }

    /// The way to each subscriber.
    pub fn ways(&self) -> Vec<Way> {
        let way = |subscriber| Way::new(&self.params, &self.plan, subscriber);
        self.subscribers.iter().map(way).collect()
    }

    /// Whether it sends each message as soon as the last has been taken, and not at a rate.
    pub fn saturates(&self) -> bool {
        self.pattern() == Pattern::Throughput && !self.params.0.contains_key(RATE.name)
    }

    /// Whether the same hosts can carry both.
    pub fn shares_lab_with(&self, other: &Self) -> bool {
        let [ours, theirs] =
            [self, other].map(|cell| cell.subscribers.iter().map(|subscriber| &subscriber.path));
        self.transport.has_subscriber() == other.transport.has_subscriber()
            && self.plan.layer == other.plan.layer
            && self.plan.implementation == other.plan.implementation
            && ours.eq(theirs)
            && (!(self.has_own_lab() || other.has_own_lab()) || self.number == other.number)
    }

    fn has_own_lab(&self) -> bool {
        self.plan.has_library() || self.plan.key_service.is_some()
    }

    /// How many hosts its key server and the way to that add to a throwaway lab.
    pub(crate) fn key_hosts(&self) -> usize {
        let has_server =
            self.plan.key_service.as_ref().is_some_and(|service| service.address.is_none());
        usize::from(has_server) + self.key_path.len()
    }

    /// How many measured threads it has.
    pub fn job_count(&self) -> usize {
        let subscribers = if self.transport.has_subscriber() { &self.subscribers[..] } else { &[] };
        let ends = 1 + subscribers.len();
        let members = if self.plan.key_service.is_some() { ends } else { 0 };
        let hops: usize = subscribers.iter().map(|subscriber| subscriber.path.len()).sum();
        ends + hops + members + self.key_hosts()
    }

    /// Whether it has measured threads besides those of its ends.
    pub fn has_jobs_beside_ends(&self) -> bool {
        self.plan.key_service.is_some()
            || self.subscribers.iter().any(|subscriber| !subscriber.path.is_empty())
    }

    /// Whether anything of it goes through an interface.
    pub fn has_link(&self) -> bool {
        self.transport.has_subscriber() || self.plan.has_device()
    }

    /// Whether all its messages fall due at nearly one instant. Such a burst has an end, so it is
    /// judged by its deadline alone, and not by whether its rate could be kept up.
    pub fn is_burst(&self) -> bool {
        self.pattern() != Pattern::Throughput
            && self.params.find(&MESSAGES).is_some_and(|count: u64| count <= self.most_in_a_burst())
    }

    fn most_in_a_burst(&self) -> u64 {
        let within = self.params.find(&DEADLINE).unwrap_or(LONGEST_BURST).min(LONGEST_BURST);
        self.params.find(&RATE).map_or(0, |rate: f64| (rate * within.0 as f64 / 1e9) as u64)
    }

    /// A message's octets of payload, if the cell is one for throughput.
    pub fn throughput_payload(&self) -> Option<usize> {
        self.plan.payload_bytes.filter(|_| self.pattern() == Pattern::Throughput)
    }

    /// The names of its stages.
    pub fn stages(&self) -> &'static [&'static str] {
        if self.plan.has_library() {
            &[]
        } else {
            (self.transport.planning.describe().stages)(self.pattern())
        }
    }
}

impl Plan {
    /// The hosts that its cells run on, each once.
    pub fn hosts(&self) -> Vec<&Host> {
        let mut hosts: Vec<_> =
            self.tests.iter().flat_map(|test| &test.cells).flat_map(Cell::hosts).collect();
        hosts.sort_by_key(|host| &host.name);
        hosts.dedup();
        hosts
    }

    /// Makes the cells fit to run at once, for as long as a soak lasts.
    pub fn put_side_by_side(&mut self) -> Result<(), Objection> {
        let count: usize = self.tests.iter().map(|test| test.cells.len()).sum();
        if count > MAX_STREAMS {
            let problem = format!(
                "a soak runs its variants at once, and this scenario has {count}, counting those without security"
            );
            return Err(TRANSPORT.invalid(problem, format!("the limit is {MAX_STREAMS}")));
        }
        let mut taken = TakenNumbers::default();
        for cell in self.tests.iter_mut().flat_map(|test| &mut test.cells) {
            if cell.pattern() == Pattern::Throughput {
                cell.unsupported
                    .get_or_insert("a throughput test would fill the other streams' way".into());
            }
            if cell.plan.emulates_network() {
                cell.unsupported.get_or_insert("a station is for `predict` and `run`".into());
            }
            if cell.search.is_some() {
                cell.unsupported
                    .get_or_insert("a search would overload the other streams' way".into());
            }
            [MESSAGES, DURATION, REPETITIONS].iter().for_each(|key| cell.params.collapse(key));
            cell.params.set(&WAIT, "block");
            cell.params.default_to(&RATE, MODEST_RATE);
            if cell.host.is_some() && cell.unsupported.is_none() {
                match cell.transport.live_safety.set_apart(&mut cell.params, &mut taken) {
                    Err(Objection::Unsupported(why)) => cell.unsupported = Some(why),
                    other => other?,
                }
            }
        }
        Ok(())
    }

    /// Leaves out the cells that say nothing of a build's own speed, which is what a gate judges.
    pub fn fit_for_gate(&mut self) {
        for cell in self.tests.iter_mut().flat_map(|test| &mut test.cells) {
            let has_faults_or_server = !cell.faults.is_empty() || cell.plan.key_service.is_some();
            if cell.search.is_some() || cell.is_emulated() || has_faults_or_server {
                cell.unsupported.get_or_insert("a gate judges this build's own speed, without `find_max`, a `station`, another `processor`, faults or a key server".into());
            }
        }
    }

    /// Cuts each count to a tenth, but to no more than 1000 and no fewer than 64 or than its limits
    /// need; each duration to at most 200 ms; and repetitions to two. A cell with faults keeps its length.
    pub fn shorten(&mut self) {
        for cell in self.tests.iter_mut().flat_map(|test| &mut test.cells) {
            if cell.params.find(&DURATION) > Some(Nanos::millis(200)) {
                cell.params.set(&DURATION, "200ms");
            }
            if cell.params.find(&REPETITIONS) > Some(2u32) {
                cell.params.set(&REPETITIONS, Value::Integer(2));
            }
            if let Some(messages) =
                cell.params.find::<u32>(&MESSAGES).filter(|_| cell.faults.is_empty())
            {
                let needed =
                    cell.require.iter().map(Limit::samples_needed).max().unwrap_or(0) as u32;
                // A steady rate must not turn into a burst.
                let needed = needed.max(cell.most_in_a_burst() as u32 + 1);
                let cut = (messages / 10).clamp(64, 1000).max(needed).min(messages);
                cell.params.set(&MESSAGES, Value::Integer(cut.into()));
            }
        }
    }

    /// Keeps the cells with `text` in their id, their test's name or a value, and those that they
    /// are compared with.
    pub fn keep_only(&mut self, text: &str) {
        let text = text.to_lowercase();
        for test in &mut self.tests {
            test.keep(|test, cell| {
                // A file's name says nothing of the cell.
                let values = cell.params.0.iter().filter(|&(key, _)| !cell.files.contains_key(key));
                let values =
                    values.map(|(_, value)| value).filter(|value| matches!(value, Value::Text(_)));
                let ids = cell.subscribers.iter().map(|subscriber| subscriber.id.clone());
                let mut names =
                    [test.name.clone()].into_iter().chain(ids).chain(values.map(Value::to_string));
                names.any(|name| name.to_lowercase().contains(&text))
            });
        }
        self.tests.retain(|test| !test.cells.is_empty());
    }

    /// Names each cell after its test and the values that set it apart there.
    pub(crate) fn name_cells(&mut self) {
        let mut taken = HashSet::new();
        for test in &mut self.tests {
            name_profiles(&mut test.cells);
            let all: Vec<_> = test.cells.iter().map(|cell| &cell.params).collect();
            let axes: Vec<_> =
                test.keys.iter().copied().filter(|key| Params::differ_in(&all, key)).collect();
            let axes = Params::telling(&all, &axes);
            for cell in &mut test.cells {
                let parts = axes.iter().filter_map(|&key| match cell.params.0.get(key)? {
                    Value::Text(word) if word.starts_with(char::is_alphabetic) => Some(slug(word)),
                    value => Some(slug(&format!("{key}-{value}"))),
                });
                let mut stem =
                    [slug(&test.name)].into_iter().chain(parts).collect::<Vec<_>>().join("_");
                stem.truncate(180);
                // Logs, metrics and CI files know a cell by its id alone.
                if cell.is_emulated() {
                    stem += EMULATED;
                }
                let numbered = (2..).map(|number| format!("{stem}_{number}"));
                let mut ids = [stem.clone()].into_iter().chain(numbered);
                cell.id = ids.find(|id| taken.insert(id.clone())).unwrap_or_default();
                // No key's name gives such a part, so these are unique too.
                let is_alone = cell.subscribers.len() == 1;
                for (subscriber, number) in cell.subscribers.iter_mut().zip(1..) {
                    subscriber.id = if is_alone {
                        cell.id.clone()
                    } else {
                        format!("{}_subscriber-{number}", cell.id)
                    };
                }
            }
        }
    }
}

impl Test {
    /// Why `run` only predicts the station of the cell at this place, if that is known beforehand.
    pub fn why_not_measured(&self, place: usize) -> Option<&'static str> {
        let own = |cell: &Cell| cell.station.as_ref()?.why_not_measured();
        let mut secured = self.cells.iter().filter(|cell| cell.control == Some(place)).peekable();
        let is_only_for_searches = secured.peek().is_some()
            && secured.all(|cell| {
                cell.station.as_ref().is_some_and(|station| station.searched.is_some())
            });
        own(&self.cells[place])
            .or(is_only_for_searches.then_some("a search for a processor's time is only predicted"))
    }

    /// Whether it is about a whole station. Such a test has no other kind of cell.
    pub fn is_of_station(&self) -> bool {
        self.cells.iter().any(|cell| cell.params.0.contains_key(STATION.name))
    }

    /// Keeps the cells that are wanted, and those that they are compared with.
    pub fn keep(&mut self, wanted: impl Fn(&Self, &Cell) -> bool) {
        let mut open: Vec<_> =
            (0..self.cells.len()).filter(|&index| wanted(self, &self.cells[index])).collect();
        let mut kept = BTreeSet::new();
        while let Some(index) = open.pop() {
            if kept.insert(index) {
                open.extend(self.cells[index].control.iter().chain(&self.cells[index].reference));
            }
        }
        let moved = |index: Option<usize>| Some(kept.range(..index?).count());
        let cells = kept.iter().map(|&index| self.cells[index].clone());
        self.cells = cells
            .map(|cell| Cell {
                control: moved(cell.control),
                reference: moved(cell.reference),
                ..cell
            })
            .collect();
    }
}

/// A burst's messages all fall due within this time, and within their deadline.
const LONGEST_BURST: Nanos = Nanos::millis(10);

/// The most cells in a soak.
pub const MAX_STREAMS: usize = 64;

/// Messages a second, where nothing says how many a real network or a host can take.
pub(crate) const MODEST_RATE: triptime_plugin::Value = triptime_plugin::Value::Integer(100);
