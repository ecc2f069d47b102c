"""Times PyTorch's bf16 attention kernels as `trellis bench attention` times its own.

Calls run back to back in one CUDA graph, on inputs that rotate through more memory than the cache
holds. Each peer's output is first compared with the definition. Prints a JSON line for each peer,
function and shape, which `--merge` and `bench compare` read.

    python torch_attention.py 8x2048x8x128 256x8-64x8:2x64 --causal --function window:256
"""

import argparse
import inspect
import json
import math
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.attention.varlen import varlen_attn

DEVICE = "cuda"
ROTATED_BYTES = 256 << 20
SAMPLES = 9
PAUSE_CYCLES = 400_000
GOLDEN = 0.6180339887498949

# Takes and gives [sentences, length, heads, size] or, for variable lengths, [tokens, heads, size].
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class Unsupported(Exception):
    """A peer has no kernel for some case."""


def positions(count: int) -> Tensor:
    return torch.arange(count, device=DEVICE)


@dataclass(frozen=True)
class Case:
    """A shape, and what is computed at it."""

    sentences: int
    shortest: int
    length: int
    heads: int
    key_heads: int
    size: int
    causal: bool
    window: int | None
    alibi: bool

    @staticmethod
    def parse(shape: str, function: str, causal: bool) -> "Case":
        parts = re.fullmatch(r"(\d+)x(?:(\d+)-)?(\d+)x(\d+)(?::(\d+))?x(\d+)", shape)
        if not parts or not re.fullmatch(r"standard|alibi|window:\d+", function):
            raise SystemExit(f"cannot read the shape '{shape}' with the function '{function}'")
        sentences, shortest, length, heads, key_heads, size = parts.groups()
        sizes = [sentences, shortest or length, length, heads, key_heads or heads, size]
        n, low, high, h, kh, d = map(int, sizes)
        window = int(function[7:]) if function.startswith("window") else None
        return Case(n, low, high, h, kh, d, causal, window, function == "alibi")

    @property
    def lengths(self) -> list[int]:
        """The same as the lab's."""
        spread = self.length - self.shortest + 1
        return [self.length - int(s * GOLDEN % 1 * spread) for s in range(self.sentences)]

    @property
    def ragged(self) -> bool:
        return self.shortest < self.length

    @property
    def label(self) -> str:
        """As the lab names its examples."""
        if self.window is not None:
            return f" sliding-window WINDOW={self.window}"
        return " alibi" if self.alibi else ""

    def visible(self, query: Tensor, key: Tensor) -> Tensor:
        seen = key <= query if self.causal else key >= 0
        return seen if self.window is None else seen & ((query - key).abs() <= self.window)

    def bias(self, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return -torch.exp2(-8.0 * (head + 1) / self.heads) * (query - key).abs()

    def addend(self, queries: Tensor) -> Tensor:
        """What the function adds to some queries' scores, as [heads or 1, queries, keys]."""
        query, key = queries[:, None], positions(self.length)
        hidden = torch.where(self.visible(query, key), 0.0, -math.inf).expand(1, len(queries), -1)
        head = positions(self.heads)[:, None, None]
        return hidden + self.bias(head, query, key) if self.alibi else hidden

    def visible_share(self) -> float:
        if self.window is None:
            return 1
        query = positions(self.length)
        last = query if self.causal else torch.full_like(query, self.length - 1)
        seen = last.minimum(query + self.window) - (query - self.window).clamp(min=0) + 1
        return round(float(seen.sum() / (last + 1).sum()), 4)


def heads_first(attend: Callable[..., Any]) -> Attend:
    return lambda *qkv: attend(*(x.transpose(1, 2) for x in qkv)).transpose(1, 2)


def padded(case: Case, backend: SDPBackend) -> Attend:
    """scaled_dot_product_attention, with a mask for whatever its causal flag cannot say."""
    mask = None
    # Under a causal mask, no real query sees the padding.
    hides_padding = case.ragged and not case.causal
    if case.label:
        if case.heads * case.length**2 > 1 << 30:
            raise Unsupported("the mask would take over 2 GB")
        mask = case.addend(positions(case.length))[None]
    if hides_padding:
        exists = positions(case.length) < torch.tensor(case.lengths, device=DEVICE)[:, None]
        padding = torch.where(exists, 0.0, -math.inf)[:, None, None]
        mask = padding if mask is None else mask + padding
    if mask is not None and backend == SDPBackend.FLASH_ATTENTION:
        raise Unsupported("it takes no mask")
    addend = None if mask is None else mask.bfloat16()
    causal, grouped = case.causal and mask is None, case.key_heads < case.heads

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, v, addend, is_causal=causal, enable_gqa=grouped)

    return heads_first(attend)


def variable_length(case: Case) -> Attend:
    """FlashAttention on packed sentences, which is also PyTorch's way to its window."""
    if case.alibi or not (case.ragged or case.window is not None):
        raise Unsupported("only for ragged batches and windows")
    offsets = torch.tensor([0, *accumulate(case.lengths)], dtype=torch.int32, device=DEVICE)
    left = -1 if case.window is None else case.window
    options: dict[str, Any] = {"window_size": (left, 0 if case.causal else left)}
    if case.key_heads < case.heads and "enable_gqa" in inspect.signature(varlen_attn).parameters:
        options["enable_gqa"] = True

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        out = varlen_attn(q, k, v, offsets, offsets, case.length, case.length, **options)
        assert isinstance(out, Tensor)
        return out

    return attend


def flex(case: Case, autotune: bool) -> Attend:
    """Compiled FlexAttention. Its block mask is made beforehand, and is not timed."""
    lengths = torch.tensor(case.lengths, device=DEVICE)

    def visible(sentence: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        seen = case.visible(query, key)
        return seen & (key < lengths[sentence]) if case.ragged else seen

    def biased(score: Tensor, sentence: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return score + case.bias(head, query, key)

    blocks = None
    if case.causal or case.ragged or case.window is not None:
        sentences = case.sentences if case.ragged else None
        blocks = create_block_mask(visible, sentences, None, case.length, case.length, DEVICE)
    torch.compiler.reset()
    mode = "max-autotune-no-cudagraphs" if autotune else None
    compiled = torch.compile(flex_attention, dynamic=False, mode=mode)
    score, grouped = biased if case.alibi else None, case.key_heads < case.heads
    return heads_first(lambda q, k, v: compiled(q, k, v, score, blocks, enable_gqa=grouped))


def new_inputs(case: Case, packed: bool) -> list[Tensor]:
    rows = [sum(case.lengths)] if packed else [case.sentences, case.length]
    return [
        torch.randn(*rows, heads, case.size, dtype=torch.bfloat16, device=DEVICE).requires_grad_()
        for heads in (case.heads, case.key_heads, case.key_heads)
    ]


def relative_error(case: Case, attend: Attend, packed: bool) -> float:
    """Of the last sentence's last outputs, against the definition in f64."""
    inputs, length = new_inputs(case, packed), case.lengths[-1]
    q, k, v, out = (
        (x[-length:] if packed else x[-1, :length]).detach().double().transpose(0, 1)
        for x in [*inputs, attend(*inputs)]
    )
    k, v = (x.repeat_interleave(case.heads // case.key_heads, 0) for x in (k, v))
    queries = positions(length)[-64:]
    scores = q[:, queries] @ k.mT / math.sqrt(case.size) + case.addend(queries)[..., :length]
    exact = scores.softmax(-1) @ v
    return float((out[:, queries] - exact).norm() / exact.norm())


def measure(case: Case, attend: Attend, packed: bool, samples: int) -> dict[str, float]:
    sets = [new_inputs(case, packed)]
    count = min(1024, max(2, ROTATED_BYTES // sum(x.nbytes for x in sets[0])))
    sets += [new_inputs(case, packed) for _ in range(count - 1)]
    upstream = [torch.randn_like(inputs[0]) for inputs in sets]

    def run(backward: bool, calls: int) -> None:
        for inputs, gradient in zip(sets[:calls], upstream, strict=False):
            out = attend(*inputs)
            if backward:
                torch.autograd.grad(out, inputs, gradient)

    found: dict[str, float] = {}
    for name, backward in [("forward", False), ("both", True)]:
        run(backward, 1)
        if samples == 0:
            continue
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            run(backward, count)
        graph.replay()
        times = [microseconds(graph) / count for _ in range(samples)]
        low, median, high = statistics.quantiles(times)
        found |= {f"{name}_us": round(median, 2), f"{name}_spread_us": round(high - low, 2)}
    return found


def microseconds(graph: torch.cuda.CUDAGraph) -> float:
    start, end = torch.Event("cuda", enable_timing=True), torch.Event("cuda", enable_timing=True)
    # The host launches the graph while the device is still busy, so that no host time counts.
    torch.cuda._sleep(PAUSE_CYCLES)
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    return 1e3 * start.elapsed_time(end)


def report(name: str, case: Case, make: Callable[[Case], Attend], samples: int) -> None:
    row: dict[str, object] = {
        "op": f"attention/{name}{case.label}",
        "shape": [case.sentences, case.length, case.heads, case.size],
        "key_heads": case.key_heads,
        "shortest": case.shortest,
        "causal": case.causal,
        "visible_share": case.visible_share(),
        "device": torch.cuda.get_device_name(),
        "torch": torch.__version__,
    }
    try:
        attend, packed = make(case), make is variable_length
        error = relative_error(case, attend, packed)
        if not error < 0.05:
            raise RuntimeError(f"its relative error is {error}")
        row |= {"relative_error": float(f"{error:.2g}"), **measure(case, attend, packed, samples)}
    except Unsupported:
        return
    except (RuntimeError, ValueError) as failure:
        row["error"] = str(failure).splitlines()[0]
    print(json.dumps(row), flush=True)


def main() -> None:
    peers: dict[str, Callable[[Case], Attend]] = {
        "cudnn": lambda case: padded(case, SDPBackend.CUDNN_ATTENTION),
        "flash": lambda case: padded(case, SDPBackend.FLASH_ATTENTION),
        "efficient": lambda case: padded(case, SDPBackend.EFFICIENT_ATTENTION),
        "flash-varlen": variable_length,
        "flex": lambda case: flex(case, options.autotune),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="+", help="as for trellis bench attention --shapes")
    parser.add_argument("--function", action="append", help="standard, alibi or window:N")
    parser.add_argument("--peer", action="append", choices=peers, help="the default is all")
    parser.add_argument("--causal", action="store_true")
    parser.add_argument("--autotune", action="store_true", help="FlexAttention; takes minutes")
    parser.add_argument("--compile-only", action="store_true", help="fill the caches; no timing")
    parser.add_argument("--device", type=int, default=0)
    options = parser.parse_args()

    torch.cuda.set_device(options.device)
    with torch.cuda.stream(torch.cuda.Stream()):
        for shape in options.shapes:
            for function in options.function or ["standard"]:
                case = Case.parse(shape, function, options.causal)
                for name in options.peer or peers:
                    report(name, case, peers[name], 0 if options.compile_only else SAMPLES)


if __name__ == "__main__":
    main()
