use triptime_plugin::keys::{COMMON, FIND_MAX, PROCESSORS};
use triptime_plugin::{Key, Registry};
use triptime_report::{Entry, Table, draw};
use triptime_scenario::Source;

use crate::bundled::SCENARIOS;
use crate::failure::Failure;
use crate::process::{print, print_whole};

pub(crate) fn list(markdown: bool, registry: Registry) -> Result<(), Failure> {
    let transports = registry.transports.iter().map(|transport| {
        (
            format!("{}: {}", transport.name(), transport.planning.describe().summary),
            transport.keys(),
        )
    });
    let network = (
        "Every transport but crypto, which has only the first: hosts and the network".to_owned(),
        registry.network_keys(),
    );
    let groups = [("Every transport".to_owned(), [COMMON, &PROCESSORS, &[FIND_MAX]].concat())]
        .into_iter()
        .chain([network])
        .chain(transports);
    if markdown {
        print_whole("# Scenario keys\n\n<!-- Written by `triptime list --markdown`. -->");
        groups.for_each(|(title, keys)| print_whole(&as_markdown(&title, &keys)));
        return Ok(());
    }

    let mut rows = Vec::new();
    for (name, text) in SCENARIOS {
        rows.push(vec![
            Entry::text(name),
            Entry::text(Source::new(name, text).plan(registry)?.name),
        ]);
    }
    print(&draw(&Table::new(["bundled scenario", "question"], rows)));
    for (title, keys) in groups {
        print(&format!("\n== {title} =="));
        for key in keys {
            let default =
                key.default.map(|default| format!("; by default {default}")).unwrap_or_default();
            print(&format!("- {}: {}. It takes {}{default}.", key.name, key.help, key.describe()));
        }
    }
    Ok(())
}

fn as_markdown(title: &str, keys: &[Key]) -> String {
    let row = |key: &Key| {
        let help = key.help.replace('*', "\\*");
        format!(
            "\n| `{}` | {help} | {} | {} |",
            key.name,
            key.describe(),
            key.default.unwrap_or_default()
        )
    };
    format!(
        "\n## {title}\n\n| Key | Meaning | Values | Default |\n|---|---|---|---|{}",
        keys.iter().map(row).collect::<String>()
    )
}
