//! What a report opens with: yes or no for the whole run, and what that holds for.

mod case;
mod demands;

use triptime_judge::abridged;
use triptime_results::{Outcome, Run};

pub(crate) use self::case::{Case, Finding, Margin};
use crate::grid::{Entry, Table};
use crate::view::TestView;
use crate::words::distinct;

/// As many as fit on one printed page.
const MOST_CASES: usize = 8;

pub(crate) struct Overview {
    /// The gravest of all cases' findings. It is absent if no case has one.
    finding: Option<Finding>,
    /// The finding, and what it holds for.
    pub(crate) headline: String,
    /// What must be read with it.
    pub(crate) cautions: Vec<String>,
    /// In the scenario's order, or the gravest first if not all fit.
    pub(crate) cases: Vec<Case>,
    /// Says that not all fit.
    pub(crate) rest: Option<String>,
    pub(crate) demands: Vec<String>,
}

impl Overview {
    pub(crate) fn new(run: &Run, views: &[TestView<'_>]) -> Self {
        let mut cases = Vec::from_iter(
            views.iter().zip(1..).flat_map(|(view, number)| case::of_test(run, view, number)),
        );
        let gravest = cases.iter().filter_map(|case| case.finding).max();
        // What was not reached might have missed.
        let finding = if run.partial { gravest.max(Some(Finding::NotKnown)) } else { gravest };
        let (headline, cautions) = (headline(finding, &cases), cautions(run, &cases));
        let demands = demands::gathered(&cases);
        let rest = (cases.len() > MOST_CASES).then(|| {
            cases.sort_by_key(|case| std::cmp::Reverse(case.finding));
            format!("These are {MOST_CASES} of {} cases, with the worst first. The details have them all.", cases.len())
        });
        cases.truncate(MOST_CASES);
        Self { finding, headline, cautions, cases, rest, demands }
    }

    pub(crate) fn class(&self) -> &'static str {
        Finding::entry(self.finding).class()
    }

    pub(crate) fn has_pictures(&self) -> bool {
        self.cases.iter().any(|case| case.margin.is_some())
    }

    /// The cases, without their pictures and their networks.
    pub(crate) fn table(&self) -> Table {
        let row = |case: &Case| {
            vec![
                Entry::text(&case.name),
                case.answer(),
                Entry::text(&case.profile),
                Entry::text(case.known_by()),
            ]
        };
        Table::new(
            ["case", "in time", "with", "how it is known"],
            self.cases.iter().map(row).collect(),
        )
    }
}

fn headline(finding: Option<Finding>, cases: &[Case]) -> String {
    let judged = cases.iter().filter(|case| case.finding.is_some()).count();
    let having = |wanted| cases.iter().filter(move |case| case.finding == Some(wanted));
    let some = |wanted| match having(wanted).count() {
        count if count == judged => String::new(),
        count => format!(" in {count} of {judged} cases"),
    };
    let scope = |wanted| match &distinct(having(wanted).map(Case::scope))[..] {
        [only] => only.clone(),
        [one, other] => format!("partly {one}, and partly {other}"),
        _ => "on the processors that are named below".into(),
    };
    match finding {
        Some(Finding::Yes) => {
            let with = match &distinct(having(Finding::Yes).map(|case| case.profile.clone()))[..] {
                [only] if only == case::NO_PROFILE => "Without security".into(),
                [only] => format!("With {only}"),
                _ => "With the profiles below".to_owned(),
            };
            let yes = match &distinct(cases.iter().filter_map(|case| case.limit.clone()))[..] {
                [] if cases.iter().any(|case| case.left_out.is_some()) => {
                    "Yes, for a part of the station".into()
                }
                [] => "Yes".into(),
                [only] => format!("Yes, up to {only}"),
                _ => "Yes, up to the limits below".to_owned(),
            };
            format!("{yes}. {with}, the messages arrive in time, {}.", scope(Finding::Yes))
        }
        Some(Finding::No) => {
            let is_by_faults = having(Finding::No).all(|case| case.has_loss_in_fault);
            let what = if is_by_faults {
                "The planned failures cost messages"
            } else {
                "Messages are late or lost"
            };
            format!("No. {what}{}, {}.", some(Finding::No), scope(Finding::No))
        }
        Some(Finding::NotKnown) if having(Finding::NotKnown).count() == 0 => {
            "Not known. The run did not reach its end.".into()
        }
        Some(Finding::NotKnown)
            if having(Finding::NotKnown).all(|case| case.lacks_only_relay_times) =>
        {
            format!(
                "Not known yet. The cryptography is in time, {}. The time that the relays need to send and receive a frame is still missing.",
                scope(Finding::NotKnown)
            )
        }
        Some(Finding::NotKnown) => format!(
            "Not known. This run cannot tell whether the messages arrive in time{}.",
            some(Finding::NotKnown)
        ),
        None if cases.iter().any(|case| case.is_tender) => {
            "This run says what to demand of vendors. It gives no yes or no.".into()
        }
        None => {
            "This run judged no standard profile by a deadline, so it gives no yes or no.".into()
        }
    }
}

fn cautions(run: &Run, cases: &[Case]) -> Vec<String> {
    let in_time = || cases.iter().filter(|case| case.finding == Some(Finding::Yes));
    let stalled = distinct(in_time().filter(|case| case.stalled > 0).map(|case| case.name.clone()));
    let has_failed_limit = run
        .cells
        .iter()
        .flat_map(|cell| &cell.require)
        .any(|limit| limit.outcome == Outcome::Failed);
    let cautions = [
        in_time().any(|case| case.is_of_this_host).then(|| match in_time().all(|case| case.is_of_this_host) {
            true => "That a profile is in time on the test computer says little of a relay, which may be a hundred times slower.".into(),
            false => "A relay may be a hundred times slower than the test computer. Only the emulated and predicted cases speak of other processors.".into(),
        }),
        in_time().any(|case| case.is_cryptography_alone).then(|| {
            "The emulation covers only the cryptography. A real relay also needs time to send and to receive.".into()
        }),
        cases.iter().find_map(|case| case.left_out.as_ref()).map(|what| format!("The prediction leaves out {what}.")),
        cases.iter().find_map(|case| case.check.clone()),
        (!stalled.is_empty()).then(|| {
            format!("Some messages were late because the test computer itself stalled ({}). They do not count for the answer.", abridged(stalled))
        }),
        has_failed_limit.then(|| "A limit that the scenario requires has FAILED.".into()),
        run.quick.then(|| "This was a QUICK run with few messages, so it is only a first look.".into()),
    ];
    cautions.into_iter().flatten().collect()
}
