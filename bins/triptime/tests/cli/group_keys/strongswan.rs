//! Our member's main mode, against strongSwan's.

use std::fs::{self, File};
use std::net::{Ipv4Addr, UdpSocket};
use std::process::Command;
use std::time::Duration;

use triptime_gdoi::{DhGroup, LabAuthority, Member, MemberEvent, MemberSettings, Simulation, Step};
use triptime_pki::KeyKind;
use triptime_sys::clock::monotonic;
use triptime_testkit::{in_own_network, installed, stdout_of};

use crate::processes::wait_until;
use crate::{assert_has, workspace};

const CHARON: &str = "charon {
    load = random nonce openssl hmac kdf pem pkcs1 pkcs8 x509 pubkey kernel-netlink socket-default vici
    filelog { stderr { default = 1 \n flush_line = yes } }
}";

/// A member of a key server sends no request for a certificate, so strongSwan must offer its own.
const CONNECTION: &str = "connections { members {
    version = 1
    proposals = aes128-sha256-modp2048,aes128-sha256-modp4096,aes128-sha256-ecp256
    send_cert = always
    local { auth = pubkey \n certs = server.pem }
    remote { auth = pubkey }
} }";

/// Returns once the member has accepted the other side's certificate and signature.
fn authenticate(settings: MemberSettings) -> Result<(), String> {
    let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    socket.connect((Ipv4Addr::LOCALHOST, 500)).unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
    let (mut member, mut buffer) = (Member::new(settings), [0; 8192]);
    member.advance(monotonic()).unwrap();
    loop {
        socket.send(&member.take_datagram().unwrap()).unwrap();
        let size = socket.recv(&mut buffer).map_err(|why| why.to_string())?;
        member.receive(&buffer[..size], monotonic()).map_err(|why| why.to_string())?;
        let mut events = std::iter::from_fn(|| member.take_event());
        if events.any(|event| matches!(event, MemberEvent::Completed(Step::Authentication))) {
            return Ok(());
        }
    }
}

#[test]
fn our_member_completes_main_mode_with_rsa_and_with_ecdsa_certificates() {
    if installed("swanctl").is_none() || !in_own_network() {
        return;
    }
    stdout_of(Command::new("mount").args(["-t", "tmpfs", "run", "/run"]));
    let folder = workspace("");
    ["x509", "x509ca", "private"]
        .iter()
        .for_each(|name| fs::create_dir(folder.path(name)).unwrap());
    fs::write(folder.path("charon.conf"), CHARON).unwrap();
    fs::write(folder.path("swanctl.conf"), CONNECTION).unwrap();
    let mut charon = Command::new("/usr/lib/ipsec/charon");
    charon
        .env("STRONGSWAN_CONF", folder.path("charon.conf"))
        .stderr(File::create(folder.path("log")).unwrap());
    let mut charon = charon.spawn().unwrap();
    wait_until("charon listens", || fs::exists("/run/charon.vici").unwrap());
    let swanctl = |arguments: &[&str]| {
        stdout_of(Command::new("swanctl").env("SWANCTL_DIR", folder.path("")).args(arguments))
    };

    for (kind, dh_group, shown) in [
        (KeyKind::Rsa(2048), DhGroup::Modp2048, "MODP_2048"),
        (KeyKind::Rsa(2048), DhGroup::Modp4096, "MODP_4096"),
        (KeyKind::EcdsaP256, DhGroup::Ecp256, "ECP_256"),
    ] {
        let authority = LabAuthority::new(kind).unwrap();
        let server = authority.issue(LabAuthority::SERVER).unwrap();
        fs::write(folder.path("x509ca/ca.pem"), authority.identity.certificate.to_pem().unwrap())
            .unwrap();
        fs::write(folder.path("x509/server.pem"), server.certificate.to_pem().unwrap()).unwrap();
        fs::write(
            folder.path("private/server.key"),
            server.key.private_key_to_pem_pkcs8().unwrap(),
        )
        .unwrap();
        swanctl(&["--load-all", "--clear"]);

        let usual =
            Simulation::member_settings(authority.credentials(LabAuthority::MEMBER).unwrap())
                .unwrap();
        let outcome = authenticate(MemberSettings { dh_group, ..usual });
        assert_eq!(outcome, Ok(()), "{}", fs::read_to_string(folder.path("log")).unwrap());
        let associations = swanctl(&["--list-sas"]);
        ["ESTABLISHED, IKEv1", "CN=member", shown]
            .iter()
            .for_each(|part| assert_has(&associations, part));
    }
    charon.kill().unwrap();
    charon.wait().unwrap();
}
