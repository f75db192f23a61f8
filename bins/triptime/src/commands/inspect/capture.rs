//! A capture's streams, as a table.

use std::collections::BTreeMap;

use triptime_capture::{Protocol, Redundancy, Security, Stream, Survey};
use triptime_report::{Entry, Table, draw};

use super::entries::{appid, figure, tame, words};

pub(super) fn describe(survey: &Survey) -> String {
    let Survey { frames, streams, faults, .. } = survey;
    let mut lines = vec![format!("Frames: {frames}. Streams: {}.", streams.len())];
    lines.extend(passed_over(survey));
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
        let rows = (1..).zip(streams).map(|(number, stream)| row(number, stream)).collect();
        lines.push(format!("\n{}\n", draw(&Table::new(header, rows))));
    }
    lines.extend(
        (1..)
            .zip(streams)
            .filter_map(|(number, stream)| Some(format!("{number}: {}.", remarks(stream)?))),
    );
    lines.extend(
        faults.iter().map(|fault| tame(&format!("warning: frame {}: {}", fault.frame, fault.text))),
    );
    lines.extend(warnings(survey));
    lines.join("\n").trim_end().into()
}

/// A sentence that counts the frames that are in no stream, if there are any.
pub(in crate::commands) fn passed_over(survey: &Survey) -> Option<String> {
    const MOST_KINDS: usize = 20;
    let mut kinds = Vec::from_iter(&survey.passed_over);
    kinds.sort_by_key(|&(_, frames)| std::cmp::Reverse(frames));
    let rest: u64 = kinds.iter().skip(MOST_KINDS).map(|&(_, frames)| frames).sum();
    let listed = kinds.iter().take(MOST_KINDS).map(|(kind, frames)| format!("{frames} × {kind}"));
    let all = Vec::from_iter(listed.chain((rest > 0).then(|| format!("{rest} of other kinds"))));
    (!all.is_empty()).then(|| format!("Frames passed over: {}.", all.join("; ")))
}

/// What is wrong with a capture as a whole.
pub(in crate::commands) fn warnings(survey: &Survey) -> Vec<String> {
    let counted = [
        (survey.faulty_frames, "frames that cannot be read"),
        (survey.incomplete_datagrams, "IP datagrams that lack a fragment"),
        (
            survey.dropped_by_capture,
            "frames that the capturing program dropped, and not the network",
        ),
    ];
    let counted = counted
        .into_iter()
        .filter(|&(count, _)| count > 0)
        .map(|(count, what)| format!("warning: {what}: {count}"));
    let cut_short = survey
        .cut_short
        .iter()
        .map(|why| format!("warning: {why}; these are the frames before that"));
    counted.chain(cut_short).collect()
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
        figure(
            stream.frames_per_s.map(|rate| format!("{rate:.*}", if rate < 100.0 { 2 } else { 0 })),
        ),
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
        offered(stream),
        stream.redundancy.as_ref().map(redundancy),
        stream.vlan.map(|vlan| {
            let outer =
                stream.outer_vlan.map(|outer| format!(", inside VLAN {outer}")).unwrap_or_default();
            format!("VLAN {vlan} at priority {}{outer}", stream.priority.unwrap_or(0))
        }),
        listed("FAULTS: ", &stream.faults),
        listed("security: ", frames).map(|text| {
            text + &tag_bits.map(|bits| format!(", with tags of {bits} bits")).unwrap_or_default()
        }),
        listed("verified: ", verified),
        first_failed.map(|first| format!("NOT VERIFIED: {failed}, from frame {first} on")),
    ];
    Some(Vec::from_iter(all.into_iter().flatten()).join("; ")).filter(|text| !text.is_empty())
}

/// A merging unit's own rate, where losses make the mean differ from it.
fn offered(stream: &Stream) -> Option<String> {
    let is_sv = matches!(stream.protocol, Protocol::Sv | Protocol::RSv | Protocol::TunnelledSv);
    let (offered, mean) = stream.offered_per_s.zip(stream.frames_per_s)?;
    (is_sv && (mean / offered - 1.0).abs() > 0.01)
        .then(|| format!("its sender offers {offered:.0} frames a second"))
}

fn redundancy(redundancy: &Redundancy) -> String {
    let protocol = format!("{:?}", redundancy.protocol).to_uppercase();
    if redundancy.lost.is_empty() {
        return format!("{protocol}, of which the capture has only one LAN");
    }
    let lost = Vec::from_iter(
        redundancy.lost.iter().map(|(lan, frames)| format!("LAN {lan:?} lost {frames}")),
    );
    format!("{protocol}, where {}", lost.join(" and "))
}
