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

use anyhow::{Context, Result};
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

use crate::board::Board;

/// Serves the latest soak in `state` for as long as the process lives. Returns where.
pub fn serve(address: SocketAddr, state: PathBuf) -> Result<SocketAddr> {
    let listener = TcpListener::bind(address).with_context(|| format!("listening on {address}"))?;
    listener.set_nonblocking(true)?;
    let (bound, board) = (listener.local_addr()?, Arc::new(Mutex::new(Board::new(state))));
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
