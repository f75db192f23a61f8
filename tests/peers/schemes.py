"""Checks a tag or signature, and decrypts, for each `security` that has one."""

import ctypes
import ctypes.util
import functools
import hmac
from ctypes import c_ulonglong
from typing import NamedTuple

from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, padding, utils
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

SIGNATURES = ("rsa-pss", "rsa-pkcs1", "ecdsa-p256", "ed25519")
ENCRYPTING = ("aes-gcm", "salsa20-poly1305-encrypt")


class Message(NamedTuple):
    """A frame taken apart. The tag covers `before`, `payload` and `after`."""

    before: bytes
    payload: bytes
    after: bytes = b""
    key_id: int = 1
    iv: bytes = b""
    tag: bytes = b""


@functools.cache
def sodium() -> ctypes.CDLL:
    name = ctypes.util.find_library("sodium")
    assert name, "libsodium is not installed"
    library = ctypes.CDLL(name)
    assert library.sodium_init() >= 0
    return library


def libsodium(function: str, size: int, *arguments) -> bytes:
    """The `size` octets that `function` writes to its first argument."""
    output = ctypes.create_string_buffer(size)
    assert getattr(sodium(), function)(output, *arguments) == 0
    return output.raw


def open_salsa20(security: str, key: bytes, covered: bytes, message: Message) -> bytes:
    assert (len(key), len(message.iv)) == (32, 16)
    size, nonce = 32 + len(message.payload), message.iv + bytes(8)
    stream = libsodium("crypto_stream_xsalsa20", size, c_ulonglong(size), nonce, key)
    length = c_ulonglong(len(covered))
    tag = libsodium("crypto_onetimeauth", 16, covered, length, stream[:32])
    assert message.tag == tag
    if security not in ENCRYPTING:
        return message.payload
    return bytes(a ^ b for a, b in zip(message.payload, stream[32:], strict=True))


def check_signature(params: dict, public, covered: bytes, signature: bytes) -> None:
    sha256 = hashes.SHA256()
    if params["security"] == "ed25519":
        public.verify(signature, covered)
    elif params["security"] == "ecdsa-p256":
        assert public.curve.name == "secp256r1" and len(signature) == 64
        r, s = (int.from_bytes(it, "big") for it in (signature[:32], signature[32:]))
        public.verify(utils.encode_dss_signature(r, s), covered, ec.ECDSA(sha256))
    else:
        assert public.key_size == params["key_bits"] == len(signature) * 8
        pss = padding.PSS(padding.MGF1(sha256), 32)
        scheme = pss if params["security"] == "rsa-pss" else padding.PKCS1v15()
        public.verify(signature, covered, scheme, sha256)


def unprotect(params: dict, key, message: Message) -> bytes:
    """The payload in the clear. Raises unless the message is authentic."""
    security, iv, tag = params["security"], message.iv, message.tag
    covered = message.before + message.payload + message.after
    if security in SIGNATURES:
        assert not iv
        check_signature(params, key, covered, tag)
        return message.payload

    assert len(key) * 8 == params.get("key_bits", 256)
    if security.startswith("salsa20-poly1305"):
        return open_salsa20(security, key, covered, message)
    assert len(iv) * 8 == (params["iv_bits"] if security.startswith("aes-") else 0)
    if security == "aes-gcm":
        assert not message.after, "AES-GCM is defined for routed messages alone"
        assert len(tag) == 16
        return AESGCM(key).decrypt(iv, message.payload + tag, message.before)

    name, bits = security.rsplit("-", 1)
    if name == "hmac-sha256":
        full = hmac.digest(key, covered, "sha256")
    else:
        assert name == "aes-gmac"
        full = AESGCM(key).encrypt(iv, b"", covered)
    assert tag == full[: int(bits) // 8]
    return message.payload
