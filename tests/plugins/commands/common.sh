# Read by every stand-in. Each one works under $ROOT alone, and refuses arguments that it does not know.
set -eu
: "${ROOT:?}"
name=${0##*/}
echo "$name $*" >>"$ROOT/commands.log"

fail() {
    status=$1
    shift
    echo "$name: $*" >&2
    exit "$status"
}

unknown() {
    echo "$name $*" >>"$ROOT/unknown.log"
    fail 64 "the stand-in does not know: $*"
}
