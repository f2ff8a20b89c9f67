import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import relite


def test_threads_share_a_model(classifier, rng):
    model = relite.Model(classifier)
    images = [rng.standard_normal((1 + i % 3, 3, 24 + i, 24), np.float32) for i in range(8)]
    selections = [None, ["features"]] * 4
    expected = [model.run({"x": x}, names) for x, names in zip(images, selections)]

    def work(index):
        for _ in range(50):
            np.testing.assert_equal(
                model.run({"x": images[index]}, selections[index]), expected[index]
            )

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_a_run_releases_the_gil(classifier):
    model = relite.Model(classifier, threads=1, reference=True)
    inputs = {"x": np.ones((1, 3, 768, 768), np.float32)}
    finished = []
    worker = threading.Thread(target=lambda: finished.append(model.run(inputs)))

    # Threads now switch only where one gives the GIL up, so start() returns during the run or,
    # if that keeps the GIL, after it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker.start()
        overlapped = not finished
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert overlapped and finished
