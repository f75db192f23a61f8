//! A host whose own queue is full.

use triptime_sys::host::setting;
use triptime_testkit::run::number;

use super::{Lan, PREAMBLE, shell};

#[test]
fn what_finds_no_room_in_the_queue_or_the_socket_is_counted_and_not_put_down_to_the_path() {
    let Some(lan) = Lan::new("") else { return };
    let scenario = format!(
        "{PREAMBLE}[[test]]\ntransport = ['udp', 'ethernet']\npattern = 'one-way'
         size = 1000\nrate = 10_000\nmessages = 1000"
    );
    let most_buffered =
        setting("/proc/sys/net/core/wmem_max").and_then(|text| text.parse::<u64>().ok());
    // The short queue overflows first. Behind the long one, it is the socket's buffer.
    for (limit, overflows) in [("60kb", true), ("10mb", most_buffered < Some(500_000))] {
        shell(&format!(
            "tc -n alpha qdisc change dev eth0 root tbf rate 10mbit burst 8kb limit {limit}"
        ));
        for cell in lan.run(&scenario, 0).1 {
            let [lost, drops] = ["lost", "socket_drops"].map(|name| number(&cell["ledger"][name]));
            assert!(drops >= lost && (lost > 0 || !overflows), "{limit}: {}", cell["ledger"]);
        }
    }
}
