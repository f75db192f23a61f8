"""Finds a group's keys in captured GDOI exchanges, given only main mode's cipher keys.

It follows RFC 2408, 2409, 6407, 8052 and 8263, and shares no code with the product.
"""

import hashlib
import hmac
import struct
from collections import Counter
from collections.abc import Iterable

from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, padding, rsa, utils
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

MAIN_MODE, PULL, PUSH, ACKNOWLEDGEMENT = 2, 32, 33, 35
SA, ID, HASH, SIG, SA_KEK, SA_TEK, KD, SEQ = 1, 5, 8, 9, 15, 16, 17, 18
HEADER, BLOCK = 28, 16
# RFC 8052's codes for authentication and encryption, by `security` and the key's bits.
CODES = {
    ("hmac-sha256-128", 256): (2, 1),
    ("hmac-sha256-256", 256): (3, 1),
    ("aes-gmac-128", 128): (4, 1),
    ("aes-gmac-128", 256): (5, 1),
    ("aes-gcm", 128): (1, 4),
    ("aes-gcm", 256): (1, 5),
}


def chain(kind: int, octets: bytes) -> list[tuple[int, bytes]]:
    """Each payload's type, and its octets with their header."""
    found = []
    while kind:
        following, reserved, size = struct.unpack_from(">BBH", octets)
        assert reserved == 0 and 4 <= size <= len(octets)
        found.append((kind, octets[:size]))
        kind, octets = following, octets[size:]
    assert len(octets) <= BLOCK and not any(octets), "more than filling is left"
    return found


def long_attributes(octets: bytes) -> dict[int, bytes]:
    found = {}
    while octets:
        kind, size = struct.unpack_from(">HH", octets)
        found[kind], octets = octets[4 : 4 + size], octets[4 + size :]
    return found


def decrypt(key: bytes, iv: bytes, datagram: bytes) -> list[tuple[int, bytes]]:
    decryptor = Cipher(algorithms.AES(key), modes.CBC(iv)).decryptor()
    plain = decryptor.update(datagram[HEADER:]) + decryptor.finalize()
    return chain(datagram[16], plain)


class Reader:
    """Reads the datagrams of one key server, in order."""

    def __init__(self, params: dict, table: str):
        rows = (line.split(",") for line in table.splitlines())
        self.cipher_keys = {bytes.fromhex(it): bytes.fromhex(key) for it, key in rows}
        self.key_len = params["key_bits"] // 8
        self.codes = CODES[params["security"], params["key_bits"]]
        self.last_blocks, self.push_keys, self.keys = {}, {}, {}
        self.seen, self.counts = set(), Counter()

    def read_all(self, datagrams: Iterable[bytes]) -> dict[int, bytes]:
        """The group's keys, by KeyID."""
        for datagram in datagrams:
            assert struct.unpack_from(">I", datagram, 24) == (len(datagram),)
            if datagram not in self.seen:
                self.seen.add(datagram)
                self.read(datagram)
        return self.keys

    def read(self, datagram: bytes) -> None:
        cookie, exchange, message_id = datagram[:8], datagram[18], datagram[20:24]
        if exchange == MAIN_MODE:
            self.last_blocks[cookie] = datagram[-BLOCK:]
        elif exchange == PULL:
            first = hashlib.sha256(self.last_blocks[cookie] + message_id).digest()
            iv = self.last_blocks.get((cookie, message_id), first[:BLOCK])
            self.last_blocks[cookie, message_id] = datagram[-BLOCK:]
            payloads = decrypt(self.cipher_keys[cookie], iv, datagram)
            assert payloads[0][0] == HASH
            self.counts["pulls"] += self.read_payloads(dict(payloads))
        elif exchange == PUSH:
            self.read_push(datagram)
        else:
            assert exchange == ACKNOWLEDGEMENT
            self.read_acknowledgement(datagram)

    def read_payloads(self, payloads: dict[int, bytes]) -> bool:
        """Returns whether they held keys."""
        if SA in payloads:
            doi, situation, first = struct.unpack_from(">4xIIH", payloads[SA])
            assert (doi, situation) == (2, 0)
            for kind, policy in chain(first, payloads[SA][16:]):
                assert kind in (SA_KEK, SA_TEK)
                if kind == SA_TEK:
                    self.read_traffic_policy(policy[4:])
        if KD in payloads:
            self.read_download(payloads[KD][4:])
        return KD in payloads

    def read_traffic_policy(self, body: bytes) -> None:
        protocol, oid_size = body[:2]
        assert protocol == 3 and body[2:4] == bytes([6, oid_size - 2])
        (selector_size,) = struct.unpack_from(">H", body, 2 + oid_size)
        codes = struct.unpack_from(">4xHH", body, 4 + oid_size + selector_size)
        assert codes == self.codes

    def read_download(self, body: bytes) -> None:
        (count,), rest = struct.unpack_from(">H", body), body[4:]
        for _ in range(count):
            kind, size, spi_size = struct.unpack_from(">BxHB", rest)
            spi, attributes = rest[5 : 5 + spi_size], rest[5 + spi_size : size]
            found, rest = long_attributes(attributes), rest[size:]
            if kind == 2:
                signer = serialization.load_der_public_key(found[2])
                self.push_keys[spi] = found[1][:BLOCK], found[1][BLOCK:], signer
            else:
                material = found[1 if self.codes[0] == 1 else 2]
                assert len(material) == self.key_len + (self.codes[0] not in (2, 3)) * 4
                self.keys[int.from_bytes(spi, "big")] = material[: self.key_len]
        assert not rest

    def read_push(self, datagram: bytes) -> None:
        iv, key, signer = self.push_keys[datagram[:16]]
        payloads = decrypt(key, iv, datagram)
        assert [kind for kind, _ in payloads] == [SEQ, SA, KD, SIG]
        parts = [octets for _, octets in payloads]
        header = datagram[:24] + struct.pack(">I", HEADER + sum(map(len, parts)))
        signed, signature = b"rekey" + header + b"".join(parts[:-1]), parts[-1][4:]
        if isinstance(signer, rsa.RSAPublicKey):
            signer.verify(signature, signed, padding.PKCS1v15(), hashes.SHA256())
        else:
            r, s = (
                int.from_bytes(it, "big") for it in (signature[:32], signature[32:])
            )
            der = utils.encode_dss_signature(r, s)
            signer.verify(der, signed, ec.ECDSA(hashes.SHA256()))
        self.counts["pushes"] += self.read_payloads(dict(payloads))

    def read_acknowledgement(self, datagram: bytes) -> None:
        payloads = chain(datagram[16], datagram[HEADER:])
        assert [kind for kind, _ in payloads] == [HASH, SEQ, ID]
        label = b"GROUPKEY-PUSH ACK\0" + datagram[:16] + b"\x02\x00"
        key = hmac.digest(self.push_keys[datagram[:16]][1], label, "sha256")
        covered = payloads[1][1] + payloads[2][1]
        assert payloads[0][1][4:] == hmac.digest(key, covered, "sha256")
        self.counts["acknowledgements"] += 1
