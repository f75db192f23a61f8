"""libiec61850 as a client of our server, or as a server for our client, on loopback.

Usage: mms_libiec61850.py client PORT [PKI]   prints what it found, as JSON
       mms_libiec61850.py server [PKI]        prints its port; serves until stdin closes
"""

import ctypes
import json
import select
import socket
import sys
import time
from ctypes import POINTER, Structure, byref, c_bool, c_char_p, c_int, c_void_p

from libiec61850 import OUT, call, make

STATUS, SETPOINT = 0, 2
DATA_CHANGE, INTEGRITY, INTERROGATION = 1, 8, 16
# Which attributes of a report control block to write.
RPT_ENA, OPT_FLDS, TRG_OPS, INTG_PD = 2, 32, 256, 512
EVERY_OPTION = 0xFF
LIFETIME_SECONDS = 60


class Link(Structure):
    _fields_ = [("data", c_char_p), ("next", c_void_p)]


def tls(pki: str | None, role: str) -> c_void_p | None:
    if pki is None:
        return None
    config = make("TLSConfiguration_create")
    call("TLSConfiguration_setChainValidation", config, True)
    for function, *arguments in [
        ("setOwnKeyFromFile", f"{pki}/{role}.key", None),
        ("setOwnCertificateFromFile", f"{pki}/{role}.pem"),
        ("addCACertificateFromFile", f"{pki}/ca.pem"),
    ]:
        assert call(f"TLSConfiguration_{function}", config, *arguments, returns=c_bool)
    return config


def connect(port: int, pki: str | None, address: str = "127.0.0.1") -> c_void_p:
    """Tries again if the library's first request fails, as it does now and then."""
    for _ in range(10):
        connection = make("IedConnection_createWithTlsSupport", tls(pki, "client"))
        error = c_int()
        call("IedConnection_connect", connection, byref(error), address, port)
        assert error.value == 0, f"connect: error {error.value}"
        call("IedConnection_getDeviceModelFromServer", connection, byref(error))
        if error.value == 0:
            return connection
        call("IedConnection_destroy", connection)
    raise AssertionError(f"the first request always fails: error {error.value}")


def client(port: int, pki: str | None) -> None:
    connection = connect(port, pki)

    def ask(service: str, *arguments, returns=c_void_p):
        error = c_int()
        name = f"IedConnection_{service}"
        result = call(name, connection, byref(error), *arguments, returns=returns)
        assert error.value == 0, f"{service}: error {error.value}"
        return result

    def names(service: str, *arguments) -> list[str]:
        found, at = [], ctypes.cast(ask(service, *arguments), POINTER(Link))[0].next
        while at:
            link = ctypes.cast(at, POINTER(Link))[0]
            found.append(link.data.decode())
            at = link.next
        return found

    (device,) = names("getLogicalDeviceList")
    setting = f"{device}/GGIO1.SetPt1.setVal"
    ask("writeInt32Value", setting, SETPOINT, 4711)
    described = ask("getVariableSpecification", f"{device}/GGIO1.IntIn1", STATUS)
    found = {
        "device": device,
        "nodes": sorted(names("getLogicalDeviceDirectory", device)),
        "members": names("getDataSetDirectory", f"{device}/LLN0.Events", None),
        "attributes": call(
            "MmsVariableSpecification_getSize", described, returns=c_int
        ),
        "setting": ask("readInt32Value", setting, SETPOINT, returns=c_int),
    }

    reasons, counts = set(), []

    @ctypes.CFUNCTYPE(None, c_void_p, c_void_p)
    def on_report(_, pointer):
        report = c_void_p(pointer)
        values = make("ClientReport_getDataSetValues", report)
        count = make("MmsValue_getElement", values, 0)
        reason = call("ClientReport_getReasonForInclusion", report, 0, returns=c_int)
        reasons.add(reason)
        if reason == DATA_CHANGE:
            counts.append(call("MmsValue_toInt32", count, returns=c_int))

    reference = f"{device}/LLN0.RP.urcb02"
    block = ask("getRCBValues", reference, None)
    call(
        "IedConnection_installReportHandler",
        *(connection, reference, "urcb02", on_report, None),
    )
    triggers = DATA_CHANGE | INTEGRITY | INTERROGATION
    settings = {"TrgOps": triggers, "OptFlds": EVERY_OPTION, "IntgPd": 50, "RptEna": 1}
    for attribute, value in settings.items():
        call(f"ClientReportControlBlock_set{attribute}", block, value)
    ask("setRCBValues", block, TRG_OPS | OPT_FLDS | INTG_PD | RPT_ENA, True)
    ask("triggerGIReport", reference)
    give_up = time.monotonic() + LIFETIME_SECONDS
    while (len(reasons) < 3 or len(counts) < 5) and time.monotonic() < give_up:
        time.sleep(0.02)
    ask("release")

    named = {DATA_CHANGE: "change", INTEGRITY: "integrity", INTERROGATION: "gi"}
    found["reasons"] = sorted(named[reason] for reason in reasons)
    found["steps"] = [later - counts[0] for later in counts[:5]]
    print(json.dumps(found), file=OUT, flush=True)


def make_model(triggers: int, options: int) -> c_void_p:
    model = make("IedModel_create", "PEER")
    device = make("LogicalDevice_create", "LD0", model)
    lln0, ggio = (make("LogicalNode_create", it, device) for it in ("LLN0", "GGIO1"))
    make("CDC_ENS_create", "Beh", lln0, 0)
    make("CDC_INS_create", "IntIn1", ggio, 0)
    make("CDC_ING_create", "SetPt1", ggio, 0)
    events = make("DataSet_create", "Events", lln0)
    make("DataSetEntry_create", events, "GGIO1$ST$IntIn1$stVal", -1, None)
    make(
        "ReportControlBlock_create",
        *("urcb01", lln0, "urcb01", False, "Events", 1),
        *(triggers, options, 0, 0),
    )
    return model


def server(pki: str | None) -> None:
    model = make_model(DATA_CHANGE | INTERROGATION, EVERY_OPTION)
    reference = "PEERLD0/GGIO1.IntIn1.stVal"
    counter = make("IedModel_getModelNodeByObjectReference", model, reference)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ied = make("IedServer_createWithTlsSupport", model, tls(pki, "server"))
    call("IedServer_setLocalIpAddress", ied, "127.0.0.1")
    call("IedServer_start", ied, port)
    assert call("IedServer_isRunning", ied, returns=c_bool)
    print(port, file=OUT, flush=True)
    for count in range(LIFETIME_SECONDS * 50):
        if select.select([sys.stdin], [], [], 0.02)[0]:
            break
        call("IedServer_updateInt32AttributeValue", ied, counter, count)
    call("IedServer_stop", ied)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["client", port, *pki]:
            client(int(port), next(iter(pki), None))
        case ["server", *pki]:
            server(next(iter(pki), None))
