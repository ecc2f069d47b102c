"""examples/language-model in PyTorch: the time of an update, or the fixture of the example's test.

Usage: python torch_language_model.py eager,compiled
       python torch_language_model.py fixture FILE
"""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor, nn
from torch._inductor.cpu_vec_isa import pick_vec_isa


class Shape(NamedTuple):
    layers: int
    width: int
    heads: int
    key_heads: int
    head_size: int
    hidden: int
    batch: int
    length: int


def compiled(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Refuses to time the scalar loops that torch.compile silently falls back to."""
    if not torch.cuda.is_available() and not pick_vec_isa():
        sys.exit("torch.compile cannot load vector code here: run this under ./tuned-cpu")
    return torch.compile(function, dynamic=False)


def rope(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, -1)
    return torch.cat((first * cos - second * sin, second * cos + first * sin), -1)


def angles(head_size: int, positions: int) -> Tensor:
    """[positions, 1, head_size / 2]."""
    frequencies = 10000.0 ** (-torch.arange(0, head_size, 2, dtype=torch.float64) / head_size)
    return torch.outer(torch.arange(positions, dtype=torch.float64), frequencies)[:, None]


class Block(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.first = nn.RMSNorm(shape.width, 1e-5)
        self.qkv = nn.Linear(shape.width, (shape.heads + 2 * shape.key_heads) * shape.head_size, False)
        self.out = nn.Linear(shape.heads * shape.head_size, shape.width, False)
        self.second = nn.RMSNorm(shape.width, 1e-5)
        self.up = nn.Linear(shape.width, 2 * shape.hidden, False)
        self.down = nn.Linear(shape.hidden, shape.width, False)

    def forward(self, x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        shape = self.shape
        heads = self.qkv(self.first(x)).unflatten(-1, (-1, shape.head_size))
        q, k, v = heads.split([shape.heads, shape.key_heads, shape.key_heads], -2)
        q, k, v = (t.transpose(1, 2) for t in (rope(q, cos, sin), rope(k, cos, sin), v))
        attended = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        x = x + self.out(attended.transpose(1, 2).flatten(-2))
        gate, up = self.up(self.second(x)).chunk(2, -1)
        return x + self.down(F.silu(gate) * up)


class LanguageModel(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.embedding = nn.Parameter(torch.randn(256, shape.width) * 0.05)
        self.blocks = nn.ModuleList(Block(shape) for _ in range(shape.layers))
        self.norm = nn.RMSNorm(shape.width, 1e-5)
        turns = angles(shape.head_size, shape.length)
        self.cos, self.sin = turns.cos().float(), turns.sin().float()

    def forward(self, text: Tensor, targets: Tensor) -> Tensor:
        x = F.embedding(text, self.embedding)
        for block in self.blocks:
            x = block(x, self.cos, self.sin)
        return F.cross_entropy(F.linear(self.norm(x), self.embedding).flatten(0, 1), targets.flatten())


def write_fixture(path: str) -> None:
    """Weights that bf16 holds exactly, and the loss and gradients in f64, rounded to f32."""
    torch.manual_seed(1)
    shape = Shape(2, 24, 4, 2, 16, 20, 3, 11)
    model = LanguageModel(shape).double()
    for weight in model.parameters():
        weight.data = (torch.randn_like(weight) * 0.25 + (weight.dim() == 1)).bfloat16().double()
    text, targets = torch.randint(256, (2, shape.batch, shape.length))
    loss = model(text, targets)
    loss.backward()
    tensors = {"bytes": text.float(), "targets": targets.float(), "loss": loss.detach().float()[None]}
    for name, weight in model.named_parameters():
        assert weight.grad is not None
        name = name.removeprefix("blocks.")
        tensors |= {name: weight.detach().bfloat16(), f"gradient.{name}": weight.grad.float()}
    save_file(tensors, path)


def time_update(mode: str) -> dict[str, object]:
    shape = Shape(4, 128, 4, 2, 32, 384, 16, 128)
    model = LanguageModel(shape)
    optimizer = torch.optim.AdamW(model.parameters(), 3e-3, (0.9, 0.99), fused=True)
    loss = compiled(model) if mode == "compiled" else model
    times = []
    for _ in range(30):
        text, targets = torch.randint(256, (2, shape.batch, shape.length))
        start = time.perf_counter(), time.process_time()
        optimizer.zero_grad()
        loss(text, targets).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1, foreach=True)
        optimizer.step()
        times.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    wall, cpu = (round(statistics.median(column) * 1e3, 1) for column in zip(*times[5:], strict=True))
    return {"mode": mode, "ms": wall, "cpu_ms": cpu, "threads": torch.get_num_threads()}


if __name__ == "__main__":
    if sys.argv[1] == "fixture":
        write_fixture(sys.argv[2])
    else:
        for mode in sys.argv[1].split(","):
            print(json.dumps(time_update(mode)), flush=True)
