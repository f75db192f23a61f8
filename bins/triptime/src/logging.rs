/// Sends logs to standard error from now on: a service's as JSON, and others' for a reader.
pub(crate) fn begin(as_json: bool) {
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_max_level(tracing::Level::INFO);
    if as_json { logs.json().flatten_event(true).init() } else { logs.without_time().init() }
}
