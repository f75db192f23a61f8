//! Writes the SCD of a made-up station.

use std::collections::BTreeMap;

/// What a made-up control block sends.
#[derive(Clone, Copy)]
pub enum Sends {
    /// GOOSE with so many booleans.
    Goose(usize),
    /// Eight values with their qualities, so many times a second.
    Samples(u32),
}

/// One control block.
#[derive(Clone)]
pub struct Block {
    /// Its IED.
    pub ied: String,
    /// Its own name.
    pub name: String,
    /// Its content.
    pub sends: Sends,
    /// Its 802.1Q priority.
    pub priority: u8,
    /// Its VLAN.
    pub vlan: u16,
    /// The IEDs that subscribe to it.
    pub subscribers: Vec<String>,
}

impl Block {
    /// One that is named `out`, at priority 4 and in no VLAN.
    pub fn new(ied: &str, sends: Sends, subscribers: &[&str]) -> Self {
        let subscribers = subscribers.iter().map(|&subscriber| subscriber.into()).collect();
        Self { ied: ied.into(), name: "out".into(), sends, priority: 4, vlan: 0, subscribers }
    }
}

/// What one IED's elements hold.
#[derive(Default)]
struct Parts {
    addresses: String,
    blocks: String,
    inputs: String,
}

/// An SCD with these control blocks, in one SubNetwork that is named `bus`.
pub fn scd(blocks: &[Block]) -> String {
    let mut ieds = BTreeMap::<&str, Parts>::new();
    for (number, Block { ied, name, sends, priority, vlan, subscribers }) in (1u16..).zip(blocks) {
        let member = |object: &str| {
            format!(r#"<FCDA ldInst="LD" lnClass="LLN0" doName="{object}" fc="ST"/>"#)
        };
        let (members, control, element, appid) = match sends {
            Sends::Goose(booleans) => {
                let member = member("Flag").replace("fc=", r#"daName="on" fc="#);
                (member.repeat(*booleans), "GSEControl appID=\"id\"".to_owned(), "GSE", number)
            }
            Sends::Samples(rate) => {
                let control = format!(
                    r#"SampledValueControl smvID="id" smpMod="SmpPerSec" smpRate="{rate}" nofASDU="1""#
                );
                (member("Sample").repeat(8), control, "SMV", 0x4000 + number)
            }
        };
        let own = ieds.entry(ied).or_default();
        let [high, low] = number.to_be_bytes();
        own.addresses += &format!(
            r#"<{element} ldInst="LD" cbName="{name}"><Address><P type="MAC-Address">01-0C-CD-01-{high:02X}-{low:02X}</P>
<P type="APPID">{appid:04X}</P><P type="VLAN-ID">{vlan:03X}</P><P type="VLAN-PRIORITY">{priority}</P></Address></{element}>"#
        );
        own.blocks += &format!(
            "<DataSet name=\"{name}\">{members}</DataSet>\n<{control} name=\"{name}\" datSet=\"{name}\" confRev=\"1\"/>\n"
        );
        for subscriber in subscribers {
            ieds.entry(subscriber).or_default().inputs +=
                &format!("<ExtRef iedName=\"{ied}\" srcLDInst=\"LD\" srcCBName=\"{name}\"/>\n");
        }
    }

    let (mut connected, mut described) = (String::new(), String::new());
    for (name, Parts { addresses, blocks, inputs }) in ieds {
        connected +=
            &format!("<ConnectedAP iedName=\"{name}\" apName=\"P1\">{addresses}</ConnectedAP>\n");
        described += &format!(
            r#"<IED name="{name}"><AccessPoint name="P1"><Server><LDevice inst="LD"><LN0 lnClass="LLN0" inst="" lnType="node">
{blocks}<Inputs>{inputs}</Inputs></LN0></LDevice></Server></AccessPoint></IED>
"#
        );
    }
    format!(
        r#"<SCL xmlns="http://www.iec.ch/61850/2003/SCL" version="2007" revision="B">
<Communication><SubNetwork name="bus">{connected}</SubNetwork></Communication>
{described}<DataTypeTemplates><LNodeType id="node"><DO name="Flag" type="flag"/><DO name="Sample" type="sample"/></LNodeType>
<DOType id="flag"><DA name="on" fc="ST" bType="BOOLEAN"/></DOType>
<DOType id="sample"><DA name="i" fc="ST" bType="INT32"/><DA name="q" fc="ST" bType="Quality"/></DOType>
</DataTypeTemplates></SCL>"#
    )
}
