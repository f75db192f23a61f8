//! A whole station in virtual time. Everything here is a pure function of a plan.
//! `docs/station.md` describes the model for users.
//!
//! Each processor and each port is a *server*, which works on one frame at a time. A flow's frames
//! go from server to server along a tree, and each step of that is a *hop*. A *try* is one event, at
//! one instant between two samples.
//!
//! | Module | Job |
//! |---|---|
//! | `network` | From a plan to servers and hops, each with its time |
//! | `window` | When the event is tried, and for how long frames are sent around it |
//! | `burst` | One try: every frame through every server |
//! | `last_place` | The same try, with one flow's frames last among those that come at the same instant |
//! | `sweep` | All tries, and what they say of each path |
//! | `tender` | The longest that signing or verifying may take |
//! | `entries`, `summary` | The results for each path, and for the station |
//! | `view` | What one relay sees, for a run with real frames |
//!
//! The queues are those of the emulated link, and the times those of an emulated processor. The
//! event loop is one binary heap. A simulation crate would add processes and a scheduler of its own,
//! but not the exact order of simultaneous frames, which is what decides the worst case here.

mod burst;
mod entries;
mod last_place;
mod network;
mod summary;
mod sweep;
mod tender;
mod view;
mod window;

use triptime_results::{self as results, Prediction};
use triptime_scenario::{Cell, StationPlan};

pub use crate::entries::blank_entries;
use crate::network::Network;
use crate::sweep::Sweep;
pub use crate::view::{Viewed, view};

/// A station under one profile, with an entry for each of its subscriptions.
pub struct Predicted {
    /// What holds for the whole station.
    pub prediction: Prediction,
    /// In the order of the plan's subscriptions.
    pub entries: Vec<results::Cell>,
}

/// Predicts the station of `cell`. In `plan`, every processor has its costs. `blank` is the cell's
/// result before anything has run, and `control` the same station without security.
///
/// Fails with the reason if the station is past a limit.
pub fn predict(
    cell: &Cell,
    plan: &StationPlan,
    blank: &results::Cell,
    control: Option<&Predicted>,
) -> Result<Predicted, String> {
    let search = plan.searched.map(|work| tender::search(plan, work)).transpose()?;
    let network = Network::new(plan, search.as_ref().map(tender::Search::time_to_show))?;
    let sweep = Sweep::of(&network, |_| false)?;
    let mut entries = blank_entries(cell, plan, blank);
    entries::fill(
        &mut entries,
        cell,
        &network,
        &sweep,
        control.map(|control| &control.entries[..]),
    );
    if let Some(search) = &search {
        entries.iter_mut().for_each(|entry| entry.found = Some(search.found()));
    }
    let tender = search.map(|search| search.tender(&network));
    let prediction = summary::of(cell.prediction_id(), &network, &sweep, &entries, tender);
    Ok(Predicted { prediction, entries })
}
