"""Opens every packet between the gateways of a result folder with scapy, and prints what it found.

The folder must have been written with --capture and --export-keys. A packet that scapy cannot
verify, or that is not in the tunnel, is an error.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import captures
from scapy.layers.inet import IP, TCP, UDP, defragment
from scapy.layers.ipsec import AH, ESP, SecurityAssociation

CIPHERS = {
    "null": "NULL",
    "des": "DES",
    "3des": "3DES",
    "aes128": "AES-CBC",
    "aes192": "AES-CBC",
    "aes256": "AES-CBC",
    "aes128gcm16": "AES-GCM",
    "aes256gcm16": "AES-GCM",
    "chacha20poly1305": "CHACHA20-POLY1305",
}
HASHES = {
    "": "NULL",
    "md5": "HMAC-MD5-96",
    "sha1": "HMAC-SHA1-96",
    "sha256": "SHA2-256-128",
}
PUBLISHER, SUBSCRIBER = "198.18.0.1", "198.18.2.2"


def layers(proposal: str, keys: dict) -> Iterator[SecurityAssociation]:
    """The associations that one SPI stands for. AH around ESP has no outer header of its own."""
    parts = proposal.removesuffix("-esn").split("+")
    for part in parts:
        first, _, hash_name = part.partition("-")
        outer = IP(src=keys["source"], dst=keys["destination"])
        common = {
            "auth_algo": HASHES[hash_name],
            "esn_en": proposal.endswith("-esn"),
            "tunnel_header": outer if part == parts[0] else None,
        }
        if first == "ah":
            key = bytes.fromhex(keys["ah_key"])
            yield SecurityAssociation(AH, keys["spi"], auth_key=key, **common)
        else:
            yield SecurityAssociation(
                ESP,
                keys["spi"],
                crypt_algo=CIPHERS[first],
                crypt_key=bytes.fromhex(keys["encryption_key"]),
                auth_key=bytes.fromhex(keys["integrity_key"]),
                **common,
            )


def verify(folder: Path, cell: dict) -> dict:
    capture = (folder / cell["capture"]).read_bytes()
    listed = json.loads(
        (folder / "keys" / f"{cell['id']}.associations.json").read_text()
    )
    proposal = cell["params"]["tunnel"]
    associations = {
        (it.spi, it.proto): it for keys in listed for it in layers(proposal, keys)
    }
    secrets = [keys[name] for keys in listed for name in keys if name.endswith("_key")]
    assert len(set(filter(None, secrets))) == len(list(filter(None, secrets))), (
        "a key repeats"
    )

    inner, numbers, in_clear = [], set(), 0
    for packet in defragment([IP(frame[14:]) for frame in captures.frames(capture)]):
        header, depth = packet.payload, 0
        assert isinstance(header, AH | ESP), f"{packet.summary()} is not in the tunnel"
        assert (header.spi, header.seq) not in numbers, "a sequence number repeats"
        numbers.add((header.spi, header.seq))
        while isinstance(packet.payload, AH | ESP):
            # Linux rekeys AH and ESP one after the other, so a packet's two SPIs may differ.
            association = associations[packet.payload.spi, type(packet.payload)]
            packet = IP(bytes(association.decrypt(packet)))
            depth += 1
        assert depth == len(proposal.split("+")), "a layer is missing"
        assert {packet.src, packet.dst} == {PUBLISHER, SUBSCRIBER}, packet.summary()
        # The two addresses, and what follows them.
        in_clear += bytes(packet)[12:32] in capture
        inner.append(packet)

    for packet in defragment(inner):
        sent = packet.payload.chksum
        del packet.payload.chksum
        assert isinstance(packet.payload, TCP | UDP), packet.summary()
        # In ones' complement, 0 and 0xFFFF are the same number, and Linux may send either.
        assert IP(bytes(packet)).payload.chksum % 0xFFFF == sent % 0xFFFF, repr(packet)
    return {
        "packets": len(inner),
        "in_clear": in_clear,
        "spis": len({spi for spi, _ in numbers}),
    }


def main() -> None:
    folder = Path(sys.argv[1])
    cells = json.loads((folder / "results.json").read_text())["cells"]
    tunnelled = (cell for cell in cells if cell["params"]["tunnel"] != "none")
    json.dump({cell["id"]: verify(folder, cell) for cell in tunnelled}, sys.stdout)


if __name__ == "__main__":
    main()
