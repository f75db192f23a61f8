//! Either service's settings, and the ends that they make.

use triptime_plugin::Repeats;

use crate::names::Names;
use crate::service::{Direction, Publication, Subscription};
use crate::{goose, sv};

/// A cell's values for its service's keys.
#[derive(Clone)]
pub(crate) enum Content {
    Goose(goose::Settings),
    Sv(sv::Settings),
}

impl Content {
    /// `number` is the cell's.
    pub(crate) fn publication(&self, number: u16, direction: Direction) -> Box<dyn Publication> {
        match self {
            Self::Goose(it) => Box::new(goose::Publishing::new(it, number, direction)),
            Self::Sv(it) => Box::new(sv::Publishing::new(it, number, direction)),
        }
    }

    pub(crate) fn subscription(&self, number: u16, direction: Direction) -> Box<dyn Subscription> {
        match self {
            Self::Goose(it) => Box::new(goose::Subscribing::new(it, number, direction)),
            Self::Sv(it) => Box::new(sv::Subscribing::new(it, number, direction)),
        }
    }

    pub(crate) fn names(&self) -> &Names {
        match self {
            Self::Goose(it) => &it.names,
            Self::Sv(it) => &it.names,
        }
    }

    /// How many frames a measured message has.
    pub(crate) fn frames(&self) -> usize {
        if let Self::Sv(it) = self { it.streams } else { 1 }
    }

    /// Its retransmissions, if it has any.
    pub(crate) fn repeats(&self) -> Option<Repeats> {
        if let Self::Goose(goose) = self { Some(goose.repeats()) } else { None }
    }

    /// With every counter at its widest.
    pub(crate) fn longest_pdu(&self) -> usize {
        match self {
            Self::Goose(it) => it.longest_pdu(),
            Self::Sv(it) => it.pdu_len(),
        }
    }
}
