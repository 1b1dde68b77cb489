#!/bin/sh
# usage: embed.sh NAME FILE...
# Prints a C array that holds the files' bytes and a NUL.
set -eu
name=$1
shift
bytes=$(od -An -v -tu1 "$@")
echo "const unsigned char ${name}[] = {"
echo "$bytes" | sed 's/[0-9][0-9]*/&,/g'
echo "0};"
