"""What the tests of every package share: fixtures, scripted models, and stand-ins for other programs."""

from pathlib import Path

SUPPORT = Path(__file__).parent
REPOSITORY = SUPPORT.parents[1]
SAMPLES = REPOSITORY / "src/predimem/test/samples"  # one of each version of each stored format
