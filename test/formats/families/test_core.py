import numpy as np

RNG = np.random.default_rng(0)
X = RNG.standard_normal((3, 4, 5), np.float32)


def test_argmxx(check):
    tied = np.floor(X)
    check(tied.argmax(1, keepdims=True), "ArgReduce", tied, axis=1)
    check(tied.argmin(2, keepdims=True), "ArgReduce", tied, axis=2, smallest=True)
