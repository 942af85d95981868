#!/usr/bin/env bash
# Checks a project's reports with other people's tools: SARIF against its schema, TOON with the
# reference decoder, and the page in Chromium, of which it leaves pictures in OUT.
# usage: formats.sh PRAXIS PROJECT SARIF_SCHEMA ADVISORIES OUT
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
praxis=$1 project=$2 schema=$3 advisories=$4 out=$5
mkdir -p "$out" && cd "$out"
python3 -m venv venv && venv/bin/pip install -q jsonschema
npm install --silent --prefix . @toon-format/toon playwright-core
cp "$here/formats.mjs" .

for format in json toon sarif html; do
    (cd "$project" && "$praxis" review --format $format) > "review.$format" || [ $? = 1 ]
    (cd "$project" && "$praxis" deps --advisories "$advisories" --format $format) > "deps.$format" || [ $? = 1 ]
done
venv/bin/python -W ignore -m jsonschema -i review.sarif -i deps.sarif "$schema" && echo "SARIF is valid"
node formats.mjs "$(command -v chromium)"
