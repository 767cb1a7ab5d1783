#!/usr/bin/env bash
# The package as a user gets it: installed from the tarball and from git, outside the checkout.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

npm run test:package -- test/package/{install,consumer,manifest,optional-peers}.test.ts
