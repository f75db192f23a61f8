"""Verifies every GOOSE and SV frame of a run from its captures and exported keys.

It follows docs/wire-formats.md and shares no code with the product.
Usage: verify_captures.py RESULT_FOLDER. Prints, as JSON, how many frames it verified
for each cell, and under how many keys: none in an unsecured cell. For a cell
with a key server, it takes the keys from the capture, and counts those exchanges too.
"""

import json
import struct
import sys
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import captures
import gdoi
from cryptography.hazmat.primitives import serialization
from schemes import ENCRYPTING, SIGNATURES, Message, unprotect


class Protocol(NamedTuple):
    ethertype: int
    destination: str
    appid: int
    session_tag: int
    element_tag: int
    pdu_tag: int
    marker: bytes


GOOSE = Protocol(0x88B8, "01-0C-CD-01-01-FE", 0x3FFE, 0xA1, 0x81, 0x61, b"TT/LLN0")
SV = Protocol(0x88BA, "01-0C-CD-04-01-FE", 0x7F00, 0xA2, 0x82, 0x60, b"TTMU")
PROTOCOLS = {"goose": GOOSE, "sv": SV, "r-goose": GOOSE, "r-sv": SV}
MAC_CODES = {"none": 0, "hmac-sha256-80": 1, "hmac-sha256-128": 2, "hmac-sha256-256": 3}
KEY_NETWORK = bytes([198, 19])
YEAR_2020 = 1_577_836_800


def crc_x25(octets: bytes) -> int:
    crc = 0xFFFF
    for octet in octets:
        crc ^= octet
        for _ in range(8):
            crc = crc >> 1 ^ (0x8408 if crc & 1 else 0)
    return crc ^ 0xFFFF


def members(octets: bytes) -> dict[int, bytes]:
    """The content of each BER element, by tag. The elements must fill `octets`."""
    found, at = {}, 0
    while at < len(octets):
        tag, length, at = octets[at], octets[at + 1], at + 2
        if length & 0x80:
            width = length & 0x7F
            length, at = int.from_bytes(octets[at : at + width], "big"), at + width
        assert tag not in found
        found[tag] = octets[at : at + length]
        at += length
    assert at == len(octets)
    return found


def only(tag: int, octets: bytes) -> bytes:
    found = members(octets)
    assert list(found) == [tag]
    return found[tag]


def load_keys(folder: Path, cell: dict) -> dict:
    """A cell's exported keys, by KeyID."""
    params, stem = cell["params"], folder / "keys" / cell["id"]
    if params["security"] == "none":
        return {}
    if params["security"] in SIGNATURES:
        pem = Path(f"{stem}.key.pem").read_bytes()
        return {1: serialization.load_pem_private_key(pem, None).public_key()}
    keys = {1: bytes.fromhex(Path(f"{stem}.key.hex").read_text())}
    if params.get("rekey_every", "never") != "never":
        for line in Path(f"{stem}.group-keys.txt").read_text().splitlines():
            key_id, key = line.split(" ")
            keys[int(key_id)] = bytes.fromhex(key)
    return keys


class Verifier:
    """Checks the frames of one cell, and remembers what spans several of them."""

    def __init__(self, params: dict, keys: dict):
        self.params, self.keys, self.security = params, keys, params["security"]
        self.protocol = PROTOCOLS[params["transport"]]
        self.library = params.get("dialect") == "libiec61850"
        self.count, self.key_ids, self.ivs = 0, set(), set()
        self.counters = defaultdict(list)

    def verify(self, frames: list[bytes]) -> dict:
        if self.params["transport"].startswith("r-"):
            for port, datagram in captures.datagrams(frames):
                assert port == self.params["port"]
                self.check_datagram(datagram)
        else:
            for frame in frames:
                self.check_frame(frame)
        if self.security in ENCRYPTING:
            assert not any(it.marker in f for it in (GOOSE, SV) for f in frames)
        for name, values in self.counters.items():
            # A capture may miss frames, so some steps may be larger.
            steps = (later - earlier for earlier, later in pairwise(values))
            assert min(steps, default=1) == 1, f"{name} does not count up"
        return {"frames": self.count, "keys": len(self.key_ids)}

    def check_frame(self, frame: bytes) -> None:
        destination = self.params.get("destination", self.protocol.destination)
        assert frame[:6].hex("-") == destination.lower()
        body = captures.from_ethertype(frame)
        ethertype, appid, length, reserved1, crc = struct.unpack_from(">5H", body)
        assert ethertype == self.protocol.ethertype
        header, pdu, rest = body[:10], body[10 : 2 + length], body[2 + length :]
        assert len(pdu) == length - 8 and len(rest) == reserved1 & 0x7FFF
        if self.security == "none":
            assert not rest
        else:
            assert crc == crc_x25(header[:8])
            message = self.read_extension(header, pdu, rest)
            pdu = self.open(message)
            self.note_iv(appid, message)
        self.check_pdu(reserved1 >> 15, appid, pdu)

    def read_extension(self, header: bytes, pdu: bytes, extension: bytes) -> Message:
        content = only(0xA0, extension)
        if self.security in SIGNATURES:
            return Message(header, pdu, tag=only(0x83, content))
        parts = members(content)
        assert list(parts) == [0xA4, 0x85]
        fields, tag = members(parts[0xA4]), parts[0x85]
        iv = fields.get(0x83, b"")
        assert list(fields) == [0x80, 0x81, 0x82, *([0x83] if iv else []), 0x84]
        version, since, until, key_id = (
            int.from_bytes(fields[it], "big", signed=True)
            for it in (0x80, 0x81, 0x82, 0x84)
        )
        assert version == 1
        self.check_key_times(since, until)
        return Message(header, pdu, extension[: -2 - len(tag)], key_id, iv, tag)

    def check_datagram(self, datagram: bytes) -> None:
        number, message = self.read_session(datagram)
        element = message.payload if self.security == "none" else self.open(message)
        tag, simulation, appid, size = struct.unpack_from(">BBHH", element)
        pdu = element[6:]
        assert tag == self.protocol.element_tag
        assert size == len(pdu) + (2 if self.library else 0)
        self.counters["SPDU number", appid].append(number)
        self.note_iv(appid, message)
        self.check_pdu(simulation, appid, pdu)

    def read_session(self, datagram: bytes) -> tuple[int, Message]:
        """The SPDU number, and the rest."""
        assert datagram[:3] == bytes([0x01, 0x40, self.protocol.session_tag])
        fixed = struct.unpack_from(">3BIIHIh", datagram, 3)
        outer, tag, inner, length, number, version, since, until = fixed
        assert (tag, version) == (0x80, self.params["header_version"])
        if version == 1:
            encryption, mac, key_id = struct.unpack_from(">BBI", datagram, 22)
            assert (encryption, mac) == (0, MAC_CODES[self.security])
            iv, start = b"", 32
        else:
            key_id, iv_size = struct.unpack_from(">IB", datagram, 22)
            iv, start = datagram[27 : 27 + iv_size], 31 + iv_size
        (size,) = struct.unpack_from(">I", datagram, start - 4)
        payload, trailer = datagram[start : start + size], datagram[start + size :]
        assert len(payload) == size

        if self.library:
            expected = (24, 18, size + 20)
        elif version == 1:
            expected = (24, 22, size + 22)
        else:
            expected = (23 + len(iv), 21 + len(iv), len(datagram) - 10)
        assert (outer, inner, length) == expected
        if self.security == "none":
            assert (since, until, key_id) == (0, 0, 1 if self.library else 0)
            assert not iv and not trailer
        else:
            self.check_key_times(since, until)
            tag_size = 16 if self.library else len(trailer) - 2
            assert trailer[:2] == bytes([0x85, tag_size])
        before = datagram[0 if self.library else 2 : start]
        return number, Message(before, payload, b"", key_id, iv, trailer[2:])

    def check_key_times(self, since: int, until: int) -> None:
        assert YEAR_2020 < since <= time.time()
        assert (
            until >= 0
            if self.params.get("rekey_every", "never") != "never"
            else until == -1
        )

    def open(self, message: Message) -> bytes:
        self.key_ids.add(message.key_id)
        return unprotect(self.params, self.keys[message.key_id], message)

    def note_iv(self, appid: int, message: Message) -> None:
        if message.iv:
            assert message.iv not in self.ivs, "an IV repeats"
            self.ivs.add(message.iv)
        if self.security.startswith("aes-"):
            counter = self.counters["IV", appid, message.key_id]
            counter.append(int.from_bytes(message.iv, "big"))

    def check_pdu(self, simulation: int, appid: int, pdu: bytes) -> None:
        assert simulation == self.params.get("simulation", True)
        # Further streams and reflectors take the APPIDs after the publisher's.
        assert appid - self.params.get("appid", self.protocol.appid) in range(256)
        assert self.protocol.marker in only(self.protocol.pdu_tag, pdu)
        self.count += 1


def verify_with_key_server(folder: Path, cell: dict, frames: list[bytes]) -> dict:
    def is_for_keys(frame: bytes) -> bool:
        return frame[12:14] == captures.IPV4 and frame[26:28] == KEY_NETWORK

    table = (folder / "keys" / f"{cell['id']}.ikev1_decryption_table").read_text()
    reader = gdoi.Reader(cell["params"], table)
    exchanges = captures.datagrams(filter(is_for_keys, frames))
    keys = reader.read_all(datagram for _, datagram in exchanges)
    exported = load_keys(folder, cell)
    assert all(keys[key_id] == exported[key_id] for key_id in exported.keys() - {1})
    secrets = [*keys.values(), *(key for _, key, _ in reader.push_keys.values())]
    assert not any(key in frame for key in secrets for frame in frames)
    messages = [frame for frame in frames if not is_for_keys(frame)]
    return Verifier(cell["params"], keys).verify(messages) | reader.counts


def verify_cell(folder: Path, cell: dict) -> dict:
    frames = list(captures.frames((folder / cell["capture"]).read_bytes()))
    if cell["params"].get("key_server") == "gdoi":
        return verify_with_key_server(folder, cell, frames)
    return Verifier(cell["params"], load_keys(folder, cell)).verify(frames)


def main(folder: Path) -> None:
    assert crc_x25(b"123456789") == 0x906E
    verified = {}
    for cell in json.loads((folder / "results.json").read_text())["cells"]:
        if cell["capture"] and cell["params"]["transport"] in PROTOCOLS:
            try:
                verified[cell["id"]] = verify_cell(folder, cell)
            except Exception as error:
                error.add_note(f"in cell {cell['id']}")
                raise
    json.dump(verified, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
