//! Where threads run, and how they are scheduled.

use std::path::Path;
use std::{fs, io};

use nix::errno::Errno;
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::prctl;
use nix::unistd::Pid;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// The logical processors that this thread may use, grouped by physical core. Where cores differ,
/// as with big.LITTLE, the fastest come last.
pub fn cores() -> io::Result<Vec<Vec<usize>>> {
    let allowed = sched_getaffinity(THIS_THREAD)?;
    let cpus = (0..CpuSet::count()).filter(|&cpu| allowed.is_set(cpu) == Ok(true));
    Ok(group_by_core(cpus, Path::new("/sys/devices")))
}

fn group_by_core(cpus: impl Iterator<Item = usize>, devices: &Path) -> Vec<Vec<usize>> {
    let read = |file: &str| fs::read_to_string(devices.join(file)).ok();
    let mut cores: Vec<(String, Vec<usize>)> = Vec::new();
    for cpu in cpus {
        let siblings = read(&format!("system/cpu/cpu{cpu}/topology/thread_siblings_list"));
        let siblings = siblings.unwrap_or_else(|| cpu.to_string());
        match cores.iter_mut().find(|(known, _)| *known == siblings) {
            Some((_, cpus)) => cpus.push(cpu),
            None => cores.push((siblings, vec![cpu])),
        }
    }
    // Where a hybrid Intel processor has SMT, Linux gives all its cores one capacity. The slow ones
    // are then known only by their performance counters.
    let slow_cpus = read("cpu_atom/cpus").unwrap_or_default();
    cores.sort_by_cached_key(|(_, cpus)| {
        let capacity = read(&format!("system/cpu/cpu{}/cpu_capacity", cpus[0]));
        let capacity = capacity.and_then(|text| text.trim().parse::<u32>().ok());
        (!is_listed(cpus[0], &slow_cpus), capacity)
    });
    cores.into_iter().map(|(_, cpus)| cpus).collect()
}

/// Whether a list such as `0-3,8` holds `cpu`.
fn is_listed(cpu: usize, list: &str) -> bool {
    list.trim().split(',').any(|range| {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let bounds = first.parse::<usize>().ok().zip(last.parse().ok());
        bounds.is_some_and(|(first, last)| (first..=last).contains(&cpu))
    })
}

/// Confines this thread, and the threads and processes it starts, to `cpus`.
pub fn confine(cpus: &[usize]) -> io::Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().try_for_each(|&cpu| set.set(cpu))?;
    Ok(sched_setaffinity(THIS_THREAD, &set)?)
}

/// The real-time policy and priority that this thread was given, as `chrt` names them. Threads and
/// processes that it starts inherit them.
pub fn real_time_policy() -> Option<String> {
    // SAFETY: the call takes no pointer.
    let name = match unsafe { libc::sched_getscheduler(0) } {
        libc::SCHED_FIFO => "SCHED_FIFO",
        libc::SCHED_RR => "SCHED_RR",
        _ => return None,
    };
    // SAFETY: `sched_param` is plain integers.
    let mut parameters: libc::sched_param = unsafe { std::mem::zeroed() };
    // SAFETY: the kernel only writes to `parameters`, which outlives the call.
    Errno::result(unsafe { libc::sched_getparam(0, &raw mut parameters) }).ok()?;
    Some(format!("{name} {}", parameters.sched_priority))
}

/// Marks this thread as housekeeping: when it wakes, it does not preempt a measured thread. Under a
/// real-time policy that holds already, since all our threads have one priority.
pub fn become_housekeeper() -> io::Result<()> {
    set_policy(libc::SCHED_BATCH)
}

/// Pins this thread to `cpu`, if there is one, and makes its timers as punctual as an ordinary user's can be.
pub fn become_measured(cpu: Option<usize>) -> io::Result<()> {
    cpu.map(|cpu| confine(&[cpu])).transpose()?;
    set_policy(libc::SCHED_OTHER)?;
    Ok(prctl::set_timerslack(1)?)
}

/// A real-time policy is the user's choice, and stays.
fn set_policy(policy: libc::c_int) -> io::Result<()> {
    if real_time_policy().is_some() {
        return Ok(());
    }
    // SAFETY: `sched_param` is plain integers, and zero is the only priority these policies take.
    let parameters: libc::sched_param = unsafe { std::mem::zeroed() };
    // SAFETY: the kernel only reads `parameters`, which outlives the call.
    match Errno::result(unsafe { libc::sched_setscheduler(0, policy, &parameters) }) {
        // Someone who started us with a lower policy has chosen it, and it cannot be left.
        Ok(_) | Err(Errno::EPERM) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fast_cores_of_a_hybrid_processor_come_last_although_all_have_one_capacity() {
        let devices = tempfile::tempdir().unwrap();
        let write = |file: &str, text: &str| {
            let path = devices.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{text}\n")).unwrap();
        };
        for (cpu, siblings) in ["0-1", "0-1", "2-3", "2-3", "4", "5", "6"].iter().enumerate() {
            write(&format!("system/cpu/cpu{cpu}/topology/thread_siblings_list"), siblings);
            write(&format!("system/cpu/cpu{cpu}/cpu_capacity"), "1024");
        }
        write("cpu_atom/cpus", "4-5,6");
        let expected = [vec![4], vec![5], vec![6], vec![0, 1], vec![2, 3]];
        assert_eq!(group_by_core(0..7, devices.path()), expected);
    }

    #[test]
    fn a_real_time_policy_that_the_thread_was_given_is_kept() {
        become_housekeeper().unwrap();
        assert_eq!(real_time_policy(), None);
        let mut chrt = std::process::Command::new("chrt");
        chrt.args(["--fifo", "--pid", "7", &nix::unistd::gettid().to_string()]);
        if !chrt.output().unwrap().status.success() {
            triptime_testkit::absent::<()>("this user may not choose a real-time policy");
            return;
        }
        become_housekeeper().unwrap();
        let measured = std::thread::spawn(|| become_measured(None).map(|()| real_time_policy()));
        assert_eq!(measured.join().unwrap().unwrap().as_deref(), Some("SCHED_FIFO 7"));
    }
}
