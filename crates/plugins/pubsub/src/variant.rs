//! The four transports: each service on each medium.

use triptime_datagram::Medium;
use triptime_membership::StreamKind;
use triptime_wire::envelope::Service;

/// One of the four transports.
#[derive(Clone, Copy)]
pub struct PubSub {
    pub(crate) name: &'static str,
    pub(crate) summary: &'static str,
    pub(crate) service: Service,
    pub(crate) medium: Medium,
}

/// `transport = "goose"`.
pub const GOOSE: PubSub = PubSub {
    name: "goose",
    summary: "GOOSE on raw Ethernet, with the IEC 62351-6 extension",
    service: Service::Goose,
    medium: Medium::Ethernet("01-0C-CD-01-01-FE"),
};

/// `transport = "sv"`.
pub const SV: PubSub = PubSub {
    name: "sv",
    summary: "Sampled Values on raw Ethernet, with the IEC 62351-6 extension",
    service: Service::Sv,
    medium: Medium::Ethernet("01-0C-CD-04-01-FE"),
};

/// `transport = "r-goose"`.
pub const R_GOOSE: PubSub = PubSub {
    name: "r-goose",
    summary: "GOOSE routed over UDP",
    service: Service::Goose,
    medium: Medium::Udp("102"),
};

/// `transport = "r-sv"`.
pub const R_SV: PubSub = PubSub {
    name: "r-sv",
    summary: "Sampled Values routed over UDP",
    service: Service::Sv,
    medium: Medium::Udp("102"),
};

impl PubSub {
    pub(crate) fn kind(&self) -> StreamKind {
        match (self.service, self.is_routed()) {
            (Service::Goose, false) => StreamKind::Goose,
            (Service::Sv, false) => StreamKind::Sv,
            (Service::Goose, true) => StreamKind::RoutedGoose,
            (Service::Sv, true) => StreamKind::RoutedSv,
        }
    }

    pub(crate) fn is_routed(&self) -> bool {
        matches!(self.medium, Medium::Udp(_))
    }
}
