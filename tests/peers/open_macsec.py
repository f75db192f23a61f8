"""Opens a capture's MACsec frames with scapy, and prints what it found as JSON."""

import json
import sys
from collections import Counter
from pathlib import Path

from cryptography.exceptions import InvalidTag
from scapy.contrib.macsec import MACsec, MACsecSA
from scapy.layers.l2 import Dot1Q, Ether
from scapy.utils import RawPcapNgReader

MACSEC = b"\x88\xe5"
VLAN = b"\x81\x00"


def association(tag, key, salt, is_extended):
    sci = bytes(tag.SCI)
    extended = {"xpn_en": True, "ssci": sci[5], "salt": salt} if is_extended else {}
    return MACsecSA(sci, tag.AN, tag.PN, key, 16, tag.E, 1, **extended)


def opened(octets, keys, is_extended):
    """Returns the plain frame, and the line of the key that opened it."""
    frame = Ether(octets)
    for line, (number, key, salt) in enumerate(keys):
        if int(number) == frame[MACsec].AN:
            sa = association(
                frame[MACsec], bytes.fromhex(key), bytes.fromhex(salt), is_extended
            )
            try:
                return Ether(bytes(sa.decap(sa.decrypt(frame)))), line
            except InvalidTag:
                continue
    raise SystemExit("no key opens a frame")


def main(capture, key_file, suite):
    keys = [line.split() for line in Path(key_file).read_text().splitlines()]
    found, lines = Counter(), set()
    for octets, _ in RawPcapNgReader(capture):
        if octets[12:14] == VLAN and octets[16:18] == MACSEC:
            found["clear_tags"] += 1
            octets = octets[:12] + octets[16:]
        if octets[12:14] != MACSEC:
            found["plain"] += 1
            continue
        found["encrypted"] += Ether(octets)[MACsec].E
        plain, line = opened(octets, keys, suite.endswith("xpn"))
        innermost = plain.getlayer(Dot1Q) or plain
        found[f"{innermost.type:04x}"] += 1
        lines.add(line)
    print(json.dumps({**+found, "keys": len(lines)}))


main(*sys.argv[1:])
