//! Where each stage stands in a transport's list.

use triptime_measure::Stage;

pub(crate) const ENCODE: Stage = Stage(0);

pub(crate) const PROTECT: Stage = Stage(1);

pub(crate) const VERIFY: Stage = Stage(2);

pub(crate) const DECODE: Stage = Stage(3);
