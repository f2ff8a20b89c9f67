# __SKIP_WORKSPACE_SUFFIX__
# The line above drops Bazel's default downloads: every dependency comes from a conda environment.
workspace(name = "relite")

load("@bazel_tools//tools/osx:xcode_configure.bzl", "xcode_configure")
load("//toolchain:aarch64_environment.bzl", "aarch64_environment")
load("//toolchain:cuda_environment.bzl", "cuda_environment")
load("//toolchain:environment.bzl", "environment")

local_repository(
    name = "platforms",
    path = __embedded_dir__ + "/platforms",
)

# Bazel's C++ rules refer to this repository on every system.
xcode_configure("@bazel_tools//tools/osx:xcode_locator.m")

environment(name = "env")

cuda_environment(name = "cuda")

aarch64_environment(name = "aarch64")

register_toolchains("@env//:toolchain")
