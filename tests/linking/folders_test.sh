#!/bin/sh
# Holds folders.sh against small trees. Each argument of a case is "file:header that it includes".
set -eu
script=$(dirname "$0")/folders.sh
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

check() {
  root=$(mktemp -d -p "$scratch")
  mkdir -p "$root/einsum/a" "$root/einsum/b" "$root/einsum/c" "$root/solar" "$root/runtime"
  for folder in einsum/a einsum/b einsum/c solar runtime; do : >"$root/$folder/x.h"; done
  for include; do echo "#include \"${include#*:}\"" >>"$root/${include%:*}"; done
  sh "$script" "$root" 2>&1
}

refused() {
  expected=$1
  shift
  if output=$(check "$@"); then echo "not refused: $*" && exit 1; fi
  echo "$output" | grep -q "$expected" || { echo "$output" && exit 1; }
}

check runtime/x.c:solar/x.h solar/x.c:einsum/a/x.h einsum/a/x.c:einsum/b/x.h einsum/b/x.c:x.h \
  einsum/b/x.c:generated/x.inc
refused einsum/b einsum/a/x.c:einsum/b/x.h einsum/b/x.c:einsum/a/x.h
refused einsum/b einsum/a/x.c:einsum/b/x.h einsum/b/x.c:../a/x.h
refused einsum/c einsum/a/x.c:einsum/b/x.h einsum/b/x.c:einsum/c/x.h einsum/c/x.c:einsum/a/x.h
refused 'must not include solar/x.h' einsum/a/x.c:solar/x.h
refused 'must not include runtime/x.h' solar/x.c:runtime/x.h
