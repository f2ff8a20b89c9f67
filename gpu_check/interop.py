"""Step: Relite and PyTorch on the GPU in one process. Usage: MODEL IMAGE_SIZE"""

from __future__ import annotations

import sys

import relite
import torch

from gpu_check.findings import check
from gpu_check.generate import OUTPUT
from gpu_check.subject import Subject, require_pytorch_cuda, run

RUNS = 6


def keep_busy() -> None:
    """Holds the current stream up, so that work which fails to wait for it reads stale memory."""
    square = torch.ones(4096, 4096, device="cuda")
    for _ in range(8):
        square @ square


def check_streams(subject: Subject, model: relite.Model, name: str, passed: bool) -> None:
    """PyTorch makes each input and reads each output on a side stream."""
    side = torch.cuda.Stream()
    with check(name) as result, torch.cuda.stream(side):
        samples = [subject.sample() for _ in range(RUNS)]
        negated = [torch.from_numpy(-images).cuda() for images, _ in samples]
        outputs = []
        for images in negated:
            keep_busy()
            output = run(model, -images, stream=side if passed else None)
            outputs.append(torch.from_dlpack(output).clone())
        for output, (_, expected) in zip(outputs, samples):
            result.close(output.cpu().numpy(), expected)


def check_tensors(subject: Subject) -> None:
    model = subject.on_gpu()
    check_streams(subject, model, "the caller's side stream", passed=True)
    check_streams(subject, model, "the context's own stream", passed=False)
    images, expected = subject.sample()
    on_gpu = torch.from_numpy(images).cuda()
    with check("a consumer on another stream") as result:
        side = torch.cuda.Stream()
        with torch.cuda.stream(side):
            run(model, torch.zeros_like(on_gpu), stream=side)
            keep_busy()
            output = run(model, on_gpu, stream=side)
        result.close(torch.from_dlpack(output).cpu().numpy(), expected)
    with check("channels_last in, and an unaligned view out") as result:
        target = torch.zeros(1, expected.shape[1] + 1, device="cuda")[:, 1:]
        strided = on_gpu.contiguous(memory_format=torch.channels_last)
        run(model, strided, out={OUTPUT: target}, stream=torch.cuda.current_stream())
        result.close(target.cpu().numpy(), expected)
    with check("pinned input") as result:
        result.close(run(model, torch.from_numpy(images).pin_memory()), expected)


def main(name: str, image_size: str) -> None:
    require_pytorch_cuda()
    subject = Subject(name, int(image_size))
    with check("PyTorch's own cuDNN and cuBLAS") as result:
        torch.backends.cudnn.allow_tf32 = False
        images, expected = subject.sample()
        actual = subject.network.cuda()(torch.from_numpy(images).cuda())
        result.close(actual.cpu().numpy(), expected)
    check_tensors(subject)


if __name__ == "__main__":
    main(*sys.argv[1:])
