//! A cell's own client and server, joined in memory and in virtual time.

use triptime_measure::{Clock, Identity, Stopwatch, VirtualClock};
use triptime_mms::Mms;
use triptime_plugin::{Keying, Planning, Secrets};
use triptime_stream::{Connected, Dialogue, Family, Fault, Progress, Protocol, Role};
use triptime_wire::iso::cotp::Tpdu;
use triptime_wire::iso::{presentation, session};

/// That of any cell that has one.
pub(crate) const PASSWORD: &str = "s3cret";

/// The protocol of one end of the cell that has these values.
pub(crate) fn protocol(values: &[(&str, &str)], role: Role) -> Box<dyn Protocol> {
    let transport = Connected(Mms);
    let files = Secrets::from([("password_file".into(), PASSWORD.as_bytes().to_vec().into())]);
    let mut params = triptime_testkit::keys::params(&transport.keys(), values).unwrap();
    transport.resolve(&mut params, &files).unwrap();
    Mms::protocol(&params, role, &transport.credentials(&params, &files).unwrap()).unwrap()
}

/// Hands a dialogue all of `input`. Returns what that did for measured messages.
pub(crate) fn feed(
    dialogue: &mut dyn Dialogue,
    mut input: &[u8],
    out: &mut Vec<u8>,
    clock: &VirtualClock,
) -> Result<Vec<Progress>, Fault> {
    let mut found = Vec::new();
    while let Some(step) = dialogue.step(input, out, &mut Stopwatch::polling(clock, clock.now()))? {
        input = &input[step.used..];
        found.extend(step.progress);
    }
    Ok(found)
}

/// Both ends of a cell.
pub(crate) struct Cell {
    pub(crate) clients: Box<dyn Protocol>,
    pub(crate) server: Box<dyn Protocol>,
    pub(crate) clock: VirtualClock,
}

/// One connection, with the octets that are on their way.
pub(crate) struct Pair<'a> {
    pub(crate) client: Box<dyn Dialogue>,
    pub(crate) server: Box<dyn Dialogue>,
    pub(crate) up: Vec<u8>,
    pub(crate) down: Vec<u8>,
    /// How often the client has waited for the server.
    pub(crate) round_trips: usize,
    clock: &'a VirtualClock,
}

impl Cell {
    pub(crate) fn new(values: &[(&str, &str)]) -> Self {
        let [clients, server] = [Role::Client, Role::Server].map(|role| protocol(values, role));
        Self { clients, server, clock: VirtualClock::default() }
    }

    /// The client with this number has called, and nothing has arrived yet.
    pub(crate) fn call(&self, number: usize) -> Pair<'_> {
        let (mut client, mut up) = (self.clients.dialogue(Role::Client, number), Vec::new());
        client.begin(&mut up);
        let server = self.server.dialogue(Role::Server, number);
        Pair { client, server, up, down: Vec::new(), round_trips: 0, clock: &self.clock }
    }

    /// The server's data set changes.
    pub(crate) fn announce(&self, identity: Identity) {
        self.server.announce(identity, &Stopwatch::publishing(&self.clock, self.clock.now()));
    }
}

impl Pair<'_> {
    pub(crate) fn initiate(&mut self, by: Role, identity: Identity) {
        let (dialogue, out) = match by {
            Role::Client => (&mut self.client, &mut self.up),
            Role::Server => (&mut self.server, &mut self.down),
        };
        dialogue
            .initiate(identity, out, &mut Stopwatch::publishing(self.clock, self.clock.now()))
            .unwrap();
    }

    /// Lets the server hear the client, and send a batch of its backlog.
    pub(crate) fn serve(&mut self) -> Result<Vec<Progress>, Fault> {
        self.round_trips += usize::from(!self.up.is_empty());
        let found =
            feed(&mut *self.server, &std::mem::take(&mut self.up), &mut self.down, self.clock)?;
        if self.server.has_backlog() {
            self.server
                .tick(&mut self.down, &mut Stopwatch::polling(self.clock, self.clock.now()))?;
        }
        Ok(found)
    }

    pub(crate) fn hear(&mut self) -> Result<Vec<Progress>, Fault> {
        feed(&mut *self.client, &std::mem::take(&mut self.down), &mut self.up, self.clock)
    }

    /// Goes on until both are silent. Returns what the client has got.
    pub(crate) fn settle(&mut self) -> Result<Vec<Progress>, Fault> {
        let mut found = Vec::new();
        while !self.up.is_empty() || !self.down.is_empty() || self.server.has_backlog() {
            self.serve()?;
            found.extend(self.hear()?);
        }
        Ok(found)
    }
}

/// The identity of a cell's message with this number.
pub(crate) fn message(number: u64) -> Identity {
    Identity((1 << 24) + number)
}

/// The MMS PDUs in a stream.
pub(crate) fn pdus(mut stream: &[u8]) -> Vec<Vec<u8>> {
    let (mut all, mut message) = (Vec::new(), Vec::new());
    while let Some((Tpdu::Data { payload, last }, used)) = Tpdu::decode(stream).unwrap() {
        message.extend(payload);
        if last {
            all.push(
                presentation::decode_data(session::decode(&message).unwrap().1).unwrap().1.to_vec(),
            );
            message.clear();
        }
        stream = &stream[used..];
    }
    all
}
