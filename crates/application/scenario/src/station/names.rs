//! Finds the IEDs and control blocks that a scenario names.

use std::collections::HashMap;

use triptime_plugin::nearest;
use triptime_plugin::station::Station;
use wildmatch::WildMatch;

/// The names of one kind of thing. Letter case does not matter, unless it alone tells two apart.
pub(super) struct Names<'a> {
    /// What a message calls such a thing.
    kind: &'static str,
    /// Each thing's name in results.
    proper: Vec<&'a str>,
    exact: HashMap<&'a str, usize>,
    spellings: HashMap<String, Vec<usize>>,
}

/// A name that leads to nothing, or to too much: the problem, and what to write.
pub(super) type Unfound = (String, String);

impl<'a> Names<'a> {
    pub(super) fn of_ieds(station: &'a Station) -> Self {
        let each =
            station.ieds.iter().map(|ied| (ied.name.as_str(), vec![ied.name.to_lowercase()]));
        Self::new("IED", each)
    }

    pub(super) fn of_flows(station: &'a Station) -> Self {
        let each =
            station.flows.iter().map(|flow| (flow.reference.as_str(), flow.spellings.clone()));
        Self::new("GOOSE or SV control block", each)
    }

    fn new(kind: &'static str, each: impl Iterator<Item = (&'a str, Vec<String>)>) -> Self {
        let mut names =
            Self { kind, proper: Vec::new(), exact: HashMap::new(), spellings: HashMap::new() };
        for (place, (proper, spellings)) in each.enumerate() {
            names.proper.push(proper);
            names.exact.insert(proper, place);
            for spelling in spellings {
                names.spellings.entry(spelling).or_default().push(place);
            }
        }
        names
    }

    /// Everything that has this name, in the file's order. A star in it stands for any text.
    pub(super) fn all(&self, typed: &str) -> Result<Vec<usize>, Unfound> {
        let typed = typed.trim();
        let wanted = typed.replace('$', ".").to_lowercase();
        let mut found = match self.exact.get(typed) {
            Some(&place) => vec![place],
            None if wanted.contains('*') => {
                let pattern = WildMatch::new(&wanted);
                let matching =
                    self.spellings.iter().filter(|(spelling, _)| pattern.matches(spelling));
                matching.flat_map(|(_, places)| places).copied().collect()
            }
            None => self.spellings.get(&wanted).cloned().unwrap_or_default(),
        };
        found.sort_unstable();
        found.dedup();
        if found.is_empty() {
            let containing = self
                .proper
                .iter()
                .copied()
                .find(|name| name.to_lowercase().contains(&typed.to_lowercase()));
            let near =
                containing.or_else(|| nearest(&typed.to_lowercase(), self.proper.iter().copied()));
            let some = Vec::from_iter(self.proper.iter().take(3).map(|name| format!("{name:?}")))
                .join(", ");
            let fix = near
                .map_or(format!("`triptime inspect` lists them, such as {some}"), |near| {
                    format!("did you mean {near:?}?")
                });
            return Err((format!("the station has no {} {typed:?}", self.kind), fix));
        }
        Ok(found)
    }

    /// As [`Self::all`], but a name without a star must lead to just one.
    pub(super) fn meant(&self, typed: &str) -> Result<Vec<usize>, Unfound> {
        let found = self.all(typed)?;
        if typed.contains('*') {
            Ok(found)
        } else {
            self.only(typed, &found).map(|place| vec![place])
        }
    }

    /// The one thing that has this name.
    pub(super) fn one(&self, typed: &str) -> Result<usize, Unfound> {
        self.only(typed, &self.all(typed)?)
    }

    fn only(&self, typed: &str, found: &[usize]) -> Result<usize, Unfound> {
        match *found {
            [one, other, ..] => Err((
                format!("{typed:?} names more than one {}", self.kind),
                format!(
                    "give its full name, such as {:?} or {:?}",
                    self.proper[one], self.proper[other]
                ),
            )),
            _ => Ok(found[0]),
        }
    }
}
