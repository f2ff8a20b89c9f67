"""Names the digit in an image of any size, drawn white on black."""

import argparse

import numpy as np
import relite
from PIL import Image


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("image")
    arguments = parser.parse_args()

    image = Image.open(arguments.image).convert("L").resize((28, 28))
    pixels = np.asarray(image, np.float32).reshape(1, 1, 28, 28) / 255

    model = relite.Model(arguments.model)
    (probabilities,) = model.run({"image": pixels})["probabilities"]
    print(f"{probabilities.argmax()} ({probabilities.max():.1%})")


if __name__ == "__main__":
    main()
