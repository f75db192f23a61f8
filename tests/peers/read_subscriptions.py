"""Prints the GOOSE and SV subscriptions of an SCL file, as JSON pairs of IED and control block.

It reads the file with the standard library's parser, and compares every ExtRef with every
control block.
"""

import json
import sys
from xml.etree import ElementTree

SERVICES = {
    "GSEControl": "GOOSE",
    "SampledValueControl": "SMV",
    "ReportControl": "Report",
}


def node_name(element, prefix="prefix", kind="lnClass", instance="lnInst"):
    return "".join(element.get(part, "") for part in (prefix, kind, instance))


def data_path(element, device=""):
    names = [element.get("doName", ""), element.get("daName", "")]
    parts = [part for name in names for part in name.split(".") if part]
    return [element.get("ldInst") or device, node_name(element), *parts]


def control_blocks(root):
    for ied in root.findall("IED"):
        for device in ied.findall("AccessPoint/Server/LDevice"):
            for node in device:
                sets = {found.get("name"): found for found in node.findall("DataSet")}
                for control in node:
                    if control.tag in SERVICES and control.get("type") != "GSSE":
                        members = sets.get(
                            control.get("datSet"), ElementTree.Element("none")
                        )
                        yield {
                            "ied": ied.get("name"),
                            "device": device.get("inst"),
                            "node": node_name(node, instance="inst"),
                            "control": control,
                            "members": [
                                data_path(m, device.get("inst")) for m in members
                            ],
                        }


def is_named(block, reference):
    node = node_name(reference, "srcPrefix", "srcLNClass", "srcLNInst") or "LLN0"
    device = reference.get("srcLDInst") or reference.get("ldInst")
    own = (block["device"], block["node"], block["control"].get("name"))
    return own == (device, node, reference.get("srcCBName"))


def carries(block, reference, service):
    wanted = data_path(reference)
    return service in (None, SERVICES[block["control"].tag]) and any(
        all(one == other for one, other in zip(member, wanted))
        for member in block["members"]
    )


root = ElementTree.parse(sys.argv[1]).getroot()
namespace = root.tag.removesuffix("SCL")
for element in root.iter():
    element.tag = element.tag.removeprefix(namespace)
blocks = list(control_blocks(root))
ieds = {ied.get("name") for ied in root.findall("IED")}

pairs = []
for ied in root.findall("IED"):
    for reference in ied.findall(".//Inputs/ExtRef"):
        service = reference.get("serviceType") or reference.get("pServT")
        if service not in ("Poll", "Report"):
            own = [
                block for block in blocks if block["ied"] == reference.get("iedName")
            ]
            named = [block for block in own if is_named(block, reference)]
            found = named or [
                block for block in own if carries(block, reference, service)
            ]
            pairs += [(ied.get("name"), block) for block in found]
for block in blocks:
    pairs += [
        (name.text.strip(), block) for name in block["control"].findall("IEDName")
    ]

subscriptions = {
    (subscriber, f"{block['ied']}/{block['device']}/{block['control'].get('name')}")
    for subscriber, block in pairs
    if subscriber in ieds - {block["ied"]} and block["control"].tag != "ReportControl"
}
print(json.dumps(sorted(subscriptions)))
