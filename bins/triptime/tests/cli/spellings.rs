//! Files as people save and type them give what the clean ones do.

use std::fs;
use std::time::Duration;

use triptime_daemon::Config;
use triptime_testkit::run::Printed;

use crate::input::cells;
use crate::{assert_has, goose, workspace};

#[test]
fn a_scenario_from_windows_in_any_case() {
    let clean = goose(
        "security = 'hmac-sha256-128'\ndeadline = '500us'\nrate = 5000\ndata_set = 'trip'\nlink_rate = '2Mbit'",
    );
    let typed = workspace(
        "\u{feff}[Test]\r\nTransport = ' GOOSE'\r\nsecurity = 'HMAC_SHA256_128'\r\n\
         deadline = '500 µs'\r\nrate = '5000/s'\r\ndata-set = 'Trip '\r\nLink_Rate = '2 Mbit/s'\r\n",
    );
    assert_eq!(cells(&typed), cells(&clean));
}

#[test]
fn openssls_names_for_suites_groups_and_versions() {
    let mms = |keys: &str| cells(&workspace(&format!("[[test]]\ntransport = 'mms'\n{keys}")));
    for (typed, clean) in [
        (
            "security = 'ECDHE-RSA-AES128-GCM-SHA256'",
            "security = 'TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256'",
        ),
        ("security = 'aes128-sha256'", "security = 'TLS_RSA_WITH_AES_128_CBC_SHA256'"),
        (
            "security = 'DES-CBC3-SHA'\ntls_version = 'TLSv1'",
            "security = 'TLS_RSA_WITH_3DES_EDE_CBC_SHA'\ntls_version = '1.0'",
        ),
        (
            "security = 'tls_aes_128_gcm_sha256'\ngroup = ['prime256v1', 'P-384']\ntls_version = 'TLS 1.3'",
            "security = 'TLS_AES_128_GCM_SHA256'\ngroup = ['secp256r1', 'secp384r1']",
        ),
    ] {
        assert_eq!(mms(typed), mms(clean));
    }
    for list in ["AES128-SHA:AES256-SHA", "HIGH", "(NONE)"] {
        let workspace = workspace(&format!("[[test]]\ntransport = 'mms'\nsecurity = '{list}'"));
        assert_has(&workspace.run(&[], 2).stderr, "`security` cannot be");
    }
}

#[test]
fn a_key_in_hex_however_its_tool_prints_it() {
    let workspace =
        goose("security = 'aes-gmac-128'\nkey_file = 'a.hex'\nmessages = 20\nwait = 'block'")
            .beside_others();
    let octets = Vec::from_iter((0xa0..0xb0).map(|octet| format!("{octet:02x}")));
    fs::write(workspace.path("a.hex"), octets.concat()).unwrap();
    workspace.run(&["--capture"], 0);
    let capture = workspace.output(&workspace.cells()[1]["capture"]);
    let security = |key: &str| {
        fs::write(workspace.path("b.hex"), key).unwrap();
        let arguments = ["inspect", capture.to_str().unwrap(), "--key", "b.hex"];
        crate::scl::json_of(&workspace, &arguments)["streams"][0]["security"].take()
    };
    let clean = security(&octets.concat());
    assert!(clean["failed"] == 0 && clean["verified"]["aes-gmac-128"].is_u64(), "{clean}");
    for typed in [
        octets.join(":") + "\n",
        octets.join("-").to_uppercase(),
        format!("\u{feff}0X{}\r\n", octets.concat()),
        format!("  {}\n  {}\n", octets[..8].join(" "), octets[8..].join(" ")),
    ] {
        assert_eq!(security(&typed), clean, "{typed}");
    }
    fs::write(workspace.path("a.hex"), &octets.concat()[1..]).unwrap();
    let printed = Printed::of(&mut workspace.command(&["check", "scenario.toml"]), 2);
    assert_has(&printed.stderr, "not an even number of hex digits");
}

#[test]
fn a_daemons_configuration_from_windows_in_any_case() {
    let load = |text: &str| {
        let workspace = workspace(text);
        let mut config = Config::load(&workspace.path("scenario.toml"))?;
        assert_eq!(
            [config.state.take().unwrap(), std::mem::take(&mut config.credentials)],
            ["logs", ""].map(|name| workspace.path(name))
        );
        anyhow::Ok(config)
    };
    let clean = load("state = 'logs'\nclock_bound = '500us'\n[allow]\nrate = 2000\nlisten_first = '1500ms'\ngroups = ['01:0c:cd:01:01:fe']").unwrap();
    let typed = load(
        "\u{feff}State = 'logs'\r\nClock-Bound = '500 µs'\r\n[Allow]\r\nRATE = '2000/s'\r\n\
         listen-first = '1.5 s'\r\ngroups = [' 01-0C-CD-01-01-FE']\r\n",
    );
    assert_eq!(format!("{:?}", typed.unwrap()), format!("{clean:?}"));
    assert_eq!(
        (clean.allow.rate, clean.allow.listen_first),
        (2000.0, Some(Duration::from_millis(1500).into()))
    );
    for (typed, meant) in
        [("0.0.0.0", "0.0.0.0:9851"), (" [::1] ", "[::1]:9851"), ("[::1]:80", "[::1]:80")]
    {
        assert_eq!(
            load(&format!("state = 'logs'\nhttp = '{typed}'")).unwrap().http,
            meant.parse().ok()
        );
    }
    for (text, cause) in [
        ("listen = 'alpha'", "such as \"192.0.2.11\" or \"192.0.2.11:7850\""),
        ("[allow]\nlive = false\nLive = true", "`live` is given twice"),
        ("[allow]\nlisten_first = 3", "line 2"),
        ("[allow]\nrate = '2 Mbit/s'", "a number a second"),
    ] {
        assert_has(&format!("{:#}", load(text).unwrap_err()), cause);
    }
}
