"""Checks the CUDA backend on a machine that has a GPU and no checkout. `pack` builds the folder."""
