//! A station's keys and rows as users type them.

mod offline {
    use super::super::*;

    #[test]
    fn an_event_is_a_set_of_control_blocks_by_any_of_their_names() {
        for event in
            ["['P10', 'p12/OUT']", "'P10LD/LLN0$GO$out, P12LD/LLN0.out'", "['*10*', 'P12']"]
        {
            let paths = paths(&station(&publishers(3, TRIP), [0, 0], &format!("event = {event}")));
            assert_eq!(
                Vec::from_iter(paths.iter().map(|path| &path["status"])),
                ["ok", "skipped", "ok"],
                "{event}"
            );
        }
    }

    #[test]
    fn a_scenario_adds_the_subscriptions_that_its_file_lacks() {
        let blocks = ["A", "B", "C"].map(|ied| Block::new(ied, TRIP, &[]));
        let rows = "[[test.subscription]]\nsubscriber_ied = 'c'\ncontrol_block = '*'\n\
                    [[test.subscription]]\nsubscriber = ['B', 'C']\ncontrol_block = 'A/out'";
        let paths = paths(&station(&blocks, [0, 0], rows));
        let pairs = paths
            .iter()
            .map(|path| json!([path["path"]["publisher_ied"], path["params"]["subscriber_ied"]]));
        assert_eq!(Value::from_iter(pairs), json!([["A", "B"], ["A", "C"], ["B", "C"]]));
        assert_has(
            &predict(&station(&blocks, [0, 0], ""), 2).stderr,
            "add [[test.subscription]] rows",
        );
    }

    #[test]
    fn each_mistake_is_named_where_it_stands() {
        let blocks = [publishers(2, TRIP), publishers(1, SAMPLES)].concat();
        let switch = "[[test.switch]]\nname = 'a'\nuplink = 'bus'\nieds = 'R'";
        for (keys, message) in [
            ("event = 'P99'", "the station has no GOOSE or SV control block \"P99\""),
            ("event = 'M10'", "names no GOOSE control block"),
            ("relay = 'P*'", "names more than one IED"),
            ("relay = 'M10'\nfind_max = 'verify'", "M10 subscribes to nothing"),
            ("find_max = 'rate'", "a station has no `rate` to search for"),
            ("[[test.ied]]\nname = 'S'", "the station has no IED \"S\""),
            ("[[test.ied]]\nname = 'R'\nprocesor = 'host'", "did you mean `processor`?"),
            (
                "[[test.subscription]]\nsubscriber_ied = 'R'\ncontrol_block = 'out'",
                "names more than one GOOSE",
            ),
            (
                "[[test.subscription]]\nsubscriber_ied = 'P10'\ncontrol_block = 'P10/out'",
                "its own control block",
            ),
            ("[[test.switch]]\nname = 'a'\nuplink = 'a'", "no SubNetwork and no earlier switch"),
            (
                &format!("{switch}\n{}", switch.replace("'a'", "'b'")),
                "R is connected to the switch \"a\" already",
            ),
        ] {
            let stderr = predict(&station(&blocks, [0, 0], keys), 2).stderr;
            assert!(
                stderr.contains(message) && stderr.contains("scenario.toml:"),
                "{keys}\n{stderr}"
            );
        }
    }

    #[test]
    fn what_cannot_be_predicted_is_unsupported_with_its_reason() {
        for (keys, reason) in [
            ("link_delay = '1ms'", "no link-emulator"),
            ("security = 'ed25519'", "no `protect` time for ed25519"),
            ("security = 'aes-gcm'", "encrypts only routed messages"),
        ] {
            let printed = predict(&station(&publishers(1, TRIP), [0, 0], keys), 4).stdout;
            assert!(
                printed.contains("The station could not be predicted") && printed.contains(reason),
                "{printed}"
            );
            assert!(!printed.contains("Measured") && !printed.contains("veth"), "{printed}");
        }
    }

    #[test]
    fn a_station_past_a_limit_is_refused_before_any_try() {
        let blocks =
            Vec::from_iter((0..160).map(|number| Block::new(&format!("P{number}"), TRIP, &[])));
        let everything = "[[test.subscription]]\nsubscriber_ied = '*'\ncontrol_block = '*'";
        assert_has(
            &predict(&station(&blocks, [0, 0], everything), 2).stderr,
            "limit of 25000 subscriptions",
        );
        assert_has(
            &predict(&station(&publishers(2000, TRIP), [0, 0], ""), 2).stderr,
            "2001 IEDs, and the limit is 2000",
        );
    }
}
