"""Other people's programs, each set up so that the right verdict is known beforehand."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

SCENE = Path(__file__).with_name("scene.qml")

Trouble = Literal["none", "slow file", "slow terminal", "bursts", "steady neighbour"]


@dataclass(frozen=True)
class Situation:
    name: str
    # Words for a shell-like split. {fifo} is the slow file.
    command: str
    # A `bound`, or "idle" for rests with no hitch, or "hitch:" and the costliest group's cause.
    truth: str
    trouble: Trouble = "none"
    environment: dict[str, str] = field(default_factory=dict)
    is_wayland: bool = False
    seconds: float = 7
    # Written under a new home folder.
    files: dict[str, str] = field(default_factory=dict)


def glmark(size: str, scene: str, program: str = "glmark2-es2") -> str:
    return f"{program} -s {size} -b {scene}:duration=30"


def qml(
    name: str, scene: str, truth: str, loop: str, trouble: Trouble = "none"
) -> Situation:
    command = f"/usr/lib/qt6/bin/qml {SCENE} -- {{fifo}} {scene}"
    return Situation(
        name, command, truth, trouble, {"QSG_RENDER_LOOP": loop}, seconds=9
    )


def mpv(size: str, rate: int, flags: str = "", context: str = "x11egl") -> str:
    source = f"av://lavfi:testsrc=size=320x180:rate={rate}"
    return f"mpv --no-config --quiet --vo=gpu --gpu-sw --gpu-context={context} --geometry={size} {flags} {source}"


def neverball(
    name: str, truth: str, size: tuple[int, int], trouble: Trouble = "none"
) -> Situation:
    settings = f"width {size[0]}\nheight {size[1]}\nfullscreen 0\nnice 0\nstats 1\nreflection 0\nshadow 0\n"
    files = {".neverball/neverballrc": settings}
    return Situation(
        name, "stdbuf -oL /usr/games/neverball", truth, trouble, seconds=9, files=files
    )


HEAVY_VERTICES = "loop:vertex-steps=200:fragment-steps=0:grid-size=128"

# The verdicts were worked on with these in view.
TUNED = [
    Situation("glmark2 terrain", glmark("800x600", "terrain"), "renderer", seconds=12),
    Situation(
        "glmark2 blur", glmark("800x600", "desktop:effect=blur:windows=4"), "renderer"
    ),
    Situation("glmark2 large texture", glmark("1600x1000", "texture"), "renderer"),
    Situation("glmark2 jellyfish, large", glmark("1600x1000", "jellyfish"), "renderer"),
    Situation("glmark2 vertex loops", glmark("160x120", HEAVY_VERTICES), "tiler"),
    Situation(
        "glmark2 dense mesh", glmark("160x120", "bump:bump-render=high-poly"), "tiler"
    ),
    Situation(
        "glmark2 large, busy machine",
        glmark("1600x1000", "effect2d"),
        "renderer",
        "steady neighbour",
    ),
    Situation(
        "glmark2, neighbour's bursts",
        glmark("320x240", "build"),
        "hitch:preempted",
        "bursts",
    ),
    qml("Qt Quick on a timer", "turns", "paced", "threaded"),
    qml("Qt Quick rests", "rests", "idle", "threaded"),
    qml("Qt Quick rests, one thread", "rests", "idle", "basic"),
    qml("Qt Quick GUI thread computes", "computes", "hitch:cpu", "threaded"),
    qml(
        "Qt Quick computes after a rest", "rests-then-computes", "hitch:cpu", "threaded"
    ),
    qml("Qt Quick slow file", "slow-file", "hitch:blocked", "threaded", "slow file"),
    qml("Qt Quick slow logic", "slow-logic", "cpu", "threaded"),
    qml("Qt Quick overdraw", "fill", "renderer", "threaded"),
    Situation("mpv at 24 FPS", mpv("320x180", 24), "paced"),
    Situation(
        "mpv at 30 FPS, busy machine", mpv("320x180", 30), "paced", "steady neighbour"
    ),
    Situation("mpv untimed, large", mpv("1600x900", 60, "--untimed"), "renderer"),
    Situation("GTK 4 spinner", "gtk4-demo --run=spinner", "paced", is_wayland=True),
    Situation(
        "GTK 4 blinking cursor",
        "gtk4-demo --run=search_entry2",
        "idle",
        is_wayland=True,
    ),
    Situation("weston-simple-egl", "weston-simple-egl", "paced", is_wayland=True),
    neverball("Neverball, large", "renderer", (1600, 1000)),
    neverball("Neverball, slow terminal", "hitch:blocked", (320, 240), "slow terminal"),
]

# These were scored only after that.
HELD_OUT = [
    Situation(
        "glmark2 refract, large",
        glmark("1600x1000", "refract:model=cat"),
        "renderer",
        seconds=10,
    ),
    Situation(
        "glmark2 vertex functions",
        glmark("160x120", "function:vertex-steps=40:fragment-steps=0:grid-size=128"),
        "tiler",
    ),
    Situation(
        "glmark2 on Wayland, large",
        glmark("1600x1000", "shading:shading=phong", "glmark2-es2-wayland"),
        "renderer",
        is_wayland=True,
    ),
    Situation("es2gears on Wayland", "es2gears_wayland", "paced", is_wayland=True),
    Situation(
        "es2gears, slow terminal",
        "stdbuf -oL es2gears_x11",
        "hitch:blocked",
        "slow terminal",
        seconds=13,
    ),
    qml("Qt Quick clock", "clock", "idle", "threaded"),
    qml("Qt Quick computes, one thread", "computes", "hitch:cpu", "basic"),
    qml(
        "Qt Quick on a timer, busy machine",
        "turns",
        "paced",
        "basic",
        "steady neighbour",
    ),
    Situation(
        "mpv at 17 FPS on Wayland",
        mpv("320x180", 17, context="wayland"),
        "paced",
        is_wayland=True,
    ),
    Situation(
        "GTK 4 spinner, neighbour's bursts",
        "gtk4-demo --run=spinner",
        "hitch:preempted",
        "bursts",
        is_wayland=True,
        seconds=9,
    ),
    Situation(
        "Chromium B.S.U. at its cap",
        "/usr/games/chromium-bsu --window --noaudio --vidmode 0",
        "paced",
        seconds=9,
    ),
    Situation(
        "SuperTux, large",
        "/usr/games/supertux2 --window --geometry 1900x1100 --disable-sound --disable-music",
        "renderer",
        seconds=12,
    ),
]
