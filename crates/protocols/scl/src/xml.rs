//! The elements that matter, as a tree. The rest, which is most of a file, is passed over.

use std::io::BufRead;

use foldhash::HashSet;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::{NsReader, XmlVersion};

use crate::text::{Text, line_ends};
use crate::{Error, Result};

const NAMESPACE: &str = "http://www.iec.ch/61850/2003/SCL";

const KEPT: &str = "Process Substation VoltageLevel Line LNode \
    Communication SubNetwork ConnectedAP GSE SMV Address P MinTime MaxTime \
    IED AccessPoint Server ServerAt LDevice LN0 LN DataSet FCDA DOI SDI DAI \
    GSEControl SampledValueControl ReportControl LogControl SettingControl \
    Inputs ExtRef IEDName Protocol SmvOpts OptFields RptEnabled \
    DataTypeTemplates LNodeType DO DOType DA SDO DAType BDA Val EnumType EnumVal";

/// The control blocks that send messages.
pub(crate) const CONTROL_BLOCKS: [&str; 3] = ["GSEControl", "SampledValueControl", "ReportControl"];

/// No XML text may hold this character.
const END_OF_FIELD: u8 = 0;

/// Real files stay under 20.
const MAX_DEPTH: usize = 256;
/// A station of 200 MB has about one million.
const MAX_KEPT: usize = 8_000_000;

/// What is kept of a file.
pub(crate) struct Document {
    pub(crate) root: Element,
    /// Control blocks and data sets' members that stand in another namespace, or within an
    /// element that SCL does not define, such as a vendor's Private.
    pub(crate) strays: Vec<Element>,
    /// How many ExtRefs name no IED. They wait for a later binding, and are not kept.
    pub(crate) unbound_inputs: usize,
}

pub(crate) struct Element {
    pub(crate) name: &'static str,
    pub(crate) line: u32,
    /// Each name and then its value, with `END_OF_FIELD` after both.
    attributes: Box<str>,
    pub(crate) text: String,
    pub(crate) children: Vec<Element>,
}

impl Element {
    /// An attribute, which is empty if it is absent.
    pub(crate) fn get(&self, name: &str) -> &str {
        self.attributes().find(|attribute| attribute.0 == name).map_or("", |(_, value)| value)
    }

    /// Several attributes, in one pass. A large file has millions of FCDAs, which need eight.
    pub(crate) fn get_each<const N: usize>(&self, names: [&str; N]) -> [&str; N] {
        let mut values = [""; N];
        for (own_name, value) in self.attributes() {
            if let Some(place) = names.iter().position(|&name| name == own_name) {
                values[place] = value;
            }
        }
        values
    }

    /// Whether it has this attribute, even an empty one.
    pub(crate) fn has(&self, name: &str) -> bool {
        self.attributes().any(|(own_name, _)| own_name == name)
    }

    fn attributes(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut rest = &*self.attributes;
        let mut next_field = move || {
            let (field, after) =
                rest.split_at(rest.bytes().position(|octet| octet == END_OF_FIELD)?);
            rest = &after[1..];
            Some(field)
        };
        std::iter::from_fn(move || next_field().zip(next_field()))
    }

    pub(crate) fn number(&self, name: &str) -> Option<u32> {
        self.get(name).trim().parse().ok()
    }

    pub(crate) fn is(&self, name: &str) -> bool {
        matches!(self.get(name).trim(), "true" | "1")
    }

    pub(crate) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Self> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// Those at the end of a path of names.
    pub(crate) fn under<'a>(&'a self, path: &[&'a str]) -> Vec<&'a Self> {
        path.iter().fold(vec![self], |found, name| {
            found.iter().flat_map(|element| element.all(name)).collect()
        })
    }
}

pub(crate) fn read(source: impl BufRead) -> Result<Document> {
    let mut reader = NsReader::from_reader(Text::new(source));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().trim_text_start = true;
    let document = document(&mut reader);
    document.map_err(|cause| Error::AtLine(reader.get_mut().line(), Box::new(cause)))
}

fn document(reader: &mut NsReader<Text<impl BufRead>>) -> Result<Document> {
    let names = HashSet::from_iter(KEPT.split(' '));
    let mut buffer = Vec::new();
    let mut fields = String::new();
    let mut open = Vec::<Element>::new();
    let mut strays = Vec::new();
    let mut root_namespace = String::new();
    // How deep it is within an element that is passed over.
    let mut skipping = 0;
    let mut kept = 0;
    let mut unbound_inputs = 0;
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer)? {
            Event::Start(start) if open.is_empty() => {
                let name = start.local_name().into_inner();
                if name != "SCL" {
                    return Err(Error::NotScl(format!("its root element is {name}, and not SCL")));
                }
                root_namespace = namespace_of(reader, &start).unwrap_or_default().into();
                open.push(element("SCL", line_of(reader, &start), &start, &mut fields)?);
            }
            Event::Start(start) => {
                let name = names.get(start.local_name().into_inner()).copied();
                // A vendor's own elements may have any name. Some editors write xmlns="" on what they add.
                let is_scl = (skipping == 0 || name == Some("LNode"))
                    && namespace_of(reader, &start)
                        .is_some_and(|own| ["", NAMESPACE, &root_namespace].contains(&own));
                let mut keep = |name| element(name, line_of(reader, &start), &start, &mut fields);
                match name {
                    // A large file is mostly settings, and only this one matters.
                    Some("DOI") if !is_rated_frequency(&start) => skipping += 1,
                    Some("ExtRef") if is_scl => {
                        let input = keep("ExtRef")?;
                        if input.get("iedName").trim().is_empty() {
                            unbound_inputs += 1;
                            skipping += 1;
                        } else {
                            kept += 1;
                            open.push(input);
                        }
                    }
                    Some(name) if skipping == 0 && is_scl => {
                        kept += 1;
                        open.push(keep(name)?);
                    }
                    // It belongs to its voltage level or line, through any bays and equipment.
                    Some("LNode") if is_scl => {
                        kept += 1;
                        skipping += 1;
                        open.last_mut().expect("the root is open").children.push(keep("LNode")?);
                    }
                    Some(name)
                        if CONTROL_BLOCKS.contains(&name) || (name == "FCDA" && skipping == 0) =>
                    {
                        kept += 1;
                        skipping += 1;
                        strays.push(keep(name)?);
                    }
                    _ => skipping += 1,
                }
            }
            Event::End(_) if skipping > 0 => skipping -= 1,
            Event::End(_) => {
                let mut ended = open
                    .pop()
                    .ok_or_else(|| Error::Malformed("an element ends that never began".into()))?;
                ended.children.shrink_to_fit();
                let Some(parent) = open.last_mut() else {
                    return Ok(Document { root: ended, strays, unbound_inputs });
                };
                parent.children.push(ended);
            }
            Event::Text(text) if skipping == 0 => add_text(&mut open, &text.xml10_content()),
            Event::CData(text) if skipping == 0 => add_text(&mut open, &text.xml10_content()),
            Event::GeneralRef(entity) if skipping == 0 => {
                add_text(&mut open, &String::from_iter(entity.resolve_char_ref()?));
            }
            Event::Decl(declaration)
                if open.is_empty()
                    && line_of(reader, &declaration) == 1
                    && declaration.encoding().is_some() =>
            {
                let declared = declaration
                    .encoder()
                    .ok_or_else(|| Error::Malformed("it declares an unknown encoding".into()))?;
                // An editor that saves as UTF-16, or from it, leaves the declaration as it was.
                let text = &mut reader.get_mut().decoder;
                if text.encoding().is_ascii_compatible() && declared.is_ascii_compatible() {
                    text.set_encoding(declared);
                }
            }
            Event::DocType(declaration) if declaration.xml10_content().contains("<!ENTITY") => {
                return Err(Error::Malformed(
                    "it declares entities, which SCL has no use for and which are never expanded"
                        .into(),
                ));
            }
            Event::Eof if open.is_empty() => {
                return Err(Error::NotScl("it is neither an SCL file nor a capture".into()));
            }
            Event::Eof => {
                return Err(Error::Malformed("it ends before its SCL element does".into()));
            }
            _ => {}
        }
        if open.len() + skipping > MAX_DEPTH {
            return Err(Error::OverLimit(format!("it nests deeper than the limit of {MAX_DEPTH}")));
        }
        if kept > MAX_KEPT {
            return Err(Error::OverLimit(format!(
                "it has more than the limit of {MAX_KEPT} elements"
            )));
        }
    }
}

/// The line on which the tag begins that has just been read.
fn line_of(reader: &mut NsReader<Text<impl BufRead>>, tag: &str) -> u32 {
    reader.get_mut().line() - line_ends(tag.as_bytes())
}

/// `None` if its prefix is not declared.
fn namespace_of<'r, R>(reader: &'r NsReader<R>, start: &BytesStart<'_>) -> Option<&'r str> {
    match reader.resolver().resolve_element(start.name()).0 {
        ResolveResult::Bound(namespace) => Some(namespace.0),
        ResolveResult::Unbound => Some(""),
        ResolveResult::Unknown(_) => None,
    }
}

/// `fields` is room to work in.
fn element(
    name: &'static str,
    line: u32,
    start: &BytesStart<'_>,
    fields: &mut String,
) -> Result<Element> {
    if start.as_bytes().contains(&END_OF_FIELD) {
        return Err(Error::Malformed("a tag holds a NUL character".into()));
    }
    fields.clear();
    for attribute in start.attributes().with_checks(false) {
        let attribute = attribute.map_err(quick_xml::Error::from)?;
        let value = attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or_default();
        for field in [attribute.key.as_ref(), &*value] {
            fields.push_str(field);
            fields.push(END_OF_FIELD.into());
        }
    }
    Ok(Element {
        name,
        line,
        attributes: fields.as_str().into(),
        text: String::new(),
        children: Vec::new(),
    })
}

fn is_rated_frequency(start: &BytesStart<'_>) -> bool {
    let attributes = start.attributes_raw();
    attributes.contains("HzRtg")
        && (attributes.contains("\"HzRtg\"") || attributes.contains("'HzRtg'"))
}

fn add_text(open: &mut [Element], text: &str) {
    open.last_mut().into_iter().for_each(|element| element.text.push_str(text.trim()));
}
