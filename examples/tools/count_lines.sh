#!/bin/sh
# The arguments arrive as one line of JSON. The schema has already held the extension to letters and digits.
set -eu
extension=$(sed 's/.*"extension":"\([A-Za-z0-9]*\)".*/\1/')
lines=$(find . -name .git -prune -o -type f -name "*.$extension" -exec cat {} + | wc -l)
echo "$((lines)) lines in *.$extension files"
