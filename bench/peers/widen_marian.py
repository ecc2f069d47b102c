"""Grows a small Marian model to OPUS-MT's sizes, without changing what it computes.

Random weights never end a sentence, nor prefer one hypothesis. This model costs what OPUS-MT does, and
searches as a trained one does. Each unit is repeated, and new layers and tokens have no effect.
Usage: python widen_marian.py SMALL WIDE, for SMALL from 'trellis export --format hf' of a post-norm run
with '--vocabulary sentencepiece'.
"""

import json
import math
import shutil
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file
from transformers import MarianMTModel

WIDTH, FFN, HEADS, LAYERS, TOKENS = 512, 2048, 8, 6, 58101
NEVER = -30.0


def linear(weight: torch.Tensor, outputs: torch.Tensor, inputs: torch.Tensor) -> torch.Tensor:
    """The indices say which old unit each new one repeats."""
    return weight[outputs][:, inputs] * weight.shape[1] / len(inputs)


def layer(old: dict[str, torch.Tensor], heads: int, idle: bool) -> dict[str, torch.Tensor]:
    width, ffn = len(old["fc2.bias"]), len(old["fc1.bias"])
    size, new_size = width // heads, WIDTH // HEADS
    units = torch.arange(WIDTH)
    state, inner = units % width, torch.arange(FFN) % ffn
    by_head = units // new_size % heads * size + units % size
    new = {}
    for name, value in old.items():
        part, kind = name.split(".")[-2:]
        sides = {"fc1": (inner, state), "fc2": (state, inner), "out_proj": (state, by_head)}
        outputs, inputs = sides.get(part, (state, state) if "norm" in part else (by_head, state))
        value = linear(value, outputs, inputs) if value.dim() == 2 else value[outputs]
        if part == "q_proj":
            value = value * math.sqrt(size / new_size)
        if idle and (part in ("fc2", "out_proj") or "norm" in part):
            value = torch.full_like(value, "norm" in part and kind == "weight")
        new[name] = value
    return new


def stack(small: MarianMTModel, side: str, last_gain: float) -> dict[str, torch.Tensor]:
    old = [each.state_dict() for each in getattr(small.model, side).layers]
    heads = small.config.encoder_attention_heads
    layers = [layer(old[min(i, len(old) - 1)], heads, idle=i >= len(old)) for i in range(LAYERS)]
    # A norm leaves normalised states as they are, so the last gain and shift move to the new end.
    for kind in ("weight", "bias"):
        name = f"final_layer_norm.{kind}"
        moved, layers[len(old) - 1][name] = layers[len(old) - 1][name], layers[-1][name].clone()
        layers[-1][name] = moved * last_gain
    tensors = {f"layers.{i}.{name}": value for i, each in enumerate(layers) for name, value in each.items()}
    positions = getattr(small.model, side).embed_positions.weight
    tensors["embed_positions.weight"] = positions.repeat(1, WIDTH // positions.shape[1])
    return {f"model.{side}.{name}": value.contiguous() for name, value in tensors.items()}


def main() -> None:
    source, folder = map(Path, sys.argv[1:])
    torch.set_grad_enabled(False)
    small = MarianMTModel.from_pretrained(source)
    table = small.model.shared.weight
    repeats, pad = WIDTH // table.shape[1], len(table) - 1
    embedding = 0.01 * torch.randn(TOKENS, WIDTH, generator=torch.Generator().manual_seed(1))
    embedding[:pad], embedding[-1] = table[:pad].repeat(1, repeats) / math.sqrt(repeats), 0
    bias = torch.full((1, TOKENS), NEVER)
    bias[0, :pad] = small.final_logits_bias[0, :pad]
    tensors = stack(small, "encoder", 1) | stack(small, "decoder", 1 / math.sqrt(repeats))
    tensors |= {"model.shared.weight": embedding, "final_logits_bias": bias}

    shutil.copytree(source, folder)
    save_file(tensors, folder / "model.safetensors", metadata={"format": "pt"})
    padding = {"pad_token_id": TOKENS - 1, "decoder_start_token_id": TOKENS - 1}
    each_side = {"layers": LAYERS, "ffn_dim": FFN, "attention_heads": HEADS}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in each_side.items()}
    changes = {
        "config.json": padding | sizes | {"d_model": WIDTH, "vocab_size": TOKENS},
        "generation_config.json": padding | {"suppress_tokens": [TOKENS - 1], "num_beams": 4},
        "vocab.json": {f"▁unused{i}": i for i in range(pad, TOKENS - 1)} | {"<pad>": TOKENS - 1},
    }
    for name, fields in changes.items():
        (folder / name).write_text(json.dumps(json.loads((source / name).read_text()) | fields))


if __name__ == "__main__":
    main()
