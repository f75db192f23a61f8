//! Shows a soak while it runs: Prometheus metrics at `/metrics`, and a page at `/`.
//!
//! Both are drawn from the logs on the disk, on a thread of their own. So they can change nothing,
//! cannot disagree with the results, and are the same for a daemon and for the runner.

mod board;
mod metrics;
mod page;

use std::net::{SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;
use triptime_results::Folder;

use crate::board::Board;

/// Whose soak is shown.
#[derive(Clone)]
pub enum Source {
    /// The latest in a daemon's `state` folder.
    Daemon(PathBuf),
    /// That of a result folder, which also knows the cells that never began.
    Runner(Folder),
}

/// Serves for as long as the process lives. Returns where.
pub fn serve(listener: TcpListener, source: Source) -> Result<SocketAddr> {
    listener.set_nonblocking(true)?;
    let (bound, board) = (listener.local_addr()?, Arc::new(Mutex::new(Board::new(source))));
    let view = |kind: &'static str, draw: fn(&Board) -> Result<String>| {
        let board = board.clone();
        get(move || {
            let mut board = board.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
            let drawn = board.catch_up().and_then(|()| draw(&board));
            let answer = drawn.map(|text| ([(CONTENT_TYPE, kind)], text));
            std::future::ready(
                answer.map_err(|why| (StatusCode::INTERNAL_SERVER_ERROR, format!("{why:#}"))),
            )
        })
    };
    let routes = Router::new()
        .route("/", view("text/html; charset=utf-8", page::draw))
        .route("/metrics", view("text/plain; version=0.0.4; charset=utf-8", metrics::draw));
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    std::thread::Builder::new().name("live".into()).spawn(move || {
        let served = runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, routes).await
        });
        served.unwrap_or_else(|error| tracing::error!(%error, "the live page has stopped"));
    })?;
    Ok(bound)
}

#[cfg(test)]
mod tests {
    use std::fs::{self, OpenOptions};
    use std::io::Write;
    use std::process::Command;

    use triptime_results::soak::{Line, LogFolder};
    use triptime_results::{Status, Stored};

    use super::*;

    #[test]
    fn a_cell_that_was_refused_or_is_void_is_shown_as_failed_and_without_figures() {
        let scratch = tempfile::tempdir().unwrap();
        let (stored, out) = (
            triptime_testkit::root().join("tests/stored/format-1-soak"),
            scratch.path().join("out"),
        );
        triptime_testkit::stdout_of(Command::new("cp").arg("-r").arg(stored).arg(&out));
        let Ok((folder, Stored::Soak(mut soak))) = Folder::open_any(&out) else {
            panic!("no soak")
        };
        let mut refused = soak.run.cells[0].clone();
        (refused.id, refused.status, refused.reason) =
            ("extra".into(), Status::Failed, Some("not allowed".into()));
        soak.run.cells.push(refused);
        fs::write(out.join("soak.json"), serde_json::to_string(&soak).unwrap()).unwrap();

        let (mut board, id) = (Board::new(Source::Runner(folder.clone())), &soak.run.cells[0].id);
        let mut shown = || {
            board.catch_up().unwrap();
            let series = metrics::draw(&board).unwrap();
            let of = |id: &str| {
                let own = series.lines().filter(|line| line.contains(&format!("cell=\"{id}\"")));
                Vec::from_iter(own.filter_map(|line| Some(line.split_once('{')?.0.to_owned())))
            };
            (page::draw(&board).unwrap(), of(id), of("extra"))
        };
        let (page, own, extra) = shown();
        assert!(
            page.contains("FAILED: extra.</span> not allowed") && page.contains(&format!(">{id}<"))
        );
        assert!(own.len() > 10 && extra == ["triptime_failed"], "{own:?} {extra:?}");

        let log_folder = LogFolder::new(&folder.logs(), soak.owner().unwrap());
        let first = log_folder.path(log_folder.logs().unwrap().into_keys().next().unwrap());
        let void = Line::Void { subscriber: 0, reason: "in the clear".into() }.encode();
        OpenOptions::new().append(true).open(first).unwrap().write_all(&void).unwrap();
        let (page, own, _) = shown();
        assert!(page.contains(&format!("FAILED: {id}.</span> in the clear")), "{page}");
        assert_eq!(own, ["triptime_failed"]);
    }
}
