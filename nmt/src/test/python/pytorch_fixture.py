"""Writes the fixture of PyTorchParityTest: an independent model's losses and gradients, in f64.

    python nmt/src/test/python/pytorch_fixture.py \
        > nmt/src/test/resources/trellis/nmt/model/pytorch.json

The model takes one sentence at a time, so it needs neither padding nor masks for it.
"""

import json
import math
import zlib
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

SYMBOLS, WIDTH, FEED_FORWARD, HEADS, HEAD_SIZE, POSITIONS = 64, 64, 48, 4, 16, 1024
BEGIN, END = 1, 2
EPSILON, SMOOTHING = 1e-5, 0.1

# Each is a source, a template and a target.
BATCH = [
    [[11, 39, 57, 54, 51], [7, 19, 10], [34, 51, 31, 33, 44, 27, 53]],
    [[16], [], [9, 34]],
    [
        [4, 60, 56, 27, 30, 41, 51, 52, 3, 47, 31, 20, 49, 54, 17, 40, 63, 9, 60],
        [23, 4, 4, 4, 44, 37],
        [3, 63, 59, 27, 46, 16, 30, 49, 4, 36, 17, 51, 31, 63, 34, 38, 17],
    ],
    [[25, 17, 46], [17, 51], [32]],
]


@dataclass(frozen=True)
class Case:
    templates: bool = False
    pre_norm: bool = False
    activation: str = "relu"
    norm: str = "layer"
    positions: str = "sinusoidal"
    qk_norm: bool = False
    kv_heads: int = HEADS
    encoder_layers: int = 1
    decoder_layers: int = 1
    copy: bool = False
    trails: bool = False


CASES = {
    "plain": Case(encoder_layers=2, decoder_layers=2),
    "templates": Case(templates=True),
    "pre-norm": Case(pre_norm=True),
    "gelu": Case(activation="gelu"),
    "swish": Case(activation="swish"),
    "swiglu": Case(activation="swiglu"),
    "rms": Case(norm="rms"),
    "learned": Case(positions="learned", templates=True),
    "rope": Case(positions="rope"),
    "qk-norm": Case(qk_norm=True),
    "kv-heads": Case(kv_heads=1),
    "depths": Case(encoder_layers=2),
    "copy-relu": Case(templates=True, copy=True, trails=True),
    "copy": Case(templates=True, activation="swish", kv_heads=2, copy=True),
    "trails": Case(templates=True, activation="swish", copy=True, trails=True),
    "all": Case(True, True, "swiglu", "rms", "rope", True, 2, 1, 2),
}


def first_values(name: str, rows: int, columns: int) -> Tensor:
    """The weights that the test gives a parameter, with no bias at 0 and no gain at 1."""
    state = zlib.crc32(name.encode())
    values = []
    for _ in range(rows * columns):
        state = (state * 1664525 + 1013904223) % 2**32
        values.append(((state >> 16) - 32768) / 2**17)
    is_gain = rows == 1 and name.endswith("weight")
    matrix = torch.tensor(values, dtype=torch.float64).view(rows, columns)
    return matrix + 1 if is_gain else matrix


def angles(length: int, count: int) -> Tensor:
    frequencies = 10000 ** (-torch.arange(count, dtype=torch.float64) / count)
    return torch.outer(torch.arange(length, dtype=torch.float64), frequencies)


def rotate(x: Tensor) -> Tensor:
    """RoPE, as a product of complex numbers. x is [heads, length, head size]."""
    theta = angles(x.shape[1], HEAD_SIZE // 2)
    turned = torch.complex(*x.chunk(2, -1)) * torch.polar(torch.ones_like(theta), theta)
    return torch.cat([turned.real, turned.imag], -1)


def heads(x: Tensor) -> Tensor:
    return x.reshape(len(x), -1, HEAD_SIZE).transpose(0, 1)


class Model:
    """Makes each parameter when it is first used."""

    def __init__(self, case: Case) -> None:
        self.case = case
        self.key_width = case.kv_heads * HEAD_SIZE
        self.parameters: dict[str, Tensor] = {}

    def parameter(self, name: str, rows: int, columns: int) -> Tensor:
        if name not in self.parameters:
            self.parameters[name] = first_values(name, rows, columns).requires_grad_()
        return self.parameters[name]

    def vector(self, name: str, length: int) -> Tensor:
        return self.parameter(name, 1, length)[0]

    def linear(self, name: str, x: Tensor, outputs: int, bias: bool = True) -> Tensor:
        weight = self.parameter(f"{name}.weight", outputs, x.shape[1])
        return F.linear(x, weight, self.vector(f"{name}.bias", outputs) if bias else None)

    def rms_norm(self, name: str, x: Tensor) -> Tensor:
        return F.rms_norm(x, [x.shape[-1]], self.vector(f"{name}.weight", x.shape[-1]), EPSILON)

    def norm(self, name: str, x: Tensor) -> Tensor:
        if self.case.norm == "rms":
            return self.rms_norm(name, x)
        gain, shift = self.vector(f"{name}.weight", WIDTH), self.vector(f"{name}.bias", WIDTH)
        return F.layer_norm(x, [WIDTH], gain, shift, EPSILON)

    def normed_heads(self, name: str, x: Tensor) -> Tensor:
        return self.rms_norm(name, heads(x)) if self.case.qk_norm else heads(x)

    def attend(self, name: str, q: Tensor, k: Tensor, v: Tensor, causal: bool) -> Tensor:
        mixed = F.scaled_dot_product_attention(q, k, v, is_causal=causal, enable_gqa=True)
        return self.linear(f"{name}.out", mixed.transpose(0, 1).flatten(1), WIDTH)

    def self_attention(self, name: str, x: Tensor, causal: bool) -> Tensor:
        widths = [WIDTH, self.key_width, self.key_width]
        q, k, v = torch.split(self.linear(f"{name}.qkv", x, sum(widths)), widths, 1)
        q, k = self.normed_heads(f"{name}.q_norm", q), self.normed_heads(f"{name}.k_norm", k)
        if self.case.positions == "rope":
            q, k = rotate(q), rotate(k)
        return self.attend(name, q, k, heads(v), causal)

    def cross_attention(self, name: str, y: Tensor, encoder: str, x: Tensor, layer: int) -> Tensor:
        count = 2 * self.case.decoder_layers
        parts = self.linear(f"{encoder}.kv", x, count * self.key_width).chunk(count, 1)
        q = self.normed_heads(f"{name}.q_norm", self.linear(f"{name}.q", y, WIDTH))
        k = self.normed_heads(f"{encoder}.k_norm.{layer}", parts[2 * layer])
        return self.attend(name, q, k, heads(parts[2 * layer + 1]), False)

    def feed_forward(self, name: str, x: Tensor) -> Tensor:
        if self.case.activation == "swiglu":
            gate, up = self.linear(f"{name}.expand", x, 2 * FEED_FORWARD).chunk(2, 1)
            hidden = F.silu(gate) * up
        else:
            hidden = self.linear(f"{name}.expand", x, FEED_FORWARD)
            match self.case.activation:
                case "gelu":
                    hidden = F.gelu(hidden)
                case "swish":
                    hidden = F.silu(hidden)
                case _:
                    hidden = F.relu(hidden)
        return self.linear(f"{name}.contract", hidden, WIDTH)

    def enter(self, stack: str, ids: list[int]) -> tuple[Tensor, Tensor]:
        """Returns what the first sublayer reads, and the residual path."""
        x = self.parameter("embedding.weight", SYMBOLS, WIDTH)[ids] * math.sqrt(WIDTH)
        if self.case.positions == "sinusoidal":
            theta = angles(len(ids), WIDTH // 2)
            x = x + torch.cat([theta.sin(), theta.cos()], 1)
        elif self.case.positions == "learned":
            x = x + self.parameter(f"{stack}.positions.weight", POSITIONS, WIDTH)[: len(ids)]
        return self.norm(f"{stack}.entry_norm", x) if self.case.pre_norm else x, x

    def add(self, norm: str, residual: Tensor, branch: Tensor) -> tuple[Tensor, Tensor]:
        normed = self.norm(norm, residual + branch)
        return normed, residual + branch if self.case.pre_norm else normed

    def encode(self, stack: str, ids: list[int]) -> Tensor:
        x, residual = self.enter(stack, [*ids, END])
        for layer in range(self.case.encoder_layers):
            at = f"{stack}.{layer}"
            branch = self.self_attention(f"{at}.attention", x, False)
            x, residual = self.add(f"{at}.attention_norm", residual, branch)
            x, residual = self.add(f"{at}.ffn_norm", residual, self.feed_forward(f"{at}.ffn", x))
        return x

    def copied(self, name: str, x: Tensor, ids: list[int], y: Tensor, target: list[int]) -> Tensor:
        """What a pointer adds to the decoder's states y, from an encoder's states x."""
        table = F.rms_norm(self.parameters["embedding.weight"], [WIDTH], eps=EPSILON)
        own, written = table[[*ids, END]], table[[BEGIN, *target]]
        continuation, worth, gate, agreement, strength = (
            self.vector(f"{name}.{part}", WIDTH)
            for part in ("continuation", "worth", "gate", "agreement", "strength")
        )
        marks = own + trails(own) if self.case.trails else own
        k = self.linear(f"{name}.k", x, WIDTH, bias=False) + F.pad(marks[:-1], (0, 0, 1, 0))
        q = self.linear(f"{name}.q", y, WIDTH, bias=False) + continuation * written
        if self.case.trails:
            q = q + self.vector(f"{name}.following", WIDTH) * trails(written)
        weights = torch.softmax(q @ k.T / math.sqrt(WIDTH), 1)
        found = weights * torch.sigmoid(x @ worth) @ own
        return torch.sigmoid(y @ gate + (y * found) @ agreement)[:, None] * strength * found

    def loss(self, source: list[int], template: list[int], target: list[int]) -> Tensor:
        x = self.encode("source_encoder", source)
        t = self.encode("template_encoder", template) if self.case.templates else None
        y, residual = self.enter("decoder", [BEGIN, *target])
        for layer in range(self.case.decoder_layers):
            at = f"decoder.{layer}"
            branch = self.self_attention(f"{at}.attention", y, True)
            y, residual = self.add(f"{at}.attention_norm", residual, branch)
            branch = self.cross_attention(f"{at}.source", y, "source_encoder", x, layer)
            if t is not None:
                other = self.cross_attention(f"{at}.template", y, "template_encoder", t, layer)
                beta = torch.sigmoid(
                    self.linear(f"{at}.gate.source", branch, WIDTH, bias=False)
                    + self.linear(f"{at}.gate.template", other, WIDTH, bias=False)
                )
                branch = beta * branch + (1 - beta) * other
            y, residual = self.add(f"{at}.context_norm", residual, branch)
            y, residual = self.add(f"{at}.ffn_norm", residual, self.feed_forward(f"{at}.ffn", y))
        if self.case.copy and t is not None:
            from_source = self.copied("source_encoder.copy", x, source, y, target)
            y = y + from_source + self.copied("template_encoder.copy", t, template, y, target)
        logits = F.linear(y, self.parameters["embedding.weight"])
        expected = torch.tensor([*target, END])
        return F.cross_entropy(logits, expected, label_smoothing=SMOOTHING, reduction="sum")


def trails(tokens: Tensor) -> Tensor:
    """Each token's decaying mean with those before it, normalised, with its halves swapped."""
    places = torch.arange(len(tokens), dtype=torch.float64)
    weights = (0.7 ** (places[:, None] - places)).tril()
    means = weights / weights.sum(1, keepdim=True) @ tokens
    return F.rms_norm(means, [WIDTH], eps=EPSILON).roll(WIDTH // 2, 1)


def digest(gradient: Tensor) -> list[float]:
    """Its norm, and its products with cos(i) and cos(2 i)."""
    flat = gradient.flatten()
    i = torch.arange(len(flat), dtype=torch.float64)
    return [float(f"{x:.7g}") for x in (flat.norm(), flat @ i.cos(), flat @ (2 * i).cos())]


def entry(name: str, case: Case) -> str:
    model = Model(case)
    loss = torch.stack([model.loss(*example) for example in BATCH]).sum()
    gradients = torch.autograd.grad(loss, list(model.parameters.values()))
    lines = [f'"loss": {loss.item():.7f}']
    lines += [f'"{p}": {digest(g)}' for p, g in zip(model.parameters, gradients, strict=True)]
    return f'  "{name}": {{\n    ' + ",\n    ".join(lines) + "\n  }"


if __name__ == "__main__":
    entries = [f'  "batch": {json.dumps(BATCH)}', *(entry(*case) for case in CASES.items())]
    print("{\n" + ",\n".join(entries) + "\n}")
