//! The services and the report control block, without a socket and in virtual time.

use proptest::prelude::*;
use triptime_measure::{Clock, Stopwatch, VirtualClock};
use triptime_mms::{Incoming, Server, SharedIed};
use triptime_stream::{Dialogue, Phase, Progress, Role};
use triptime_wire::data::Value;
use triptime_wire::iso::cotp::{self, TpduSize};
use triptime_wire::iso::presentation;
use triptime_wire::iso::session::{self, Kind};
use triptime_wire::mms::report::trigger::{DATA_CHANGE, INTEGRITY, INTERROGATION};
use triptime_wire::mms::report::triggers_value;
use triptime_wire::mms::{
    Access, AccessError, Class, Name, Reject, Request, Response, ServiceError, Type, Variables,
};

use crate::bench::{Scripted, Wire};
use crate::pair::{Cell, Pair, feed, message, pdus};

pub(crate) const LD: &str = "TRIPTIMELD0";
const YES: Value = Value::Boolean(true);

pub(crate) struct Direct<'a> {
    server: Server,
    clock: &'a VirtualClock,
    /// What to replace in the client's octets, to make it another kind of client.
    edits: &'a [(&'a [u8], &'a [u8])],
}

impl Wire for Direct<'_> {
    fn exchange(&mut self, plain: &[u8], inbox: &mut Vec<u8>) {
        if plain.is_empty() {
            self.clock
                .wait(self.server.timer().expect("the server has nothing to send"), None)
                .unwrap();
            return self
                .server
                .tick(inbox, &mut Stopwatch::polling(self.clock, self.clock.now()))
                .unwrap();
        }
        let mut plain = plain.to_vec();
        for (from, to) in self.edits {
            if let Some(at) = plain.windows(from.len()).position(|window| window == *from) {
                plain[at..][..to.len()].copy_from_slice(to);
            }
        }
        feed(&mut self.server, &plain, inbox, self.clock).unwrap();
    }
}

#[derive(Default)]
pub(crate) struct Device {
    shared: SharedIed,
    pub(crate) clock: VirtualClock,
}

impl Device {
    pub(crate) fn client<'a>(&'a self, edits: &'a [(&[u8], &[u8])]) -> Scripted<Direct<'a>> {
        Scripted::associate(Direct {
            server: Server::new(self.shared.clone()),
            clock: &self.clock,
            edits,
        })
    }

    pub(crate) fn change(&self, count: u32, payload_len: usize) {
        self.shared.ied.borrow_mut().change(
            count,
            payload_len,
            &Stopwatch::polling(&self.clock, self.clock.now()),
        );
    }
}

fn set(
    client: &mut Scripted<Direct<'_>>,
    attribute: &str,
    value: Value,
) -> Result<(), AccessError> {
    client.write(LD, &format!("LLN0$RP$urcb01${attribute}"), value)
}

fn wrapped(pdu: &[u8], out: &mut Vec<u8>) {
    let data = |out: &mut Vec<u8>| presentation::encode_data(out, 3, |out| out.extend(pdu));
    cotp::encode_data(out, TpduSize::LARGEST, |out| session::encode(out, Kind::Data, data));
}

#[test]
fn a_client_with_small_tpdus_and_pdus_browses_the_same_names_in_pages() {
    let device = Device::default();
    // A TPDU size of 128 octets, and a PDU size of 256.
    let mut small = device.client(&[
        (&[0xc0, 1, 13], &[0xc0, 1, 7]),
        (&[0x80, 3, 0, 0xfd, 0xe8], &[0x80, 3, 0, 1, 0]),
    ]);
    let names = device.client(&[]).names(Class::VARIABLE, LD);
    assert!(
        names.len() > 100 && names.is_sorted() && names.contains(&"LLN0$RP$urcb08$IntgPd".into())
    );
    assert_eq!(small.names(Class::VARIABLE, LD), names);
    assert_eq!(
        [small.names(Class::DOMAIN, ""), small.names(Class::LIST, LD)],
        [[LD], ["LLN0$Events"]]
    );

    let whole_node = Request::VariableAttributes(Name { domain: LD, item: "LLN0" });
    assert!(small.ask(whole_node, |incoming| matches!(
        incoming,
        Incoming::Error(_, ServiceError::TOO_LARGE)
    )));
}

#[test]
fn every_variable_holds_a_value_of_the_type_that_it_declares() {
    let device = Device::default();
    let mut client = device.client(&[]);
    for item in client.names(Class::VARIABLE, LD) {
        let request = Request::VariableAttributes(Name { domain: LD, item: &item });
        let declared: Type = client.response(request, |response| {
            if let Response::VariableAttributes(of) = response { Some(of) } else { None }
        });
        assert!(declared.admits(&client.read(LD, &item).unwrap()), "{item}");
    }
    assert!(client.response(Request::Identify, |response| Some(matches!(
        response,
        Response::Identify(["triptime", ..])
    ))));
}

#[test]
fn reads_and_writes_fail_for_their_own_reasons() {
    let device = Device::default();
    let (mut client, setting) = (device.client(&[]), "GGIO1$SP$SetPt1$setVal");
    assert_eq!(client.write(LD, setting, Value::Integer(-7)), Ok(()));
    assert_eq!(
        client.write(LD, setting, Value::Integer(1 << 31)),
        Err(AccessError::TYPE_INCONSISTENT)
    );
    assert_eq!(
        client.write(LD, "GGIO1$ST$IntIn1$stVal", Value::Integer(1)),
        Err(AccessError::DENIED)
    );
    assert_eq!(client.read("OTHER", setting), Err(AccessError::NON_EXISTENT));
    assert_eq!(device.client(&[]).read(LD, setting), Ok(Value::Integer(-7)));

    device.change(9, 60_000);
    let data_set = Request::Read {
        access: Access::List(Name { domain: LD, item: "LLN0$Events" }),
        echo: true,
    };
    assert_eq!(
        client.response(data_set, |response| if let Response::Read(all) = response {
            Some(all.count())
        } else {
            None
        }),
        2
    );
    let mut many = Vec::new();
    (0..1000).for_each(|_| Name { domain: LD, item: "GGIO1" }.encode_as_variable(&mut many));
    let greedy = Request::Read { access: Access::Variables(Variables(&many)), echo: false };
    assert!(
        client.ask(greedy, |incoming| matches!(
            incoming,
            Incoming::Error(_, ServiceError::TOO_LARGE)
        ))
    );
}

#[test]
fn what_the_server_lacks_or_cannot_read_is_rejected_and_the_association_goes_on() {
    let device = Device::default();
    let mut client = device.client(&[]);
    let nested =
        (0..20).fold(String::new(), |inner, _| format!("a2{:02x}{inner}", inner.len() / 2));
    for (pdu, invoke_id, reject) in [
        // Status, and FileDirectory with its two-octet tag.
        ("a006020105800100".into(), Some(5), Reject::UNRECOGNIZED_SERVICE),
        ("a006020106bf4d00".into(), Some(6), Reject::UNRECOGNIZED_SERVICE),
        ("a005020107a400".into(), Some(7), Reject::INVALID_ARGUMENT),
        (
            format!("a038020108a533a0073005a003800178a028{nested}"),
            Some(8),
            Reject::INVALID_ARGUMENT,
        ),
        ("8501ff".into(), None, Reject::UNKNOWN_PDU_TYPE),
        ("a0".into(), None, Reject::INVALID_PDU),
    ] {
        client.say(|_, out| wrapped(&hex::decode(&pdu).unwrap(), out));
        assert!(
            client.hear(|incoming| Some(incoming == Incoming::Reject(invoke_id, reject))).unwrap(),
            "{pdu}"
        );
    }
    assert_eq!(client.read(LD, "LLN0$ST$Health$stVal"), Ok(Value::Integer(1)));
}

#[test]
fn reports_follow_the_trigger_options() {
    let device = Device::default();
    let mut client = device.client(&[]);
    device.change(1, 0);
    set(&mut client, "TrgOps", triggers_value(DATA_CHANGE | INTEGRITY | INTERROGATION)).unwrap();
    set(&mut client, "IntgPd", Value::Unsigned(1000)).unwrap();
    set(&mut client, "BufTm", Value::Unsigned(100)).unwrap();
    set(&mut client, "RptEna", YES).unwrap();
    set(&mut client, "GI", YES).unwrap();
    // The second change pushes the first out at once, and is itself held for BufTm.
    device.change(2, 0);
    device.change(3, 0);
    let times = [(); 5].map(|()| {
        client.hear(|_| Some(()));
        device.clock.now().0 / 1_000_000
    });
    assert_eq!(times, [0, 0, 100, 1000, 2000]);
    let found: Vec<_> = client
        .reports
        .drain(..)
        .map(|report| (report.sequence.unwrap(), report.reason.unwrap(), report.first))
        .collect();
    let expected =
        [(INTERROGATION, 1), (DATA_CHANGE, 2), (DATA_CHANGE, 3), (INTEGRITY, 3), (INTEGRITY, 3)];
    assert_eq!(
        found,
        Vec::from_iter((0..).zip(expected).map(|(number, (why, count))| (
            number,
            why,
            Value::Integer(count)
        )))
    );

    set(&mut client, "RptEna", Value::Boolean(false)).unwrap();
    set(&mut client, "TrgOps", triggers_value(0)).unwrap();
    set(&mut client, "RptEna", YES).unwrap();
    set(&mut client, "GI", YES).unwrap();
    device.change(4, 0);
    client.read(LD, "LLN0$ST$Health").unwrap();
    assert!(client.reports.is_empty() && client.wire.server.timer().is_none());
}

#[test]
fn one_write_cannot_queue_interrogations_without_end() {
    let device = Device::default();
    let mut client = device.client(&[]);
    device.change(1, 60_000);
    set(&mut client, "RptEna", YES).unwrap();
    let (mut names, mut values) = (Vec::new(), Vec::new());
    for _ in 0..1000 {
        Name { domain: LD, item: "LLN0$RP$urcb01$GI" }.encode_as_variable(&mut names);
        YES.encode(&mut values);
    }
    let granted = client.response(
        Request::Write(Access::Variables(Variables(&names)), &values),
        |response| {
            if let Response::Write(outcomes) = response {
                Some(outcomes.iter().flatten().count())
            } else {
                None
            }
        },
    );
    assert_eq!(granted, 8);
}

#[test]
fn a_control_block_serves_one_client_until_its_association_ends_in_any_way() {
    let device = Device::default();
    let mut other = device.client(&[]);
    for ending in ["conclude", "abort", "vanish"] {
        let mut first = device.client(&[]);
        set(&mut first, "RptEna", YES).unwrap();
        assert_eq!(
            set(&mut first, "BufTm", Value::Unsigned(1)),
            Err(AccessError::TEMPORARILY_UNAVAILABLE)
        );
        assert_eq!(
            set(&mut other, "RptEna", Value::Boolean(false)),
            Err(AccessError::TEMPORARILY_UNAVAILABLE)
        );
        match ending {
            "conclude" => first.conclude(),
            "abort" => first.say(triptime_mms::Client::abort),
            _ => first.wire.server = Server::new(SharedIed::default()),
        }
        assert_eq!(first.wire.server.phase() == Phase::Over, ending != "vanish");
        assert_eq!(other.read(LD, "LLN0$RP$urcb01$RptEna"), Ok(Value::Boolean(false)), "{ending}");
    }
    assert_eq!(set(&mut other, "RptEna", YES), Ok(()));
}

#[test]
fn a_measured_pdu_has_the_size_asked_for() {
    let kinds = [
        (Role::Server, ("reporting", "unbuffered")),
        (Role::Server, ("reporting", "buffered")),
        (Role::Client, ("pattern", "round-trip")),
    ];
    let sizes = [64, 125, 200, 9000, 65_000];
    for (size, (starter, kind)) in sizes.into_iter().flat_map(|size| kinds.map(|kind| (size, kind)))
    {
        let size = if kind.1 == "buffered" { size.max(80) } else { size };
        let cell = Cell::new(&[("size", &size.to_string()), ("clients", "120"), kind]);
        let mut pair = cell.call(119);
        pair.settle().unwrap();
        // Past the point where SqNum widens, and past its wrap.
        for identity in (0..300).map(message) {
            if starter == Role::Server {
                cell.announce(identity);
            }
            pair.initiate(starter, identity);
            pair.serve().unwrap();
            assert_eq!(pdus(&pair.down).iter().map(Vec::len).collect::<Vec<_>>(), [size]);
            assert_eq!(pair.hear().unwrap(), [Progress::Whole(identity)]);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, ..triptime_testkit::seeded() })]

    #[test]
    fn a_damaged_conversation_ends_in_an_answer_or_a_named_fault(
        damage in prop::collection::vec((0..620usize, any::<u8>()), 1..4),
        reporting in prop::sample::select(vec!["unbuffered", "buffered"]),
        authentication in prop::sample::select(vec!["none", "password"]),
    ) {
        let (cell, clock, mut position) = (Cell::new(&[("reporting", reporting), ("authentication", authentication)]), VirtualClock::default(), 0);
        let Pair { mut client, mut server, up: mut wire, .. } = cell.call(0);
        for turn in 0..8 {
            let (mut input, listener) = (std::mem::take(&mut wire), if turn % 2 == 0 { &mut server } else { &mut client });
            for &(at, octet) in &damage {
                at.checked_sub(position).and_then(|at| input.get_mut(at)).into_iter().for_each(|place| *place = octet);
            }
            position += input.len();
            match listener.step(&input, &mut wire, &mut Stopwatch::polling(&clock, clock.now())) {
                Ok(step) => prop_assert!(step.is_none_or(|step| (1..=input.len()).contains(&step.used))),
                Err(fault) => return { prop_assert!(!fault.text.is_empty()); Ok(()) },
            }
        }
    }
}
