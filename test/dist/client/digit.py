"""Prints what digits.mge makes of a vertical stroke."""

import pickle

import numpy as np
import relite

image = np.zeros((1, 1, 28, 28), np.float32, order="F")
image[..., 4:24, 13:15] = 1
model = pickle.loads(pickle.dumps(relite.Model("digits.mge")))
print(model.run({"image": image})["probabilities"].argmax())
