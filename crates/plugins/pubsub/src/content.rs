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
            Self::Goose(settings) => Box::new(goose::Publishing::new(settings, number, direction)),
            Self::Sv(settings) => Box::new(sv::Publishing::new(settings, number, direction)),
        }
    }

    pub(crate) fn subscription(&self, number: u16, direction: Direction) -> Box<dyn Subscription> {
        match self {
            Self::Goose(settings) => Box::new(goose::Subscribing::new(settings, number, direction)),
            Self::Sv(settings) => Box::new(sv::Subscribing::new(settings, number, direction)),
        }
    }

    pub(crate) fn names(&self) -> &Names {
        match self {
            Self::Goose(settings) => &settings.names,
            Self::Sv(settings) => &settings.names,
        }
    }

    /// How many frames a measured message has.
    pub(crate) fn frames(&self) -> usize {
        if let Self::Sv(settings) = self { settings.streams } else { 1 }
    }

    /// Its retransmissions, if it has any.
    pub(crate) fn repeats(&self) -> Option<Repeats> {
        if let Self::Goose(goose) = self { Some(goose.repeats()) } else { None }
    }

    /// With every counter at its widest.
    pub(crate) fn longest_pdu(&self) -> usize {
        match self {
            Self::Goose(settings) => settings.longest_pdu(),
            Self::Sv(settings) => settings.pdu_len(),
        }
    }
}
