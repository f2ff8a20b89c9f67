# What builds the CUDA plug-in. Bazel creates it when a target first needs @cuda.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - cuda-version=13.0
  - cuda-nvcc-impl=13.0.88
  - cuda-cuobjdump=13.0
  - cuda-cudart-dev=13.0.96
  - cuda-cudart-static=13.0.96
  # nvcc's host compiler, which it wants no newer than 15.
  - gxx_impl_linux-64=14.4.0
  - sysroot_linux-64=2.28
  # Only for their headers: the plug-in opens these libraries when it runs.
  - libcublas-dev=13.1.0.3
  - libcudnn-dev=9.17.0.29
