use triptime_measure::{Identity, Nanos, Stopwatch};
use triptime_wire::envelope::Label;
use triptime_wire::goose::{Counter, Pdu};
use triptime_wire::time::UtcTime;

use super::stream::{ControlBlock, State, Values};
use super::template::Template;
use super::{Settings, data_set};
use crate::keys::packet_buffer;
use crate::service::{Direction, Message, Publication};

/// Each message is a state change. The gaps between its retransmissions double from MinTime up to
/// MaxTime.
pub(crate) struct Publishing {
    stream: ControlBlock,
    /// For even and for odd stNums.
    values: [Values; 2],
    /// An event's first frame, for even and for odd stNums. A reflector has no use for them.
    templates: [Template; 2],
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
        let values = [false, true].map(|is_odd| {
            let mut values = match direction {
                Direction::Back(_) => Values::Copied(packet_buffer(), 0),
                _ => settings.values.clone(),
            };
            if let (Values::Plain(values) | Values::Padded(values, _), true) = (&mut values, is_odd)
            {
                data_set::change(values);
            }
            values
        });
        Self {
            stream: ControlBlock::new(settings, number, direction),
            values,
            templates: [(); 2].map(|()| Template::new()),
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
        self.begin(self.st_num.next(), watch);
        let (state, parity) = (self.state(Message::Current), parity(self.st_num));
        if !self.templates[parity].fits(self.st_num) {
            self.templates[parity].make(|out| self.stream.encode(out, state, &self.values[parity]));
        }
    }

    fn echo(&mut self, pdu: &[u8], watch: &Stopwatch<'_>) {
        let Ok(ping) = Pdu::decode(pdu) else { return };
        if let Values::Copied(octets, entries) = &mut self.values[parity(ping.fields.st_num)] {
            ping.all_data.clone_into(octets);
            *entries = ping.fields.num_dat_set_entries;
            self.begin(ping.fields.st_num, watch);
        }
    }

    fn continue_from(&mut self, last: Identity) {
        self.st_num = Counter(last.0 as u32);
    }

    fn identity(&self, message: Message) -> Identity {
        Identity(if message == Message::Next { self.st_num.next() } else { self.st_num }.0.into())
    }

    fn label(&self, _: usize) -> Label {
        self.stream.label
    }

    fn encode(&self, message: Message, _: usize, out: &mut Vec<u8>) {
        let template = &self.templates[parity(self.st_num)];
        if (message, self.sq_num) == (Message::Current, Counter(0)) && template.fits(self.st_num) {
            template.append(out, self.t, self.st_num);
        } else {
            let state = self.state(message);
            self.stream.encode(out, state, &self.values[parity(state.st_num)]);
        }
    }

    fn gap(&self) -> Option<Nanos> {
        Some(self.gap)
    }

    fn repeat(&mut self) {
        (self.sq_num, self.gap) = (self.sq_num.next(), (self.gap + self.gap).min(self.max_time));
    }
}

fn parity(st_num: Counter) -> usize {
    st_num.0 as usize % 2
}

#[cfg(test)]
mod tests {
    use triptime_measure::{Clock, VirtualClock};

    use super::*;

    #[test]
    fn a_patched_frame_is_the_one_that_encoding_gives_as_st_num_changes_its_width() {
        let mut settings = Settings::background(true);
        for values in
            [settings.values.clone(), Values::Padded(data_set::parse("boolean").unwrap(), 130)]
        {
            settings.values = values;
            let (mut publishing, clock) = (
                Publishing::new(&settings, 7, Direction::Out),
                VirtualClock::stepping(Nanos::micros(333)),
            );
            for before in [0, 0x7c, 0x7ffc, 0x7f_fffc, 0x7fff_fffc, u32::MAX - 3] {
                publishing.st_num = Counter(before);
                for _ in 0..8 {
                    publishing.advance(&Stopwatch::polling(&clock, clock.now()));
                    let (mut patched, mut encoded, at) =
                        (vec![9], vec![9], parity(publishing.st_num));
                    assert!(publishing.templates[at].fits(publishing.st_num));
                    publishing.encode(Message::Current, 0, &mut patched);
                    publishing.stream.encode(
                        &mut encoded,
                        publishing.state(Message::Current),
                        &publishing.values[at],
                    );
                    assert_eq!(patched, encoded);
                }
            }
        }
    }
}
