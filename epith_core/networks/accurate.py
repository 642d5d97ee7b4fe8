"""The most accurate network: DINOv2-small (Oquab et al. 2023), with a light decoder.

Its patches are 16 px where DINOv2's are 14, so that a patch holds a whole number of output cells.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from epith_core.networks.card import ModelCard
from epith_core.networks.network import Network
from epith_core.networks.pretrained import for_our_input, hub_weights
from epith_core.networks.tile_rules import TileRules

DINOV2_SMALL = "facebook/dinov2-small"
PATCH_PX, STRIDE = 16, 4
WIDTH, HEADS, DEPTH = 384, 6, 12
POSITIONS = 16
"""Patches along the side of a training crop."""
TAPPED_BLOCKS = (3, 7, 11)
DECODER_WIDTH = 32


class Embedding(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.patches = nn.Conv2d(channels, WIDTH, PATCH_PX, PATCH_PX)
        self.positions = nn.Parameter(0.02 * torch.randn(1, WIDTH, POSITIONS, POSITIONS))
        self.summary = nn.Parameter(0.02 * torch.randn(1, 1, WIDTH))

    def forward(self, pixels: Tensor) -> Tensor:
        """N × tokens × channels: the class token, then the patches row by row."""
        patches: Tensor = self.patches(pixels)
        # Bicubic interpolation, as two small matrix products: ONNX Runtime's own takes a tenth of the whole pass.
        identity = torch.eye(POSITIONS, device=pixels.device, dtype=self.positions.dtype)[None, None]
        down, across = (functional.interpolate(identity, (n, POSITIONS), mode="bicubic") for n in patches.shape[2:])
        patches = patches + down @ self.positions @ across.mT
        return torch.cat([self.summary.expand(pixels.shape[0], -1, -1), patches.flatten(2).mT], 1)


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = (nn.LayerNorm(WIDTH, 1e-6) for _ in range(2))
        self.qkv, self.merge = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.widen, self.narrow = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.attention_gain, self.mlp_gain = (nn.Parameter(torch.full((WIDTH,), 0.1)) for _ in range(2))

    def forward(self, tokens: Tensor) -> Tensor:
        by_head = self.qkv(self.attention_norm(tokens)).unflatten(2, (3 * HEADS, WIDTH // HEADS)).transpose(1, 2)
        queries, keys, values = by_head.split(HEADS, 1)
        # Written out, as torch's fused attention trains three times as slowly on a processor.
        attention = (queries * (WIDTH // HEADS) ** -0.5 @ keys.mT).softmax(3)
        attended = (attention @ values).transpose(1, 2).flatten(2)
        tokens = tokens + self.attention_gain * self.merge(attended)
        changed = self.narrow(functional.gelu(self.widen(self.mlp_norm(tokens))))
        return torch.add(tokens, self.mlp_gain * changed)


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, stride, 1), nn.ReLU())


class Decoder(nn.Module):
    """Spreads each token over its patch's cells, and sharpens that with shallow features of the pixels."""

    def __init__(self, channels: int, outputs: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.LayerNorm(WIDTH, 1e-6) for _ in TAPPED_BLOCKS)
        self.spread = nn.Sequential(
            nn.Linear(len(TAPPED_BLOCKS) * WIDTH, 256),
            nn.GELU(),
            nn.Linear(256, DECODER_WIDTH * (PATCH_PX // STRIDE) ** 2),
        )
        self.detail = nn.Sequential(_conv(channels, 16, 2), _conv(16, DECODER_WIDTH, 2))
        self.blend = nn.Sequential(_conv(DECODER_WIDTH, DECODER_WIDTH), _conv(DECODER_WIDTH, DECODER_WIDTH))
        self.head = nn.Conv2d(DECODER_WIDTH, outputs, 1)

    def forward(self, tapped: list[Tensor], pixels: Tensor) -> Tensor:
        tokens = torch.cat([norm(each[:, 1:]) for norm, each in zip(self.norms, tapped, strict=True)], 2)
        patches = self.spread(tokens).mT.unflatten(2, (pixels.shape[2] // PATCH_PX, pixels.shape[3] // PATCH_PX))
        cells = functional.pixel_shuffle(patches, PATCH_PX // STRIDE)
        logits: Tensor = self.head(cells + self.blend(cells + self.detail(pixels)))
        return logits


class Accurate(Network):
    rules = TileRules(STRIDE, alignment=PATCH_PX, margin=PATCH_PX, values_a_pixel=120, blended_window_px=384)

    def __init__(self, card: ModelCard) -> None:
        super().__init__()
        self.embedding = Embedding(card.channels)
        self.blocks = nn.ModuleList(Block() for _ in range(DEPTH))
        self.decoder = Decoder(card.channels, card.outputs)

    def forward(self, pixels: Tensor) -> Tensor:
        tokens, tapped = self.embedding(pixels), []
        for index, block in enumerate(self.blocks):
            tokens = block(tokens)
            if index in TAPPED_BLOCKS:
                tapped.append(tokens)
        logits: Tensor = self.decoder(tapped, pixels)
        return logits

    def load_pretrained(self) -> None:
        public = hub_weights(DINOV2_SMALL)
        self.embedding.load_state_dict(_embedding_weights(public))
        for index, block in enumerate(self.blocks):
            block.load_state_dict(_block_weights(public, f"encoder.layer.{index}"))


def _embedding_weights(public: dict[str, Tensor]) -> dict[str, Tensor]:
    kernel, shift = for_our_input(public["embeddings.patch_embeddings.projection.weight"])
    # On a 16 px patch, the new kernel gives what the old one gives on that patch reduced to 14 px.
    reduce = functional.interpolate(torch.eye(PATCH_PX)[None], kernel.shape[3], mode="linear")[0]
    summary, positions = public["embeddings.position_embeddings"].tensor_split([1], 1)
    side = round(positions.shape[1] ** 0.5)
    return {
        "patches.weight": reduce @ kernel @ reduce.T,
        "patches.bias": public["embeddings.patch_embeddings.projection.bias"] + shift,
        "positions": functional.interpolate(positions.mT.unflatten(2, (side, side)), POSITIONS, mode="bicubic"),
        "summary": public["embeddings.cls_token"] + summary,
    }


def _block_weights(public: dict[str, Tensor], block: str) -> dict[str, Tensor]:
    layers = {
        "attention_norm": ["norm1"],
        "qkv": [f"attention.attention.{part}" for part in ("query", "key", "value")],
        "merge": ["attention.output.dense"],
        "mlp_norm": ["norm2"],
        "widen": ["mlp.fc1"],
        "narrow": ["mlp.fc2"],
    }
    return {
        "attention_gain": public[f"{block}.layer_scale1.lambda1"],
        "mlp_gain": public[f"{block}.layer_scale2.lambda1"],
        **{
            f"{ours}.{part}": torch.cat([public[f"{block}.{each}.{part}"] for each in theirs])
            for ours, theirs in layers.items()
            for part in ("weight", "bias")
        },
    }
