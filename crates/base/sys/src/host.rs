//! Facts about this host, as the kernel states them.

use std::fs;

/// The trimmed content of a file under `/proc` or `/sys`, if this kernel has it.
pub fn setting(path: &str) -> Option<String> {
    fs::read_to_string(path).ok().map(|text| text.trim_end_matches(['\n', '\0']).to_owned())
}

/// The value of the first `name: value` line in a file such as `/proc/cpuinfo`.
pub fn field(path: &str, name: &str) -> Option<String> {
    let text = setting(path)?;
    let mut lines = text.lines().filter_map(|line| line.split_once(':'));
    lines.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim().to_owned())
}

/// The processor's name. An ARM kernel gives none or only the architecture, so there it is the board's.
pub fn processor() -> String {
    setting("/sys/firmware/devicetree/base/model")
        .or_else(|| field("/proc/cpuinfo", "model name"))
        .unwrap_or_else(|| format!("an unnamed {} processor", std::env::consts::ARCH))
}

/// Whether the processor says that it runs under a hypervisor. Only x86 does.
pub fn has_hypervisor() -> Option<bool> {
    field("/proc/cpuinfo", "flags").map(|flags| flags.split(' ').any(|f| f == "hypervisor"))
}

/// Those of the processor's extensions that decide how fast cryptography is.
pub fn crypto_instructions() -> Vec<String> {
    const X86: [&str; 9] =
        ["aes", "vaes", "pclmulqdq", "vpclmulqdq", "sha_ni", "avx2", "avx512f", "adx", "bmi2"];
    const ARM: [&str; 6] = ["pmull", "sha1", "sha2", "sha512", "neon", "asimd"];
    let all = field("/proc/cpuinfo", "flags").or_else(|| field("/proc/cpuinfo", "Features"));
    let all = all.unwrap_or_default();
    let relevant = all.split(' ').filter(|flag| X86.contains(flag) || ARM.contains(flag));
    relevant.map(Into::into).collect()
}

/// The environment's setting that hides some of those from OpenSSL, if there is one.
pub fn crypto_mask() -> Option<String> {
    let setting = |name: &str| Some(format!("{name}={}", std::env::var(name).ok()?));
    ["OPENSSL_ia32cap", "OPENSSL_armcap"].into_iter().find_map(setting)
}

/// The kernel's release.
pub fn kernel() -> Option<String> {
    setting("/proc/sys/kernel/osrelease")
}

/// What the monotonic clock is read from.
pub fn clock_source() -> Option<String> {
    setting("/sys/devices/system/clocksource/clocksource0/current_clocksource")
}

/// The policy that sets the speed of the core that is the first to be measured on.
pub fn governor() -> Option<String> {
    let cpu = *crate::cpu::cores().ok()?.last()?.first()?;
    setting(&format!("/sys/devices/system/cpu/cpu{cpu}/cpufreq/scaling_governor"))
}

/// A random text that the kernel draws each time that it starts.
pub fn boot_id() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().into())
}
