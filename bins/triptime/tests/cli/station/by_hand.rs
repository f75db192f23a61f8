//! Predictions that can be worked out by hand, to the nanosecond.

mod offline {
    use super::super::*;

    /// A path's frame on a line of 100 Mbit/s, with its preamble, check sequence and gap.
    fn line_time(path: &Value) -> u64 {
        (number(&path["wire_bytes"]) + 24) * 80
    }

    /// Signing, queues, wire, waiting and verifying.
    fn split(path: &Value) -> [u64; 5] {
        let parts = ["signing_ns", "queues_ns", "wire_ns", "waiting_ns", "verifying_ns"];
        let split = parts.map(|part| number(&path["path"]["worst"][part]));
        assert_eq!(split.iter().sum::<u64>(), number(&path["metrics"]["since_due"]["max_ns"]));
        split
    }

    #[test]
    fn of_frames_that_come_to_one_port_at_once_each_may_be_the_last() {
        let paths = paths(&station(&publishers(7, TRIP), [0, 0], "switch_delay = '3us'"));
        let frame = line_time(&paths[0]);
        assert_eq!(
            Vec::from_iter(paths.iter().map(split)),
            [[0, 6 * frame, 2 * frame + 3000, 0, 0]; 7]
        );
    }

    #[test]
    fn verifications_wait_for_the_one_processor() {
        for path in paths(&station(&publishers(5, TRIP), [20, 400], HMAC)) {
            let frame = line_time(&path);
            assert_eq!(
                split(&path),
                [20_000, 4 * frame, 2 * frame, 4 * (400_000 - frame), 400_000]
            );
        }
    }

    #[test]
    fn an_ied_signs_its_control_blocks_one_after_another() {
        let blocks = ["a", "b", "c"]
            .map(|name| Block { name: name.into(), ..Block::new("P", TRIP, &[name]) });
        for path in paths(&station(&blocks, [100, 0], HMAC)) {
            assert_eq!(split(&path), [300_000, 0, 2 * line_time(&path), 0, 0]);
        }
    }

    #[test]
    fn a_trip_meets_the_worst_order_in_which_another_ied_may_sign() {
        // Only if Q signs its second block first does that come to the port together with P's.
        let of_q = [("a", "S"), ("b", "R")]
            .map(|(name, to)| Block { name: name.into(), ..Block::new("Q", TRIP, &[to]) });
        let blocks =
            [&[Block { name: "c".into(), ..Block::new("P", TRIP, &["R"]) }][..], &of_q].concat();
        let path = &paths(&station(&blocks, [100, 0], HMAC))[0];
        assert_eq!(split(path)[1], line_time(path));
    }

    #[test]
    fn a_burst_is_paid_for_once_through_switches_in_a_row() {
        let rows = "[[test.switch]]\nname = 'a'\nuplink = 'bus'\n[[test.switch]]\nname = 'b'\nuplink = 'A'\nieds = 'P*'\n\
                    [[test.switch]]\nname = 'c'\nuplink = 'bus'\nlink_rate = '1Gbit'\nieds = ['R']";
        for path in paths(&station(&publishers(4, TRIP), [0, 0], rows)) {
            let frame = line_time(&path);
            assert_eq!(split(&path), [0, 3 * frame, 4 * frame + frame / 10, 0, 0]);
        }
    }

    /// Two full frames of priority 0 come to the port at once, and a trip a nanosecond after them.
    /// Returns the trip's wait for the port, and a full frame's time.
    fn behind_full_frames(keys: &str) -> (u64, u64) {
        let full = publishers(2, Sends::Goose(450))
            .into_iter()
            .map(|block| Block { priority: 0, ..block });
        let blocks = Vec::from_iter(full.chain([Block::new("T", TRIP, &["R"])]));
        let workspace = station(&blocks, [0, 0], keys);
        let first = paths(&workspace);
        let (full, trip) = (line_time(&first[0]), line_time(&first[2]));
        let processor = fs::read_to_string(workspace.path("relay.toml")).unwrap();
        fs::write(
            workspace.path("late.toml"),
            processor.replacen("0s", &format!("{}ns", full - trip + 1), 1),
        )
        .unwrap();
        let scenario = fs::read_to_string(workspace.path("scenario.toml")).unwrap();
        fs::write(
            workspace.path("scenario.toml"),
            scenario + "\n[[test.ied]]\nname = 'T'\nprocessor = 'late.toml'",
        )
        .unwrap();
        (split(&paths(&workspace)[2])[1], full)
    }

    #[test]
    fn a_trip_waits_for_one_full_frame_of_lower_priority_and_under_macsec_for_both() {
        let macsec = "macsec = 'gcm-aes-128'";
        for (keys, frames) in
            [("".into(), 1), (format!("{macsec}\nvlan_in_clear = true"), 1), (macsec.into(), 2)]
        {
            let (wait, full) = behind_full_frames(&keys);
            assert_eq!(wait, frames * full - 1, "{keys}");
        }
    }

    #[test]
    fn a_flooded_frame_takes_the_port_only_within_its_vlan() {
        for (keys, vlan, frames_ahead) in
            [("", 5, 0), ("multicast = 'flooded'", 5, 1), ("multicast = 'flooded'", 6, 0)]
        {
            let blocks = [
                Block { vlan: 5, ..Block::new("P", TRIP, &["R"]) },
                Block { vlan, ..Block::new("Q", TRIP, &[]) },
            ];
            let path = &paths(&station(&blocks, [0, 0], keys))[0];
            assert_eq!(split(path)[1], frames_ahead * line_time(path), "{keys} {vlan}");
        }
    }

    #[test]
    fn a_queue_that_is_one_frame_too_short_can_lose_any_of_them() {
        for (queue, outcome) in [(3, "met"), (2, "missed")] {
            let paths =
                paths(&station(&publishers(4, TRIP), [0, 0], &format!("link_queue = {queue}")));
            assert!(paths.iter().all(|path| path["verdict"]["outcome"] == outcome), "{paths:?}");
        }
    }

    #[test]
    fn a_trip_waits_for_all_the_samples_unless_goose_goes_first_or_they_are_spread() {
        let blocks = [publishers(4, SAMPLES), publishers(1, TRIP)].concat();
        // Lines are so fast here that each frame takes under 20 ns, and the tries are 1 µs apart.
        for (keys, samples_ahead) in
            [("", 4), ("goose_first = true", 1), ("sampling = 'spread'", 1)]
        {
            let keys = format!("{HMAC}\nlink_rate = '100Gbit'\nphasings = 250\n{keys}");
            let waiting = split(&paths(&station(&blocks, [0, 40], &keys))[4])[3];
            assert!(
                (1..=1100).contains(&(samples_ahead * 40_000 + 1 - waiting)),
                "{keys}: {waiting}"
            );
        }
    }

    #[test]
    fn retransmissions_pile_up_on_a_processor_that_is_nearly_full() {
        // Ten trips take 2.25 ms, and samples leave a tenth of the time. So the backlog grows with the
        // retransmissions after 2, 6, 14 and 30 ms, to 5 × 2.25 ms less a tenth of 30 ms.
        let blocks = [publishers(1, SAMPLES), publishers(10, TRIP)].concat();
        let paths = paths(&station(&blocks, [0, 225], &format!("{HMAC}\nlink_rate = '100Gbit'")));
        assert!(split(&paths[0])[3].abs_diff(8_250_000) < 250_000, "{}", paths[0]);
        let outcomes = [&paths[0], &paths[1]].map(|path| &path["verdict"]["outcome"]);
        assert_eq!(outcomes, ["missed", "met"]);
    }

    #[test]
    fn a_processor_or_a_port_that_cannot_keep_up_is_overloaded_whatever_the_deadline() {
        for (count, micros, cause) in [(2, 126, "security"), (20, 0, "line")] {
            let workspace = station(
                &publishers(count, SAMPLES),
                [0, micros],
                &format!("{HMAC}\ndeadline = '1s'"),
            );
            let path = &paths(&workspace)[0];
            assert_eq!([&path["status"], &path["verdict"]["cause"]], ["overloaded", cause]);
            assert_has(&answer(&workspace), "even without the burst");
        }
    }

    #[test]
    fn the_time_for_a_tender_is_the_deadline_shared_among_the_frames() {
        let workspace =
            station(&publishers(10, TRIP), [50, 1], &format!("{HMAC}\nfind_max = 'verify'"));
        let path = &paths(&workspace)[0];
        let right = (3_000_000 - 50_000 - 2 * line_time(path)) / 10;
        let [holds, fails] = ["holds", "fails"].map(|field| number(&path["found"][field]));
        assert!(
            holds <= right && right < fails && fails <= holds * 102 / 100,
            "{holds} {fails} {right}"
        );
        let line = format!(
            "R must verify a {}-octet frame within {} µs. It must do so for 10 frames a second.",
            path["wire_bytes"],
            holds / 1000
        );
        assert_has(&answer(&workspace), &line);
    }
}
