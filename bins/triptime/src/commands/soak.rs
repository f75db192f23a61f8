use std::net::{SocketAddr, TcpListener};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, anyhow};
use triptime_live::Source;
use triptime_plugin::Registry;
use triptime_results::soak::{Calendar, Soak};
use triptime_results::{Folder, Stored};
use triptime_runner::{Ending, SoakRequest};

use super::report::present_soak;
use crate::arguments;
use crate::failure::Failure;
use crate::job::Job;
use crate::process::{block_on, print};

const DEFAULT_HTTP: ([u8; 4], u16) = ([127, 0, 0, 1], 9850);

pub(crate) fn soak(arguments: &arguments::Soak, registry: Registry) -> Result<ExitCode, Failure> {
    let mut job = Job::plan(&arguments.scenario, None, registry)?;
    job.plan.put_side_by_side().map_err(|why| Failure::Input(why.into()))?;
    let in_lab =
        job.plan.tests.iter().flat_map(|test| &test.cells).find(|cell| cell.host.is_none());
    if let Some(cell) = in_lab.filter(|_| arguments.detach) {
        return Err(Failure::Input(anyhow!(
            "--detach needs named hosts: {} is in a throwaway lab, which ends with its runner",
            cell.id
        )));
    }
    let (folder, soak_request) = match arguments.duration.filter(|_| !arguments.resume) {
        Some(duration) => {
            let interval = arguments.interval.unwrap_or(Calendar::usual_interval(duration));
            make_way(&arguments.out).map_err(Failure::input)?;
            (job.claim_folder(Some(&arguments.out))?, SoakRequest::Begin { duration, interval })
        }
        None => reopen(arguments, &job).map_err(Failure::input)?,
    };
    let _while_it_runs = folder.lock().map_err(Failure::input)?;
    let ended = attend(arguments, &job, registry, &folder, soak_request);
    if ended.is_err() && !arguments.resume && !folder.holds_soak() {
        folder.vacate()?;
    }
    ended
}

fn attend(
    arguments: &arguments::Soak,
    job: &Job,
    registry: Registry,
    folder: &Folder,
    soak_request: SoakRequest,
) -> Result<ExitCode, Failure> {
    let page = if arguments.detach { None } else { Some(serve(arguments.http, folder)?) };
    let mut running = 0;
    let begun = |soak: &Soak, count| {
        let calendar = soak.calendar;
        running = count;
        tracing::info!(
            "{count} of {} streams run until {}",
            soak.streams.len(),
            calendar.stamp(calendar.duration_ns)
        );
        page.inspect(|page| {
            tracing::info!("watch them at http://{page}/ and /metrics; Ctrl-C stops them")
        });
    };
    let soak = block_on(triptime_runner::soak(
        &job.plan,
        registry,
        folder,
        (soak_request, arguments.detach),
        begun,
    ))?;
    let is_under_way = arguments.detach && soak.calendar.elapsed() < soak.calendar.duration_ns;
    let is_sound = is_under_way
        && running == soak.streams.iter().filter(|stream| stream.is_admitted).count()
        && soak.run.cells.iter().all(|cell| cell.status != triptime_results::Status::Failed);
    // One that has just begun has nothing to show.
    let ending = (!is_sound || arguments.resume)
        .then(|| present_soak(folder, &soak, arguments.output.detail(), registry))
        .transpose()?;
    if is_under_way && running > 0 {
        print(&format!(
            "{running} streams go on by themselves until {}. To collect their logs, or to stop them with Ctrl-C:\n  triptime soak {} --out {} --resume",
            soak.calendar.stamp(soak.calendar.duration_ns),
            arguments.scenario.display(),
            arguments.out.display()
        ));
    }
    let ending = ending.filter(|&ending| !is_sound || ending == Ending::LimitFailed);
    Ok(ending.map_or(ExitCode::SUCCESS, |ending| ExitCode::from(ending as u8)))
}

/// Whoever has mended what was refused gives the same command again.
fn make_way(out: &Path) -> anyhow::Result<()> {
    let Ok((folder, Stored::Soak(soak))) = Folder::open_any(out) else { return Ok(()) };
    anyhow::ensure!(
        soak.is_refused(),
        "{} holds a soak: go on with it by --resume in place of --duration, or name another folder",
        out.display()
    );
    let _alone = folder.lock()?;
    folder.vacate()
}

fn reopen(arguments: &arguments::Soak, job: &Job) -> anyhow::Result<(Folder, SoakRequest)> {
    let out = arguments.out.display();
    let (folder, Stored::Soak(soak)) = Folder::open_any(&arguments.out)
        .with_context(|| format!("{out} holds no soak to resume"))?
    else {
        anyhow::bail!("{out} holds no soak to resume");
    };
    anyhow::ensure!(
        !soak.is_refused(),
        "none of the streams in {out} began; start them with --duration in place of --resume"
    );
    anyhow::ensure!(
        job.is_stored_as(&folder.scenario()?),
        "the scenario's keys are not those in {out}/scenario.toml, with which the soak began; copy that over it"
    );
    let given = [
        (arguments.duration, soak.calendar.duration_ns),
        (arguments.interval, soak.calendar.interval_ns),
    ];
    anyhow::ensure!(
        given.iter().all(|&(given, stored)| given.is_none_or(|given| given == stored)),
        "a soak keeps the --duration and --interval that it began with, and these differ; leave them out"
    );
    Ok((folder, SoakRequest::Resume(soak)))
}

/// Unless the user has named an address, another soak's having the usual one is no obstacle.
fn serve(address: Option<SocketAddr>, folder: &Folder) -> anyhow::Result<SocketAddr> {
    let at = |address: SocketAddr| {
        let listener =
            TcpListener::bind(address).with_context(|| format!("listening on {address}"))?;
        triptime_live::serve(listener, Source::Runner(folder.clone()))
    };
    address.map_or_else(|| at(DEFAULT_HTTP.into()).or_else(|_| at((DEFAULT_HTTP.0, 0).into())), at)
}
