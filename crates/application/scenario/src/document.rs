//! TOML tables and values that remember where they stand.

use toml::Spanned;
use toml::de::{DeTable, DeValue};
use triptime_plugin::{FromValue, Key, Value, nearest};

use crate::source::{Fault, Span};

const MAX_TEXT: usize = 300;

/// One `name = value`.
#[derive(Clone)]
pub(crate) struct Entry<'a> {
    /// In lower case, with underscores.
    pub(crate) name: String,
    pub(crate) name_at: Span,
    value: &'a Spanned<DeValue<'a>>,
}

/// The entries of a table that have not been taken yet, in the file's order.
#[derive(Clone, Default)]
pub(crate) struct Table<'a> {
    pub(crate) at: Span,
    pub(crate) entries: Vec<Entry<'a>>,
}

impl<'a> Table<'a> {
    pub(crate) fn new(at: Span, table: &'a DeTable<'a>) -> Result<Self, Fault> {
        let mut seen = std::collections::HashSet::new();
        let mut entries = Vec::new();
        for (key, value) in table {
            let name = triptime_files::key_name(key.get_ref());
            if !seen.insert(name.clone()) {
                return Err(Fault::new(
                    &key.span(),
                    format!("`{name}` is given twice"),
                    "keep one, or spell both alike",
                ));
            }
            entries.push(Entry { name, name_at: key.span(), value });
        }
        Ok(Self { at, entries })
    }

    pub(crate) fn take(&mut self, name: &str) -> Option<Entry<'a>> {
        let index = self.entries.iter().position(|entry| entry.name == name)?;
        Some(self.entries.remove(index))
    }

    pub(crate) fn take_required(&mut self, name: &str, meaning: &str) -> Result<Entry<'a>, Fault> {
        self.take(name).ok_or_else(|| {
            Fault::new(&self.at, format!("`{name}` is missing"), format!("add {meaning}"))
        })
    }

    /// Fails on the first entry that is none of `known`.
    pub(crate) fn allow_only(&self, known: &[&str]) -> Result<(), Fault> {
        let Some(entry) = self.entries.iter().find(|entry| !known.contains(&entry.name.as_str()))
        else {
            return Ok(());
        };
        let fix = match nearest(&entry.name, known.iter().copied()) {
            Some(near) => format!("did you mean `{near}`?"),
            None if known.len() > 20 => "`triptime list` shows each transport's keys".into(),
            None => format!("the keys here are {}", known.join(", ")),
        };
        Err(Fault::new(&entry.name_at, format!("unknown key `{}`", entry.name.escape_debug()), fix))
    }
}

impl<'a> Entry<'a> {
    pub(crate) fn at(&self) -> Span {
        self.value.span()
    }

    /// The values of an axis. A single value is an axis of one.
    pub(crate) fn values(&self) -> Result<Vec<(Value, Span)>, Fault> {
        let items = self.items();
        if items.is_empty() {
            return Err(Fault::new(
                &self.at(),
                format!("`{}` is an empty list", self.name),
                "give it a value",
            ));
        }
        items.iter().map(|item| Ok((self.scalar(item)?, item.span()))).collect()
    }

    /// A value that cannot be an axis.
    pub(crate) fn single(&self) -> Result<Value, Fault> {
        self.scalar(self.value)
    }

    /// A single value, checked as `key` would check it.
    pub(crate) fn read<T: for<'v> FromValue<'v>>(&self, key: &Key) -> Result<T, Fault> {
        key.read(&self.single()?).map_err(|why| Fault::from_objection(&self.at(), why))
    }

    /// One line of the user's own words.
    pub(crate) fn text(&self) -> Result<String, Fault> {
        let text = self.single()?.to_string().trim().to_owned();
        if text.is_empty() || text.chars().count() > MAX_TEXT || text.contains(char::is_control) {
            let fix = format!("write one line of 1 to {MAX_TEXT} characters");
            return Err(Fault::new(
                &self.at(),
                format!("`{}` cannot be this text", self.name),
                fix,
            ));
        }
        Ok(text)
    }

    pub(crate) fn table(&self) -> Result<Table<'a>, Fault> {
        self.as_table(self.value)
    }

    /// The rows of `[[name]]`. `[name]` counts as one.
    pub(crate) fn tables(&self) -> Result<Vec<Table<'a>>, Fault> {
        self.items().iter().map(|item| self.as_table(item)).collect()
    }

    fn items(&self) -> &'a [Spanned<DeValue<'a>>] {
        self.value.get_ref().as_array().map_or(std::slice::from_ref(self.value), |items| items)
    }

    fn as_table(&self, value: &'a Spanned<DeValue<'a>>) -> Result<Table<'a>, Fault> {
        let table = value.get_ref().as_table().ok_or_else(|| {
            Fault::new(
                &value.span(),
                format!("`{}` must be a table", self.name),
                "write it as { key = value }",
            )
        })?;
        Table::new(value.span(), table)
    }

    fn scalar(&self, value: &Spanned<DeValue<'_>>) -> Result<Value, Fault> {
        let scalar = match value.get_ref() {
            DeValue::String(text) => Some(Value::Text(text.to_string())),
            DeValue::Integer(number) => {
                i64::from_str_radix(number.as_str(), number.radix()).ok().map(Value::Integer)
            }
            DeValue::Float(number) => number.as_str().parse().ok().map(Value::Float),
            DeValue::Boolean(flag) => Some(Value::Boolean(*flag)),
            DeValue::Datetime(_) | DeValue::Array(_) | DeValue::Table(_) => None,
        };
        scalar.ok_or_else(|| {
            let problem = format!("`{}` cannot be this {}", self.name, value.get_ref().type_str());
            Fault::new(&value.span(), problem, "write a number, true or false, or text in quotes")
        })
    }
}
