//! The four control models.

use std::time::Duration;

use triptime_measure::Nanos;
use triptime_stream::{Phase, Progress, Role};
use triptime_wire::data::Value;
use triptime_wire::mms::AccessError;
use triptime_wire::time::UtcTime;

use crate::bench::Scripted;
use crate::pair::{Cell, message};
use crate::services::{Device, Direct, LD};

pub(crate) const MODELS: [&str; 4] =
    ["direct-normal", "sbo-normal", "direct-enhanced", "sbo-enhanced"];
const NOT_SELECTED: i64 = 18;

fn command(position: bool, is_test: bool, has_check: bool) -> Value {
    let origin = Value::Structure(vec![Value::Integer(3), Value::OctetString(Vec::new())]);
    let time = Value::UtcTime(UtcTime::new(Duration::ZERO, 0));
    let fields =
        [Value::Boolean(position), origin, Value::Unsigned(1), time, Value::Boolean(is_test)];
    let check = has_check.then(|| Value::BitString { unused: 6, octets: vec![0] });
    Value::Structure(fields.into_iter().chain(check).collect())
}

/// Writes to a service such as `SPCSO4$Oper`. A refusal is its AddCause.
fn give(client: &mut Scripted<Direct<'_>>, service: &str, value: Value) -> Result<(), i64> {
    client.write(LD, &format!("GGIO1$CO${service}"), value).map_err(|error| {
        assert_eq!(error, AccessError::DENIED);
        let Some(Value::Structure(mut fields)) = client.information.pop() else {
            panic!("no LastApplError came first")
        };
        assert_eq!(fields[0], Value::VisibleString(format!("{LD}/GGIO1$CO${service}").into()));
        let Some(Value::Integer(cause)) = fields.pop() else { panic!("it has no AddCause") };
        cause
    })
}

fn is_on(client: &mut Scripted<Direct<'_>>, object: &str) -> bool {
    client.read(LD, &format!("GGIO1$ST${object}$stVal")) == Ok(Value::Boolean(true))
}

#[test]
fn a_command_is_whole_only_with_its_last_answer_and_each_client_has_its_own_object() {
    for (model, (round_trips, answers)) in MODELS.into_iter().zip([(1, 1), (2, 2), (1, 2), (2, 3)])
    {
        let cell = Cell::new(&[("pattern", "round-trip"), ("command", model), ("clients", "3")]);
        let mut pairs = [0, 1, 2].map(|number| cell.call(number));
        for pair in &mut pairs {
            pair.settle().unwrap();
        }
        for identity in (0..3).map(message) {
            for pair in &mut pairs {
                pair.round_trips = 0;
                pair.initiate(Role::Client, identity);
                pair.serve().unwrap();
                assert_eq!(pair.client.phase(), Phase::Open);
            }
            for pair in &mut pairs {
                let expected =
                    [vec![Progress::Part; answers - 1], vec![Progress::Whole(identity)]].concat();
                assert_eq!(pair.settle().unwrap(), expected, "{model}");
                assert_eq!((pair.round_trips, pair.client.phase()), (round_trips, Phase::Ready));
            }
        }
    }
}

#[test]
fn our_client_names_the_cause_of_a_refusal() {
    let cell = Cell::new(&[("pattern", "round-trip"), ("command", "sbo-enhanced")]);
    let mut pairs = [0, 0].map(|number| cell.call(number));
    for pair in &mut pairs {
        pair.settle().unwrap();
        pair.initiate(Role::Client, message(0));
        pair.serve().unwrap();
    }
    assert_eq!(
        pairs[1].settle().unwrap_err().text,
        "the server refused the command, with AddCause 19"
    );
}

#[test]
fn only_the_client_that_has_selected_an_object_can_operate_it_once_and_in_time() {
    let device = Device::default();
    let (mut first, mut other) = (device.client(&[]), device.client(&[]));
    let on = || command(true, false, true);
    let select = |client: &mut Scripted<Direct<'_>>| {
        client.read(LD, "GGIO1$CO$SPCSO2$SBO") != Ok(Value::VisibleString(Vec::new()))
    };
    assert_eq!(give(&mut first, "SPCSO2$Oper", on()), Err(NOT_SELECTED));
    assert!(select(&mut first) && !select(&mut other));
    assert_eq!(give(&mut other, "SPCSO2$Oper", on()), Err(27));
    device.clock.advance(Nanos::seconds(30));
    assert_eq!(give(&mut first, "SPCSO2$Oper", on()), Err(NOT_SELECTED));

    assert!(select(&mut first));
    assert_eq!(give(&mut first, "SPCSO2$Cancel", command(true, false, false)), Ok(()));
    assert!(select(&mut other) && !is_on(&mut first, "SPCSO2"));
    other.conclude();
    assert!(select(&mut first));
    assert_eq!(
        [(); 2].map(|()| give(&mut first, "SPCSO2$Oper", on())),
        [Ok(()), Err(NOT_SELECTED)]
    );
    assert!(is_on(&mut first, "SPCSO2"));
}

#[test]
fn a_test_command_and_one_that_differs_from_its_selection_move_nothing() {
    let device = Device::default();
    let mut client = device.client(&[]);
    assert_eq!(give(&mut client, "SPCSO1$Oper", command(true, true, true)), Err(8));
    assert_eq!(give(&mut client, "SPCSO4$SBOw", command(false, false, true)), Ok(()));
    assert_eq!(give(&mut client, "SPCSO4$Oper", command(true, false, true)), Err(26));
    assert!(!is_on(&mut client, "SPCSO1") && !is_on(&mut client, "SPCSO4"));
    assert_eq!(client.information, []);
}
