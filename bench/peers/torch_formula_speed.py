"""Time RMSNorm, SwiGLU and RoPE as `trellis bench kernels` does. Prints one JSON line a case.

On a GPU they run in bf16 inside CUDA graphs. On a CPU they run in f32, and the figures are the
process's CPU time, so use one thread. There the `cold` ones also rotate the outputs.
Usage: python torch_formula_speed.py eager,compiled
"""

import json
import statistics
import sys
import time
from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from torch_kernel_speed import Inputs, Op, microseconds
from torch_language_model import angles, compiled, rope

CUDA = torch.cuda.is_available()
DEVICE, TYPE, ROWS = ("cuda", torch.bfloat16, 8192) if CUDA else ("cpu", torch.float32, 1024)
ROTATED_BYTES = 64 << 20
POSITIONS = 512


def random(*shapes: tuple[int, ...]) -> list[Tensor]:
    return [torch.randn(shape, device=DEVICE, dtype=TYPE).requires_grad_() for shape in shapes]


def cpu_microseconds(op: Op, make_inputs: Inputs, backward: bool, keep_outputs: bool) -> float:
    sets = [make_inputs()]
    sets += [make_inputs() for _ in range(ROTATED_BYTES // sum(t.nbytes for t in sets[0]) - 1)]
    upstream = [torch.randn_like(op(*inputs)) for inputs in sets]
    times = []
    for _ in range(9):
        kept: list[object] = []
        start = time.process_time()
        for inputs, grad in zip(sets, upstream, strict=True):
            out = op(*inputs)
            gradients = torch.autograd.grad(out, inputs, grad) if backward else None
            if keep_outputs:
                kept.append((out.detach(), gradients))
            del out, gradients
        times.append((time.process_time() - start) * 1e6 / len(sets))
    return round(statistics.median(times[2:]), 1)


def rms_norm(x: Tensor, gain: Tensor) -> Tensor:
    return F.rms_norm(x, gain.shape, gain, 1e-5)


def swiglu(gate: Tensor, x: Tensor) -> Tensor:
    return F.silu(gate) * x


def rope_for(head_size: int) -> Op:
    """Of whole sequences, so that PyTorch need not look positions up."""
    turns = angles(head_size, POSITIONS)
    cos, sin = turns.cos().to(DEVICE, TYPE), turns.sin().to(DEVICE, TYPE)
    return lambda x: rope(x.unflatten(0, (-1, POSITIONS)), cos, sin)


def cases() -> Iterator[tuple[str, Op, list[tuple[int, ...]]]]:
    for width in (512, 2048):
        yield "rms-norm", rms_norm, [(ROWS, width), (width,)]
    for width in (512, 2048):
        yield "swiglu", swiglu, [(ROWS, width), (ROWS, width)]
    for heads, size in ((8, 64), (16, 128)):
        yield "rope", rope_for(size), [(ROWS, heads, size)]


def measure(op: Op, make_inputs: Inputs) -> dict[str, float]:
    times = {}
    for name, backward in (("forward", False), ("both", True)):
        if CUDA:
            times[f"{name}_us"] = microseconds(op, make_inputs, backward)
        else:
            times[f"{name}_us"] = cpu_microseconds(op, make_inputs, backward, False)
            times[f"{name}_cold_us"] = cpu_microseconds(op, make_inputs, backward, True)
    return times


def main() -> None:
    for mode in sys.argv[1].split(","):
        for name, op, shapes in cases():
            timed = compiled(op) if mode == "compiled" else op
            times = measure(timed, partial(random, *shapes))
            print(json.dumps({"op": f"formula/{name}/{mode}", "shape": shapes[0], **times}), flush=True)


if __name__ == "__main__":
    main()
