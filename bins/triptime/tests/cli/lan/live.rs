//! A soak, as Prometheus, the dashboard and a browser see it.

use std::fs::{self, File};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use triptime_testkit::{installed, python_peer, root, stdout_of};

use super::audit::{intervals, wait_for};
use super::{Lan, shell};
use crate::assert_has;
use crate::processes::wait_until;

const TESTS: &str =
    "rate = 20\n[[test]]\ntransport = 'r-goose'\nsecurity = 'aes-gcm'\nrekey_every = '1s'";
const PROMETHEUS: &str = "127.0.0.1:9090";

fn fetch(prefix: &str, address: &str) -> Command {
    let script = "import sys, urllib.request as r; o = r.build_opener(r.ProxyHandler({})); print(o.open(sys.argv[1]).read().decode(), end='')";
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{prefix} python3 -c \"{script}\" {address}")]);
    command
}

/// The series that Prometheus answers with.
fn query(expression: &str) -> Vec<Value> {
    let mut ask = Command::new("promtool");
    ask.args(["query", "instant", "-o", "json", &format!("http://{PROMETHEUS}"), expression]);
    serde_json::from_slice(&ask.output().unwrap().stdout).unwrap_or_default()
}

#[test]
fn prometheus_scrapes_the_metrics_and_answers_every_query_of_the_dashboard() {
    let Some(mut prometheus) = installed("prometheus") else { return };
    let Some(lan) = Lan::new(TESTS) else { return };
    let target = json!({ "job_name": "t", "scrape_interval": "500ms", "static_configs": [{ "targets": ["127.0.0.1:9850"] }] });
    lan.write("prometheus.yml", &json!({ "scrape_configs": [target] }).to_string());
    prometheus.args([
        "--config.file=prometheus.yml",
        "--storage.tsdb.path=data",
        "--web.listen-address",
        PROMETHEUS,
    ]);
    let prometheus = prometheus.current_dir(lan.workspace.path("")).stderr(Stdio::null()).spawn();
    let running = [prometheus.unwrap(), lan.soak(60)];

    let dashboard = fs::read_to_string(root().join("deploy/grafana.json")).unwrap();
    let dashboard = dashboard.replace("$__rate_interval", "5s").replace("$cell", ".*");
    let dashboard: Value = serde_json::from_str(&dashboard).unwrap();
    let panels = dashboard["panels"].as_array().unwrap();
    let targets =
        Vec::from_iter(panels.iter().flat_map(|panel| panel["targets"].as_array().unwrap()));
    assert!(targets.len() >= 6);
    for expression in targets.iter().map(|target| target["expr"].as_str().unwrap()) {
        wait_until(expression, || {
            query(expression).iter().any(|series| series["value"][1] != "NaN")
        });
    }
    let scraped = query("triptime_messages_total{outcome='on_time'}");
    assert_eq!((scraped.len(), &scraped[0]["metric"]["soak"]), (2, &json!("A \"soak\" <script>")));
    for mut child in running {
        child.kill().unwrap();
        child.wait().unwrap();
    }

    // The daemon serves the same without a runner, and by default only to its own host.
    let on_disk = || intervals(&lan.workspace.path("alpha/state")).len() as u64;
    let (before, text, after) = (
        on_disk(),
        stdout_of(&mut fetch("ip netns exec alpha", "http://127.0.0.1:9851/metrics")),
        on_disk(),
    );
    let counts = text.lines().filter(|line| line.starts_with("triptime_messages_total"));
    let messages: u64 =
        counts.map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum();
    assert!((20 * before..=20 * after).contains(&messages), "{text}");
    lan.write("metrics", &text);
    let metrics = File::open(lan.workspace.path("metrics")).unwrap();
    stdout_of(Command::new("promtool").args(["check", "metrics"]).stdin(metrics));
    let listening = shell("ip netns exec alpha ss -Hltn sport = 9851");
    assert!(
        listening.lines().count() == 1 && listening.contains(" 127.0.0.1:9851 "),
        "{listening}"
    );
}

#[test]
fn the_live_page_follows_the_soak_in_chromium_and_changes_nothing() {
    let Some(mut browser) = python_peer("browse_live.py") else { return };
    let Some(lan) = Lan::new(TESTS) else { return };
    let mut runner = lan.soak(120);
    wait_for(&lan.workspace.path("out/logs"), 1);
    let found: Value =
        serde_json::from_str(&stdout_of(browser.arg("http://127.0.0.1:9850/"))).unwrap();
    runner.kill().unwrap();
    runner.wait().unwrap();

    assert_eq!((&found["errors"], &found["scripts"]), (&json!([]), &json!(0)));
    assert_eq!((&found["title"], &found["post"]), (&json!("A \"soak\" <script>"), &json!(405)));
    assert_has(&found["news"].to_string(), "key rollover");
    let [first, later] = [0, 1].map(|row| &found["rows"][row][1]);
    assert_eq!((&later[0], &later[1]), (&json!("test-1_aes-gcm"), &json!("running")));
    let count = |row: &Value, column: usize| row[column].as_str().unwrap().parse::<u64>().unwrap();
    assert!(
        count(later, 2) > count(first, 2) && count(later, 4) == 20 * count(later, 2),
        "{found}"
    );
}
