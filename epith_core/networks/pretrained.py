"""Public weights that a new network starts from."""

from safetensors.torch import load_file
from torch import Tensor

from epith_core.errors import InputError
from epith_core.networks.card import CENTRE, SPREAD

IMAGENET_MEAN, IMAGENET_SPREAD = (123.7, 116.3, 103.5), (58.4, 57.1, 57.4)


def hub_weights(name: str) -> dict[str, Tensor]:
    """From the Hugging Face Hub, unless they are cached."""
    try:
        from huggingface_hub import hf_hub_download

        path = hf_hub_download(name, "model.safetensors")
    except (ImportError, OSError) as error:
        raise InputError(
            f"This recipe starts from {name}, which needs the internet and `pip install huggingface-hub`. "
            "Fine-tuning a shipped model needs neither."
        ) from error
    return {key: values.float() for key, values in load_file(path).items()}


def for_our_input(kernel: Tensor) -> tuple[Tensor, Tensor]:
    """A first convolution made for ImageNet's normalisation, as a kernel for ours and a shift to add to its output."""
    mean, spread = (kernel.new_tensor(each).view(3, 1, 1) for each in (IMAGENET_MEAN, IMAGENET_SPREAD))
    return kernel * SPREAD / spread, (kernel * (CENTRE - mean) / spread).sum((1, 2, 3))
