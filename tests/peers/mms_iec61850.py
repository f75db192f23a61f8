"""The `iec61850` package as a client of our server, or as a server for our client.

It has the same usage as mms_libiec61850.py, and shares no code with libiec61850.
"""

import asyncio
import json
import os
import select
import sys
from pathlib import Path

import iec61850
from iec61850 import FC, RcbWriteMask

LIFETIME_SECONDS = 60


async def connect(port: int, pki: Path | None) -> iec61850.IedConnection:
    if pki is None:
        return await iec61850.IedConnection.connect(f"127.0.0.1:{port}")
    files = [(pki / it).read_bytes() for it in ("ca.pem", "client.pem", "client.key")]
    return await iec61850.IedConnection.connect_tls(
        f"127.0.0.1:{port}", iec61850.TlsConfig(*files), "localhost"
    )


async def client(port: int, pki: Path | None) -> None:
    connection = await connect(port, pki)
    (device,) = await connection.get_server_directory()
    setting = f"{device}/GGIO1.SetPt1.setVal"
    await connection.write_int32(setting, FC.SP, 4711)
    described = await connection.get_variable_specification(
        f"{device}/GGIO1.IntIn1", FC.ST
    )
    members = await connection.get_data_set_directory(f"{device}/LLN0.Events")
    found = {
        "device": device,
        "nodes": sorted(await connection.get_logical_device_directory(device)),
        "members": [f"{it.object_ref}[{it.fc.name}]" for it in members.members],
        "attributes": len(described["components"]),
        "setting": await connection.read_int32(setting, FC.SP),
    }

    reasons, counts = set(), []

    def on_report(report: iec61850.ClientReport) -> None:
        reason = report.entries[0].reason
        flags = {
            "change": reason.data_change,
            "integrity": reason.integrity,
            "gi": reason.general_interrogation,
        }
        reasons.update(name for name, is_set in flags.items() if is_set)
        if reason.data_change:
            counts.append(report.entries[0].value)

    block = await connection.get_rcb_values(f"{device}/LLN0$RP$urcb02")
    await connection.install_report_handler(
        block.object_reference, on_report, rpt_id=block.rpt_id
    )
    block.trigger_options = iec61850.TriggerOptions(
        data_change=True, integrity=True, general_interrogation=True
    )
    block.integrity_period_ms, block.resv, block.rpt_ena = 50, True, True
    mask = RcbWriteMask.fields("resv", "trigger_options", "integrity_period", "rpt_ena")
    await connection.set_rcb_values(block, mask)
    await connection.trigger_gi(block.object_reference)
    async with asyncio.timeout(LIFETIME_SECONDS):
        while len(reasons) < 3 or len(counts) < 5:
            await connection.poll_reports(20)
    await connection.disconnect()

    found["reasons"] = sorted(reasons)
    found["steps"] = [later - counts[0] for later in counts[:5]]
    print(json.dumps(found), flush=True)


async def server(pki: Path | None) -> None:
    description = Path(__file__).with_name("peer.icd")
    ied = iec61850.IedServer.from_scl(description, ied_name="PEER")
    counter = "LD0/GGIO1.IntIn1.stVal"
    ied.bind("127.0.0.1:0")
    ied.add_dataset("LLN0$Events", [counter])
    ied.register_urcb(
        "LD0/LLN0.urcb01",
        dataset="LLN0$Events",
        rpt_id="urcb01",
        trg_ops=["data_changed", "gi"],
        opt_flds=["seq_num", "time_stamp", "reason", "data_set"],
    )
    if pki is not None:
        ied.with_tls(
            (pki / "server.pem").read_bytes(),
            (pki / "server.key").read_bytes(),
            client_ca_pem=(pki / "ca.pem").read_bytes(),
        )
    async with ied:
        print(str(ied.bound_addr).rsplit(":")[-1], flush=True)
        for count in range(LIFETIME_SECONDS * 50):
            if select.select([sys.stdin], [], [], 0)[0]:
                break
            ied.update_int32(counter, count)
            await asyncio.sleep(0.02)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["client", port, *pki]:
            asyncio.run(client(int(port), next(map(Path, pki), None)))
        case ["server", *pki]:
            asyncio.run(server(next(map(Path, pki), None)))
    # The package's threads can crash an interpreter that shuts down in the usual way.
    os._exit(0)
