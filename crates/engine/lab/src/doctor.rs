//! Why a host refuses the lab, and how to mend it.

use std::path::Path;

use triptime_sys::host;

/// What to do on this host when the lab cannot be made.
pub fn remedy() -> String {
    let binary = std::env::current_exe().unwrap_or_else(|_| "triptime".into());
    let seccomp = host::field("/proc/self/status", "Seccomp").is_some_and(|mode| mode != "0");
    choose(&host::setting, seccomp, &binary)
}

fn choose(setting: &dyn Fn(&str) -> Option<String>, seccomp: bool, binary: &Path) -> String {
    let is = |name: &str, value: &str| {
        setting(&format!("/proc/sys/{}", name.replace('.', "/"))).as_deref() == Some(value)
    };
    if is("kernel.apparmor_restrict_unprivileged_userns", "1") {
        return format!(
            "AppArmor restricts user namespaces here, as on Ubuntu since 23.10. Put `profile triptime \
             {binary:?} flags=(unconfined) {{ userns, }}` after `abi <abi/4.0>,` in \
             /etc/apparmor.d/triptime and run `sudo apparmor_parser -r /etc/apparmor.d/triptime`. \
             On a throwaway machine, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` \
             does it for every program"
        );
    }
    if is("kernel.unprivileged_userns_clone", "0") {
        return "User namespaces are for root only here, as on Debian 10 and hardened kernels. \
                Run `sudo sysctl kernel.unprivileged_userns_clone=1`"
            .into();
    }
    for kind in ["user", "net", "mnt", "pid"] {
        let name = format!("user.max_{kind}_namespaces");
        if is(&name, "0") {
            return format!("This host allows no {kind} namespaces. Run `sudo sysctl {name}=1000`");
        }
    }
    if seccomp {
        return "A seccomp filter is in force, as in most containers. Start the container with \
                `--privileged`, or run triptime outside it"
            .into();
    }
    "The lab needs Linux 4.20 or later with CONFIG_USER_NS, CONFIG_NET_NS, CONFIG_PID_NS, CONFIG_VETH \
     and CONFIG_PACKET. If veth is a module, run `sudo modprobe veth`"
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_restriction_gets_its_own_remedy() {
        for (file, value, expected) in [
            (
                "kernel/apparmor_restrict_unprivileged_userns",
                "1",
                "triptime \"/opt/triptime\" flags=",
            ),
            ("kernel/unprivileged_userns_clone", "0", "sysctl kernel.unprivileged_userns_clone=1"),
            ("user/max_user_namespaces", "0", "sysctl user.max_user_namespaces="),
            ("user/max_net_namespaces", "0", "sysctl user.max_net_namespaces="),
            ("kernel/unprivileged_userns_clone", "1", "CONFIG_VETH"),
        ] {
            let setting =
                |path: &str| (path == format!("/proc/sys/{file}")).then(|| value.to_owned());
            let remedy = choose(&setting, false, Path::new("/opt/triptime"));
            assert!(remedy.contains(expected), "{remedy}");
        }
        assert!(choose(&|_| None, true, Path::new("")).contains("container"));
    }
}
