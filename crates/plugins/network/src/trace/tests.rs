use proptest::prelude::*;

use super::*;

/// Each way, in microseconds. Every sample below holds these four packets.
const CLEAN: [Option<u64>; 4] = [Some(20_500), None, Some(31_000), Some(125_000)];

fn micros(text: impl AsRef<[u8]>) -> Result<Vec<Option<u64>>, String> {
    Ok(Trace::parse(text.as_ref())?.0.iter().map(|&delay| Some(delay?.0 / 1000)).collect())
}

/// As it is, and as Windows and its PowerShell would save it.
fn savings(text: &str) -> [Vec<u8>; 4] {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{crlf}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    [text.into(), format!("\u{feff}{crlf}\r\n").into(), text.to_uppercase().into(), utf16]
}

#[test]
fn a_table_gives_the_same_packets_however_it_is_written() {
    for text in [
        "20.5\nlost\n31\n125",
        "20.5,0\n0,1\n31.0,0\n125,0\n",
        "20,5;0\n;1\n31;0\n125;0\n",
        "delay_ms\n20,5\n-\n31\n125\n",
        "delay_ms,lost\n20.5,0\n,1\n31,0\n125,0\n",
        "# From the modem\nSeq; Delay (ms) ; Lost\n1; 20,5 ;no\n2;0;yes\n  \n3;31;no\n4;125;no\n",
        "time,latency\n10:00,\"20,5\"\n10:01,\n10:02,31 ms\n10:03,0.125s\n",
        "lost\tdelay [us]\n0\t20500\n1\t0\n0\t31000\n0\t125000\n",
        "seq,rtt_seconds\n1,0.041\n2,timeout\n3,0.062\n4,0.25\n",
        "Round trip delay\n41\nNaN\n62\n250\n",
    ] {
        for saved in savings(text) {
            assert_eq!(micros(saved).as_deref(), Ok(&CLEAN[..]), "{text}");
        }
    }
}

#[test]
fn ping_gives_the_same_packets_on_every_system() {
    let linux = "PING 192.0.2.1 (192.0.2.1) 56(84) bytes of data.
64 bytes from 192.0.2.1: icmp_seq=1 ttl=57 time=41.0 ms
From 192.0.2.9 icmp_seq=2 Destination Host Unreachable
[1798761600.1] 64 bytes from 192.0.2.1: icmp_seq=4 ttl=57 time=250 ms
64 bytes from 192.0.2.1: icmp_seq=3 ttl=57 time=62,0 ms
64 bytes from 192.0.2.1: icmp_seq=3 ttl=57 time=99.0 ms (DUP!)

--- 192.0.2.1 ping statistics ---
4 packets transmitted, 3 received, +1 duplicates, 25% packet loss, time 3004ms
rtt min/avg/max/mdev = 41.0/117.7/250.0/94.0 ms
";
    let bsd = "PING 2001:db8::1: 56 data bytes
64 bytes from 2001:db8::1: icmp_seq=0 ttl=57 time=41.000 ms
Request timeout for icmp_seq 1
64 bytes from 2001:db8::1: icmp_seq=2 ttl=57 time=62.000 ms
64 bytes from 2001:db8::1: icmp_seq=3 ttl=57 time=250.000 ms
";
    let across_the_wrap = "64 bytes from 192.0.2.1: seq=65534 ttl=57 time=41 ms
64 bytes from 192.0.2.1: seq=0 ttl=57 time=62 ms
64 bytes from 192.0.2.1: seq=1 ttl=57 time=250 ms
";
    let windows = "
Ping wird ausgeführt für 192.0.2.1 mit 32 Bytes Daten:
Antwort von 192.0.2.1: Bytes=32 Zeit=41ms TTL=57
Zeitüberschreitung der Anforderung.
Antwort von 192.0.2.1: Bytes=32 Zeit=62ms TTL=57
Antwort von 192.0.2.1: Bytes=32 Zeit=250ms TTL=57

Ping-Statistik für 192.0.2.1:
    Pakete: Gesendet = 4, Empfangen = 3, Verloren = 1
Ca. Zeitangaben in Millisek.:
    Minimum = 41ms, Maximum = 250ms, Mittelwert = 117ms
";
    for text in [linux, bsd, across_the_wrap, windows] {
        for saved in savings(text) {
            assert_eq!(micros(saved).as_deref(), Ok(&CLEAN[..]), "{text}");
        }
    }
}

#[test]
fn requests_that_ping_lost_at_the_beginning_and_at_the_end_count() {
    let text =
        "PING a\n64 bytes from a: icmp_seq=3 ttl=1 time=2 ms\n5 packets transmitted, 1 received";
    assert_eq!(micros(text), Ok(vec![None, None, Some(1000), None, None]));
}

#[test]
fn what_could_be_read_in_two_ways_or_in_none_is_refused_with_its_cause() {
    let reply = "64 bytes from a: icmp_seq=1 ttl=1 time=2 ms\n";
    for (text, cause) in [
        ("", "it is empty"),
        ("20,1\n31,0\n", "may be decimal commas or separate two columns"),
        ("delay,lost\n20,5,0\n", "in line 2, the number of columns is 3 and not 2"),
        ("1;20,5\n2;31\n", "in line 1, \"20,5\" does not say whether a packet was lost"),
        ("1;20;0\n", "none of its 3 columns is named like a delay"),
        ("rtt_min,rtt_max\n1,2\n", "more than one column"),
        ("delay\n20\n-1\n", "in line 3, \"-1\" is no delay"),
        ("delay\n20500\n", "is the unit right?"),
        ("delay\nlost\n", "no delay of a packet that arrived"),
        (&format!("PING a\n{reply}PING b\n{reply}"), "another run of ping begins in line 3"),
        (&format!("{reply}9999999999 packets transmitted"), "more than the limit of 500000"),
        (&"1\n".repeat(MOST_SAMPLES + 1), "more than the limit of 500000"),
    ] {
        let found = micros(text).unwrap_err();
        assert!(found.contains(cause), "{found}");
    }
}

#[test]
fn a_file_without_an_end_is_refused() {
    assert_eq!(
        Trace::read(Path::new("/dev/zero")),
        Err("it is larger than the limit of 16 MiB".into())
    );
}

#[test]
fn an_answer_has_the_delay_of_its_request_and_is_never_lost() {
    let trace = Trace::parse(b"20\nlost\n50\n21").unwrap();
    let extra = |millis| Some(Nanos::millis(millis));
    let expected = [vec![extra(0), None, extra(30), extra(1)], vec![extra(0), extra(30), extra(1)]];
    assert_eq!(trace.recordings(), expected);
    assert_eq!((trace.lost_share(), trace.steepest_fall()), (0.25, Nanos::millis(29)));
    assert_eq!(Trace::from_octets(&trace.to_octets()), Some(trace));
}

proptest! {
    #![proptest_config(triptime_testkit::seeded())]

    #[test]
    fn any_mix_of_its_words_gives_packets_or_a_cause(
        text in "(delay|rtt|lost|ping |: |seq=|time[=<]|ms| packets transmitted|[0-9]{1,6}|[,;.\t\n\"# µ]){0,40}"
    ) {
        match Trace::parse(text.as_bytes()) {
            Ok(trace) => prop_assert!(trace.quantile(0.0) <= trace.quantile(1.0) && trace.lost_share() < 1.0),
            Err(why) => prop_assert!(!why.is_empty()),
        }
    }
}
