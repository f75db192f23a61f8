//! What a host says of its own clocks.

use serde::{Deserialize, Serialize};
use triptime_measure::{Nanos, Reading};
use triptime_plugin::{FromValue, Key, Kind};
use triptime_sys::clock::{self, SystemClock};

use crate::{Error, Result};

const BOUND: Key =
    Key::new("clock_bound", Kind::Time(Nanos(1), Nanos::seconds(1), &[]), "").or_off("kernel");

/// How far the wall clock may be from the time that the lab's other hosts keep.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub enum ClockBound {
    /// As far as the kernel says, which chrony keeps up to date.
    Kernel,
    /// As far as the operator says, who knows the PTP network.
    Stated(Nanos),
}

impl TryFrom<String> for ClockBound {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self> {
        Ok(Nanos::from_value(&BOUND.check(&typed.as_str().into())?)
            .map_or(Self::Kernel, Self::Stated))
    }
}

#[derive(Clone)]
pub(crate) struct Timekeeper(SystemClock, Option<ClockBound>);

impl Timekeeper {
    pub(crate) fn new(bound: Option<ClockBound>) -> Result<Self> {
        Ok(Self(SystemClock::new().map_err(Error::during("making a clock"))?, bound))
    }

    pub(crate) fn read(&self) -> Reading {
        let bound = self.1.and_then(|bound| match bound {
            ClockBound::Kernel => clock::most_error(),
            ClockBound::Stated(bound) => Some(bound),
        });
        Reading::of(&self.0, bound)
    }
}
