"""Reads Ethernet frames from a pcapng file, and UDP datagrams from the frames."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

ENHANCED_PACKET_BLOCK = 6
VLAN, IPV4, IPV6 = b"\x81\x00", b"\x08\x00", b"\x86\xdd"
UDP, FRAGMENT_HEADER = 17, 44


class Fragment(NamedTuple):
    """All or part of a UDP datagram. The parts of one share their `identity`."""

    identity: bytes
    offset: int
    more: bool
    octets: bytes


def frames(capture: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(capture):
        kind, size = struct.unpack_from("=II", capture, at)
        if kind == ENHANCED_PACKET_BLOCK:
            (length,) = struct.unpack_from("=I", capture, at + 20)
            yield capture[at + 28 : at + 28 + length]
        at += size


def from_ethertype(frame: bytes) -> bytes:
    return frame[16:] if frame[12:14] == VLAN else frame[12:]


def ipv4_fragment(packet: bytes) -> Fragment | None:
    first, length, word, protocol = struct.unpack_from(">BxH2xHxB", packet)
    if protocol != UDP:
        return None
    identity, octets = packet[12:20] + packet[4:6], packet[(first & 15) * 4 : length]
    return Fragment(identity, (word & 0x1FFF) * 8, bool(word & 0x2000), octets)


def ipv6_fragment(packet: bytes) -> Fragment | None:
    length, protocol = struct.unpack_from(">4xHB", packet)
    identity, octets, word = packet[8:40], packet[40 : 40 + length], 0
    if protocol == FRAGMENT_HEADER:
        protocol, word = struct.unpack_from(">BxH", octets)
        identity, octets = identity + octets[4:8], octets[8:]
    if protocol != UDP:
        return None
    return Fragment(identity, word & 0xFFF8, bool(word & 1), octets)


def datagrams(captured: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The destination port and payload of each. Fragments must come in order."""
    readers, unfinished = {IPV4: ipv4_fragment, IPV6: ipv6_fragment}, {}
    for body in map(from_ethertype, captured):
        read = readers.get(body[:2])
        if not (fragment := read and read(body[2:])):
            continue
        datagram = unfinished.pop(fragment.identity, b"")
        assert fragment.offset == len(datagram), "a fragment is missing"
        datagram += fragment.octets
        if fragment.more:
            unfinished[fragment.identity] = datagram
        else:
            port, length = struct.unpack_from(">2xHH", datagram)
            assert length == len(datagram)
            yield port, datagram[8:]
