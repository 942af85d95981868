# shellcheck shell=bash
# Installs the linters, and the real test runners that the tests drive. Sourced from the root.

tools=$PWD/target/tools
export PATH=$tools/venv/bin:$tools/bin:$PATH
mkdir -p "$tools/bin"

has() { command -v "$1" > /dev/null; }

# Runs a command unless it has already succeeded with this version of a file.
once_for() {
    local file=$1 stamp
    stamp=$tools/$(basename "$file").installed
    shift
    cmp -s "$file" "$stamp" || { "$@" && cp "$file" "$stamp"; }
}

missing=()
has go || missing+=(golang-go)
has node && has npm || missing+=(nodejs npm)
has make || missing+=(make)
[ "$(uname)" != Linux ] || has bwrap || missing+=(bubblewrap)
python3 -c 'import ensurepip' 2> /dev/null || missing+=(python3-venv)
if [ ${#missing[@]} -gt 0 ]; then
    has apt-get || { echo "Install these, then run again: ${missing[*]}" >&2; exit 2; }
    as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}"
fi

cargo clippy --version > /dev/null 2>&1 && cargo fmt --version > /dev/null 2>&1 || rustup component add clippy rustfmt
has cargo-nextest || cargo install --locked --root "$tools" cargo-nextest --version 0.9.143
[ -x "$tools/venv/bin/pip" ] || { rm -f "$tools/requirements.txt.installed" && python3 -m venv "$tools/venv"; }
once_for scripts/requirements.txt "$tools/venv/bin/pip" install --quiet -r scripts/requirements.txt
[ -d node_modules ] || rm -f "$tools/package-lock.json.installed"
once_for package-lock.json npm ci --no-audit --no-fund --ignore-scripts --loglevel=error
