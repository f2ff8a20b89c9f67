"""Step: fails with the reason unless Relite can compute on the first GPU."""

import numpy as np
import relite

from gpu_check.findings import check

if __name__ == "__main__":
    with check("open the device") as result:
        x = np.arange(-3, 3, dtype=np.float32)
        (y,) = relite.ops.run("Elemwise", x, x, mode="mul", device="cuda")
        result.close(y, x * x)
