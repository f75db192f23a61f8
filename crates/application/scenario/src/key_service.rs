//! Where a cell's key server stands.

use std::path::Path;

use triptime_plugin::{Layer, Objection, Registry, TakenNumbers};

use crate::Cell;
use crate::shape::Shape;

/// Lays the way from the throwaway lab's key server to its members. Fails if the cell cannot have its server.
pub(crate) fn place(cell: &mut Cell, registry: Registry, folder: &Path) -> Result<(), Objection> {
    let Some(service) = &cell.plan.key_service else { return Ok(()) };
    let why = match (&cell.host, service.address) {
        _ if cell.search.is_some() => "a search takes its keys from the runner",
        (Some(_), None) => {
            "on named hosts, start `triptime key-server`, and give its `key_server_address`"
        }
        (None, Some(_)) => "a throwaway lab cannot reach a key server outside it",
        (Some(_), Some(_)) | (None, None) => {
            cell.key_path = Shape::default().path(&service.link, registry, folder)?.1;
            return Ok(());
        }
    };
    Err(Objection::Unsupported(why.into()))
}

/// A cell with a key server has jobs of its own. On named hosts, they cannot have the other cells' ports.
pub(crate) fn set_apart(cells: &mut [Cell]) -> Result<(), Objection> {
    let has_ports = |cell: &&mut Cell| cell.host.is_some() && cell.plan.layer != Layer::Ethernet;
    let (with_server, others): (Vec<_>, Vec<_>) =
        cells.iter_mut().filter(has_ports).partition(|cell| cell.plan.key_service.is_some());
    let mut taken = TakenNumbers::default();
    for other in others.iter().filter(|_| !with_server.is_empty()) {
        other.transport.live_safety.set_apart(&mut other.params.clone(), &mut taken).ok();
    }
    with_server
        .into_iter()
        .try_for_each(|cell| cell.transport.live_safety.set_apart(&mut cell.params, &mut taken))
}
