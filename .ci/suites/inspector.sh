#!/usr/bin/env bash
# Playwright drives the installed inspector, and the console, in Debian's Chromium.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

command -v chromium >/dev/null || apt_install chromium
PATH="$(node_bin 24):$PATH"
[ -d test/interop/node_modules/playwright-core ] || npm --prefix test/interop ci
npm run test:interop -- inspector/ console/
