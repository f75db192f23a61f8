//! The elements that matter, as a tree. The rest, which is most of a file, is passed over.

use std::borrow::Cow;
use std::io::BufRead;

use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::{NsReader, XmlVersion};

use crate::text::Text;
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
    /// As they were written.
    attributes: Box<str>,
    pub(crate) text: String,
    pub(crate) children: Vec<Element>,
}

impl Element {
    /// An attribute, which is empty if it is absent.
    pub(crate) fn get(&self, name: &str) -> Cow<'_, str> {
        let [value] = self.get_each([name]);
        value
    }

    /// Several attributes, in one pass. A large file is nearly all FCDAs, which need eight.
    pub(crate) fn get_each<const N: usize>(&self, names: [&str; N]) -> [Cow<'_, str>; N] {
        let mut values = [const { Cow::Borrowed("") }; N];
        for attribute in Attributes::new(&self.attributes, 0).with_checks(false).flatten() {
            if let Some(place) = names.iter().position(|&name| name == attribute.key.as_ref()) {
                values[place] =
                    attribute.normalized_value(XmlVersion::Implicit1_0).unwrap_or_default();
            }
        }
        values
    }

    /// Whether it has this attribute, even an empty one.
    pub(crate) fn has(&self, name: &str) -> bool {
        Attributes::new(&self.attributes, 0)
            .with_checks(false)
            .flatten()
            .any(|attribute| name == attribute.key.as_ref())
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
    let document = document(&mut reader);
    document.map_err(|cause| Error::AtLine(reader.get_ref().line(), Box::new(cause)))
}

fn document(reader: &mut NsReader<Text<impl BufRead>>) -> Result<Document> {
    let names = Vec::from_iter(KEPT.split(' '));
    let mut buffer = Vec::new();
    let mut open = Vec::<Element>::new();
    let mut strays = Vec::new();
    let mut root_namespace = String::new();
    // How deep it is within an element that is passed over.
    let mut skipping = 0;
    let mut kept = 0;
    let mut unbound_inputs = 0;
    loop {
        buffer.clear();
        let line = reader.get_ref().line();
        let (resolved, event) = reader.read_resolved_event_into(&mut buffer)?;
        let namespace = match resolved {
            ResolveResult::Bound(namespace) => Some(namespace.0),
            ResolveResult::Unbound => Some(""),
            ResolveResult::Unknown(_) => None,
        };
        match event {
            Event::Start(start) if open.is_empty() => {
                let name = start.local_name().into_inner();
                if name != "SCL" {
                    return Err(Error::NotScl(format!("its root element is {name}, and not SCL")));
                }
                root_namespace = namespace.unwrap_or_default().into();
                open.push(element("SCL", line, &start)?);
            }
            Event::Start(start) => {
                // A vendor's own elements may have any name. Some editors write xmlns="" on what they add.
                let is_scl =
                    namespace.is_some_and(|own| ["", NAMESPACE, &root_namespace].contains(&own));
                let place = open.last_mut().expect("the root is open");
                let own_name = start.local_name().into_inner();
                let name = names.iter().find(|&&name| name == own_name);
                match name.copied() {
                    // A large file is mostly settings, and only this one matters.
                    Some("DOI") if !is_rated_frequency(&start) => skipping += 1,
                    Some("ExtRef") if skipping == 0 && is_scl => {
                        let input = element("ExtRef", line, &start)?;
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
                        open.push(element(name, line, &start)?);
                    }
                    // It belongs to its voltage level or line, through any bays and equipment.
                    Some("LNode") if is_scl => {
                        kept += 1;
                        skipping += 1;
                        place.children.push(element("LNode", line, &start)?);
                    }
                    Some(name)
                        if CONTROL_BLOCKS.contains(&name) || (name == "FCDA" && skipping == 0) =>
                    {
                        kept += 1;
                        skipping += 1;
                        strays.push(element(name, line, &start)?);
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
                if open.is_empty() && line == 1 && declaration.encoding().is_some() =>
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

fn element(name: &'static str, line: u32, start: &BytesStart<'_>) -> Result<Element> {
    start
        .attributes()
        .with_checks(false)
        .try_for_each(|attribute| attribute.map(drop))
        .map_err(quick_xml::Error::from)?;
    let (attributes, text, children) = (start.attributes_raw().into(), String::new(), Vec::new());
    Ok(Element { name, line, attributes, text, children })
}

fn is_rated_frequency(start: &BytesStart<'_>) -> bool {
    let attributes = start.attributes_raw();
    attributes.contains("HzRtg")
        && (attributes.contains("\"HzRtg\"") || attributes.contains("'HzRtg'"))
}

fn add_text(open: &mut [Element], text: &str) {
    open.last_mut().into_iter().for_each(|element| element.text.push_str(text.trim()));
}
