"""A segmentation network, an LSTM tagger and a transformer block, of small widths."""

import megengine as mge
import megengine.functional as F
import megengine.module as M
import numpy as np
from dumping import AS_TRACED, FUSED, normal, rng, write


def convolution(inputs, outputs, size=3, stride=1, dilation=1):
    padding = dilation * (size // 2)
    norm = M.BatchNorm2d(outputs)
    norm.running_mean[...] = normal(1, outputs, 1, 1) / 4
    norm.running_var[...] = np.exp(normal(1, outputs, 1, 1) / 4)
    norm.bias[...] = normal(1, outputs, 1, 1) / 4
    conv = M.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return M.Sequential(conv, norm, M.ReLU())


class Segmenter(M.Module):
    """DeepLabV3+, with a transposed convolution as its last step."""

    def __init__(self):
        super().__init__()
        self.stem = convolution(3, 8, stride=2)
        self.down = M.Sequential(M.MaxPool2d(3, 2, 1), convolution(8, 16))
        self.residual = M.Sequential(convolution(16, 8, 1), convolution(8, 16, dilation=2))
        self.pyramid = [convolution(16, 4, 1), *(convolution(16, 4, dilation=d) for d in (2, 5))]
        self.context = convolution(16, 4, 1)
        self.merge = convolution(16, 8, 1)
        self.decode = convolution(16, 8)
        self.classify = M.ConvTranspose2d(8, 4, 4, 2, 1)

    def forward(self, image):
        fine = self.stem(image)
        coarse = self.down(fine)
        coarse = coarse + self.residual(coarse)
        branches = [branch(coarse) for branch in self.pyramid]
        context = self.context(F.adaptive_avg_pool2d(coarse, 1))
        merged = self.merge(F.concat([*branches, F.broadcast_to(context, branches[0].shape)], 1))
        enlarged = F.vision.interpolate(merged, fine.shape[2:], align_corners=False)
        scores = self.classify(self.decode(F.concat([enlarged, fine], 1)))
        return {"probabilities": F.softmax(scores, 1), "classes": F.argmax(scores, 1)}


class Tagger(M.Module):
    def __init__(self):
        super().__init__()
        self.embedding = M.Embedding(30, 12)
        self.lstm = M.LSTM(12, 16, 2, batch_first=True, bidirectional=True)
        self.tag = M.Linear(32, 7)

    def forward(self, tokens):
        y, (hidden, cell) = self.lstm(self.embedding(tokens))
        return {"tags": F.logsoftmax(self.tag(y), 2), "hidden": hidden, "cell": cell}


class DecoderBlock(M.Module):
    """One attention is spelled out, as before MegEngine 1.12, and the other is one operator."""

    def __init__(self, width=24, heads=3):
        super().__init__()
        self.heads, self.size = heads, width // heads
        self.norms = [M.LayerNorm(width) for _ in range(3)]
        for norm in self.norms:
            norm.weight[...], norm.bias[...] = 1 + normal(width) / 4, normal(width) / 4
        self.qkv, self.mix = M.Linear(width, 3 * width), M.Linear(width, width)
        self.cross = M.MultiHeadAttention(width, heads)
        self.cross.io_weight_bias = mge.Parameter(normal(*self.cross.io_weight_bias.shape) / 5)
        self.mlp = M.Sequential(M.Linear(width, 2 * width), M.GELU(), M.Linear(2 * width, width))

    def attend(self, x, mask):
        batch, steps = x.shape[0], x.shape[1]
        qkv = self.qkv(x).reshape(batch, steps, 3, self.heads, self.size).transpose(2, 0, 3, 1, 4)
        scores = F.matmul(qkv[0], qkv[1], transpose_b=True) * self.size**-0.5 + mask
        y = F.matmul(F.softmax(scores, -1), qkv[2])
        return self.mix(y.transpose(0, 2, 1, 3).reshape(x.shape))

    def forward(self, x, memory, mask):
        x = x + self.attend(self.norms[0](x), mask)
        x = x + self.cross(self.norms[1](x), memory, memory)[0]
        return {"y": x + self.mlp(self.norms[2](x))}


def causal(steps):
    return np.triu(np.full((steps, steps), -1e4, np.float32), 1)


def examples():
    """Each network's name, the network, and its inputs."""
    images = [{"image": normal(*shape)} for shape in ((1, 3, 32, 32), (2, 3, 20, 28))]
    texts = [{"tokens": rng.integers(0, 30, shape, np.int32)} for shape in ((2, 9), (3, 14))]
    states = [
        {"x": normal(n, s, 24), "memory": normal(n, t, 24), "mask": causal(s)}
        for n, s, t in ((2, 7, 5), (1, 30, 11))
    ]
    for name, network, runs in (
        ("segmenter", Segmenter(), images),
        ("tagger", Tagger(), texts),
        ("transformer", DecoderBlock(), states),
    ):
        network.eval()
        yield name, network, runs


def main():
    for name, network, runs in examples():
        write(f"{name}.traced", network, runs, **AS_TRACED)
        write(f"{name}.fused", network, runs, **FUSED)
