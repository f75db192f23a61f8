//! Requests that belong to no job of their own connection.

use triptime_control::{About, Enquiry, Reply};
use triptime_logbook::{Host, LogFolder};
use triptime_plugin::Registry;
use triptime_sys::{adapter, cpu, host};

use crate::daemon::Daemon;
use crate::{Error, Result, soak};

/// Describes this host.
pub fn host(registry: Registry) -> Result<Host> {
    let libraries = registry
        .transports
        .iter()
        .flat_map(|transport| (transport.planning.describe().libraries)());
    Ok(Host {
        cpu: host::processor(),
        cores: cpu::cores()?.len(),
        crypto_instructions: Some(host::crypto_instructions()),
        crypto_mask: host::crypto_mask(),
        hypervisor: host::has_hypervisor(),
        kernel: host::kernel(),
        clock_source: host::clock_source(),
        governor: host::governor(),
        real_time_policy: cpu::real_time_policy(),
        debug_build: cfg!(debug_assertions),
        libraries: libraries.map(|(name, version)| (name.to_owned(), version)).collect(),
        adapters: Default::default(),
    })
}

impl Daemon {
    pub(crate) async fn answer(&self, enquiry: Enquiry) -> Result<Reply> {
        Ok(match enquiry {
            Enquiry::Time => Reply::Time(self.timekeeper.read()),
            Enquiry::Visit { job, keys, from, ends_in } => {
                let job = self.jobs.find(job)?;
                if let Some((stream, left)) = job.stream.get().zip(ends_in) {
                    self.jobs
                        .of_stream(job.id.owner, stream)
                        .iter()
                        .for_each(|part| part.end_in(left));
                }
                let worker = &job.worker;
                worker.check()?;
                worker.hand_out_once(keys)?;
                Reply::Notes(worker.notes_from(from))
            }
            Enquiry::Describe => Reply::About(self.describe()?.into()),
            Enquiry::Stream { owner, stream } => {
                // In this order, a part that is not running has written all that is listed.
                let (running, mut logs) =
                    (self.jobs.of_stream(owner, stream).len(), self.log_folder(owner)?.logs()?);
                logs.retain(|name, _| name.stream == stream);
                Reply::Stream { running, logs: logs.into_iter().collect() }
            }
            Enquiry::Collect { owner, log, from } => {
                Reply::Octets(soak::read(&self.log_folder(owner)?, log, from)?)
            }
            Enquiry::Renew { owner, stream, key, content } => {
                for job in self.jobs.all().iter().filter(|job| job.id.owner == owner) {
                    if let Some(renewal) = job.renewals.borrow().get(&stream) {
                        renewal.take(&key, content.expose())?;
                    }
                }
                Reply::Done
            }
            Enquiry::Cease { owner, stream } => {
                // An end goes before the gateway that it began behind.
                for job in self.jobs.of_stream(owner, stream).iter().rev() {
                    job.cease("the runner stopped it").await;
                }
                Reply::Done
            }
        })
    }

    pub(crate) fn log_folder(&self, owner: u64) -> Result<LogFolder> {
        let state = self.config.state.as_ref().ok_or_else(|| {
            Error::Configuration("its configuration has no `state` folder for a soak's logs".into())
        })?;
        Ok(LogFolder::new(state, owner))
    }

    fn describe(&self) -> Result<About> {
        let allowed = &self.config.allow.interfaces;
        let adapters =
            allowed.iter().filter_map(|name| Some((name.clone(), adapter::driver(name).ok()?)));
        Ok(About {
            triptime: env!("CARGO_PKG_VERSION").into(),
            boot_id: host::boot_id(),
            host: Host { adapters: adapters.collect(), ..host(self.registry)? },
            cpus: cpu::cores()?.iter().map(|core| core[0]).collect(),
            interfaces: allowed
                .iter()
                .map(|name| (name.clone(), adapter::addresses(name)))
                .collect(),
            is_busy: !self.jobs.all().is_empty(),
            keeps_logs: self.config.state.is_some(),
        })
    }
}
