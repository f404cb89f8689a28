#!/bin/sh
# Usage: folders.sh ROOT
# Fails, and says where, if folders include each other, directly or by way of others, or if an
# include points against runtime -> solar -> einsum. A file's folder is its own directory.
set -eu
cd "$1"
includes=$(grep -rE '^ *# *include *"' einsum solar runtime) || exit 1

# Lines of "folder folder file header". A header that is not in the tree is generated.
edges=$(echo "$includes" | sed -E 's/:[^"]*"([^"]*)".*/ \1/' | while read -r file header; do
  [ -f "${file%/*}/$header" ] && header=$(realpath --relative-to=. "${file%/*}/$header")
  if [ -f "$header" ]; then echo "${file%/*} ${header%/*} $file $header"; fi
done)

status=0
echo "$edges" | awk '
  function layer(folder) { sub("/.*", "", folder); return rank[folder] }
  BEGIN { rank["einsum"] = 1; rank["solar"] = 2; rank["runtime"] = 3 }
  !layer($2) || layer($2) > layer($1) { print $3 " must not include " $4; failed = 1 }
  END { exit failed }' || status=1
echo "$edges" | cut -d' ' -f1,2 | sort -u | tsort >/dev/null || status=1
exit $status
