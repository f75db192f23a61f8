//! The process's runtime, and its standard output.

use std::io::Write;

/// Every process has one thread for tokio, so that all housekeeping can be kept to known cores.
pub(crate) fn block_on<T, E: Into<anyhow::Error>>(
    work: impl Future<Output = Result<T, E>>,
) -> anyhow::Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(work)
        .map_err(Into::into)
}

/// Prints text for a reader, in lines that fit the terminal.
pub(crate) fn print(text: &str) {
    print_whole(&triptime_report::wrap(text));
}

/// Prints text as it is, such as JSON. A reader that has left, as `head` does, is no error.
pub(crate) fn print_whole(text: &str) {
    writeln!(std::io::stdout(), "{text}").ok();
}
