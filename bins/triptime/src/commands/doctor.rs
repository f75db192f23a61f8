use std::path::Path;
use std::process::ExitCode;

use triptime_plugin::Registry;
use triptime_results::Host;
use triptime_runner::{Ending, Remark};
use triptime_scenario::Source;

use crate::failure::Failure;
use crate::job::Job;
use crate::process::{block_on, print};

/// Only a real frame through a real lab shows that everything is there.
const TRIAL: &str = "[[test]]\ntransport = \"ethernet\"";

pub(crate) fn doctor(scenario: Option<&Path>, registry: Registry) -> Result<ExitCode, Failure> {
    let (host, mut ending) =
        (triptime_runner::host(registry).map_err(anyhow::Error::from)?, Ending::Done);
    let plan =
        scenario.map(|path| Job::plan(path, None, registry)).transpose()?.map(|job| job.plan);
    let mut tell = |remark| {
        print(&match remark {
            Remark::Fine(text) => format!("ok       {text}"),
            Remark::Note(text) => format!("note     {text}"),
            Remark::Missing(text) => {
                ending = Ending::NotRun;
                format!("MISSING  {text}.")
            }
        });
    };
    if plan.as_ref().is_none_or(|plan| plan.hosts().is_empty()) {
        print(&format!(
            "{}, Linux {}\n",
            host.cpu,
            host.kernel.as_deref().unwrap_or("of unknown release")
        ));
        let trial = Source::new("doctor", TRIAL).plan(registry)?;
        tell(match block_on(triptime_runner::try_cell(&trial.tests[0], 0, registry)) {
            Ok(()) => Remark::Fine("The lab comes up, and frames cross it.".into()),
            Err(why) => Remark::Missing(format!(
                "The lab: {why:#}.\n         `transport = \"crypto\"` runs without it"
            )),
        });
        findings(&host)
            .into_iter()
            .for_each(|finding| tell(finding.map_or_else(Remark::Note, Remark::Fine)));
    }
    if let Some(plan) = plan {
        block_on(async {
            triptime_runner::examine(&plan, registry, &mut tell).await;
            anyhow::Ok(())
        })?;
    }
    Ok(ExitCode::from(ending as u8))
}

/// What bears on the quality of the figures: `Err` is advice.
fn findings(host: &Host) -> Vec<Result<String, String>> {
    let cores = match host.cores {
        ..2 => Err("One core: subscribers will block, which is slower and noisier. Two cores let them spin.".into()),
        2 => Err("Two cores: bookkeeping shares the publisher's, and shows in the tail of `send_lag`. A third avoids that.".into()),
        cores => Ok(format!("{cores} cores: each end has its own, and bookkeeping has the rest.")),
    };
    let clock = host.clock_source.as_ref().map(|source| match source.as_str() {
        "hpet" | "acpi_pm" | "jiffies" | "xen" => Err(format!(
            "The clock source is {source}, which is slow to read or coarse. Choose another from \
             /sys/devices/system/clocksource/clocksource0/available_clocksource."
        )),
        _ => Ok(format!("The clock source is {source}.")),
    });
    let governor = host.governor.as_ref().map(|governor| match governor.as_str() {
        "performance" => Ok("The processor runs at a fixed speed.".into()),
        _ => Err(format!("The {governor} governor varies the speed. Run `sudo cpupower frequency-set -g performance`.")),
    });
    let hypervisor = (host.hypervisor == Some(true)).then(|| {
        Err("This is a virtual machine. Overheads hold, but its host can stall it for milliseconds and so miss deadlines.".into())
    });
    [Some(cores), clock, governor, hypervisor].into_iter().flatten().collect()
}
