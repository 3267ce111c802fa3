#!/bin/sh
# Usage: make_env.sh PYTHON FOLDER. Makes a virtual environment with the pinned torch in it.
set -eu
TORCH=torch==2.13.0
"$1" -c 'import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, 13))' || {
    echo "dal needs Python 3.11 to 3.13. Name one, as in: make demo PYTHON=python3.12" >&2
    exit 2
}
"$1" -m venv "$2"
if [ "$(uname)" = Linux ] && ! nvidia-smi >/dev/null 2>&1; then
    # With no GPU, spare the gigabytes of CUDA, if the CPU build can be had.
    "$2/bin/pip" install -q --retries 0 --timeout 10 "$TORCH" \
        --index-url https://download.pytorch.org/whl/cpu 2>/dev/null && exit
fi
"$2/bin/pip" install -q "$TORCH"
