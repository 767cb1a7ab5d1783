#!/usr/bin/env bash
# Public declarations and recorded traffic. CONTRIBUTING.md says where the data comes from.
cd "$(dirname "$0")/../.."
source .ci/lib.sh

data="${PUBLIC_DATA:-../shared/data}"
if [ -d "$data" ]; then
  npm run test:public -- "$data"
else
  echo "Skipped: there is no public data in $data."
fi
