//! A server and its members on a network in virtual time.

use std::collections::VecDeque;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::Arc;

use triptime_time::{Instant, Nanos};

use crate::{
    Algorithm, Credentials, DhGroup, Error, GroupSettings, LabAuthority, Member, MemberSettings,
    PORT, Result, Server, ServerSettings, Stream,
};

const SERVER_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(198, 19, 0, 1)), PORT);
const MEMBER_ADDRESS: IpAddr = IpAddr::V4(Ipv4Addr::new(198, 19, 0, 2));

/// A datagram on its way.
#[derive(Clone)]
pub struct Flight {
    /// When it arrives.
    pub arrival: Instant,
    /// The place of the member that it is for or from.
    pub member: usize,
    /// Whether it is from that member.
    pub is_for_server: bool,
    /// Its octets.
    pub datagram: Vec<u8>,
}

/// A server and its members. Their work takes no time.
pub struct Simulation {
    /// The server.
    pub server: Server,
    /// The members.
    pub members: Vec<Member>,
    /// The time.
    pub now: Instant,
    /// How long a datagram is on its way.
    pub delay: Nanos,
    /// Why each datagram was dropped or refused, at either side.
    pub errors: Vec<Error>,
    flights: VecDeque<Flight>,
}

impl Simulation {
    /// A server with one group, whose key changes each `key_lifetime` from the time 0.
    pub fn server_settings(
        credentials: Arc<Credentials>,
        key_lifetime: Nanos,
        is_pushed: bool,
    ) -> Result<ServerSettings> {
        let MemberSettings { stream, algorithm, timeout, .. } =
            Self::member_settings(credentials.clone())?;
        let group = GroupSettings {
            stream,
            algorithm,
            key_lifetime,
            members: vec![LabAuthority::MEMBER.into()],
            is_pushed,
            first_key_id: 2,
            first_change: Instant::ORIGIN + key_lifetime,
        };
        let dh_groups = DhGroup::ALL.into();
        Ok(ServerSettings {
            credentials,
            address: SERVER_ADDRESS,
            dh_groups,
            timeout,
            groups: vec![group],
        })
    }

    /// A member of that group.
    pub fn member_settings(credentials: Arc<Credentials>) -> Result<MemberSettings> {
        Ok(MemberSettings {
            credentials,
            server_name: LabAuthority::SERVER.into(),
            address: MEMBER_ADDRESS,
            dh_group: DhGroup::Ecp256,
            stream: Stream::new("1.2.840.10070.61850.8.1.2", Vec::new())?,
            algorithm: Algorithm::HmacSha256_128,
            timeout: Nanos::millis(500),
        })
    }

    /// Where the server sees the member at this place.
    pub fn address_of(member: usize) -> SocketAddr {
        SocketAddr::new(MEMBER_ADDRESS, member as u16)
    }

    /// All begin at the time 0, and a datagram takes a millisecond.
    pub fn new(
        server: ServerSettings,
        members: impl IntoIterator<Item = MemberSettings>,
    ) -> Result<Self> {
        Ok(Self {
            server: Server::new(server, Instant::ORIGIN)?,
            members: members.into_iter().map(Member::new).collect(),
            now: Instant::ORIGIN,
            delay: Nanos::millis(1),
            errors: Vec::new(),
            flights: VecDeque::new(),
        })
    }

    /// Runs until `end`. `carries` sees each datagram as it arrives, may alter it, and says whether it
    /// gets through.
    pub fn run_until(
        &mut self,
        end: Instant,
        mut carries: impl FnMut(&mut Flight) -> bool,
    ) -> Result<()> {
        loop {
            self.advance_all()?;
            let timers = self.members.iter().map(Member::next_timer);
            let timers = timers.chain(self.flights.front().map(|flight| flight.arrival));
            let next = timers.fold(self.server.next_timer(), Instant::min);
            self.now = next.min(end).max(self.now);
            if next > end {
                return Ok(());
            }
            while let Some(mut flight) =
                self.flights.pop_front_if(|flight| flight.arrival <= self.now)
            {
                if carries(&mut flight) {
                    self.deliver(&flight);
                }
            }
        }
    }

    /// Hands a datagram over now.
    pub fn deliver(&mut self, Flight { member, is_for_server, datagram, .. }: &Flight) {
        let taken = match is_for_server {
            true => self.server.receive(datagram, Self::address_of(*member), self.now),
            false => self.members[*member].receive(datagram, self.now),
        };
        self.errors.extend(taken.err());
    }

    fn advance_all(&mut self) -> Result<()> {
        let arrival = self.now + self.delay;
        self.server.advance(self.now)?;
        while let Some((address, datagram)) = self.server.take_datagram() {
            let member = usize::from(address.port());
            if member < self.members.len() {
                self.flights.push_back(Flight { arrival, member, is_for_server: false, datagram });
            }
        }
        for (place, member) in self.members.iter_mut().enumerate() {
            member.advance(self.now)?;
            while let Some(datagram) = member.take_datagram() {
                self.flights.push_back(Flight {
                    arrival,
                    member: place,
                    is_for_server: true,
                    datagram,
                });
            }
        }
        Ok(())
    }
}
