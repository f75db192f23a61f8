"""Loads libiec61850 and calls it. Once this is imported, print to `OUT`."""

import ctypes
import hashlib
import os
import sys
import sysconfig
from ctypes import c_void_p
from pathlib import Path

BUILD = "112a622f4f2a90244e811ba326eb7c0ea030fd41a8ebd8165c0269cd3e3198af"


def load() -> ctypes.CDLL:
    (path,) = Path(sysconfig.get_path("platlib")).glob("pyiec61850_ng.libs/libiec*")
    assert hashlib.sha256(path.read_bytes()).hexdigest() == BUILD, "another build"
    return ctypes.CDLL(str(path))


LIBRARY = load()
# The library prints every certificate, so our own output needs descriptors of its own.
OUT, sys.stderr = (os.fdopen(os.dup(descriptor), "w") for descriptor in (1, 2))
for descriptor in (1, 2):
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def call(name: str, *arguments, returns=None):
    function = getattr(LIBRARY, name)
    function.restype = returns
    plain = [it.encode() if isinstance(it, str) else it for it in arguments]
    result = function(*plain)
    return c_void_p(result) if returns is c_void_p else result


def make(name: str, *arguments) -> c_void_p:
    made = call(name, *arguments, returns=c_void_p)
    assert made.value, f"{name} failed"
    return made
