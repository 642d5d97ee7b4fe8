"""A large network that teaches the shipped ones: DINOv2 (Oquab et al. 2023) with a decoder. It is never shipped."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from epith_core.networks.colour import CENTRE, SPREAD
from epith_core.networks.network import Network
from epith_core.networks.pretrained import IMAGENET_MEAN, IMAGENET_SPREAD, download_weights

DINOV2 = "facebook/dinov2-small"
WIDTH, HEADS, DEPTH, TOKEN_PX, TRAINED_GRID = 384, 6, 12, 14, 37
TAPPED_BLOCKS = (2, 5, 8, 11)


class _Block(nn.Module):
    def __init__(self, weights: dict[str, Tensor], prefix: str) -> None:
        super().__init__()

        def linear(*names: str) -> nn.Linear:
            weight, bias = (
                torch.cat([weights[f"{prefix}{name}.{part}"] for name in names]) for part in ("weight", "bias")
            )
            layer = nn.Linear(weight.shape[1], weight.shape[0])
            layer.load_state_dict({"weight": weight, "bias": bias})
            return layer

        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        for index, norm in enumerate(self.norms, 1):
            norm.load_state_dict({part: weights[f"{prefix}norm{index}.{part}"] for part in ("weight", "bias")})
        self.gains = nn.ParameterList(weights[f"{prefix}layer_scale{index}.lambda1"].float() for index in (1, 2))
        self.attend = linear(*(f"attention.attention.{name}" for name in ("query", "key", "value")))
        self.project = linear("attention.output.dense")
        self.mlp = nn.Sequential(linear("mlp.fc1"), nn.GELU(), linear("mlp.fc2"))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.attend(self.norms[0](tokens)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        tokens = torch.addcmul(tokens, self.gains[0], self.project(attended))
        return torch.addcmul(tokens, self.gains[1], self.mlp(self.norms[1](tokens)))


def _conv(inputs: int, outputs: int, side: int, stride: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(inputs, outputs, side, stride, (side - stride + 1) // 2, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(outputs), nn.ReLU())


class DinoTeacher(Network):
    """Each token covers 8 input pixels. Attention sees the whole input, so its tiles do not quite equal the whole."""

    output_stride = 4
    alignment = 8
    margin = 64

    def __init__(self) -> None:
        super().__init__()
        weights = load_file(download_weights(DINOV2))
        positions = weights["embeddings.position_embeddings"].float()
        self.first_token = nn.Buffer(weights["embeddings.cls_token"] + positions[:, :1])
        self.positions = nn.Buffer(positions[0, 1:].T.reshape(WIDTH, TRAINED_GRID, TRAINED_GRID))
        self.mean, self.spread = (
            nn.Buffer(torch.tensor(each).view(3, 1, 1)) for each in (IMAGENET_MEAN, IMAGENET_SPREAD)
        )
        self.embed = nn.Linear(3 * TOKEN_PX**2, WIDTH)
        weight, bias = (weights[f"embeddings.patch_embeddings.projection.{part}"] for part in ("weight", "bias"))
        self.embed.load_state_dict({"weight": weight.flatten(1), "bias": bias})
        self.blocks = nn.ModuleList(_Block(weights, f"encoder.layer.{index}.") for index in range(DEPTH))
        self.gather = nn.Sequential(_conv(len(TAPPED_BLOCKS) * WIDTH, 256, 1), _conv(256, 96, 3))
        self.detail = nn.Sequential(_conv(3, 32, 4, 2), _conv(32, 32, 4, 2))
        self.head = nn.Sequential(_conv(128, 64, 3), _conv(64, 64, 3), nn.Conv2d(64, 1, 1))

    def forward(self, pixels: Tensor) -> Tensor:
        grid = (pixels.shape[2] // self.alignment, pixels.shape[3] // self.alignment)
        enlarged = functional.interpolate(
            (pixels * SPREAD + CENTRE - self.mean) / self.spread, [side * TOKEN_PX for side in grid], mode="bilinear"
        )
        positions = functional.interpolate(self.positions[None], grid, mode="bicubic").flatten(2).mT
        tokens = self.embed(functional.pixel_unshuffle(enlarged, TOKEN_PX).flatten(2).mT) + positions
        tokens = torch.cat([self.first_token.expand(len(tokens), -1, -1), tokens], 1)
        tapped = []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPPED_BLOCKS:
                tapped.append(functional.layer_norm(tokens[:, 1:], [WIDTH]))
        coarse = self.gather(torch.cat(tapped, 2).unflatten(1, grid).permute(0, 3, 1, 2))
        logits: Tensor = self.head(
            torch.cat([functional.interpolate(coarse, scale_factor=2.0), self.detail(pixels)], 1)
        )
        return logits

    @torch.no_grad()
    def opinion(self, pixels: Tensor) -> Tensor:
        return functional.interpolate(self(pixels).float().sigmoid(), pixels.shape[2:], mode="bilinear")
