"""Prints an app's FPS and GPU load once a period. It needs none of Tilescope's Rust.

flatc --python -o /tmp/generated schema/tilescope.fbs
PYTHONPATH=/tmp/generated python3 examples/python/watch.py PORT [HOST [TOKEN_FILE]]
"""

import socket
import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from math import isfinite
from pathlib import Path
from typing import Any
from zlib import crc32

from flatbuffers import Builder  # type: ignore
from tilescope import Hello, Message, Role  # type: ignore


def sealed(fields: bytes) -> bytes:
    return fields + struct.pack("<I", crc32(fields))


def header_of(payload: bytes) -> bytes:
    return sealed(b"\xffMSG" + struct.pack("<II", len(payload), crc32(payload)))


def hello(token: str) -> bytes:
    out = Builder(0)
    text = out.CreateString(token)
    Hello.Start(out)
    Hello.AddToken(out, text)
    greeting = Hello.End(out)
    Message.Start(out)
    Message.AddHello(out, greeting)
    out.Finish(Message.End(out))
    return sealed(b"TILESCOP\1\0\0\0") + header_of(out.Output()) + bytes(out.Output())


def batches(port: str, host: str = "127.0.0.1", token_file: str = "") -> Iterator[Any]:
    link = socket.create_connection((host, int(port)))
    link.sendall(
        hello(Path(token_file).read_text("utf-8-sig").strip() if token_file else "")
    )
    stream = link.makefile("rb")
    if not stream.read(16).startswith(b"TILESCOP\1\0"):
        sys.exit("this is not version 1 of Tilescope's format")
    while len(header := stream.read(16)) == 16:
        payload = stream.read(min(struct.unpack_from("<I", header, 4)[0], 32 << 20))
        if header != header_of(payload):
            sys.exit("a message is damaged")
        message = Message.Message.GetRootAs(payload)
        if message.Reply() and message.Reply().Error():
            sys.exit(repr(message.Reply().Error().decode()))
        if message.Batch():
            yield message.Batch()


def main() -> None:
    app_pid, loads = 0, {}
    for batch in batches(*sys.argv[1:]):
        for definition in map(batch.Definitions, range(batch.DefinitionsLength())):
            if origin := definition.Origin():
                app_pid = origin.Pid()
            if (counter := definition.Counter()) and counter.Role() == Role.Role.Load:
                whose = "app" if counter.PerProcess() else "device"
                loads[counter.Id()] = f"{whose} {counter.Name().decode()}"
        surfaces = defaultdict(list)
        for frame in map(batch.Frames, range(batch.FramesLength())):
            if frame.DurationNs():
                surfaces[frame.Surface()].append(frame.DurationNs())
        figures = [
            f"{1e9 * len(times) / sum(times):.1f} FPS" for times in surfaces.values()
        ]
        for it in map(batch.Samples, range(batch.SamplesLength())):
            if (
                it.Counter() in loads
                and it.Pid() in (0, app_pid)
                and isfinite(it.Mean())
            ):
                figures.append(f"{loads[it.Counter()]} {it.Mean():.1f} %")
        if figures:
            print(", ".join(figures), flush=True)


if __name__ == "__main__":
    main()
