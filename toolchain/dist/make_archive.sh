#!/usr/bin/env bash
# Writes a reproducible archive of a tree that can be moved anywhere.
# Usage: make_archive.sh ARCHIVE PATCHELF FOLDER/ FILE... [FOLDER/ FILE...]...
set -euo pipefail

archive=$1 patchelf=$2
shift 2
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

for argument; do
  if [[ $argument == */ ]]; then
    folder=$tree/$argument
  else
    install -D --mode=644 --target-directory="$folder" "$argument"
  fi
done

# Bazel's run paths point into its own output tree.
for program in "$tree"/bin/*; do
  "$patchelf" --set-rpath "\$ORIGIN/../lib" "$program"
  chmod 755 "$program"
done
for library in "$tree"/lib/liblite_*; do "$patchelf" --set-rpath "\$ORIGIN/." "$library"; done
chmod 755 "$tree"/lib/*.so*
ln -s librelite.so.1 "$tree/lib/librelite.so"

(cd "$tree" && tar --create --sort=name --mtime=2020-01-01Z --owner=0 --group=0 --numeric-owner \
  --mode=go=rX -- *) >"$archive"
