#!/usr/bin/env bash
# nvcc with its environment's host compiler. @cuda fills in the prefix.
prefix='%{prefix}'
exec "$prefix/bin/nvcc" --compiler-bindir "$prefix/bin/x86_64-conda-linux-gnu-g++" "$@"
