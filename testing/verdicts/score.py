"""Runs each situation under `tilescope run`, and scores the verdict. `unknown` counts as wrong."""

import argparse
import contextlib
import fcntl
import json
import os
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from situations import HELD_OUT, TUNED, Situation

LEAST_SHARE = 0.95
DELAY_S = 0.3
# A picture of one pixel.
PICTURE = b"P3 1 1 255 0 0 0\n"
BURSTS = "import time\nwhile True:\n time.sleep(1.5 - time.time() % 1.5)\n while time.time() % 1.5 < 0.2: pass"


@contextlib.contextmanager
def running(command: list[str], **options: Any) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(command, **options)
    try:
        yield process
    finally:
        process.send_signal(signal.SIGTERM)
        try:
            process.wait(3)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def in_background(work: Callable[[], None]) -> None:
    def until_closed() -> None:
        with contextlib.suppress(OSError):
            work()

    threading.Thread(target=until_closed, daemon=True).start()


def feed_slowly(fifo: Path) -> None:
    while True:
        with contextlib.suppress(BrokenPipeError), fifo.open("wb", buffering=0) as pipe:
            time.sleep(DELAY_S)
            pipe.write(PICTURE)
        time.sleep(DELAY_S)


def slow_terminal(stack: contextlib.ExitStack) -> int:
    """A pipe that is always full, so that each line waits for its reader."""
    reader, writer = os.pipe()
    size_bytes = fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    stack.callback(os.close, writer)

    filler = os.open(f"/proc/self/fd/{writer}", os.O_WRONLY | os.O_NONBLOCK)
    stack.callback(os.close, filler)
    stack.callback(os.close, reader)
    has_ended = threading.Event()
    stack.callback(has_ended.set)

    def keep_full() -> None:
        while not has_ended.wait(0.02):
            with contextlib.suppress(BlockingIOError):
                while os.write(filler, b"."):
                    pass
            if not has_ended.wait(2 * DELAY_S):
                os.read(reader, size_bytes)

    in_background(keep_full)
    return writer


def display(
    stack: contextlib.ExitStack, is_wayland: bool, home: Path, log: IO[bytes]
) -> dict[str, str]:
    if is_wayland:
        flags = "--backend=headless-backend.so --socket=wayland --width=1920 --height=1200 --no-config"
        environment = {**os.environ, "XDG_RUNTIME_DIR": str(home)}
        stack.enter_context(
            running(["weston", *flags.split()], env=environment, stderr=log)
        )
        while not (home / "wayland").exists():
            time.sleep(0.1)
        return {"WAYLAND_DISPLAY": "wayland"}
    command = [
        "Xvfb",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "1920x1200x24",
    ]
    server = stack.enter_context(running(command, stdout=subprocess.PIPE, stderr=log))
    assert server.stdout
    return {"DISPLAY": ":" + server.stdout.readline().decode().strip()}


def record(tilescope: str, situation: Situation, capture: Path) -> None:
    capture.unlink(missing_ok=True)
    with contextlib.ExitStack() as stack:
        home = Path(
            stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        )
        log = stack.enter_context(capture.with_suffix(".log").open("wb"))
        for name, text in situation.files.items():
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).write_text(text)
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "TILESCOPE": f"record={capture}",
            "QT_XCB_GL_INTEGRATION": "xcb_egl",
            "SDL_VIDEO_X11_FORCE_EGL": "1",
            "SDL_AUDIODRIVER": "dummy",
            "GSK_RENDERER": "gl",
            **display(stack, situation.is_wayland, home, log),
            **situation.environment,
        }
        fifo = home / "cover.ppm"
        command = [
            tilescope,
            "run",
            "--",
            *shlex.split(situation.command.format(fifo=fifo)),
        ]
        output: int | IO[bytes] = log
        cores = os.cpu_count() or 1
        match situation.trouble:
            case "slow file":
                os.mkfifo(fifo)
                in_background(lambda: feed_slowly(fifo))
            case "slow terminal":
                output = slow_terminal(stack)
            case "bursts":
                command = ["nice", "-n", "19", *command]
                for _ in range(2 * cores):
                    stack.enter_context(running([sys.executable, "-c", BURSTS]))
            case "steady neighbour":
                for _ in range(cores):
                    stack.enter_context(
                        running([sys.executable, "-c", "while True: pass"])
                    )
        with running(command, env=environment, stdout=output, stderr=log, cwd=home):
            time.sleep(situation.seconds)


def verdict(summary: dict[str, Any], truth: str) -> str:
    """In the terms of the truth."""
    hitches = summary["hitches"]
    if truth.startswith("hitch:"):
        return "hitch:" + (hitches[0]["cause"] if hitches else "none")
    if truth == "idle":
        is_idle = summary["idle_seconds"] > summary["seconds"] / 3
        return (
            f"hitch:{hitches[0]['cause']}"
            if hitches
            else "idle"
            if is_idle
            else "not idle"
        )
    return str(summary["bound"])


def score(arguments: argparse.Namespace, situation: Situation) -> bool:
    name = "".join(letter if letter.isalnum() else "-" for letter in situation.name)
    capture = arguments.captures.resolve() / f"{name}.tsc"
    if not arguments.replay:
        record(arguments.tilescope, situation, capture)
    report = subprocess.run(
        [arguments.tilescope, "report", "--json", capture],
        capture_output=True,
        check=False,
    )
    summary = json.loads(report.stdout) if report.returncode == 0 else None
    found = verdict(summary, situation.truth) if summary else "no frames"
    fps = f"{summary['fps'] or 0:.0f}" if summary else "-"
    result = "right" if found == situation.truth else f"WRONG: {found}"
    print(
        f"{situation.name:36} {fps:>5} FPS  {situation.truth:16} {result}", flush=True
    )
    return found == situation.truth


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tilescope", type=os.path.abspath)
    parser.add_argument(
        "captures", type=Path, help="a folder for the captures and logs"
    )
    parser.add_argument(
        "only", nargs="?", default="", help="text in the names of the situations to run"
    )
    parser.add_argument(
        "--tuned", action="store_true", help="leave out the held-out situations"
    )
    parser.add_argument(
        "--replay", action="store_true", help="score the captures of the last run"
    )
    arguments = parser.parse_args()
    arguments.captures.mkdir(parents=True, exist_ok=True)
    results: list[bool] = []
    for title, situations in [
        ("Tuned on", TUNED),
        ("Held out", [] if arguments.tuned else HELD_OUT),
    ]:
        own = [score(arguments, it) for it in situations if arguments.only in it.name]
        print(f"{title}: {sum(own)} of {len(own)} right\n")
        results += own
    print(f"All: {sum(results)} of {len(results)} right")
    return 0 if results and sum(results) >= LEAST_SHARE * len(results) else 1


if __name__ == "__main__":
    sys.exit(main())
