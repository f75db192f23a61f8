//! How a user names a device's variable.

use triptime_plugin::{Key, Objection, Params, Result};
use triptime_wire::mms::{AccessError, Name};

/// The functional constraints, with those that name control blocks in MMS.
const CONSTRAINTS: &str = "ST MX SP SV CF DC SG SE SR OR BL EX CO RP BR LG GO GS MS US RG RS";

/// A variable's name in MMS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Reference {
    domain: String,
    pub(crate) item: String,
}

impl Reference {
    pub(crate) fn read(params: &Params, key: &Key) -> Result<Self, Objection> {
        let missing = || key.invalid(format!("this pattern needs `{}`", key.name), key.help);
        let typed = params.find::<&str>(key).ok_or_else(missing)?.replace('.', "$");
        let parse = || {
            let (domain, item) = typed.split_once('/')?;
            let item = match item.strip_suffix(']').and_then(|rest| rest.split_once('[')) {
                Some((path, fc)) => path.replacen('$', &format!("${}$", fc.to_uppercase()), 1),
                None => item.into(),
            };
            let fc = item.split('$').nth(1)?;
            (CONSTRAINTS.split(' ').any(|constraint| constraint == fc) && typed.len() <= 255)
                .then(|| Self { domain: domain.into(), item: item.clone() })
        };
        parse().ok_or_else(|| {
            key.invalid(
                format!(
                    "`{}` needs a logical device, a node and a functional constraint",
                    key.name
                ),
                key.help,
            )
        })
    }

    /// Appends it, or one of its attributes, to a list of variables.
    pub(crate) fn encode(&self, attribute: Option<&str>, out: &mut Vec<u8>) {
        let item =
            attribute.map_or(self.item.clone(), |attribute| format!("{}${attribute}", self.item));
        Name { domain: &self.domain, item: &item }.encode_as_variable(out);
    }
}

impl std::fmt::Display for Reference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}/{}", self.domain, self.item)
    }
}

pub(crate) fn describe(error: AccessError) -> String {
    match error {
        AccessError::NON_EXISTENT => "it does not exist".into(),
        AccessError::DENIED => "access is denied".into(),
        AccessError::TEMPORARILY_UNAVAILABLE => "it is unavailable for now".into(),
        AccessError(code) => format!("DataAccessError {code}"),
    }
}
