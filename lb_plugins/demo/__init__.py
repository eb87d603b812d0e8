"""A simulated pen whose true behavior is known."""

from pathlib import Path

WEIGHTS = Path(__file__).with_name("simulated_pen.pt")
