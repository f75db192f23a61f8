//! Which profile to choose. Profiles are compared only where they share a control, and so differ in
//! nothing but their protection.

use triptime_measure::Nanos;
use triptime_results::{Cell, Comparison, Status};

use crate::view::TestView;
use crate::words;

/// A control and the profiles that were set against it. Unprotected cells that are nobody's control
/// form one more group.
pub(crate) struct Group<'a> {
    pub(crate) control: Option<&'a Cell>,
    pub(crate) profiles: Vec<&'a Cell>,
}

impl<'a> TestView<'a> {
    pub(crate) fn groups(&self) -> Vec<Group<'a>> {
        let cells = || self.cells.iter().copied().filter(|cell| cell.status != Status::Unsupported);
        let (mut groups, mut alone) = (Vec::new(), Vec::new());
        for cell in cells().filter(|cell| cell.control().is_none()) {
            match Vec::from_iter(cells().filter(|other| other.control() == Some(&cell.id))) {
                profiles if profiles.is_empty() => alone.push(cell),
                profiles => groups.push(Group { control: Some(cell), profiles }),
            }
        }
        groups.extend((!alone.is_empty()).then_some(Group { control: None, profiles: alone }));
        groups
    }

    /// The cheapest of `cells`, then those whose cost cannot be told from its.
    pub(crate) fn cheapest(&self, cells: impl Iterator<Item = &'a Cell>) -> Vec<&'a Cell> {
        let mut costed: Vec<_> =
            cells.filter_map(|cell| Some((cell, cell.overhead.as_ref()?))).collect();
        costed.sort_by_key(|(_, cost)| cost.p50_ns);
        let Some(&(_, least)) = costed.first() else { return Vec::new() };
        costed
            .into_iter()
            .filter(|(_, cost)| !self.is_dearer(cost, least))
            .map(|(cell, _)| cell)
            .collect()
    }

    /// Only if their intervals are apart, and they differ by more than the control does from itself.
    pub(crate) fn is_dearer(&self, cost: &Comparison, other: &Comparison) -> bool {
        let resolution = self.test.resolution.as_ref().map_or(0, |it| it.p50_ns.abs());
        cost.ci95_ns[0] > other.ci95_ns[1] && cost.p50_ns - other.p50_ns > resolution
    }

    /// Why a profile is not one to recommend, however fast it is.
    pub(crate) fn objection(&self, cell: &Cell) -> Option<String> {
        let Some(standing) = &cell.standing else { return Some("not recorded as standard".into()) };
        match (standing.tag_bits, &standing.standard) {
            _ if cell.weak.is_some() => Some("weak".into()),
            (_, None) | (None, _) => Some("in no current standard".into()),
            (Some(bits), _) => (bits < self.min_tag_bits).then(|| format!("{bits}-bit tags")),
        }
    }
}

pub(crate) fn has_met(cell: &Cell) -> bool {
    cell.verdict.as_ref().is_some_and(|verdict| verdict.met)
}

pub(crate) fn has_missed(cell: &Cell) -> bool {
    cell.verdict.as_ref().is_some_and(|verdict| !verdict.met)
}

/// Whether a cell can be recommended for its speed: it met its deadline, or has none.
pub(crate) fn is_in_time(cell: &Cell) -> bool {
    cell.status == Status::Ok && !has_missed(cell)
}

/// Whether its own cost is enough to explain that it missed.
pub(crate) fn is_at_fault(cell: &Cell, control: &Cell) -> bool {
    let is_overloaded = |it: &Cell| it.status == Status::Overloaded;
    let takes_too_long =
        cell.overhead.as_ref().zip(cell.verdict.as_ref()).is_some_and(|(cost, verdict)| {
            let left = cost.control_p50_ns.until(verdict.deadline_ns).0.cast_signed();
            left > 0 && cost.p50_ns > left
        });
    has_missed(cell) && (takes_too_long || (is_overloaded(cell) && !is_overloaded(control)))
}

/// The deadline, and what the slowest message left of it, rounded down to the three digits shown.
pub(crate) fn margin(cell: &Cell) -> Option<[Nanos; 2]> {
    let deadline = cell.verdict.as_ref().filter(|verdict| verdict.met)?.deadline_ns;
    let Nanos(left) = words::worst(cell, "since_due")?.until(deadline);
    let step = 10u64.pow(left.max(1).ilog10().saturating_sub(2));
    Some([deadline, Nanos(left / step * step)])
}
