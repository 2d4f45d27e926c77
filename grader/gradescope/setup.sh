#!/usr/bin/env bash
# Gradescope runs this once, as root, while it builds the image.
set -euo pipefail
source=$(cd "$(dirname "$0")" && pwd)
runtime=$(dirname "$source")/runtime
chmod 700 "$source"

if ! command -v g++ || ! python3 -m pip --version; then
  apt-get update -q
  DEBIAN_FRONTEND=noninteractive apt-get install -qy --no-install-recommends g++ libseccomp2 python3-pip
fi

# Student code runs as a user without rights, who must be able to read the compiler and Python.
umask 022
export UV_PYTHON_INSTALL_DIR=$runtime/python UV_NO_CACHE=1
python3 -m pip install -q --upgrade --target "$runtime/uv" 'uv>=0.14,<1'
# uv fetches this version of Python where the system has another, as Ubuntu 22.04 does.
"$runtime/uv/bin/uv" venv -q --clear --no-project --python "$(cat "$source/python-version")" "$runtime/venv"
"$runtime/uv/bin/uv" pip install -q --compile-bytecode --python "$runtime/venv" -r "$source/requirements.txt"
site=$("$runtime/venv/bin/python" -I -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cp -r --no-preserve=mode "$source/grader" "$site"

# A machine that cannot grade should fail now, and not in front of students.
"$runtime/venv/bin/python" -I -m grader.gradescope.run "$(dirname "$source")" --rehearse
