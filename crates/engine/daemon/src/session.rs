//! One connection's requests.

use std::convert::Infallible;
use std::rc::Rc;

use tokio::time::sleep;
use triptime_control::{Caller, Channel, Enquiry, Reply, Request};

use crate::capture::{self, Capture};
use crate::daemon::Daemon;
use crate::job_session::JobSession;
use crate::opening::with_signs_of_life;
use crate::{Error, Result};

pub(crate) struct Session {
    daemon: Rc<Daemon>,
    channel: Channel,
    caller: Caller,
    job_session: Option<JobSession>,
    capture: Option<Capture>,
}

impl Session {
    pub(crate) fn new(daemon: Rc<Daemon>, channel: Channel, caller: Caller) -> Self {
        Self { daemon, channel, caller, job_session: None, capture: None }
    }

    /// Serves until the caller closes the connection.
    pub(crate) async fn serve(mut self) -> Result<()> {
        loop {
            let request = tokio::select! {
                request = self.channel.receive() => request?,
                never = keep_collecting(&mut self.capture) => match never {},
            };
            let reply = match request {
                None => return Ok(()),
                // The block ended while the request was on its way.
                Some(Request::Stop) => continue,
                Some(request) => {
                    self.answer(request).await.unwrap_or_else(|why| self.failure(&why))
                }
            };
            self.channel.send(&reply).await?;
        }
    }

    async fn answer(&mut self, request: Request) -> Result<Reply> {
        let is_for_peers =
            matches!(request, Request::Enquire(Enquiry::Time | Enquiry::Visit { .. }));
        if !is_for_peers && self.caller != Caller::Runner {
            return Err(Error::Forbidden(
                "a daemon's certificate cannot control another daemon".into(),
            ));
        }
        let job_session = self
            .job_session
            .as_mut()
            .ok_or_else(|| Error::BadRequest("no test has begun on this connection".into()));
        match request {
            Request::Enquire(enquiry) => return self.daemon.answer(enquiry).await,
            Request::Begin(job) => {
                if job_session.is_ok() {
                    return Err(Error::BadRequest(
                        "a test has begun on this connection already".into(),
                    ));
                }
                self.job_session = Some(JobSession::begin(self.daemon.clone(), job).await?);
            }
            Request::End => {
                if let Some(job_session) = self.job_session.take() {
                    job_session.job.worker.end().await;
                }
            }
            Request::Open(role, setup) => job_session?.open(role, setup, &mut self.channel).await?,
            Request::Forward(element, element_setup) => {
                let opening = job_session?.forward(element, element_setup);
                return with_signs_of_life(&mut self.channel, opening).await.map(Reply::Inside);
            }
            Request::BeginElementBlock(turn) => {
                job_session?.tell_element(move |element, clock| element.begin(turn, clock)).await?
            }
            Request::EndElementBlock { timed, discard } => {
                let report = job_session?.end_element_block(timed, discard).await?;
                return Ok(Reply::ElementReport(report.into()));
            }
            Request::Emulate(stream, costs) => job_session?.emulate(stream, costs).await?,
            Request::ServeKeys { role, setup, end } => {
                let opening = job_session?.serve_keys(role, setup, end);
                with_signs_of_life(&mut self.channel, opening).await?
            }
            Request::AwaitKey => job_session?.await_key(&mut self.channel).await?,
            Request::Listen { stream, afresh, timetable } => {
                job_session?.listen(stream, afresh, timetable).await?
            }
            Request::Park => return job_session?.park().await.map(Reply::Parked),
            Request::Publish(block) => {
                let publishing = job_session?.publish(block, &mut self.channel);
                return tokio::select! {
                    reply = publishing => reply,
                    never = keep_collecting(&mut self.capture) => match never {},
                };
            }
            Request::Soak(soak_assignment) => {
                job_session?.soak(*soak_assignment)?;
                self.job_session = None;
            }
            Request::Capture { interface, departures_only } => {
                let interface = job_session?
                    .job
                    .network
                    .interfaces
                    .get(interface)
                    .ok_or_else(|| Error::BadRequest("no interface".into()))?;
                let own_port = self.daemon.config.listen.map(|address| address.port());
                self.capture = Some(Capture::start(interface, departures_only, own_port)?);
            }
            Request::Frames { last } => {
                let (frames, drops) = self
                    .capture
                    .as_mut()
                    .ok_or_else(|| Error::BadRequest("not capturing".into()))?
                    .take()?;
                self.capture.take_if(|_| last);
                return Ok(Reply::Frames(frames, drops));
            }
            Request::SessionKeys(stream) => {
                return job_session?.session_keys(stream).await.map(Reply::SessionKeys);
            }
            Request::Evidence(stream) => {
                return job_session?.evidence(stream).await.map(Reply::Evidence);
            }
            Request::Stop => {}
        }
        Ok(Reply::Done)
    }

    fn failure(&self, why: &Error) -> Reply {
        let cause = format!("{why}");
        if self.daemon.config.listen.is_some() {
            tracing::warn!(cause, "refused a request");
        }
        if why.is_lack_of_host() { Reply::Lacking(cause) } else { Reply::Failed(cause) }
    }
}

async fn keep_collecting(capture: &mut Option<Capture>) -> Infallible {
    let Some(capture) = capture else { return std::future::pending().await };
    loop {
        sleep(capture::PERIOD).await;
        capture.collect();
    }
}
