"""Prints, as JSON, each control block of an SCL file as Python's XML parser sees it."""

import json
import sys
from xml.etree import ElementTree

KINDS = {"GSEControl": "goose", "SampledValueControl": "sv", "ReportControl": "report"}


def blocks(root):
    for ied in root.findall("{*}IED"):
        for device in ied.findall("{*}AccessPoint/{*}Server/{*}LDevice"):
            for node in device:
                for block in node:
                    kind = KINDS.get(block.tag.split("}")[-1])
                    if kind and block.get("type") != "GSSE":
                        yield describe(root, kind, ied, device, node, block)


def describe(root, kind, ied, device, node, block):
    own = f"[@ldInst='{device.get('inst')}'][@cbName='{block.get('name')}']"
    point = f".//{{*}}ConnectedAP[@iedName='{ied.get('name')}']"
    appid = root.findtext(f"{point}/*{own}/{{*}}Address/{{*}}P[@type='APPID']")
    members = node.findall(f"{{*}}DataSet[@name='{block.get('datSet')}']/{{*}}FCDA")
    return {
        "kind": kind,
        "ied": ied.get("name"),
        "name": block.get("name"),
        "appid": int(appid, 16) if appid else None,
        "members": len(members),
    }


print(json.dumps(list(blocks(ElementTree.parse(sys.argv[1]).getroot()))))
