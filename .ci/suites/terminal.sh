#!/usr/bin/env bash
# The interactive chat, in a real terminal.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

apt_install tmux
PATH="$(node_bin 24):$PATH" npm run test:interop -- terminal/
