"""ImageNet weights for the compact network's encoder."""

import re

from safetensors.torch import load_file

from epith_core.errors import InputError
from epith_core.networks.colour import CENTRE, SPREAD
from epith_core.networks.compact import Compact

RESNET_18 = "timm/resnet18.tv_in1k"
IMAGENET_MEAN, IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)
_RENAMED = {
    r"^conv1": "stem.0",
    r"^bn1": "stem.1",
    r"^layer1": "stage4",
    r"^layer2": "stage8",
    r"^layer3": "stage16",
    r"conv1": "first.0",
    r"bn1": "first.1",
    r"conv2": "second.0",
    r"bn2": "second.1",
    r"downsample": "shortcut",
}


def _download() -> str:
    """From the Hugging Face Hub, unless it is cached."""
    try:
        from huggingface_hub import hf_hub_download

        return hf_hub_download(RESNET_18, "model.safetensors")
    except (ImportError, OSError) as error:
        raise InputError(
            f"This recipe starts from {RESNET_18}, which needs the internet and `pip install huggingface-hub`. "
            "Fine-tuning a shipped model needs neither."
        ) from error


def load_imagenet_encoder(network: Compact) -> None:
    weights = {}
    for name, values in load_file(_download()).items():
        for pattern, replacement in _RENAMED.items():
            name = re.sub(pattern, replacement, name)
        weights[name] = values.float()
    # Our input is normalised differently; the first convolution and its batch norm take up the difference.
    stem = weights["stem.0.weight"]
    mean, spread = (stem.new_tensor(each).view(3, 1, 1) for each in (IMAGENET_MEAN, IMAGENET_SPREAD))
    weights["stem.1.running_mean"] -= (stem * (CENTRE - mean) / spread).sum((1, 2, 3))
    weights["stem.0.weight"] = stem * SPREAD / spread
    for name in ("stem", "stage4", "stage8", "stage16"):
        own = {key.removeprefix(f"{name}."): values for key, values in weights.items() if key.startswith(f"{name}.")}
        network.get_submodule(name).load_state_dict(own)
