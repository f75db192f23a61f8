//! A file's values as a table's entries.

use triptime_report::Entry;

/// A file's text, in a form that cannot steer a terminal or end a comment.
pub(crate) fn tame(text: &str) -> String {
    text.replace(char::is_control, "\u{fffd}")
}

pub(crate) fn words(text: &str) -> Entry {
    Entry::text(tame(text))
}

pub(crate) fn figure(figure: Option<impl ToString>) -> Entry {
    Entry::figure(&figure.map_or("-".into(), |value| value.to_string()))
}

pub(crate) fn appid(appid: Option<u16>) -> Entry {
    figure(appid.map(|number| format!("{number:#06x}")))
}
