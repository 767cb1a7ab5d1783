#!/usr/bin/env bash
# Playwright drives the chat example, with the real useChat, in Debian's Chromium.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

command -v chromium >/dev/null || apt_install chromium
node24="$(node_bin 24)"
PATH="$node24:$PATH"
npm --prefix examples/chat install --ignore-scripts --no-audit --no-fund
npm run test:interop -- chat-page/
npx tsc -p examples/chat
