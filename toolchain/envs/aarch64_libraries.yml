# The libraries that AArch64 binaries link. Their headers are those of environment.yml, so the
# versions must be the same.
# platform: linux-aarch64
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libjpeg-turbo=3.2.0
  - libpng=1.6.59
  - libprotobuf=6.33.5
  - zlib=1.3.2
