use triptime_measure::{Identity, Nanos, Stopwatch};
use triptime_wire::envelope::Label;
use triptime_wire::goose::{Counter, Pdu};
use triptime_wire::time::UtcTime;

use super::stream::{State, Stream, Values};
use super::{Settings, data_set};
use crate::outlet::packet_buffer;
use crate::service::{Direction, Message, Publication};

/// Each message is a state change. The gaps between its retransmissions double from MinTime up to
/// MaxTime.
pub(crate) struct Publishing {
    stream: Stream,
    values: Values,
    min_time: Nanos,
    max_time: Nanos,
    t: UtcTime,
    pub(crate) st_num: Counter,
    pub(crate) sq_num: Counter,
    /// The gap that follows the current frame.
    gap: Nanos,
}

impl Publishing {
    pub(crate) fn new(settings: &Settings, number: u16, direction: Direction) -> Self {
        let is_reflector = matches!(direction, Direction::Back(_));
        Self {
            stream: Stream::new(settings, number, direction),
            values: if is_reflector {
                Values::Copied(packet_buffer(), 0)
            } else {
                settings.values.clone()
            },
            min_time: settings.min_time,
            max_time: settings.max_time,
            t: UtcTime::new(Default::default(), 0),
            st_num: Counter(0),
            sq_num: Counter(0),
            gap: settings.min_time,
        }
    }

    fn begin(&mut self, st_num: Counter, watch: &Stopwatch<'_>) {
        self.t = UtcTime::new(watch.wall(), UtcTime::ACCURACY_UNSTATED);
        (self.st_num, self.sq_num, self.gap) = (st_num, Counter(0), self.min_time);
    }

    fn state(&self, message: Message) -> State {
        let (st_num, sq_num) = match message {
            Message::Current => (self.st_num, self.sq_num),
            Message::Next => (self.st_num.next(), Counter(0)),
        };
        // By custom, a frame promises its successor within twice the gap.
        let time_allowed_to_live = (2 * self.gap.0).div_ceil(Nanos::millis(1).0) as u32;
        State { t: self.t, st_num, sq_num, time_allowed_to_live }
    }
}

impl Publication for Publishing {
    fn advance(&mut self, watch: &Stopwatch<'_>) {
        if let Values::Plain(values) | Values::Padded(values, _) = &mut self.values {
            data_set::change(values);
        }
        self.begin(self.st_num.next(), watch);
    }

    fn echo(&mut self, pdu: &[u8], watch: &Stopwatch<'_>) {
        if let (Values::Copied(octets, entries), Ok(ping)) = (&mut self.values, Pdu::decode(pdu)) {
            ping.all_data.clone_into(octets);
            *entries = ping.fields.num_dat_set_entries;
            self.begin(ping.fields.st_num, watch);
        }
    }

    fn identity(&self, message: Message) -> Identity {
        Identity(self.state(message).st_num.0.into())
    }

    fn label(&self, _: usize) -> Label {
        self.stream.label
    }

    fn encode(&self, message: Message, _: usize, out: &mut Vec<u8>) {
        self.stream.encode(out, self.state(message), &self.values);
    }

    fn gap(&self) -> Option<Nanos> {
        Some(self.gap)
    }

    fn repeat(&mut self) {
        (self.sq_num, self.gap) = (self.sq_num.next(), (self.gap + self.gap).min(self.max_time));
    }
}
