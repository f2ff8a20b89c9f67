"""The benchmark's models, with inputs and expected outputs, in a cache outside the checkout."""
