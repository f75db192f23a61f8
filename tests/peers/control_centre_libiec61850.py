"""libiec61850's commands, buffered reports and password, on loopback.

Usage: control_centre_libiec61850.py client PORT [PKI]   prints what it found, as JSON
       control_centre_libiec61850.py server [PKI]

The server prints its port. For each line on stdin it counts up to that number, and
prints the commands that it has carried out. It serves until stdin closes.
"""

import ctypes
import json
import socket
import sys
import time
from collections.abc import Callable
from ctypes import CFUNCTYPE, Structure, byref, c_bool, c_int, c_void_p

from libiec61850 import OUT, call, make
from mms_libiec61850 import DATA_CHANGE, EVERY_OPTION, LIFETIME_SECONDS, tls

DEVICE, PASSWORD, BY_PASSWORD = "TRIPTIMELD0", "s3cret", 1
MODELS = range(1, 5)
SBO_NORMAL, DIRECT_ENHANCED, SBO_ENHANCED = 2, 3, 4
STATUS = 0
# Which attributes of a report control block to write.
RPT_ENA, ENTRY_ID = 2, 4096


class Password(Structure):
    _fields_ = [("mechanism", c_int), ("octets", c_void_p), ("length", c_int)]


def authenticator(note: Callable[[bool], None]):
    """A server's check of the password. `note` is told whether each was right."""

    @CFUNCTYPE(c_bool, c_void_p, ctypes.POINTER(Password), c_void_p, c_void_p)
    def authenticate(_, proof, *__):
        sent = proof[0]
        is_right = sent.mechanism == BY_PASSWORD and (
            ctypes.string_at(sent.octets, sent.length) == PASSWORD.encode()
        )
        note(is_right)
        return is_right

    return authenticate


def wait_until(holds: Callable[[], bool]) -> None:
    give_up = time.monotonic() + LIFETIME_SECONDS
    while not holds():
        assert time.monotonic() < give_up, "it did not happen"
        time.sleep(0.01)


def ask(connection: c_void_p, service: str, *arguments, returns=c_void_p):
    error = c_int()
    name = f"IedConnection_{service}"
    result = call(name, connection, byref(error), *arguments, returns=returns)
    assert error.value == 0, f"{service}: error {error.value}"
    return result


def connect(port: int, pki: str | None) -> c_void_p:
    """Tries again if the library's first request fails, as it does now and then."""
    for _ in range(10):
        connection = make("IedConnection_createWithTlsSupport", tls(pki, "client"))
        proof = make("AcseAuthenticationParameter_create")
        call("AcseAuthenticationParameter_setAuthMechanism", proof, BY_PASSWORD)
        call("AcseAuthenticationParameter_setPassword", proof, PASSWORD)
        mms = make("IedConnection_getMmsConnection", connection)
        iso = make("MmsConnection_getIsoConnectionParameters", mms)
        call("IsoConnectionParameters_setAcseAuthenticationParameter", iso, proof)
        ask(connection, "connect", "127.0.0.1", port)
        error = c_int()
        call("IedConnection_getDeviceModelFromServer", connection, byref(error))
        if error.value == 0:
            return connection
        call("IedConnection_destroy", connection)
    raise AssertionError(f"the first request always fails: error {error.value}")


def command(connection: c_void_p, number: int) -> dict:
    """Switches one object on, first without the select that it may need."""
    reference = f"{DEVICE}/GGIO1.SPCSO{number}"
    control = make("ControlObjectClient_create", reference, connection)
    model = call("ControlObjectClient_getControlModel", control, returns=c_int)
    terminations = []
    on_termination = CFUNCTYPE(None, c_void_p, c_void_p)(
        lambda *_: terminations.append(True)
    )
    call(
        "ControlObjectClient_setCommandTerminationHandler",
        control,
        on_termination,
        None,
    )
    on = make("MmsValue_newBoolean", True)

    def give(service: str, *arguments) -> bool:
        name = f"ControlObjectClient_{service}"
        return call(name, control, *arguments, returns=c_bool)

    if model in (SBO_NORMAL, SBO_ENHANCED):
        assert not give("operate", on, ctypes.c_uint64(0)), "it needs no select"
        assert give("select") if model == SBO_NORMAL else give("selectWithValue", on)
    assert give("operate", on, ctypes.c_uint64(0))
    wait_until(lambda: bool(terminations) or model < DIRECT_ENHANCED)
    is_on = ask(
        connection, "readBooleanValue", f"{reference}.stVal", STATUS, returns=c_bool
    )
    call("ControlObjectClient_destroy", control)
    return {"model": model, "on": is_on, "terminations": len(terminations)}


def take_reports(connection: c_void_p, after: bytes, count: int) -> list:
    """Enables the block after an EntryID. Returns the first counters and EntryIDs."""
    reports = []

    @CFUNCTYPE(None, c_void_p, c_void_p)
    def on_report(_, pointer):
        report = c_void_p(pointer)
        values = make("ClientReport_getDataSetValues", report)
        counter = make("MmsValue_getElement", values, 0)
        entry = make("ClientReport_getEntryId", report)
        octets = ctypes.string_at(make("MmsValue_getOctetStringBuffer", entry), 8)
        reports.append((call("MmsValue_toInt32", counter, returns=c_int), octets))

    reference = f"{DEVICE}/LLN0.BR.brcb01"
    block = ask(connection, "getRCBValues", reference, None)
    call(
        "IedConnection_installReportHandler",
        *(connection, reference, "brcb01", on_report, None),
    )
    entry = make("MmsValue_newOctetString", 8, 8)
    call("MmsValue_setOctetString", entry, after, 8)
    call("ClientReportControlBlock_setEntryId", block, entry)
    call("ClientReportControlBlock_setRptEna", block, 1)
    ask(connection, "setRCBValues", block, ENTRY_ID | RPT_ENA, True)
    wait_until(lambda: len(reports) >= count)
    ask(connection, "abort")
    call("IedConnection_destroy", connection)
    return reports[:count]


def client(port: int, pki: str | None) -> None:
    connection = connect(port, pki)
    commands = [command(connection, number) for number in MODELS]
    # Whatever came after the fifth report is thrown away, and must come again.
    first = take_reports(connection, bytes(8), 5)
    time.sleep(0.2)
    resumed = take_reports(connect(port, pki), first[-1][1], 5)
    counters = [counter for counter, _ in first + resumed]
    print(
        json.dumps({"commands": commands, "counters": counters}), file=OUT, flush=True
    )


def make_model() -> c_void_p:
    model = make("IedModel_create", "TRIPTIME")
    device = make("LogicalDevice_create", "LD0", model)
    lln0, ggio = (make("LogicalNode_create", it, device) for it in ("LLN0", "GGIO1"))
    make("CDC_ENS_create", "Beh", lln0, 0)
    make("CDC_INS_create", "IntIn1", ggio, 0)
    for number in MODELS:
        make("CDC_SPC_create", f"SPCSO{number}", ggio, 0, number)
    events = make("DataSet_create", "Events", lln0)
    make("DataSetEntry_create", events, "GGIO1$ST$IntIn1$stVal", -1, None)
    make(
        "ReportControlBlock_create",
        *("brcb01", lln0, "brcb01", True, "Events", 1),
        *(DATA_CHANGE, EVERY_OPTION, 0, 0),
    )
    return model


def server(pki: str | None) -> None:
    model, operated = make_model(), []

    def node(name: str) -> c_void_p:
        reference = f"{DEVICE}/GGIO1.{name}"
        return make("IedModel_getModelNodeByObjectReference", model, reference)

    @CFUNCTYPE(c_int, c_void_p, c_void_p, c_void_p, c_bool)
    def on_operate(_, number, value, is_test):
        is_on = call("MmsValue_getBoolean", c_void_p(value), returns=c_bool)
        operated.append([number, is_on])
        return int(not is_test)

    authenticate = authenticator(lambda _: None)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ied = make("IedServer_createWithTlsSupport", model, tls(pki, "server"))
    call("IedServer_setAuthenticator", ied, authenticate, None)
    for number in MODELS:
        control = node(f"SPCSO{number}")
        call("IedServer_setControlHandler", ied, control, on_operate, c_void_p(number))
    call("IedServer_setLocalIpAddress", ied, "127.0.0.1")
    call("IedServer_start", ied, port)
    assert call("IedServer_isRunning", ied, returns=c_bool)
    print(port, file=OUT, flush=True)
    count = 0
    for line in sys.stdin:
        while count < int(line):
            count += 1
            call(
                "IedServer_updateInt32AttributeValue", ied, node("IntIn1.stVal"), count
            )
        print(json.dumps(operated), file=OUT, flush=True)
    call("IedServer_stop", ied)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["client", port, *pki]:
            client(int(port), next(iter(pki), None))
        case ["server", *pki]:
            server(next(iter(pki), None))
