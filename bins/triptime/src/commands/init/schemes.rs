/// What a scenario for the user's own traffic compares.
pub(crate) const MACS: &str = r#"["hmac-sha256-128", "aes-gmac-128"]"#;

pub(crate) const SUITE: &str = r#""TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256""#;
