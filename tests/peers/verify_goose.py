"""Verifies every secured GOOSE frame of a run from its captures and exported keys.

It follows docs/wire-formats.md and shares no code with the product.
Usage: verify_goose.py RESULT_FOLDER. Prints the frames verified for each cell, as JSON.
"""

import hashlib
import hmac
import json
import struct
import sys
from collections.abc import Iterator
from pathlib import Path

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

ENHANCED_PACKET_BLOCK = 6


def frames(capture: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(capture):
        kind, size = struct.unpack_from("=II", capture, at)
        if kind == ENHANCED_PACKET_BLOCK:
            (length,) = struct.unpack_from("=I", capture, at + 20)
            yield capture[at + 28 : at + 28 + length]
        at += size


def crc_x25(octets: bytes) -> int:
    crc = 0xFFFF
    for octet in octets:
        crc ^= octet
        for _ in range(8):
            crc = crc >> 1 ^ (0x8408 if crc & 1 else 0)
    return crc ^ 0xFFFF


def members(octets: bytes, at: int, end: int) -> dict[int, slice]:
    """Where the content of each BER element between `at` and `end` lies, by tag."""
    found = {}
    while at < end:
        tag, length, at = octets[at], octets[at + 1], at + 2
        if length & 0x80:
            width = length & 0x7F
            length, at = int.from_bytes(octets[at : at + width], "big"), at + width
        found[tag] = slice(at, at + length)
        at += length
    assert at == end
    return found


def check_mac(params: dict, key: bytes, body: bytes, extension: dict, ivs: set) -> None:
    assert list(extension) == [0xA4, 0x85] and len(key) * 8 == params["key_bits"]
    fields = members(body, extension[0xA4].start, extension[0xA4].stop)
    assert [body[fields[tag]] for tag in (0x80, 0x82, 0x84)] == [b"\1", b"\xff", b"\1"]
    covered = body[: extension[0xA4].stop]
    name, bits = params["security"].rsplit("-", 1)
    if name == "hmac-sha256":
        assert 0x83 not in fields
        full = hmac.digest(key, covered, hashlib.sha256)
    else:
        iv = body[fields[0x83]]
        assert len(iv) * 8 == params["iv_bits"] and iv not in ivs
        ivs.add(iv)
        full = AESGCM(key).encrypt(iv, b"", covered)
    assert body[extension[0x85]] == full[: int(bits) // 8]


def check_signature(params: dict, public, covered: bytes, signature: bytes) -> None:
    sha256 = hashes.SHA256()
    if params["security"] == "ed25519":
        public.verify(signature, covered)
    elif params["security"] == "ecdsa-p256":
        r, s = (int.from_bytes(it, "big") for it in (signature[:32], signature[32:]))
        public.verify(utils.encode_dss_signature(r, s), covered, ec.ECDSA(sha256))
    else:
        assert public.key_size == params["key_bits"]
        pss = padding.PSS(padding.MGF1(sha256), 32)
        scheme = pss if params["security"] == "rsa-pss" else padding.PKCS1v15()
        public.verify(signature, covered, scheme, sha256)


def verify_cell(folder: Path, cell: dict) -> int:
    params, ivs, count = cell["params"], set(), 0
    (key_file,) = (folder / "keys").glob(f"{cell['id']}.key.*")
    if is_mac := key_file.suffix == ".hex":
        key = bytes.fromhex(key_file.read_text())
    else:
        pem = key_file.read_bytes()
        key = serialization.load_pem_private_key(pem, None).public_key()

    for frame in frames((folder / cell["capture"]).read_bytes()):
        body = frame[16:] if frame[12:14] == b"\x81\x00" else frame[12:]
        ethertype, _, length, reserved1, reserved2 = struct.unpack_from(">5H", body)
        assert ethertype == 0x88B8 and reserved2 == crc_x25(body[:8])
        pdu_end = 2 + length
        assert pdu_end + (reserved1 & 0x0FFF) == len(body)
        wrapper = members(body, pdu_end, len(body))[0xA0]
        extension = members(body, wrapper.start, wrapper.stop)
        if is_mac:
            check_mac(params, key, body, extension, ivs)
        else:
            check_signature(params, key, body[:pdu_end], body[extension[0x83]])
        count += 1
    return count


def main(folder: Path) -> None:
    assert crc_x25(b"123456789") == 0x906E
    cells = json.loads((folder / "results.json").read_text())["cells"]
    secured = [c for c in cells if c["capture"] and c["params"]["security"] != "none"]
    json.dump({cell["id"]: verify_cell(folder, cell) for cell in secured}, sys.stdout)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
