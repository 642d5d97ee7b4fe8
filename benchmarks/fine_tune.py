"""Fine-tunes on `colon-glas` through the commands, and scores its test split: `python -m benchmarks.fine_tune`."""

import argparse
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.commands import epith
from epith_core.training.folders import data_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=4.75)
    parser.add_argument("--model", default="compact", help="to start from")
    parser.add_argument("--images", type=int, default=85, help="drawn at random from the training split")
    arguments = parser.parse_args()
    train, test = (data_folder() / "colon-glas" / split for split in ("train", "test"))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        chosen = pd.read_csv(train / "index.csv").sample(arguments.images, random_state=0)
        (folder / "set" / "masks").mkdir(parents=True)
        chosen.to_csv(folder / "set" / "index.csv", index=False)
        for image in chosen.image:
            shutil.copy(train / "images" / image, folder / "set")
            shutil.copy(train / "masks" / f"{Path(image).stem}.png", folder / "set" / "masks")
        epith(folder / "training", "import", folder / "set")
        options = "--name", "tuned", "--from", arguments.model, "--minutes", arguments.minutes
        seconds = epith(folder / "training", "train", *options)
        epith(folder / "training", "models", "export", "tuned", folder / "tuned.safetensors")
        epith(folder / "testing", "import", test)
        epith(folder / "testing", "predict", "--model", folder / "tuned.safetensors")
        epith(folder / "testing", "export", "metrics", folder / "metrics.csv")
        dice = pd.read_csv(folder / "metrics.csv").dice
    print(f"`epith train` took {seconds:.0f} s. Mean Dice on {dice.count()} test pictures: {dice.mean():.3f}")


if __name__ == "__main__":
    main()
