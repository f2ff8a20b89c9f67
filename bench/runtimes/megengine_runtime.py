"""MegEngine Lite with preprocessed weights, kernels chosen by profiling and a recorded run."""

from __future__ import annotations

from pathlib import Path

import megenginelite as lite

from bench.runtimes import Session
from bench.tensors import Tensors


def load(file: Path, inputs: Tensors, threads: int) -> Session:
    options = lite.LiteOptions()
    options.weight_preprocess = 1
    # Replays the recorded kernel calls, skipping the graph executor. Recording forbids the check.
    options.comp_node_seq_record_level = 1
    options.var_sanity_check_first_run = 0
    network = lite.LiteNetwork(lite.LiteConfig(option=options))
    network.enable_cpu_inplace_mode()  # The caller computes too, instead of waking a dispatcher.
    if threads > 1:
        network.threads_number = threads
    network.load(str(file))
    strategy = lite.LiteAlgoSelectStrategy
    network.set_network_algo_policy(strategy.LITE_ALGO_PROFILE | strategy.LITE_ALGO_OPTIMIZED)
    for name, x in inputs.items():
        tensor = network.get_io_tensor(name)
        tensor.layout = lite.LiteLayout(x.shape, x.dtype.type)
        tensor.set_data_by_copy(x)

    def infer() -> None:
        network.forward()
        network.wait()

    def outputs() -> Tensors:
        names = network.get_all_output_name()
        return {name: network.get_io_tensor(name).to_numpy() for name in names}

    return Session(lite.__version__, infer, outputs)
