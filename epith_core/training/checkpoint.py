"""The state from which training goes on after a crash, as one safetensors file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import nn

from epith_core.networks.model_file import write_tensors
from epith_core.training.curve import CurvePoint


@dataclass
class Standing:
    """How far training has come."""

    step: int = 0
    seconds: float = 0
    best_step: int = 0
    best_loss: float | None = None
    curve: list[CurvePoint] = field(default_factory=list)


@dataclass(frozen=True)
class Checkpoint:
    path: Path
    fingerprint: str
    """Of everything that decides the run. Another run's file is ignored."""
    networks: nn.Module
    optimiser: torch.optim.Optimizer

    def save(self, standing: Standing) -> None:
        tensors = {f"networks/{name}": each for name, each in self.networks.state_dict().items()}
        for index, state in self.optimiser.state_dict()["state"].items():
            tensors |= {f"{index}/{name}": each for name, each in state.items()}
        write_tensors(tensors, {"fingerprint": self.fingerprint, "standing": json.dumps(asdict(standing))}, self.path)

    def restore(self) -> Standing:
        """Where the same run stopped, or else the start."""
        groups: dict[str, dict[str, torch.Tensor]] = {}
        try:
            with safe_open(self.path, "pt") as file:
                metadata = file.metadata() or {}
                if metadata.get("fingerprint") != self.fingerprint:
                    return Standing()
                for key in file.keys():  # noqa: SIM118
                    group, name = key.split("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        except FileNotFoundError, SafetensorError:
            return Standing()
        self.networks.load_state_dict(groups.pop("networks"))
        state = {int(index): each for index, each in groups.items()}
        self.optimiser.load_state_dict({**self.optimiser.state_dict(), "state": state})
        # A fused optimiser needs its state laid out in memory as the weights are.
        for weights, moments in self.optimiser.state.items():
            moments |= {name: torch.empty_like(weights).copy_(each) for name, each in moments.items() if each.dim()}
        values = json.loads(metadata["standing"])
        return Standing(**{**values, "curve": [CurvePoint(**point) for point in values["curve"]]})
