//! A capture's streams, as a table.

use std::collections::BTreeMap;

use triptime_capture::{Security, Stream, Survey};
use triptime_report::{Entry, Table, draw};

use super::entries::{appid, figure, tame, words};

pub(super) fn describe(survey: &Survey) -> String {
    let Survey { frames, cut_short, streams, faulty_frames, faults, incomplete_datagrams } = survey;
    let mut lines = vec![format!("Frames: {frames}. Streams: {}.", streams.len())];
    lines.extend(
        cut_short.iter().map(|why| format!("warning: {why}; these are the frames before that")),
    );
    if !streams.is_empty() {
        let header = [
            "",
            "protocol",
            "name",
            "from",
            "to",
            "APPID",
            "frames",
            "frames/s",
            "octets",
            "longest gap",
        ];
        let rows = (1..).zip(streams).map(|(number, it)| row(number, it)).collect();
        lines.push(format!("\n{}\n", draw(&Table::new(header, rows))));
    }
    lines.extend(
        (1..).zip(streams).filter_map(|(number, it)| Some(format!("{number}: {}.", remarks(it)?))),
    );
    lines
        .extend(faults.iter().map(|it| tame(&format!("warning: frame {}: {}", it.frame, it.text))));
    let unlisted = faulty_frames - faults.len() as u64;
    lines.extend((unlisted > 0).then(|| format!("warning: {unlisted} more frames cannot be read")));
    lines
        .extend((*incomplete_datagrams > 0).then(|| {
            format!("warning: IP datagrams that lack a fragment: {incomplete_datagrams}")
        }));
    lines.join("\n").trim_end().into()
}

pub(in crate::commands) fn protocol(stream: &Stream) -> String {
    serde_json::json!(stream.protocol).as_str().unwrap_or_default().into()
}

fn row(number: usize, stream: &Stream) -> Vec<Entry> {
    let [least, most] = stream.frame_bytes;
    vec![
        figure(Some(number)),
        words(&protocol(stream)),
        words(&stream.name),
        words(&stream.source),
        words(&stream.destination),
        appid(stream.appid),
        figure(Some(stream.frames)),
        figure(stream.frames_per_s.map(|it| format!("{it:.*}", if it < 100.0 { 2 } else { 0 }))),
        figure(Some(if least == most { most.to_string() } else { format!("{least} to {most}") })),
        figure(stream.longest_gap_ns),
    ]
}

fn remarks(stream: &Stream) -> Option<String> {
    let listed = |heading: &str, counts: &BTreeMap<&str, u64>| {
        let each = Vec::from_iter(
            counts.iter().map(|(what, count)| format!("{} {count}", what.replace('_', " "))),
        );
        (!each.is_empty()).then(|| format!("{heading}{}", each.join(", ")))
    };
    let Security { frames, tag_bits, verified, failed, first_failed, .. } = &stream.security;
    let all = [
        listed("", &stream.counts),
        stream
            .response_ns
            .map(|[mean, most]| format!("answered in {mean} on average and {most} at most")),
        listed("FAULTS: ", &stream.faults),
        listed("security: ", frames).map(|it| {
            it + &tag_bits.map(|bits| format!(", with tags of {bits} bits")).unwrap_or_default()
        }),
        listed("verified: ", verified),
        first_failed.map(|first| format!("NOT VERIFIED: {failed}, from frame {first} on")),
    ];
    Some(Vec::from_iter(all.into_iter().flatten()).join("; ")).filter(|it| !it.is_empty())
}
