//! The elements that matter, as a tree. The rest, which is most of a file, is passed over.

use std::borrow::Cow;
use std::io::{self, BufRead, Read};

use anyhow::{Context, Result, bail, ensure};
use quick_xml::encoding::DecodingReader;
use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::ResolveResult;
use quick_xml::{NsReader, XmlVersion};

const KEPT: &str = "Substation VoltageLevel \
    Communication SubNetwork ConnectedAP GSE SMV Address P MinTime MaxTime \
    IED AccessPoint Server LDevice LN0 LN DataSet FCDA \
    GSEControl SampledValueControl ReportControl Protocol SmvOpts OptFields RptEnabled \
    DataTypeTemplates LNodeType DO DOType DA SDO DAType BDA Val";

/// Real files stay under 20.
const MAX_DEPTH: usize = 256;
/// A station of 200 MB has about one million.
const MAX_KEPT: usize = 8_000_000;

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

    /// The same for several, in one pass. A large file is nearly all FCDAs, which need eight.
    pub(crate) fn get_each<const N: usize>(&self, names: [&str; N]) -> [Cow<'_, str>; N] {
        let mut values = [const { Cow::Borrowed("") }; N];
        for it in Attributes::new(&self.attributes, 0).with_checks(false).flatten() {
            if let Some(place) = names.iter().position(|&name| name == it.key.as_ref()) {
                values[place] = it.normalized_value(XmlVersion::Implicit1_0).unwrap_or_default();
            }
        }
        values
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
        path.iter()
            .fold(vec![self], |found, name| found.iter().flat_map(|it| it.all(name)).collect())
    }
}

pub(crate) fn read(source: impl BufRead) -> Result<Element> {
    let mut reader = NsReader::from_reader(Counting { text: DecodingReader::new(source), line: 1 });
    reader.config_mut().expand_empty_elements = true;
    let tree = tree(&mut reader);
    tree.with_context(|| format!("line {}", reader.get_ref().line))
}

fn tree(reader: &mut NsReader<Counting<impl BufRead>>) -> Result<Element> {
    let names = std::collections::HashSet::<&str>::from_iter(KEPT.split(' '));
    let (mut buffer, mut open, mut namespace) = (Vec::new(), Vec::<Element>::new(), None);
    let (mut skipping, mut kept) = (0, 0);
    loop {
        buffer.clear();
        let line = reader.get_ref().line;
        let (resolved, event) = reader.read_resolved_event_into(&mut buffer)?;
        let own = if let ResolveResult::Bound(it) = resolved { it.0 } else { "" };
        match event {
            Event::Start(start) if open.is_empty() => {
                let name = start.local_name().into_inner();
                ensure!(name == "SCL", "its root element is {name}, and not SCL");
                namespace = Some(own.to_owned());
                open.push(element("SCL", line, &start)?);
            }
            // A vendor's own elements may have any name.
            Event::Start(start) => match names.get(start.local_name().into_inner()) {
                Some(name) if skipping == 0 && namespace.as_deref() == Some(own) => {
                    kept += 1;
                    open.push(element(name, line, &start)?);
                }
                _ => skipping += 1,
            },
            Event::End(_) if skipping > 0 => skipping -= 1,
            Event::End(_) => {
                let mut ended = open.pop().context("an element ends that never began")?;
                ended.children.shrink_to_fit();
                let Some(parent) = open.last_mut() else { return Ok(ended) };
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
                let declared = declaration.encoder().context("it declares an unknown encoding")?;
                // An editor that saves as UTF-16, or from it, leaves the declaration as it was.
                let text = &mut reader.get_mut().text;
                if text.encoding().is_ascii_compatible() && declared.is_ascii_compatible() {
                    text.set_encoding(declared);
                }
            }
            Event::DocType(it) if it.xml10_content().contains("<!ENTITY") => {
                bail!("it declares entities, which SCL has no use for and which are never expanded")
            }
            Event::Eof if open.is_empty() => bail!("it is neither an SCL file nor a capture"),
            Event::Eof => bail!("it ends before its SCL element does"),
            _ => {}
        }
        ensure!(
            open.len() + skipping <= MAX_DEPTH,
            "it nests deeper than the limit of {MAX_DEPTH}"
        );
        ensure!(kept <= MAX_KEPT, "it has more than the limit of {MAX_KEPT} elements");
    }
}

fn element(name: &'static str, line: u32, start: &BytesStart<'_>) -> Result<Element> {
    start.attributes().with_checks(false).try_for_each(|it| it.map(drop))?;
    let (attributes, text, children) = (start.attributes_raw().into(), String::new(), Vec::new());
    Ok(Element { name, line, attributes, text, children })
}

fn add_text(open: &mut [Element], text: &str) {
    open.last_mut().into_iter().for_each(|element| element.text.push_str(text.trim()));
}

/// Knows which line it has come to.
struct Counting<R> {
    text: DecodingReader<R>,
    line: u32,
}

impl<R: BufRead> BufRead for Counting<R> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.text.fill_buf()
    }

    fn consume(&mut self, count: usize) {
        if let Some(Ok(text)) = (count > 0).then(|| self.text.fill_buf()) {
            self.line += text[..count].iter().filter(|&&octet| octet == b'\n').count() as u32;
        }
        self.text.consume(count);
    }
}

impl<R: BufRead> Read for Counting<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(into)?;
        self.consume(count);
        Ok(count)
    }
}
