"""libiec61850 as a publisher or subscriber, on `lo` in a network namespace of its own.

Usage: pubsub_libiec61850.py publish|subscribe TRANSPORT SECURITY [KEY_HEX]

It prints `ready`. A publisher then waits for a line on stdin and sends five messages.
A subscriber listens until stdin closes, and prints what it decoded, as JSON.
"""

import ctypes
import fcntl
import itertools
import json
import select
import socket
import struct
import sys
import time
from collections.abc import Callable
from ctypes import byref, c_bool, c_char_p, c_int, c_uint8, c_uint16, c_uint32, c_void_p

from libiec61850 import OUT, call, make

GOOSE_ADDRESS, GOOSE_APPID = bytes.fromhex("010CCD0101FE"), 0x3FFE
SV_ADDRESS, SV_APPID = bytes.fromhex("010CCD0401FE"), 0x7F00
CONTROL_BLOCK = "TT/LLN0$GO$g0000"
OUR_END, OTHER_END, PORT = "127.0.0.2", "127.0.0.1", 102
KEY_ID, MESSAGES, LIFETIME_SECONDS, MOST_WAITING = 1, 5, 30, 1000
# The library's codes for encryption and for the MAC. AES-GCM's goes by the key's size.
ALGORITHMS = {"none": (0, 0), "hmac-sha256-128": (0, 2), "hmac-sha256-256": (0, 3)}
AES_GCM = {16: (1, 0), 32: (2, 0)}

SIOCGIFFLAGS, SIOCSIFFLAGS, IFF_UP = 0x8913, 0x8914, 1
IFREQ = struct.Struct("16sH22x")
# The kernel puts these in every namespace once their modules are loaded.
FALLBACK_TUNNELS = {
    *("tunl0", "sit0", "gre0", "gretap0", "erspan0"),
    *("ip_vti0", "ip6_vti0", "ip6tnl0", "ip6gre0"),
}


class CommParameters(ctypes.Structure):
    _fields_ = [
        ("priority", c_uint8),
        ("vlan", c_uint16),
        ("appid", c_uint16),
        ("destination", c_uint8 * 6),
    ]


def bring_up_loopback() -> None:
    """Refuses unless there is no other way out of this network namespace."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as control:

        def flags(name: str) -> int:
            reply = fcntl.ioctl(control, SIOCGIFFLAGS, IFREQ.pack(name.encode(), 0))
            return IFREQ.unpack(reply)[1]

        for _, name in socket.if_nameindex():
            if name != "lo" and (name not in FALLBACK_TUNNELS or flags(name) & IFF_UP):
                sys.exit(f"refusing to run beside the interface {name}")
        fcntl.ioctl(control, SIOCSIFFLAGS, IFREQ.pack(b"lo", flags("lo") | IFF_UP))


def open_session(security: str, key: bytes) -> c_void_p:
    algorithms = AES_GCM[len(key)] if security == "aes-gcm" else ALGORITHMS[security]
    assert key or security == "none", "no key"
    key = key or bytes(16)
    session = make("RSession_create")
    for function, *arguments in [
        ("setLocalAddress", OUR_END, PORT),
        ("setRemoteAddress", OTHER_END, PORT),
        ("addKey", KEY_ID, key, len(key), *algorithms),
        ("setActiveKey", KEY_ID),
    ]:
        error = call(f"RSession_{function}", session, *arguments, returns=c_int)
        assert error == 0, f"{function}: error {error}"
    return session


def make_publisher(kind: str, session: c_void_p | None, address: bytes, appid: int):
    if session:
        error = call("RSession_start", session, returns=c_int)
        assert error == 0, f"start: error {error}"
        return make(f"{kind}_createRemote", session, appid)
    parameters = CommParameters(4, 0, appid, (c_uint8 * 6)(*address))
    return make(f"{kind}_createEx", byref(parameters), "lo", True)


def goose_sender(session: c_void_p | None) -> Callable[[int], None]:
    publisher = make_publisher("GoosePublisher", session, GOOSE_ADDRESS, GOOSE_APPID)
    for attribute, value in {
        "GoCbRef": CONTROL_BLOCK,
        "DataSetRef": "TT/LLN0$Trip",
        "GoID": "TT/T",
        "ConfRev": 1,
        "Simulation": True,
        "TimeAllowedToLive": 1000,
    }.items():
        call(f"GoosePublisher_set{attribute}", publisher, value)
    trip, values = make("MmsValue_newBoolean", False), make("LinkedList_create")
    call("LinkedList_add", values, trip)

    def send(number: int) -> None:
        if number > 0:
            call("GoosePublisher_increaseStNum", publisher)
        call("MmsValue_setBoolean", trip, number % 2 == 0)
        assert call("GoosePublisher_publish", publisher, values, returns=c_int) == 0

    return send


def sv_sender(session: c_void_p | None) -> Callable[[int], None]:
    publisher = make_publisher("SVPublisher", session, SV_ADDRESS, SV_APPID)
    # The library keeps this pointer, and reads it in `setupComplete`.
    sv_id = b"TTMU000000"
    asdu = make("SVPublisher_addASDU", publisher, sv_id, None, 1)
    channels = [
        (
            call("SVPublisher_ASDU_addINT32", asdu, returns=c_int),
            call("SVPublisher_ASDU_addQuality", asdu, returns=c_int),
        )
        for _ in range(8)
    ]
    call("SVPublisher_setupComplete", publisher)
    for (value_at, quality_at), value in zip(channels, [1, 2, 3, 4, 5, 6, 7, 0]):
        call("SVPublisher_ASDU_setINT32", asdu, value_at, value)
        call("SVPublisher_ASDU_setQuality", asdu, quality_at, 0)

    def send(number: int) -> None:
        call("SVPublisher_ASDU_setSmpCnt", asdu, number)
        call("SVPublisher_publish", publisher)

    return send


def publish(protocol: str, session: c_void_p | None) -> None:
    send = goose_sender(session) if protocol == "goose" else sv_sender(session)
    print("ready", file=OUT, flush=True)
    assert sys.stdin.readline(), "stdin closed"
    for number in range(MESSAGES):
        send(number)
        time.sleep(0.002)


def goose_message(subscriber: c_void_p) -> dict:
    def get(name: str, returns):
        return call(f"GooseSubscriber_{name}", subscriber, returns=returns)

    text = ctypes.create_string_buffer(16384)
    if values := get("getDataSetValues", c_void_p):
        call("MmsValue_printToBuffer", values, text, len(text))
    return {
        "st_num": get("getStNum", c_uint32),
        "sq_num": get("getSqNum", c_uint32),
        "simulation": get("isTest", c_bool),
        "valid": get("isValid", c_bool),
        "values": text.value.decode(),
    }


def sv_sample(asdu: c_void_p) -> dict:
    def get(name: str, returns, *arguments):
        return call(f"SVSubscriber_ASDU_get{name}", asdu, *arguments, returns=returns)

    return {
        "sv_id": get("SvId", c_char_p).decode(),
        "smp_cnt": get("SmpCnt", c_uint16),
        "conf_rev": get("ConfRev", c_uint32),
        "size": get("DataSize", c_int),
        "first": get("INT32", c_int, 0),
    }


def subscribe(protocol: str, session: c_void_p | None) -> None:
    decoded = []

    @ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
    def on_message(subscriber, _):
        decoded.append(goose_message(c_void_p(subscriber)))

    @ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p)
    def on_sample(_subscriber, _parameter, asdu):
        decoded.append(sv_sample(c_void_p(asdu)))

    if protocol == "goose":
        kind, listener = "Goose", on_message
        subscriber = make("GooseSubscriber_create", CONTROL_BLOCK, None)
        call("GooseSubscriber_setAppId", subscriber, GOOSE_APPID)
        if not session:
            call("GooseSubscriber_setDstMac", subscriber, GOOSE_ADDRESS)
    else:
        kind, listener = "SV", on_sample
        address = None if session else SV_ADDRESS
        subscriber = make("SVSubscriber_create", address, SV_APPID)
    call(f"{kind}Subscriber_setListener", subscriber, listener, None)
    if session:
        receiver = make(f"{kind}Receiver_createRemote", session)
    else:
        receiver = make(f"{kind}Receiver_create")
        call(f"{kind}Receiver_setInterfaceId", receiver, "lo")
    call(f"{kind}Receiver_addSubscriber", receiver, subscriber)
    call(f"{kind}Receiver_startThreadless", receiver)
    assert call(f"{kind}Receiver_isRunning", receiver, returns=c_bool)
    # The library binds its raw socket on the first tick.
    call(f"{kind}Receiver_tick", receiver)
    print("ready", file=OUT, flush=True)

    give_up, closed = time.monotonic() + LIFETIME_SECONDS, False
    while not closed and time.monotonic() < give_up:
        if select.select([sys.stdin], [], [], 0.002)[0]:
            closed = not sys.stdin.buffer.read1()
        while call(f"{kind}Receiver_tick", receiver, returns=c_bool):
            pass
    # A tick is false for a refused datagram too, so false does not mean drained.
    for _ in range(MOST_WAITING):
        call(f"{kind}Receiver_tick", receiver)
    # A raw socket on `lo` may see a frame both leave and arrive.
    distinct = [item for item, _ in itertools.groupby(decoded)]
    print(json.dumps(distinct), file=OUT, flush=True)


def main(role: str, transport: str, security: str, key: str = "") -> None:
    run = {"publish": publish, "subscribe": subscribe}[role]
    protocol = transport.removeprefix("r-")
    assert protocol in ("goose", "sv"), f"no such transport: {transport}"
    routed = protocol != transport
    assert routed or security == "none", "the library secures routed messages alone"
    bring_up_loopback()
    run(protocol, open_session(security, bytes.fromhex(key)) if routed else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
