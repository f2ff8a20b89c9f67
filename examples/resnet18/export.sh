#!/usr/bin/env bash
# Writes pretrained ResNet-18 to FOLDER as resnet18.mge and resnet18.onnx, with labels.txt.
set -euo pipefail

if [[ $# -ne 1 || $1 == -* ]]; then
  echo "usage: $0 FOLDER" >&2
  exit 2
fi
mkdir -p "$1"
folder=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$(dirname "$0")/../.."

peers=$(toolchain/ensure_env.sh toolchain/envs/peers.yml)
megengine=$(toolchain/ensure_env.sh toolchain/envs/megengine.yml)

"$peers/bin/python" -m examples.resnet18.pretrained "$folder" "$scratch/network.npz"
# MegEngine complains at length about a missing GPU, so its output is shown only on failure.
if ! "$megengine/bin/python" -m bench.convert.to_megengine \
  "$scratch/network.npz" "$folder/resnet18.mge" >"$scratch/log" 2>&1; then
  cat "$scratch/log" >&2
  exit 1
fi
echo "Wrote resnet18.mge, resnet18.onnx and labels.txt to $folder"
