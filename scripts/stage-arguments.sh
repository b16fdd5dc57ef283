# shellcheck shell=bash disable=SC2034
# Read by each stage script, which all take: DATA SRC TGT OUT [flags of the stage's command]
# DATA holds {train,valid,test}.{SRC,TGT}, plain or compressed.
set -euo pipefail

fail() { echo "${0##*/}: error: $*" >&2; exit 1; }

[[ $# -ge 4 ]] || fail "usage: ${0##*/} DATA SRC TGT OUT [flags]"
data=$1 src=$2 tgt=$3 out=$4
shift 4

scripts=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
command -v volt >/dev/null || PATH="$scripts/../.venv/bin:$PATH"
command -v volt >/dev/null || fail "the package is not installed; run scripts/setup.sh"
python=$(dirname "$(command -v volt)")/python
[[ -x $python ]] || python=python3

text_file() {
    local file
    for file in "$data/$1"{,.gz,.bz2,.xz,.zst}; do
        if [[ -f $file ]]; then echo "$file"; return; fi
    done
    fail "$data/$1: no such file, plain or compressed"
}

# A stage writes here first, so that a fault leaves its earlier output whole.
make_scratch() {
    mkdir -p -- "$out"
    scratch=$(mktemp -d "$out/.unfinished-XXXXXX")
    trap 'rm -rf -- "$scratch"' EXIT
}

is_trained() {
    local files=("$out"/checkpoints/*.pt)
    [[ -e ${files[0]} ]]
}

# flag_value FLAG ARGUMENT...: prints the last value that the arguments give the flag, if any.
flag_value() {
    local flag=$1 value=
    while shift && (($#)); do
        case $1 in "$flag") value=${2-} ;; "$flag"=*) value=${1#*=} ;; esac
    done
    echo "$value"
}

# setting NAME DEFAULT [new]: gives the variable NAME the value that OUT remembers, and refuses
# another. With "new", the environment may change it until a model has been trained.
setting() {
    local name=$1 kept=$2 given=${!1-}
    if [[ -f $out/settings/$name ]]; then kept=$(<"$out/settings/$name"); fi
    if [[ -n $given && $given != "$kept" ]] && { [[ ${3-} != new ]] || is_trained; }; then
        fail "$out was begun with $name=$kept, not $given; choose another OUT"
    fi
    printf -v "$name" %s "${given:-$kept}"
}

remember() {
    local name
    mkdir -p -- "$out/settings"
    for name; do echo "${!name}" >"$out/settings/$name"; done
}

# text_settings new|kept: sets TOKENIZER and LOWERCASE, and text_flags to their flags for volt prepare.
text_settings() {
    setting TOKENIZER none "$@"
    setting LOWERCASE no "$@"
    text_flags=()
    case $TOKENIZER in
        moses) text_flags+=(--tokenize moses) ;;
        none) ;;
        *) fail "TOKENIZER must be moses or none, not $TOKENIZER" ;;
    esac
    case $LOWERCASE in
        yes) text_flags+=(--lowercase) ;;
        no) ;;
        *) fail "LOWERCASE must be yes or no, not $LOWERCASE" ;;
    esac
}

# recipe_setting new|kept: sets RECIPE. A trained folder that names none was trained with Adam.
recipe_setting() {
    if is_trained; then setting RECIPE stock "$@"; else setting RECIPE fast "$@"; fi
}

# The folder of the vocabulary that OUT/bin was written with.
model_vocabulary() {
    if [[ -d $out/bin/vocab ]]; then echo "$out/bin/vocab"; else echo "$out/vocab"; fi
}

AVERAGE=${AVERAGE:-0} RANKS=${RANKS:-1}
[[ $AVERAGE =~ ^(0|[1-9][0-9]*)$ ]] || fail "AVERAGE must be a number of checkpoints, not $AVERAGE"
[[ $RANKS =~ ^[1-9][0-9]*$ ]] || fail "RANKS must be a number of processes, not $RANKS"
