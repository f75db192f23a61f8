//! A JSON Schema for scenarios, from the keys that the reader checks.
//!
//! It is for editors, and offers each word in its one spelling. Of which keys go together, it knows
//! only what a test's one transport takes.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use triptime_measure::Percentile;
use triptime_plugin::keys::{LIMIT, TRANSPORT};
use triptime_plugin::{Key, Kind, Registry, Transport};

use crate::{faults, gate, hosts, published, read, require, shape, station};

/// The schema for a binary with these plug-ins.
pub fn schema(registry: Registry) -> Value {
    let cell_keys = cell_keys(registry, registry.transports);
    let axes = || cell_keys.keys().map(|&name| (name, defined(name)));
    let require = || [("require", defined("require"))];
    let level = || axes().chain(require()).chain(described([read::OPTIONAL]));
    let selector = |meaning: &str| json!({ "type": "object", "description": meaning });

    let published = [("cell", selector("Values that pick out the variants. By default, all"))];
    let test = level().chain(described([read::NAME])).chain([
        ("case", rows(table(axes().chain(require())))),
        ("subscriber", rows(table(described(shape::row_keys(registry))))),
        ("fault", rows(table(described(faults::KEYS)))),
        ("published", rows(table(described(published::KEYS).chain(published)))),
        ("reference", selector("Values that pick out a variant to compare the others with")),
        ("gate", defined("gate")),
    ]);
    let of_station = station::rows::KINDS.map(|(name, keys)| {
        (name, rows(table(keys.iter().map(|key| (key.name, axis(key.help, [takes(key)]))))))
    });
    let mut test = table(test.chain(of_station));
    test["allOf"] = registry
        .transports
        .iter()
        .map(|&transport| narrowed(registry, transport, &cell_keys))
        .collect();
    let host = table(described(hosts::KEYS));
    let mut root = table(described([read::NAME, read::MIN_TAG_BITS, hosts::CREDENTIALS]).chain([
        ("gate", defined("gate")),
        ("hosts", json!({ "type": "object", "additionalProperties": host })),
        ("defaults", table(level())),
        ("test", rows(test)),
    ]));

    let percentiles = Percentile::ALL
        .map(|percentile| Key::new(percentile.key(), LIMIT, "A limit on that percentile"));
    let mut gate = table(described(gate::KEYS));
    gate["properties"][gate::PERCENTILES.name] =
        axis(gate::PERCENTILES.help, [takes(&gate::PERCENTILES)]);
    root["definitions"] = json!(cell_keys);
    root["definitions"]["gate"] = gate;
    root["definitions"]["require"] =
        table(described(percentiles.into_iter().chain([require::MAX, require::MISSED])));
    root["required"] = json!(["test"]);
    root["title"] = json!("A triptime scenario");
    root["$schema"] = json!("http://json-schema.org/draft-07/schema#");
    root
}

/// Holds a test to the keys and values of `transport`, if it names that alone. A case may name another.
fn narrowed(registry: Registry, transport: Transport, all: &BTreeMap<&str, Value>) -> Value {
    let own = cell_keys(registry, &[transport]);
    let differing = all.iter().filter(|&(name, schema)| own.get(name) != Some(schema));
    let properties =
        differing.map(|(&name, _)| (name, own.get(name).cloned().unwrap_or(json!(false))));
    json!({
        "if": {
            "properties": { TRANSPORT.name: { "const": transport.name() } },
            "required": [TRANSPORT.name],
            "not": { "required": ["case"] },
        },
        "then": { "properties": BTreeMap::from_iter(properties) },
    })
}

/// A name that several transports have takes what any of them does.
fn cell_keys(registry: Registry, transports: &[Transport]) -> BTreeMap<&'static str, Value> {
    let mut by_name = BTreeMap::<_, (Vec<&str>, Vec<Value>)>::new();
    for key in transports.iter().flat_map(|transport| registry.keys(*transport)) {
        let (helps, kinds) = by_name.entry(key.name).or_default();
        helps.extend(Some(key.help).filter(|help| !helps.contains(help)));
        kinds.extend(Some(takes(&key)).filter(|kind| !kinds.contains(kind)));
    }
    let transports = Vec::from_iter(transports.iter().map(|transport| transport.name()));
    by_name.insert(TRANSPORT.name, (vec![TRANSPORT.help], vec![json!({ "enum": transports })]));
    by_name
        .into_iter()
        .map(|(name, (helps, kinds))| (name, axis(&helps.join(".\n\n"), kinds)))
        .collect()
}

fn takes(key: &Key) -> Value {
    let own = match key.kind {
        Kind::Boolean => json!({ "type": "boolean" }),
        Kind::Integer(min, max) => json!({ "type": "integer", "minimum": min, "maximum": max }),
        Kind::Identifier { max } => {
            json!({ "type": ["integer", "string"], "minimum": 0, "maximum": max, "pattern": "^0x" })
        }
        Kind::Rate(min, max) => {
            json!({ "type": ["number", "string"], "minimum": min, "maximum": max })
        }
        Kind::Number(min, max) => {
            json!({ "type": ["number", "string"], "minimum": min, "maximum": max })
        }
        Kind::Fraction => json!({ "type": ["number", "string"], "minimum": 0, "maximum": 1 }),
        Kind::BitRate => json!({ "type": "string", "examples": ["2Mbit"] }),
        Kind::Time(_, _, named) => {
            let examples =
                Vec::from_iter(["3ms"].into_iter().chain(named.iter().map(|class| class.0)));
            json!({ "type": "string", "examples": examples })
        }
        Kind::Choice(words) => {
            // A version, or a group's number, may go without quotes.
            let numbers = words.iter().filter_map(|word| word.parse().ok().map(Value::Number));
            json!({ "enum": Vec::from_iter(words.iter().map(|word| json!(word)).chain(numbers)) })
        }
        Kind::Text => json!({ "type": ["string", "integer"] }),
        Kind::File | Kind::LargeFile => json!({ "type": "string" }),
    };
    key.off.map_or(own.clone(), |word| json!({ "anyOf": [own, { "enum": [word] }] }))
}

/// One value, or a list of them.
fn axis(help: &str, kinds: impl IntoIterator<Item = Value>) -> Value {
    let one = json!({ "anyOf": Vec::from_iter(kinds) });
    json!({ "description": help, "anyOf": [one, { "type": "array", "minItems": 1, "items": one }] })
}

fn described(keys: impl IntoIterator<Item = Key>) -> impl Iterator<Item = (&'static str, Value)> {
    keys.into_iter().map(|key| {
        let mut schema = takes(&key);
        schema["description"] = json!(key.help);
        (key.name, schema)
    })
}

fn defined(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

fn table<'a>(properties: impl Iterator<Item = (&'a str, Value)>) -> Value {
    let properties = BTreeMap::from_iter(properties);
    json!({ "type": "object", "properties": properties, "additionalProperties": false })
}

fn rows(row: Value) -> Value {
    Value::from_iter([("type", json!("array")), ("items", row)])
}
