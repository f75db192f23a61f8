//! Which profile is recommended in each setting.

use std::cmp::Reverse;
use std::collections::HashMap;

use triptime_measure::Nanos;
use triptime_plugin::keys::{DEADLINE, RATE};
use triptime_results::{Answer, Cell, DeadlineOutcome, Found, Status, Test};

use crate::settings::settings;

/// Two costs are equivalent if they are no further apart than one in so many of the deadline.
const EQUIVALENT_WITHIN_ONE_IN: u64 = 100;

/// Two limits are equivalent if the lower is at least this share of the higher. Searches agree that closely.
const EQUIVALENT_LIMIT: f64 = 0.95;

/// A protected cell in one setting.
#[derive(Clone, Copy)]
pub struct Contender<'a> {
    /// Its result.
    pub cell: &'a Cell,
    /// The result of the same cell without security.
    pub control: Option<&'a Cell>,
}

impl<'a> Contender<'a> {
    /// The name of its profile.
    pub fn name(&self) -> &'a str {
        self.cell.profile.as_deref().unwrap_or(&self.cell.id)
    }

    /// Whether it missed its deadline, or could not keep up.
    pub fn has_missed(&self) -> bool {
        self.cell.status == Status::Overloaded
            || self.cell.outcome() == Some(DeadlineOutcome::Missed)
    }

    /// Its place in the order that no timing decides. The least is recommended.
    fn precedence(&self) -> impl Ord + use<'a> {
        let security_properties = self.cell.security_properties.clone().unwrap_or_default();
        let strength = (
            security_properties.required,
            security_properties.tag_bits,
            security_properties.key_bits,
        );
        (Reverse(strength), self.cell.added_octets(self.control), self.name())
    }
}

/// The profiles of one setting, and what is recommended among them.
pub struct Choice<'a> {
    /// The values that tell the setting from the test's others.
    pub setting: String,
    /// Every profile that was to be measured in it, in the scenario's order.
    pub contenders: Vec<Contender<'a>>,
    /// The recommended profile and then its equivalents. It is empty if none can be recommended.
    pub chosen: Vec<Contender<'a>>,
    /// The shortest tags that may be recommended.
    pub min_tag_bits: u32,
}

/// One choice for each of a test's settings.
pub fn choices<'a>(test: &Test, cells: &[&'a Cell], min_tag_bits: u32) -> Vec<Choice<'a>> {
    let by_id: HashMap<_, _> = cells.iter().map(|&cell| (cell.id.as_str(), cell)).collect();
    let protected =
        cells.iter().filter(|cell| cell.profile.is_some() && cell.status != Status::Unsupported);
    let all = Vec::from_iter(protected.map(|&cell| Contender {
        cell,
        control: cell.control().and_then(|id| by_id.get(id).copied()),
    }));
    let circumstances = Vec::from_iter(all.iter().map(|contender| &contender.cell.setting));
    let choose = |setting: crate::settings::Setting| {
        let contenders = setting.members.iter().map(|&index| all[index]).collect();
        let mut choice =
            Choice { setting: setting.label, contenders, chosen: Vec::new(), min_tag_bits };
        choice.chosen = choice.best_of(|_| true);
        choice
    };
    settings(&circumstances, &test.keys).into_iter().map(choose).collect()
}

/// Why a profile is not one to recommend, however fast it is.
pub fn objection(cell: &Cell, min_tag_bits: u32) -> Option<String> {
    let Some(security_properties) = &cell.security_properties else {
        return Some("not recorded as standard".into());
    };
    match (security_properties.tag_bits, &security_properties.standard) {
        _ if cell.weak.is_some() => Some("weak".into()),
        (_, None) | (None, _) => Some("in no current standard".into()),
        (Some(bits), _) => (bits < min_tag_bits).then(|| format!("{bits}-bit tags")),
    }
}

/// The contenders whose searches found the highest limit, or an equivalent one, in their own order.
fn with_highest_limit(mut contenders: Vec<Contender<'_>>) -> Vec<Contender<'_>> {
    let limit = |contender: &Contender<'_>| contender.cell.found.as_ref().map_or(0.0, Found::limit);
    let highest = contenders.iter().map(limit).fold(0.0, f64::max);
    contenders.retain(|contender| {
        limit(contender) > 0.0 && limit(contender) >= EQUIVALENT_LIMIT * highest
    });
    contenders
}

impl<'a> Choice<'a> {
    /// The contenders against which there is no [`objection`], in the order of precedence.
    pub fn eligible(&self) -> Vec<Contender<'a>> {
        let mut eligible = self.contenders.clone();
        eligible.retain(|contender| objection(contender.cell, self.min_tag_bits).is_none());
        eligible.sort_by_key(Contender::precedence);
        eligible
    }

    /// What would be recommended among the cells that are wanted, followed by its equivalents.
    pub fn best_of(&self, is_wanted: impl Fn(&Cell) -> bool) -> Vec<Contender<'a>> {
        let in_time = self.eligible().into_iter().filter(|contender| {
            contender.cell.status == Status::Ok
                && !contender.has_missed()
                && is_wanted(contender.cell)
        });
        if self.contenders.iter().any(|contender| contender.cell.found.is_some()) {
            return with_highest_limit(in_time.collect());
        }
        let costed = Vec::from_iter(
            in_time.filter_map(|contender| Some((contender, contender.cell.overhead.as_ref()?))),
        );
        let Some(&(cheapest, least)) = costed.iter().min_by_key(|(_, cost)| cost.p50_ns) else {
            return Vec::new();
        };
        // A throughput test has no verdict. Without a rate, its overhead is in time for each message.
        let params = &cheapest.cell.params;
        let of_paced = params.find(&DEADLINE).filter(|_| params.0.contains_key(RATE.name));
        let deadline =
            cheapest.cell.verdict.as_ref().map(|verdict| verdict.deadline_ns).or(of_paced);
        let Nanos(scale) = deadline.unwrap_or(least.control_p50_ns);
        let limit = least.ci95_ns[1] + (scale / EQUIVALENT_WITHIN_ONE_IN).cast_signed();
        let equivalent = costed.into_iter().filter(|(_, cost)| cost.ci95_ns[0] <= limit);
        equivalent.map(|(contender, _)| contender).collect()
    }

    /// The eligible contenders that did not miss, and whose cost is not known.
    pub fn not_compared(&self) -> Vec<Contender<'a>> {
        let mut left = self.eligible();
        left.retain(|contender| {
            !contender.has_missed()
                && (contender.cell.overhead.is_none() || contender.cell.status != Status::Ok)
                && contender.cell.found.is_none()
        });
        left
    }

    /// What `results.json` holds of it.
    pub fn answer(&self) -> Answer {
        let ids =
            |all: &[Contender<'_>]| all.iter().map(|contender| contender.cell.id.clone()).collect();
        Answer {
            setting: self.setting.clone(),
            among: ids(&self.contenders),
            choose: ids(&self.chosen),
            text: self.text(),
        }
    }
}
