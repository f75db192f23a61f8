//! Times this host's cryptography without a network, for a processor file or for a run.
//!
//! | Module | Job |
//! |---|---|
//! | `timing` | Runs the plug-ins' rehearsals, warm and after silence |
//! | `masked` | Does so in a process whose OpenSSL is kept from the crypto instructions |
//! | `file` | Writes a processor file |

mod file;
mod masked;
mod timing;

use anyhow::{Result, ensure};
use triptime_measure::Costs;
use triptime_plugin::{Registry, Scheme};
use triptime_scenario::FromHost;

pub use crate::file::{Provenance, processor_file};
pub use crate::masked::{MASKED_COMMAND, serve_masked, time_without_instructions};
pub use crate::timing::{Order, PASSES, time};

/// The orders for every usual scheme of the plug-ins, and for any `further` ones.
pub fn usual_orders(registry: Registry, further: &[Scheme]) -> Result<Vec<Order>> {
    let mut orders: Vec<Order> = Vec::new();
    for calibration in registry.calibrations {
        let usual = calibration.usual_schemes().map_err(anyhow::Error::msg)?;
        let asked_for = further.iter().filter(|scheme| calibration.knows(scheme)).cloned();
        for scheme in usual.into_iter().chain(asked_for) {
            if orders.iter().all(|order| order.scheme != scheme) {
                orders.push(Order::new(scheme, calibration.usual_sizes()));
            }
        }
    }
    Ok(orders)
}

/// The order for one scheme at its usual sizes.
pub fn usual_order(registry: Registry, scheme: &Scheme) -> Result<Order> {
    Ok(Order::new(scheme.clone(), timing::calibration_of(registry, scheme)?.usual_sizes()))
}

/// One scheme's costs on a processor that is derived from this host.
pub fn derive(registry: Registry, from_host: FromHost, order: &Order) -> Result<Costs> {
    let orders = std::slice::from_ref(order);
    match from_host {
        FromHost::Slower(factor) => {
            let costs = time(registry, orders, || ())?.swap_remove(0);
            Ok(costs.into_iter().map(|(work, cost)| (work, cost.times(factor))).collect())
        }
        // The stack uses none of those instructions, and so takes its real time.
        FromHost::WithoutCryptoInstructions if order.scheme == Scheme::stack() => Ok(Costs::new()),
        FromHost::WithoutCryptoInstructions => {
            let costs = time_without_instructions(registry, orders)?.swap_remove(0);
            ensure!(
                costs.is_some(),
                "the crypto instructions could not be shown to be off for {}. Only OpenSSL can be kept from them, and only a processor that has them becomes slower",
                order.scheme.name()
            );
            Ok(costs.unwrap_or_default())
        }
    }
}
