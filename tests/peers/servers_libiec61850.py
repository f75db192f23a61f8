"""Many of libiec61850's servers behind TLS, on loopback. Its build takes five clients each.

Usage: servers_libiec61850.py COUNT PKI   prints their ports; serves until stdin closes
"""

import os
import socket
import sys
from ctypes import c_bool

from libiec61850 import OUT, call, make
from mms_libiec61850 import make_model, tls


def start(pki: str) -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    ied = make("IedServer_createWithTlsSupport", make_model(0, 0), tls(pki, "server"))
    call("IedServer_setLocalIpAddress", ied, "127.0.0.1")
    call("IedServer_start", ied, port)
    assert call("IedServer_isRunning", ied, returns=c_bool)
    return port


print(*(start(sys.argv[2]) for _ in range(int(sys.argv[1]))), file=OUT, flush=True)
sys.stdin.read()
# The library's threads are still running.
os._exit(0)
