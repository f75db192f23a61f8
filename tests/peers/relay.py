"""libiec61850 standing in for a relay on `eth0`, in a network namespace of a test's.

Usage: relay.py serve ADDRESS [PKI [KEY]]  prints `ready`, and serves until stdin closes
       relay.py look ADDRESS               prints its report control block, as JSON

It copies the first boolean of the GOOSE at APPID 0x3ffe into its own at once, and that
of APPID 0x3ffd after a millisecond. With a KEY in hex it tags its own, and verifies
nothing. With `password` in place of PKI it asks for one, and notes each attempt in
`attempts.txt`.
"""

import binascii
import ctypes
import hmac
import json
import select
import socket
import sys
import threading
import time
from ctypes import byref, c_bool, c_int, c_uint8, c_uint32, c_void_p
from pathlib import Path

from control_centre_libiec61850 import authenticator
from libiec61850 import OUT, call, make
from mms_libiec61850 import DATA_CHANGE, connect, make_model, tls
from pubsub_libiec61850 import GOOSE_ADDRESS, CommParameters

PINGS = [(0x3FFE, "ping", 0), (0x3FFD, "slow", 0.001)]
PONG_ADDRESS, PONG_APPID = bytes.fromhex("010CCD010007"), 7
HEARTBEAT_SECONDS, LIFETIME_SECONDS = 0.2, 900
# All that an unbuffered report can have. The library clears the others by itself.
OPTIONS = 0x9F
PASSWORD_ONLY = "password"
LISTENER = ctypes.CFUNCTYPE(None, c_void_p, c_void_p)


def tagged(frame: bytes, key: bytes) -> bytes:
    """A frame that has a VLAN tag, with an extension for HMAC-SHA256-128."""
    fields = bytes.fromhex("a020 a40c 800101 810100 8201ff 840101")
    head = frame[16:22] + (len(fields) + 18).to_bytes(2)
    covered = head + crc(head).to_bytes(2) + frame[26:] + fields
    tag = b"\x85\x10" + hmac.digest(key, covered, "sha256")[:16]
    # It was made on lo, whose address no bridge would pass.
    return frame[:6] + bytes([2] * 6) + frame[12:16] + covered + tag


def crc(octets: bytes) -> int:
    """CRC-16/X-25 is the standard library's, with every bit order reversed."""
    mirrored = bytes(int(f"{it:08b}"[::-1], 2) for it in octets)
    return int(f"{binascii.crc_hqx(mirrored, 0xFFFF):016b}"[::-1], 2) ^ 0xFFFF


class Pong:
    """A counter, and then the copy."""

    def __init__(self, key: bytes) -> None:
        self.key = key
        parameters = CommParameters(4, 0, PONG_APPID, (c_uint8 * 6)(*PONG_ADDRESS))
        self.publisher = make(
            "GoosePublisher_createEx", byref(parameters), "lo" if key else "eth0", True
        )
        call("GoosePublisher_setGoCbRef", self.publisher, "PEERLD0/LLN0$GO$pong")
        call("GoosePublisher_setDataSetRef", self.publisher, "PEERLD0/LLN0$Pong")
        call("GoosePublisher_setTimeAllowedToLive", self.publisher, 500)
        self.copy, self.values = (
            make("MmsValue_newBoolean", 0),
            make("LinkedList_create"),
        )
        call("LinkedList_add", self.values, make("MmsValue_newIntegerFromInt32", 61850))
        call("LinkedList_add", self.values, self.copy)
        self.lock = threading.Lock()
        self.wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)

    def publish(self, value: bool | None = None) -> None:
        with self.lock:
            if value is not None:
                call("MmsValue_setBoolean", self.copy, value)
                call("GoosePublisher_increaseStNum", self.publisher)
            frame, length = ctypes.create_string_buffer(1518), c_int()
            dump = (frame, byref(length), len(frame))
            call("GoosePublisher_publishAndDump", self.publisher, self.values, *dump)
            if self.key:
                frame = tagged(frame.raw[: length.value], self.key)
                self.wire.sendto(frame, ("eth0", 0))


def follow(pong: Pong, delay: float):
    last = None

    def listener(pointer, _):
        nonlocal last
        subscriber, began = c_void_p(pointer), time.perf_counter()
        st_num = call("GooseSubscriber_getStNum", subscriber, returns=c_uint32)
        if st_num != last:
            while time.perf_counter() < began + delay:
                pass
            values = make("GooseSubscriber_getDataSetValues", subscriber)
            first = make("MmsValue_getElement", values, 0)
            pong.publish(call("MmsValue_getBoolean", first, returns=c_bool))
        last = st_num

    return listener


def note_attempt(is_right: bool) -> None:
    with Path("attempts.txt").open("a") as log:
        print("right" if is_right else "wrong", file=log)


def serve(address: str, pki: str = "", key: str = "") -> None:
    assert [name for _, name in socket.if_nameindex() if "eth" in name] == ["eth0"]
    assert address.startswith("198.18."), "this is no test's network"
    has_tls = pki not in ("", PASSWORD_ONLY)
    server = make(
        "IedServer_createWithTlsSupport",
        make_model(DATA_CHANGE, OPTIONS),
        tls(pki if has_tls else None, "server"),
    )
    authenticate = authenticator(note_attempt)
    if pki == PASSWORD_ONLY:
        call("IedServer_setAuthenticator", server, authenticate, None)
    call("IedServer_setLocalIpAddress", server, address)
    call("IedServer_start", server, 3782 if has_tls else 102)
    assert call("IedServer_isRunning", server, returns=c_bool)

    pong, receiver = Pong(bytes.fromhex(key)), make("GooseReceiver_create")
    listeners = [LISTENER(follow(pong, delay)) for _, _, delay in PINGS]
    call("GooseReceiver_setInterfaceId", receiver, "eth0")
    for (appid, name, _), listener in zip(PINGS, listeners):
        subscriber = make("GooseSubscriber_create", f"TT/LLN0$GO${name}", None)
        call("GooseSubscriber_setAppId", subscriber, appid)
        call("GooseSubscriber_setDstMac", subscriber, GOOSE_ADDRESS)
        call("GooseSubscriber_setListener", subscriber, listener, None)
        call("GooseReceiver_addSubscriber", receiver, subscriber)
    call("GooseReceiver_start", receiver)
    print("ready", file=OUT, flush=True)
    for _ in range(int(LIFETIME_SECONDS / HEARTBEAT_SECONDS)):
        if select.select([sys.stdin], [], [], HEARTBEAT_SECONDS)[0]:
            break
        pong.publish()
    call("GooseReceiver_stop", receiver)
    call("IedServer_stop", server)


def look(address: str) -> None:
    connection, error = connect(102, None, address), c_int()
    reference = "PEERLD0/LLN0.RP.urcb01"
    block = make(
        "IedConnection_getRCBValues", connection, byref(error), reference, None
    )
    kinds = {"RptEna": c_bool, "Resv": c_bool, "TrgOps": c_int, "OptFlds": c_int}
    state = {
        name: call(f"ClientReportControlBlock_get{name}", block, returns=kind)
        for name, kind in kinds.items()
    }
    print(json.dumps(state), file=OUT, flush=True)


{"serve": serve, "look": look}[sys.argv[1]](*sys.argv[2:])
