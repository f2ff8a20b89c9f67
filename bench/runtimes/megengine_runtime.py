"""MegEngine Lite with preprocessed weights, kernels chosen by profiling and a recorded run.

All three cost time or memory at the start, so it runs without them where the start is measured.
"""

from __future__ import annotations

from pathlib import Path

import megenginelite as lite

from bench.runtimes import Bound, Job, Session
from bench.tensors import Tensors

VERSION = lite.__version__


def load(job: Job, inputs: Tensors) -> Session:
    options = lite.LiteOptions()
    options.var_sanity_check_first_run = 0
    if not job.start_only:
        options.weight_preprocess = 1
        options.comp_node_seq_record_level = 1  # Replays kernel calls, skipping the executor.
    if job.tuning_cache:
        lite.LiteGlobal.set_persistent_cache(job.tuning_cache)
    network = lite.LiteNetwork(lite.LiteConfig(option=options))
    network.enable_cpu_inplace_mode()  # The caller computes too, instead of waking a dispatcher.
    if job.threads > 1:
        network.threads_number = job.threads
    network.load(job.file)
    # Some operators have only a reference kernel, which this policy would forbid.
    if not job.start_only and not job.single_operator:
        strategy = lite.LiteAlgoSelectStrategy
        network.set_network_algo_policy(strategy.LITE_ALGO_PROFILE | strategy.LITE_ALGO_OPTIMIZED)

    def infer() -> None:
        network.forward()
        network.wait()

    def outputs() -> Tensors:
        names = network.get_all_output_name()
        return {name: network.get_io_tensor(name).to_numpy() for name in names}

    def run(inputs: Tensors) -> Tensors:
        for name, x in inputs.items():
            tensor = network.get_io_tensor(name)
            tensor.layout = lite.LiteLayout(x.shape, x.dtype.type)
            tensor.set_data_by_copy(x)
        infer()
        return outputs()

    def bind(inputs: Tensors) -> Bound:
        run(inputs)
        if job.tuning_cache:
            draft = Path(f"{job.tuning_cache}.draft")
            lite.LiteGlobal.dump_persistent_cache(str(draft))
            draft.replace(job.tuning_cache)
        return Bound(infer, outputs)

    return Session(run, bind)
