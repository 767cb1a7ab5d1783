#!/usr/bin/env bash
# The interactive chat, in a real terminal.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

apt_install tmux
node24="$(node_bin 24)"
PATH="$node24:$PATH" npm run test:interop -- terminal/
