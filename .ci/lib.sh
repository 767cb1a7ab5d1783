# What .ci/run and its suites share: installing the programs that they need.
set -euo pipefail

TOOLS="${DECOTOOL_TOOLS:-$HOME/.cache/decotool-ci}"
export OPENAI_AGENTS_DISABLE_TRACING=1 LANGSMITH_TRACING=false LANGCHAIN_TRACING_V2=false

step() { printf '\n==> %s\n' "$*"; }

# apt_install PACKAGE...: installs the Debian packages that are missing.
apt_install() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq "$@" >/dev/null
}

# conda_install FOLDER SPEC PROGRAM: makes sure of $TOOLS/FOLDER/bin/PROGRAM, from conda-forge.
conda_install() {
  [ -x "$TOOLS/$1/bin/$3" ] && return
  command -v micromamba >/dev/null || {
    echo "micromamba is needed to install $2. See CONTRIBUTING.md." >&2
    return 1
  }
  micromamba create -q -y -p "$TOOLS/$1" -c conda-forge "$2" >&2
}

# node_bin MAJOR: prints the folder that holds that version of Node.
node_bin() {
  if [ "$(node -p 'parseInt(process.versions.node)')" = "$1" ]; then
    dirname "$(command -v node)"
  else
    conda_install "node$1" "nodejs=$1" node && echo "$TOOLS/node$1/bin"
  fi
}
