//! What real tools write into SCL files, one kind at a time.
#![cfg(test)]

use triptime_scl::{FrequencySource, Station};
use triptime_time::Nanos;

/// The words in capitals are places that a test fills in. Each stands on a line of its own.
const FILE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<SCL xmlns="http://www.iec.ch/61850/2003/SCL" xmlns:v="urn:vendor" version="2007" revision="B">
PLANT
<Communication><SubNetwork name="bus"><ConnectedAP iedName="F1" apName="A">
<GSE ldInst="P" cbName="open"><Address><P type="MAC-Address">01-0C-CD-01-00-07</P><P type="APPID">0007</P></Address>
TIMES
</GSE>
<SMV ldInst="P" cbName="amps"><Address><P type="MAC-Address">01-0C-CD-04-00-07</P><P type="APPID">4007</P></Address></SMV>
STREAMS
</ConnectedAP>
CONNECTED
</SubNetwork></Communication>
<IED name="F1"><AccessPoint name="A"><Server><LDevice inst="P"><LN0 lnClass="LLN0" inst="" lnType="node">
<DataSet name="state"><FCDA ldInst="P" lnClass="TCTR" lnInst="1" doName="Pos" daName="stVal" fc="ST"/>
MEMBERS
</DataSet>
<GSEControl name="open" datSet="state" appID="x" confRev="1"/>
<SampledValueControl name="amps" datSet="state" smvID="x" confRev="1" smpRate="80" nofASDU="1"/>
BLOCKS
</LN0><LN lnClass="TCTR" inst="1" lnType="node">
SETTINGS
</LN></LDevice></Server></AccessPoint>
POINTS
</IED>
<DataTypeTemplates><LNodeType id="node"><DO name="Pos" type="status"/><DO name="HzRtg" type="setting"/></LNodeType>
<DOType id="status"><DA name="stVal" fc="ST" bType="BOOLEAN"/><DA name="n" fc="ST" bType="INT16"/>
<DA name="few" fc="ST" bType="Enum" type="few"/><DA name="many" fc="ST" bType="Enum" type="many"/><DA name="dU" fc="ST" bType="Unicode255"/></DOType>
<DOType id="setting"><DA name="setMag" fc="SP" bType="Struct" type="analogue"/></DOType>
<DAType id="analogue"><BDA name="f" bType="FLOAT32">
DEFAULT
</BDA></DAType>
<EnumType id="few"><EnumVal ord="-128"/><EnumVal ord="127"/></EnumType><EnumType id="many"><EnumVal ord="128"/></EnumType>
</DataTypeTemplates></SCL>"#;

fn text(filled: &[(&str, &str)]) -> String {
    let fill = |line| {
        let is_place = str::chars(line).all(|letter| letter.is_ascii_uppercase());
        let own = filled.iter().find(|(place, _)| *place == line);
        own.map_or(if is_place { "" } else { line }, |(_, text)| text)
    };
    Vec::from_iter(FILE.lines().map(fill)).join("\n")
}

fn read(filled: &[(&str, &str)]) -> Station {
    Station::read(text(filled).as_bytes()).unwrap()
}

fn line_of(place: &str) -> u32 {
    1 + FILE.lines().position(|line| line == place).unwrap() as u32
}

fn member(attribute: &str) -> String {
    format!(
        r#"<FCDA ldInst="P" lnClass="TCTR" lnInst="1" doName="Pos" daName="{attribute}" fc="ST"/>"#
    )
}

#[track_caller]
fn assert_warns(station: &Station, line: u32, text: &str) {
    let is_it =
        |warning: &triptime_scl::Warning| warning.line == line && warning.text.contains(text);
    assert!(station.warnings.iter().any(is_it), "{:#?}", station.warnings);
}

#[test]
fn elements_without_a_namespace_are_read() {
    assert_eq!(read(&[]).warnings, []);
    let station = read(&[
        ("MEMBERS", &member("n").replace("<FCDA", "<FCDA xmlns=''")),
        ("BLOCKS", "<ReportControl xmlns='' name='log' datSet='state'/>"),
    ]);
    let members =
        station.control_blocks.iter().map(|block| block.data_set.as_ref().unwrap().members);
    assert_eq!((Vec::from_iter(members), &station.warnings[..]), (vec![2; 3], &[][..]));
}

#[test]
fn whatever_is_left_out_has_a_warning_with_its_line() {
    for (place, element, cause) in [
        ("BLOCKS", "<v:GSEControl name='g'/>", "another namespace"),
        ("BLOCKS", "<Private><ReportControl name='r'/></Private>", "private element"),
        ("BLOCKS", "<GSEControl name='g' type='GSSE'/>", "GSSE"),
        ("MEMBERS", "<v:FCDA doName='Pos'/>", "a data set's member is left out"),
        (
            "POINTS",
            "<AccessPoint name='B'><LN lnClass='IHMI'><ReportControl name='r'/></LN></AccessPoint>",
            "not in a logical node of a server",
        ),
        ("STREAMS", "<GSE ldInst='P' cbName='gone'/>", "no such control block"),
    ] {
        let station = read(&[(place, element)]);
        assert_eq!((station.control_blocks.len(), station.warnings.len()), (2, 1), "{element}");
        assert_warns(&station, line_of(place), cause);
    }
    assert_eq!(
        read(&[("BLOCKS", "<LogControl name='l'/>")]).silent_control_blocks["LogControl"],
        1
    );
}

#[test]
fn the_frequency_is_found_wherever_a_file_can_state_it() {
    use FrequencySource::{Assumed, HzRtg, NomFreq};
    let rated = |hertz| {
        format!(
            "<DOI name='HzRtg'><SDI name='setMag'><DAI name='f'><Val>{hertz}</Val></DAI></SDI></DOI>"
        )
    };
    let two_levels = "<Substation><VoltageLevel nomFreq='16.7'/><VoltageLevel nomFreq='60'><Bay><LNode iedName='F1'/></Bay></VoltageLevel></Substation>";
    for (place, element, frames_per_s, source) in [
        ("PLANT", "<Substation><VoltageLevel nomFreq='0'/></Substation>", 4000.0, Assumed),
        ("PLANT", "<Line nomFreq='60'/>", 4800.0, NomFreq),
        (
            "PLANT",
            "<Process><Substation><VoltageLevel nomFreq=' 60.0'/></Substation></Process>",
            4800.0,
            NomFreq,
        ),
        ("PLANT", two_levels, 4800.0, NomFreq),
        ("SETTINGS", &rated(60), 4800.0, HzRtg),
        ("DEFAULT", "<Val>60</Val>", 4800.0, HzRtg),
    ] {
        let sampling = read(&[(place, element)]).control_blocks.remove(1).sampling.unwrap();
        assert_eq!(
            (sampling.frames_per_s, sampling.nominal_hz_from),
            (Some(frames_per_s), Some(source)),
            "{element}"
        );
    }
    let at_odds = read(&[("PLANT", "<Line nomFreq='60'/>"), ("SETTINGS", &rated(50))]);
    assert_warns(&at_odds, line_of("BLOCKS") - 1, "station's 60 Hz, but its IED's HzRtg is 50 Hz");
}

#[test]
fn each_access_point_gives_its_address() {
    let station = read(&[
        ("POINTS", "<AccessPoint name='B'><ServerAt apName='A'/></AccessPoint>"),
        ("BLOCKS", "<ReportControl name='log' datSet='state'/>"),
        ("STREAMS", "<Address><P type='IP'>192.0.2.1</P></Address>"),
        (
            "CONNECTED",
            "<ConnectedAP iedName='F1' apName='B'><Address><P type='IP'>192.0.2.2</P></Address>\
             <GSE ldInst='P' cbName='open'><Address><P type='MAC-Address'>01-0C-CD-01-00-08</P></Address></GSE></ConnectedAP>",
        ),
    ]);
    let destinations = |block: usize| {
        Vec::from_iter(
            station.control_blocks[block]
                .addresses()
                .flat_map(|address| address.destination.clone()),
        )
    };
    assert_eq!(destinations(0), ["01-0C-CD-01-00-07", "01-0C-CD-01-00-08"]);
    assert_eq!(destinations(2), ["192.0.2.1", "192.0.2.2"]);
}

#[test]
fn times_follow_their_multiplier_and_unlikely_ones_get_a_warning() {
    let times = |attributes: &str, min_time: &str, max_time: &str| {
        read(&[(
            "TIMES",
            &format!(
                "<MinTime {attributes}>{min_time}</MinTime><MaxTime {attributes}>{max_time}</MaxTime>"
            ),
        )])
    };
    for station in [
        times("", "3", "5000"),
        times("multiplier='m'", "3", "5000"),
        times("multiplier=''", "0.003", "5"),
    ] {
        let address = &station.control_blocks[0].address;
        assert_eq!(
            (address.min_time_ns, address.max_time_ns),
            (Some(Nanos::millis(3)), Some(Nanos::seconds(5)))
        );
        assert_eq!(station.warnings, []);
    }
    let line = line_of("TIMES") - 1;
    assert_warns(&times("", "0.003", "5"), line, "its MinTime is 3 µs");
    assert_warns(&times("multiplier=''", "1", "5000"), line, "its MaxTime is");
    assert_warns(&times("", "900", "100"), line, "is above its MaxTime");
}

#[test]
fn a_shared_address_and_an_appid_out_of_range_get_a_warning() {
    let second = |appid: &str| {
        let address = format!(
            "<GSE ldInst='P' cbName='shut'><Address><P type='MAC-Address'>01:0c:cd:01:00:07</P><P type='APPID'>{appid}</P></Address></GSE>"
        );
        read(&[("STREAMS", &address), ("BLOCKS", "<GSEControl name='shut' datSet='state'/>")])
    };
    assert_warns(&second("7"), line_of("STREAMS"), "the same APPID, 0x0007, as F1P/LLN0$GO$open");
    assert_warns(&second("4000"), line_of("STREAMS"), "outside the range for GOOSE");
    assert_eq!(second("8000").warnings, []);
}

#[test]
fn no_size_is_short_of_what_the_file_allows() {
    let pdu =
        |file: &str| Station::read(file.as_bytes()).unwrap().control_blocks[0].pdu_bytes.unwrap();
    let fixed = |file: &str| pdu(&file.replace("<GSEControl ", "<GSEControl fixedOffs='true' "));
    let with = |attribute| text(&[("MEMBERS", &member(attribute))]);
    let plain = pdu(&text(&[]));
    // The Unicode string also widens three lengths, by two octets each.
    assert_eq!(
        ["few", "many", "n", "dU"].map(|attribute| pdu(&with(attribute)) - plain),
        [3, 4, 4, 2 + 1020 + 6]
    );
    assert_eq!([text(&[]), with("n")].map(|file| fixed(&file) - plain), [10, 10 + 5]);
}

#[test]
fn a_character_in_the_wrong_encoding_is_placed_whatever_ends_the_lines() {
    for line_end in ["\n", "\r\n", "\r"] {
        for padding in [0, 20_000] {
            let file = text(&[("PLANT", &" ".repeat(padding)), ("SETTINGS", "<Text>?</Text>")])
                .replace('\n', line_end);
            let mut octets = file.clone().into_bytes();
            octets[file.rfind('?').unwrap()] = 0xfc;
            let refusal = format!("{:#}", Station::read(&octets[..]).unwrap_err());
            assert!(
                refusal.starts_with(&format!("line {}: ", line_of("SETTINGS")))
                    && refusal.contains("not UTF-8"),
                "{refusal}"
            );
            assert_eq!(Station::read(file.as_bytes()).unwrap(), read(&[]));
        }
    }
}

/// The file with a second IED, F2, that has these inputs on the line after the first IED's end.
fn with_inputs(inputs: &str, named_in_block: &str) -> (Station, u32) {
    let subscriber = format!(
        r#"</IED><IED name="F2"><AccessPoint name="A"><LN lnClass="IHMI" inst="1"><Inputs>{inputs}</Inputs></LN></AccessPoint></IED>"#
    );
    let block = format!(r#"appID="x" confRev="1">{named_in_block}</GSEControl>"#);
    let file =
        text(&[]).replace("</IED>", &subscriber).replace(r#"appID="x" confRev="1"/>"#, &block);
    (Station::read(file.as_bytes()).unwrap(), line_of("</IED>"))
}

#[test]
fn each_way_to_bind_gives_one_subscription_for_each_pair() {
    const DATA: &str = r#"iedName="F1" ldInst="P" lnClass="TCTR" lnInst="1" doName="Pos""#;
    let (goose, samples) = ("F1P/LLN0$GO$open", "F1P/LLN0$MS$amps");
    let cases = [
        (
            format!(
                r#"<ExtRef {DATA} srcCBName="open"/><ExtRef {DATA} srcCBName="open" srcLNClass="LLN0"/>"#
            ),
            "",
            vec![goose],
        ),
        (format!(r#"<ExtRef {DATA} daName="stVal"/>"#), "", vec![goose, samples]),
        (format!(r#"<ExtRef {DATA} pServT="SMV" intAddr="in1"/>"#), "", vec![samples]),
        (format!(r#"<ExtRef {DATA} serviceType="Poll" srcCBName="open"/>"#), "", vec![]),
        (r#"<ExtRef intAddr="in1" pServT="GOOSE"/>"#.into(), "", vec![]),
        (format!(r#"<ExtRef {DATA} serviceType="GOOSE"/>"#), "<IEDName>F2</IEDName>", vec![goose]),
        (String::new(), "<IEDName> F2 </IEDName><IEDName>F1</IEDName>", vec![goose]),
    ];
    for (inputs, named, expected) in cases {
        let (station, _) = with_inputs(&inputs, named);
        let found = Vec::from_iter(
            station.subscriptions.iter().map(|found| (&*found.subscriber, &*found.control_block)),
        );
        assert_eq!(
            found,
            Vec::from_iter(expected.iter().map(|&block| ("F2", block))),
            "{inputs}{named}"
        );
        assert_eq!(station.warnings, [], "{inputs}{named}");
        assert_eq!(station.unbound_inputs, usize::from(inputs.contains("<ExtRef intAddr")));
    }
}

#[test]
fn a_binding_that_leads_nowhere_has_a_warning_with_its_line() {
    const NODE: &str = r#"ldInst="P" lnClass="TCTR" lnInst="1" serviceType="GOOSE""#;
    for (attributes, subscriptions, warning) in [
        (r#"iedName="F9" doName="Pos""#, 0, "the file has no IED F9"),
        (
            r#"iedName="F1" doName="Pos" daName="stValue""#,
            0,
            "no control block of F1 sends P/TCTR1.Pos.stValue",
        ),
        (r#"iedName="F1" doName="Po" srcCBName="shut""#, 0, "F1 has no control block shut, and no"),
        (
            r#"iedName="F1" doName="Pos" srcCBName="shut""#,
            1,
            "bound by its data to F1P/LLN0$GO$open",
        ),
    ] {
        let (station, line) = with_inputs(&format!("<ExtRef {NODE} {attributes}/>"), "");
        assert_warns(&station, line, warning);
        assert_eq!(station.subscriptions.len(), subscriptions, "{attributes}");
    }
    assert_warns(&with_inputs("", "<IEDName>F9</IEDName>").0, line_of("BLOCKS") - 2, "no such IED");
}

#[test]
fn each_ieds_frames_are_counted_at_rest_and_in_a_burst() {
    let (station, _) = with_inputs("", "<IEDName>F2</IEDName>");
    let rates = station.ied_loads.iter().flat_map(|ied| [ied.signs_per_s, ied.verifies_per_s]);
    let rates = Vec::from_iter(rates.map(|rates| (rates.at_rest, rates.in_burst)));
    assert_eq!(rates, [(4001.0, 4500.0), (0.0, 0.0), (0.0, 0.0), (1.0, 500.0)]);
}
