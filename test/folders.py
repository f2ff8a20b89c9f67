"""Where the tests find files."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# Other people's models and images, beside the checkout. Tests that need them skip without them.
SHARED = ROOT.parent / "shared"
