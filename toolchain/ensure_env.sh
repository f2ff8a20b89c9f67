#!/usr/bin/env bash
# Usage: ensure_env.sh FILE.yml
# Prints the prefix of the conda environment that FILE.yml describes, creating it when needed.
# A line "# platform: NAME" in the file asks for the packages of another platform.
set -euo pipefail

spec=$(realpath "$1")
cache=${RELITE_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/relite}
# The hash in the name gives every revision of the file an environment of its own.
prefix=$cache/envs/$(basename "$spec" .yml)-$(sha256sum <"$spec" | cut -c1-12)

create() {
  echo "Creating the environment of $1 in $prefix" >&2
  rm -rf "$prefix" # What an interrupted attempt left.
  local platform
  platform=$(sed -n 's/^# platform: //p' "$spec")
  [[ -z $platform ]] || export CONDA_SUBDIR=$platform CONDA_OVERRIDE_GLIBC=2.28
  if command -v micromamba >/dev/null; then
    micromamba create --quiet --yes --prefix "$prefix" --file "$spec"
  elif command -v mamba >/dev/null; then
    mamba env create --quiet --yes --prefix "$prefix" --file "$spec"
  elif command -v conda >/dev/null; then
    conda env create --quiet --yes --prefix "$prefix" --file "$spec"
  else
    echo "Relite needs micromamba, mamba or conda on PATH to install its toolchain." >&2
    echo "micromamba is one file: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  fi
  touch "$prefix/.complete"
}

mkdir -p "$cache/envs"
(
  flock 9
  [[ -e $prefix/.complete ]] || create "$1" >&2
) 9>"$prefix.lock"
echo "$prefix"
