#!/usr/bin/env bash
# Tries the container back end with rootless Podman.  usage: containers.sh PRAXIS [RUNTIME]
# Run it as an ordinary user, who for gVisor needs subordinate ids.
# It needs no registry: the image is made from the system's Python.
set -uo pipefail
praxis=$(realpath "$1")
scratch=$(mktemp -d)
export HOME=$scratch/home PRAXIS_HOME=$scratch/praxis XDG_RUNTIME_DIR=$scratch/run
mkdir -p "$HOME/.config/containers" "$PRAXIS_HOME" "$XDG_RUNTIME_DIR" "$scratch/project"
trap 'cd /; podman system reset --force > /dev/null; rm -rf "$scratch"' EXIT
cd "$scratch/project" || exit 2

printf '[storage]\ndriver = "vfs"\n[storage.options.vfs]\nignore_chown_errors = "true"\n' \
    > "$HOME/.config/containers/storage.conf"
printf '[engine]\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n' > "$HOME/.config/containers/containers.conf"
library=$(/usr/bin/python3 -c 'import os; print(os.path.dirname(os.__file__))')
mapfile -t shared < <(ldd /usr/bin/python3 "$praxis" | grep -o '/lib[^ ]*' | sort -u)
tar -ch --exclude='config-*' --exclude=test /usr/bin/python3 "$library" "${shared[@]}" 2> /dev/null |
    podman import --quiet --change ENV=PATH=/usr/bin - localhost/python > /dev/null
cat > "$PRAXIS_HOME/config.yaml" <<YAML
repl:
  isolation: container
  memory_mb: 128
  container: {engine: podman, image: localhost/python, runtime: ${2:-null}}
YAML
echo 'ERROR one' > 'a, "b".log'
echo private > other.txt

failures=0
expect() {
    local wanted=$1 got
    shift
    got=$("$praxis" exec --context 'a, "b".log' "$@" 2>&1)
    if [[ $got == *"$wanted"* ]]; then echo "ok: $wanted"; else echo "FAILED: $wanted: $got"; failures=1; fi
}
expect "(1, 'ERROR one" -c 'ctx.count("ERROR"), open(ctx.path).read()'
expect 'count: 1' --lang js -c '"count: " + ctx.count("ERROR")'
expect FileNotFoundError -c "open('$PWD/other.txt')"
expect Read-only -c 'open(ctx.path, "a")'
expect "['lo']" -c 'import socket; [name for _, name in socket.if_nameindex()]'
expect $'CapEff:\t0000000000000000' -c 'print(open("/proc/self/status").read())'
expect 'out of memory' -c 'len(bytearray(1 << 29))'
expect 'timed out' --timeout 0.5 -c 'sum(range(10**11))'
[ -z "$(podman ps --all --quiet)" ] && echo 'ok: no container is left' || failures=1
exit $failures
