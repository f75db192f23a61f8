use std::process::ExitCode;

use triptime_results::Host;
use triptime_runner::Ending;
use triptime_scenario::Source;
use triptime_transport::Registry;

use crate::failure::Failure;
use crate::{block_on, print};

/// Only a real frame through a real lab shows that everything is there.
const TRIAL: &str = "[[test]]\ntransport = \"ethernet\"";

pub(crate) fn doctor(registry: Registry) -> Result<ExitCode, Failure> {
    let (host, plan) =
        (triptime_runner::host(registry)?, Source::new("doctor", TRIAL).plan(registry)?);
    print(&format!(
        "{}, Linux {}\n",
        host.cpu,
        host.kernel.as_deref().unwrap_or("of unknown release")
    ));

    let lab = block_on(triptime_runner::try_cell(&plan.tests[0], registry));
    match &lab {
        Ok(()) => print("ok       The lab comes up, and frames cross it."),
        Err(why) => print(&format!(
            "MISSING  The lab: {why:#}.\n         `transport = \"crypto\"` runs without it."
        )),
    }
    for finding in findings(&host) {
        print(
            &finding.map_or_else(
                |advice| format!("note     {advice}"),
                |fine| format!("ok       {fine}"),
            ),
        );
    }
    Ok(ExitCode::from(if lab.is_ok() { Ending::Done } else { Ending::NotRun } as u8))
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
    let hypervisor = host.hypervisor.then(|| {
        Err("This is a virtual machine. Overheads hold, but its host can stall it for milliseconds and so miss deadlines.".into())
    });
    [Some(cores), clock, governor, hypervisor].into_iter().flatten().collect()
}
