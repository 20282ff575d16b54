# Comes before each test's script. $BOARD, $PREFIX and $BUILT are set.
set -euo pipefail
export PATH=$PREFIX/bin:$BUILT:$BOARD/tools/usr/bin:/usr/bin HOME=/run TMPDIR=/run XDG_RUNTIME_DIR=/run
# Compiling shaders takes most of a run.
export GALLIVM_PERF=nopt
trap 'echo "@@exit $?"; "$BOARD/tools/bin/busybox" poweroff -f' EXIT
stty -echo
ln -s /proc/self/fd /dev/fd
cd /run/out

load() {
    "$BOARD/tools/bin/modprobe" -a -d "$BOARD/kernel" "$@"
}

# Replaces the GPU with one that has this driver's name.
gpu() {
    load gpu-sched
    [ ! -d /sys/module/timer_gpu ] || "$BOARD/tools/bin/busybox" rmmod timer_gpu
    "$BOARD/tools/bin/busybox" insmod "$BOARD/timer-gpu/timer_gpu.ko" driver="$1"
}

# Has the host do `screenshot NAME`, `blue X Y`, `press FINGER X Y`, `move FINGER X Y` or
# `release FINGER`, and waits for its answer.
host() {
    echo "@@$*"
    read -r answer
}

# Waits until a process has logged this many flips, or has ended.
await_flips() {
    while [ "$(grep -c '^flip' /run/flips)" -lt "$2" ]; do
        kill -0 "$1"
        sleep 0.5
    done
}

# Waits until the overlay's dark panel covers a pixel.
await_panel() {
    until host blue "$2" "$3" && [ "$answer" -lt 100 ]; do
        kill -0 "$1"
        sleep 0.5
    done
}
