//! Each limit of `docs/limits.md` on a file or a flag, tried at the limit and just past it, under a cap on
//! memory and processor time. Those of a daemon are in `control`, and those of MMS in its own crate.

use std::fs::{self, File};

use triptime_testkit::run::{Printed, Workspace};

use crate::scl::STATION;
use crate::{assert_has, workspace};

const MEBIBYTES: u64 = 256;

#[track_caller]
fn assert_refuses(workspace: &Workspace, line: &str, mebibytes: u64, cause: &str) {
    let mut command = workspace.capped(mebibytes, &Vec::from_iter(line.split(' ')));
    assert_has(&Printed::of(&mut command, 2).stderr, cause);
}

/// `file` makes the command's input with so many of the thing that is limited.
#[track_caller]
fn assert_limit<T: AsRef<[u8]>>(
    command: &str,
    limit: usize,
    cause: &str,
    file: impl Fn(usize) -> T,
) {
    let workspace = workspace("");
    fs::write(workspace.path("it"), file(limit)).unwrap();
    Printed::of(&mut workspace.capped(MEBIBYTES, &[command, "it"]), 0);
    fs::write(workspace.path("it"), file(limit + 1)).unwrap();
    assert_refuses(&workspace, &format!("{command} it"), MEBIBYTES, cause);
}

fn test(transport: &str, keys: impl AsRef<str>) -> String {
    format!("[[test]]\ntransport = '{transport}'\n{}\n", keys.as_ref())
}

fn up_to(count: usize, first: usize) -> Vec<usize> {
    (first..first + count).collect()
}

#[test]
fn a_scenarios_size_and_shape() {
    assert_limit("check", 1 << 20, "limit of 1 MiB", |octets| {
        let text = test("udp", "");
        text.clone() + &" ".repeat(octets - text.len())
    });
    assert_limit("check", 300, "1 to 300 characters", |count| {
        test("udp", format!("name = '{}'", "ü".repeat(count)))
    });
    assert_limit("check", 2000, "the limit is 2000", |count| {
        test("udp", format!("size = {:?}", up_to(count, 8)))
    });
    assert_limit("check", 16, "at most 16 subscribers", |count| {
        test("udp", "[[test.subscriber]]\n".repeat(count))
    });
    assert_limit("check", 25, "limit of 100 hosts", |labs| {
        let delays = Vec::from_iter(up_to(labs, 1).iter().map(|delay| format!("{delay}ms")));
        test("udp", format!("routers = 1\nlink_delay = {delays:?}"))
    });
    assert_limit("check", 100, "limit of 100 published figures", |rows| {
        let row = "[[test.published]]\nvalue = '1ms'\nsource = 'a'\nhardware = 'b'\ntimed = 'c'\n";
        test("udp", row.repeat(rows))
    });
    assert_limit("check", 2000, "to 2000", |count| test("mms", format!("clients = {count}")));
    assert_limit("check", 1000, "to 1000", |count| test("gdoi", format!("members = {count}")));
    assert_limit("check", 100, "limit of 5000000 reports", |count| {
        test("mms", format!("reporting = 'buffered'\nreport_buffer = 50000\nclients = {count}"))
    });
    assert_limit("check", 750, "750", |count| {
        test("r-goose", format!("data_set = '{count} * boolean'"))
    });
    assert_limit("check", 16, "16", |depth| {
        test("goose", format!("data_set = '{}boolean{}'", "{".repeat(depth), "}".repeat(depth)))
    });
    let nested = workspace(&format!("a = {}{}", "[".repeat(81), "]".repeat(81)));
    assert_refuses(&nested, "check scenario.toml", MEBIBYTES, "recurs");
}

#[test]
fn a_cells_rate_count_and_size() {
    for (transport, key, limit) in [
        ("udp", "rate", 1_000_000),
        ("udp", "messages", 1_000_000_000),
        ("udp", "routers", 8),
        ("sv", "streams", 64),
        ("goose", "size", 1492),
        ("r-goose", "size", 8192),
        ("mms", "size", 65_000),
    ] {
        assert_limit("check", limit, &format!("to {limit}"), |value| {
            test(transport, format!("{key} = {value}"))
        });
    }
    assert_limit("check", 3600, "`duration` cannot be", |seconds| {
        test("udp", format!("rate = 1\nduration = '{seconds}s'"))
    });
}

#[test]
fn a_soaks_streams_and_length() {
    let workspace = workspace(&test("udp", format!("size = {:?}", up_to(65, 8))));
    let soak = "soak scenario.toml --out out --duration";
    assert_refuses(&workspace, &format!("{soak} 2s"), MEBIBYTES, "the limit is 64");
    assert_refuses(&workspace, &format!("{soak} 366d1s"), MEBIBYTES, "it takes whole seconds");
    assert!(!workspace.path("out").exists());
}

#[test]
fn a_small_file_that_never_ends() {
    let workspace = workspace(&test("goose", "security = 'aes-gcm'\nkey_file = '/dev/zero'"));
    fs::write(workspace.path("daemon.toml"), "name = 'a'\nlisten = '127.0.0.1:1'").unwrap();
    for name in ["ca.toml", "ca.pem"] {
        std::os::unix::fs::symlink("/dev/zero", workspace.path(name)).unwrap();
    }
    for line in [
        "check /dev/zero",
        "check scenario.toml",
        "daemon --config /dev/zero",
        "daemon --config daemon.toml",
        "inspect scenario.toml --key /dev/zero",
        "certs --profiles .",
    ] {
        assert_refuses(&workspace, line, MEBIBYTES, "larger than the limit of 1 MiB");
    }
}

#[test]
fn an_scl_files_nesting() {
    assert_limit("inspect", 256, "limit of 256", |depth| {
        format!("<SCL>{}{}</SCL>", "<Private>".repeat(depth - 1), "</Private>".repeat(depth - 1))
    });
    let chain = |level: usize| {
        format!(
            r#"<DAType id="L{level}"><BDA name="a" bType="Struct" type="L{}"/></DAType>"#,
            level + 1
        )
    };
    let deep = STATION
        .replace(r#"<BDA name="i" bType="INT32"/>"#, r#"<BDA name="i" bType="Struct" type="L0"/>"#)
        .replace(
            "</DataTypeTemplates>",
            &format!("{}</DataTypeTemplates>", String::from_iter((0..64).map(chain))),
        );
    assert_refuses(&workspace(&deep), "inspect scenario.toml", MEBIBYTES, "limit of 64");
}

#[test]
fn an_scl_files_size() {
    let sparse = workspace("");
    File::create(sparse.path("it")).unwrap().set_len((1 << 30) + 1).unwrap();
    assert_refuses(&sparse, "inspect it", MEBIBYTES, "limit of 1 GiB");

    let blocks =
        String::from_iter((0..=200_000).map(|number| format!("<GSEControl name='g{number}'/>")));
    let ied = format!(
        "<SCL><IED><AccessPoint><Server><LDevice><LN0>{blocks}</LN0></LDevice></Server></AccessPoint></IED></SCL>"
    );
    assert_refuses(
        &workspace(&ied),
        "inspect scenario.toml",
        512,
        "limit of 200000 control blocks",
    );

    let elements = format!("<SCL>{}</SCL>", "<P/>".repeat(8_000_001));
    assert_refuses(
        &workspace(&elements),
        "inspect scenario.toml",
        1024,
        "limit of 8000000 elements",
    );
}

#[test]
fn a_captures_streams() {
    assert_limit("inspect", 20_000, "limit of 20000 streams", |streams| {
        crate::captures::pcap(
            (0..streams as u16).map(|appid| (0, crate::captures::sample(appid, 0))),
        )
    });
}
