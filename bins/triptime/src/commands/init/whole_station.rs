//! The test of the whole station, with which the scenario for an SCL file begins.

use toml::Value;
use triptime_scl::{Kind, Station};

use super::schemes::MACS;
use super::trial::Trial;
use crate::commands::inspect::entries::tame;

/// The test, and what to tell the user of it. `head` is the scenario so far, and `scl` the file's path.
pub(super) fn test(
    station: &Station,
    scl: &str,
    head: &str,
    trial: &mut Trial,
) -> (String, Option<String>) {
    let Some(block) = station.control_blocks.iter().find(|block| block.kind != Kind::Report) else {
        return (String::new(), None);
    };
    let other =
        station.ied_loads.iter().map(|ied| ied.name.as_str()).find(|&name| name != block.ied);
    let quoted = |name: &str| Value::from(tame(name));
    let keys = format!(
        "[[test]]\nname = \"the whole station in a fault\"\nstation = {}\nsecurity = {MACS}\n\
         link_rate = \"100Mbit\"\nmulticast = \"filtered\" # or \"flooded\", if the switches send each stream to every port\n",
        Value::from(scl)
    );
    let processors = format!(
        "## The answer can be yes only with your relays' times. docs/guides/check-a-station.md shows how to write their file.\n\
         # processor = \"relay.toml\"\n\n## One IED can have a processor and a port of its own:\n\
         # [[test.ied]]\n# name = {}\n# processor = \"other-relay.toml\"\n# link_rate = \"1Gbit\"\n",
        quoted(&block.ied)
    );
    let subscription = format!(
        "\n## Add each subscription that the file lacks. Both keys take a list, and a star stands for any text:\n\
         # [[test.subscription]]\n# subscriber_ied = {}\n# control_block = {}\n",
        quoted(other.unwrap_or("another IED")),
        quoted(&block.reference)
    );

    if !station.subscriptions.is_empty()
        && trial.accepts("the whole station", &format!("{head}\n{keys}"))
    {
        let remark = "Its first test is the whole station in a fault. `triptime predict` answers that in seconds, without a network.";
        return (format!("\n{keys}{processors}{subscription}"), Some(remark.into()));
    }
    let commented = String::from_iter(keys.lines().map(|line| format!("# {}\n", tame(line))));
    let remark = "The file binds no subscription, so the test of the whole station is a comment. Add your subscriptions there, and then use `triptime predict`. The other tests are for `triptime run`.";
    let test = format!(
        "\n## To predict the whole station, remove the single # from these lines, and from the subscription below.\n{commented}\n{processors}{subscription}"
    );
    (test, station.subscriptions.is_empty().then(|| remark.into()))
}
