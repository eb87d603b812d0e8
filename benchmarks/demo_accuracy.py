"""How far `lb demo`'s budgets are from the simulated truth, on pens that were not trained on."""

from pathlib import Path
from tempfile import TemporaryDirectory

from lb_plugins.demo.run import run_demo

if __name__ == "__main__":
    for seed in range(100, 110):
        with TemporaryDirectory() as folder:
            table = run_demo(Path(folder), seed, lambda *progress: None)
        errors = 100 * (table["share"] - table["true_share"]).abs()
        print(f"seed {seed}: largest error {errors.max():.1f} points, mean {errors.mean():.2f}")
