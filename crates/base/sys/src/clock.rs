//! The host's clocks.

use std::cell::Cell;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::time::ClockId;
use nix::unistd::Pid;
use socket2::{Domain, SockRef};
use triptime_time::{Clock, Instant, Nanos};

/// `CLOCK_MONOTONIC`, which every process on a host shares.
#[inline]
pub fn monotonic() -> Instant {
    let now = ClockId::CLOCK_MONOTONIC.now().expect("Linux always has CLOCK_MONOTONIC");
    Instant::seconds(now.tv_sec() as u64) + Nanos(now.tv_nsec() as u64)
}

/// For how long the host has been suspended since it started, give or take a constant.
pub fn suspended() -> Nanos {
    /// A time namespace can put either clock ahead.
    const BIAS: Nanos = Nanos(1 << 62);
    let since_boot = ClockId::CLOCK_BOOTTIME.now().expect("Linux always has CLOCK_BOOTTIME");
    Instant::ORIGIN + BIAS + Duration::from(since_boot).into() - monotonic()
}

/// How far the wall clock may be off, if a time service has told the kernel.
pub fn most_error() -> Option<Nanos> {
    // SAFETY: `timex` is plain integers, and with no mode set the call changes nothing.
    let mut state: libc::timex = unsafe { std::mem::zeroed() };
    // SAFETY: the kernel only writes to `state`, which outlives the call.
    Errno::result(unsafe { libc::adjtimex(&raw mut state) }).ok()?;
    vouched_error(state.status, state.maxerror as u64)
}

/// chrony keeps a true bound in `maxerror`. systemd-timesyncd and linuxptp write 0, whatever their
/// error is, and the kernel then adds 500 µs each second (`second_overflow`). So a multiple of that is
/// no bound.
fn vouched_error(status: libc::c_int, micros: u64) -> Option<Nanos> {
    const GROWTH_EACH_SECOND: u64 = 500;
    let is_vouched = status & libc::STA_UNSYNC == 0 && !micros.is_multiple_of(GROWTH_EACH_SECOND);
    is_vouched.then(|| Nanos::micros(micros + 1))
}

/// The processor time that the calling thread has had.
pub fn thread_time() -> io::Result<Nanos> {
    processor_time(ClockId::CLOCK_THREAD_CPUTIME_ID)
}

/// The processor time that all threads of a process have had.
pub fn process_time(id: u32) -> io::Result<Nanos> {
    processor_time(ClockId::pid_cpu_clock_id(Pid::from_raw(id.cast_signed()))?)
}

fn processor_time(clock: ClockId) -> io::Result<Nanos> {
    Ok(Duration::from(clock.now()?).into())
}

/// A step of the wall clock goes unnoticed for at most this long.
const ANCHOR_LASTS: Nanos = Nanos::millis(100);

/// The real [`Clock`]. Clones share one wake-up signal.
#[derive(Clone, Debug)]
pub struct SystemClock {
    wake: Arc<EventFd>,
    /// A reading of the monotonic clock, and the wall clock then.
    anchor: Cell<Option<(Instant, Duration)>>,
}

impl SystemClock {
    /// A clock on which nobody waits yet.
    pub fn new() -> io::Result<Self> {
        let wake = EventFd::from_flags(EfdFlags::EFD_CLOEXEC | EfdFlags::EFD_NONBLOCK)?;
        Ok(Self { wake: Arc::new(wake), anchor: Cell::new(None) })
    }

    /// Ends the current [`Clock::wait`], or else the next one.
    pub fn wake(&self) -> io::Result<()> {
        self.wake.write(1)?;
        Ok(())
    }
}

impl Clock for SystemClock {
    #[inline]
    fn now(&self) -> Instant {
        monotonic()
    }

    fn wall(&self) -> Duration {
        SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
    }

    /// The two clocks run at one rate, unless the wall clock is stepped.
    #[inline]
    fn wall_at(&self, now: Instant) -> Duration {
        match self.anchor.get().filter(|&(at, _)| (at..at + ANCHOR_LASTS).contains(&now)) {
            Some((at, wall)) => wall + (now - at).into(),
            None => self.wall(),
        }
    }

    fn tend(&self, now: Instant) {
        if self.anchor.get().is_none_or(|(at, _)| at.until(now).0 > ANCHOR_LASTS.0 / 2) {
            let (before, wall, after) = (self.now(), self.wall(), self.now());
            // A pause between the readings would shift every time until the next anchor.
            self.anchor.set((after - before < Nanos::micros(10)).then_some((after, wall)));
        }
    }

    fn give_way(&self) {
        std::thread::yield_now();
    }

    fn wait(&self, until: Instant, readable: Option<BorrowedFd<'_>>) -> io::Result<()> {
        let wake = self.wake.as_fd();
        let mut watched =
            [wake, readable.unwrap_or(wake)].map(|fd| PollFd::new(fd, PollFlags::POLLIN));
        let timeout = (until != Instant::NEVER).then(|| {
            // The kernel lets a poll overrun by a thousandth of its length (`select_estimate_accuracy`).
            // Stopping short of that leaves the caller a much shorter, and so exact, second wait.
            let left = Duration::from(self.now().until(until));
            if left > Duration::from_millis(2) { left - left / 100 } else { left }.into()
        });
        match ppoll(&mut watched, timeout, None) {
            Ok(_) | Err(Errno::EINTR) => {}
            Err(error) => return Err(error.into()),
        }
        // A link that has been down leaves an error on a packet socket. Reading its ring does not
        // clear that, and every wait would end at once.
        let has_error =
            watched[1].revents().is_some_and(|events| events.contains(PollFlags::POLLERR));
        if let Some(socket) = readable.as_ref().filter(|_| has_error).map(SockRef::from)
            && socket.domain().is_ok_and(|domain| domain == Domain::PACKET)
        {
            socket.take_error()?;
        }
        if watched[0].any() == Some(true) {
            self.wake.read()?;
        }
        Ok(())
    }
}

/// Tells the processor time of a process's threads apart.
#[derive(Clone, Copy, Debug)]
pub struct Meter(ClockId);

impl Meter {
    /// One that leaves out the calling thread, which must outlive it.
    pub fn without_this_thread() -> io::Result<Self> {
        let mut clock = 0;
        // SAFETY: the thread is the caller, and `clock` outlives the call.
        match unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &raw mut clock) } {
            0 => Ok(Self(ClockId::from_raw(clock))),
            error => Err(io::Error::from_raw_os_error(error)),
        }
    }

    /// Does `work`, and returns what that took of the calling thread, and of all the others.
    pub fn time<T>(&self, work: impl FnOnce() -> T) -> io::Result<(T, [Nanos; 2])> {
        let (before, done, after) = (self.read()?, work(), self.read()?);
        let [left_out, own, all] =
            [0, 1, 2].map(|field| after[field].saturating_sub(before[field]));
        // The readings are not simultaneous. So little is no thread's work.
        let others =
            Some(all.saturating_sub(left_out + own)).filter(|&gap| gap > Nanos::micros(50));
        Ok((done, [own, others.unwrap_or_default()]))
    }

    /// A running thread's time enters the process's only when it is read, so that comes last.
    fn read(&self) -> io::Result<[Nanos; 3]> {
        Ok([
            processor_time(self.0)?,
            thread_time()?,
            processor_time(ClockId::CLOCK_PROCESS_CPUTIME_ID)?,
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_that_a_time_service_has_only_set_to_zero_is_no_bound() {
        assert_eq!([0, 500, 16_000].map(|micros| vouched_error(0, micros)), [None; 3]);
        assert_eq!(vouched_error(0, 1234), Some(Nanos::micros(1235)));
        assert_eq!(vouched_error(libc::STA_UNSYNC, 1234), None);
    }
}
