# Everything that builds, lints and tests Relite. ./dev creates it on first use.
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Toolchain
  - bazel=7.7.1
  - clangxx=21.1.8
  - compiler-rt=21.1.8
  - lld=21.1.8
  - sysroot_linux-64=2.28
  - libstdcxx-devel_linux-64=16.2.0
  - patchelf=0.19.2
  # Libraries
  - cli11=2.7.2
  - dlpack=1.3
  - eigen=5.0.1
  - flatbuffers=25.12.19
  - fmt=12.1.0
  - gtest=1.18.0
  - libhwy=1.4.0
  - libjpeg-turbo=3.2.0
  - libpng=1.6.59
  - libprotobuf=6.33.5
  - mbedtls=3.6.3.1
  - nlohmann_json=3.12.0
  - spdlog=1.17.0
  - xxhash=0.8.3
  - zlib=1.3.2
  # Linters
  - buildifier=8.5.1
  - clang-tools=21.1.8
  - mypy=1.20.0
  - ruff=0.16.9
  - shellcheck=0.11.0
  # Python binding and tests
  - python=3.12
  - numpy=2.5.4
  - pytest=9.1.1
  - pip
  - pip:
      - onnx==1.22.0
      - onnxruntime==1.32.0
      - pillow==13.0.0
