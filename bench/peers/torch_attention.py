"""Times PyTorch's bf16 attention kernels as `trellis bench attention` times its own.

Calls run back to back in one CUDA graph, on inputs that rotate through more memory than the cache
holds. Each peer's output is first compared with the definition. Prints a JSON line for each peer,
function and shape, which `--merge` and `bench compare` read.

A decoding peer gets the layout that suits it best: a whole cache for each head, with no pages, and
with the new keys already in it. With `--device cpu`, outputs are only checked.

    python torch_attention.py 8x2048x8x128 256x8-64x8:2x64+causal --function window:256
    python torch_attention.py 16x4096x32:8x128+decode
"""

import argparse
import inspect
import json
import math
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, count
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.bias import causal_lower_right
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.nn.attention.varlen import varlen_attn

ROTATED_BYTES = 256 << 20
SAMPLES = 9
PAUSE_CYCLES = 400_000
GOLDEN = 0.6180339887498949
SIZES = r"(\d+)x(?:(\d+)-)?(\d+)x(\d+)(?::(\d+))?x(\d+)(?::(\d+))?"

# Takes and gives [sentences, length, heads, size] or, for variable lengths, [tokens, heads, size].
Attend = Callable[[Tensor, Tensor, Tensor], Tensor]


class Unsupported(Exception):
    """A peer has no kernel for some case."""


def spread(n: int, bound: int) -> int:
    """The n-th of some numbers that spread evenly from 0 to below a bound, as in the lab."""
    return int(n * GOLDEN % 1 * bound)


@dataclass(frozen=True)
class Case:
    """A shape, and what is computed at it."""

    sentences: int
    shortest: int
    length: int
    heads: int
    key_heads: int
    size: int
    value_size: int
    causal: bool
    queries: int
    """In decoding, how many of a sentence's last tokens attend. Otherwise 0."""
    function: str
    device: str

    @staticmethod
    def parse(shape: str, function: str, device: str) -> "Case":
        sizes, *rest = shape.split("+")
        options = {name: value for name, _, value in (option.partition("=") for option in rest)}
        parts = re.fullmatch(SIZES, sizes)
        if not parts or not re.fullmatch(r"standard|alibi|documents|window:\d+", function):
            raise SystemExit(f"cannot read the shape '{shape}' with the function '{function}'")
        if options.keys() - {"causal", "decode"}:
            raise Unsupported("PyTorch has no kernel for an FP8 cache or for lists of blocks")
        sentences, shortest, length, heads, key_heads, size, value_size = parts.groups()
        numbers = [sentences, shortest or length, length, heads, key_heads or heads, size, value_size or size]
        n, low, high, h, kh, d, vd = map(int, numbers)
        queries = int(options["decode"] or 1) if "decode" in options else 0
        return Case(n, low, high, h, kh, d, vd, bool(options), queries, function, device)

    @cached_property
    def lengths(self) -> list[int]:
        return [self.length - spread(s, self.length - self.shortest + 1) for s in range(self.sentences)]

    @cached_property
    def ends(self) -> Tensor:
        return torch.tensor(self.lengths, device=self.device)

    @cached_property
    def documents(self) -> Tensor:
        """[sentences, length]: each token's document, cut as the lab cuts them."""
        numbers, cuts = torch.zeros(self.sentences, self.length, dtype=torch.int32), count()
        for row, length in zip(numbers, self.lengths, strict=True):
            start = 0
            while start < length:
                start += length // 32 + 1 + spread(next(cuts), length // 4 - length // 32)
                row[start:] += 1
        return numbers.to(self.device)

    @property
    def ragged(self) -> bool:
        return self.shortest < self.length

    @property
    def window(self) -> int | None:
        return int(self.function[7:]) if self.function.startswith("window") else None

    @property
    def rows(self) -> int:
        """How many queries a padded sentence has."""
        return self.queries or self.length

    @property
    def label(self) -> str:
        """As the lab names its examples."""
        if self.window is not None:
            return f" sliding-window WINDOW={self.window}"
        return "" if self.function == "standard" else f" {self.function}"

    def count_to(self, end: int) -> Tensor:
        return torch.arange(end, device=self.device)

    def rules(self) -> "Rules":
        # What the compiler traces holds only numbers and tensors.
        documents = self.documents if self.function == "documents" else None
        ends = self.ends if self.ragged else None
        return Rules(self.length, self.heads, self.causal, self.queries, self.window, ends, documents)

    def addend(self, sentences: Tensor, rows: Tensor) -> Tensor:
        """What is added to some queries' scores, as [sentences or 1, heads or 1, queries, keys]."""
        rules, head = self.rules(), self.count_to(self.heads)[:, None, None]
        place = sentences[:, None, None, None], head, rows[:, None], self.count_to(self.length)
        hidden = torch.where(rules.visible(*place), 0.0, -math.inf)
        total = rules.alibi(hidden, *place) if self.function == "alibi" else hidden
        return total.expand(torch.broadcast_shapes(total.shape, (1, 1, len(rows), self.length)))

    def visible_share(self) -> float:
        """Of the scores that a causal mask leaves in the first sentence."""
        query = self.count_to(self.length)[-self.rows :]
        last = query if self.causal else torch.full_like(query, self.length - 1)
        low, high = torch.zeros_like(query), last
        if self.window is not None:
            low, high = (query - self.window).clamp(min=0), last.minimum(query + self.window)
        elif self.function == "documents":
            numbers = self.documents[0]
            low = torch.searchsorted(numbers, numbers[query])
            high = last.minimum(torch.searchsorted(numbers, numbers[query], right=True) - 1)
        return round(float((high - low + 1).sum() / (last + 1).sum()), 4)


@dataclass(frozen=True)
class Rules:
    """A case's mask and bias, as FlexAttention takes them. A row counts a sentence's queries."""

    length: int
    heads: int
    causal: bool
    queries: int
    window: int | None
    ends: Tensor | None
    documents: Tensor | None

    def position(self, sentence: Tensor, row: Tensor) -> Tensor:
        if not self.queries:
            return row
        return row + (self.length if self.ends is None else self.ends[sentence]) - self.queries

    def visible(self, sentence: Tensor, head: Tensor, row: Tensor, key: Tensor) -> Tensor:
        query = self.position(sentence, row)
        seen = key <= query if self.causal else key >= 0
        if self.window is not None:
            seen = seen & ((query - key).abs() <= self.window)
        if self.documents is not None:
            seen = seen & (self.documents[sentence, query] == self.documents[sentence, key])
        # Under a causal mask, no real query sees the padding.
        return seen if self.causal or self.ends is None else seen & (key < self.ends[sentence])

    def alibi(self, score: Tensor, sentence: Tensor, head: Tensor, row: Tensor, key: Tensor) -> Tensor:
        steepness = torch.exp2(-8.0 * (head + 1) / self.heads)
        return score - steepness * (self.position(sentence, row) - key).abs()


def heads_first(attend: Callable[..., Any]) -> Attend:
    return lambda *qkv: attend(*(x.transpose(1, 2) for x in qkv)).transpose(1, 2)


def padded(case: Case, backend: SDPBackend) -> Attend:
    """scaled_dot_product_attention, with a mask for whatever its causal flag cannot say."""
    mask: Tensor | None = None
    if case.label or (case.ragged and (case.queries or not case.causal)):
        differ = case.ragged or case.function == "documents"
        sentences = case.count_to(case.sentences if differ else 1)
        # Padding alone is the same for every query.
        rows = case.count_to(case.rows if case.label or case.causal else 1)
        if backend == SDPBackend.FLASH_ATTENTION:
            raise Unsupported("it takes no mask")
        if (
            len(sentences) * (case.heads if case.function == "alibi" else 1) * len(rows) * case.length
            > 1 << 30
        ):
            raise Unsupported("the mask would take over 2 GB")
        mask = case.addend(sentences, rows).bfloat16()
    elif case.queries > 1 and backend == SDPBackend.CUDNN_ATTENTION:
        mask = case.addend(case.count_to(1), case.count_to(case.rows)).bfloat16()
    elif case.queries > 1:
        mask = causal_lower_right(case.queries, case.length)
    causal, grouped = case.causal and not case.queries and mask is None, case.key_heads < case.heads

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        with sdpa_kernel(backend):
            return F.scaled_dot_product_attention(q, k, v, mask, is_causal=causal, enable_gqa=grouped)

    return heads_first(attend)


def folded(case: Case, backend: SDPBackend) -> Attend:
    """Decoding with a group's heads as the queries of one head, so that its cache is read once."""
    if case.queries != 1 or case.label or case.ragged or case.key_heads == case.heads:
        raise Unsupported("only for one query, with grouped heads and no mask")

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        groups = q.view(case.sentences, case.key_heads, -1, case.size)
        with sdpa_kernel(backend):
            out = F.scaled_dot_product_attention(groups, k.transpose(1, 2), v.transpose(1, 2))
        return out.reshape(case.sentences, 1, case.heads, case.value_size)

    return attend


def variable_length(case: Case) -> Attend:
    """FlashAttention on packed sentences, which is also PyTorch's way to windows and documents."""
    lengths = case.lengths
    if case.function == "documents":
        pieces = (row[:length].bincount() for row, length in zip(case.documents, lengths, strict=True))
        lengths = [int(size) for sizes in pieces for size in sizes]
    elif case.queries or case.function == "alibi" or not (case.ragged or case.window is not None):
        raise Unsupported("only for ragged batches, windows and documents")
    offsets = torch.tensor([0, *accumulate(lengths)], dtype=torch.int32, device=case.device)
    left, longest = -1 if case.window is None else case.window, max(lengths)
    options: dict[str, Any] = {"window_size": (left, 0 if case.causal else left)}
    if case.key_heads < case.heads and "enable_gqa" in inspect.signature(varlen_attn).parameters:
        options["enable_gqa"] = True

    def attend(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        out = varlen_attn(q, k, v, offsets, offsets, longest, longest, **options)
        assert isinstance(out, Tensor)
        return out

    return attend


def flex(case: Case, autotune: bool) -> Attend:
    """Compiled FlexAttention, which has a kernel for decoding too. Its block mask is not timed."""
    rules, blocks = case.rules(), None

    def visible(sentence: Tensor, head: Tensor, row: Tensor, key: Tensor) -> Tensor:
        return rules.visible(sentence, head, row, key)

    def biased(score: Tensor, sentence: Tensor, head: Tensor, row: Tensor, key: Tensor) -> Tensor:
        return rules.alibi(score, sentence, head, row, key)

    differ = case.ragged or case.function == "documents"
    if differ or case.window is not None or (case.causal and case.queries != 1):
        sentences = case.sentences if differ else None
        # Compiled, it never holds the whole mask.
        make = create_block_mask if case.device == "cpu" else torch.compile(create_block_mask)
        blocks = make(visible, sentences, None, case.rows, case.length, case.device)
    torch.compiler.reset()
    mode = "max-autotune-no-cudagraphs" if autotune else None
    compiled = torch.compile(flex_attention, dynamic=False, mode=mode, disable=case.device == "cpu")
    score, grouped = biased if case.function == "alibi" else None, case.key_heads < case.heads
    return heads_first(lambda q, k, v: compiled(q, k, v, score, blocks, enable_gqa=grouped))


def new_inputs(case: Case, packed: bool) -> list[Tensor]:
    def normal(*sizes: int) -> Tensor:
        return torch.randn(*sizes, dtype=torch.bfloat16, device=case.device)

    parts = [(case.heads, case.size), (case.key_heads, case.size), (case.key_heads, case.value_size)]
    if case.queries:
        cache = [
            normal(case.sentences, heads, case.length, size).transpose(1, 2) for heads, size in parts[1:]
        ]
        return [normal(case.sentences, case.queries, *parts[0]), *cache]
    rows = [sum(case.lengths)] if packed else [case.sentences, case.length]
    return [normal(*rows, *part).requires_grad_(case.device != "cpu") for part in parts]


def relative_error(case: Case, attend: Attend, packed: bool) -> float:
    """Of the last sentence's last outputs, against the definition in f64."""
    inputs, length = new_inputs(case, packed), case.lengths[-1]
    q, k, v, out = (
        (x[-length:] if packed else x[-1, :length]).detach().double().transpose(0, 1)
        for x in [*inputs, attend(*inputs)]
    )
    k, v = (x.repeat_interleave(case.heads // case.key_heads, 0) for x in (k, v))
    rows = case.count_to(case.queries or length)[-64:]
    addend = case.addend(case.count_to(case.sentences)[-1:], rows)[0, ..., :length]
    exact = (q[:, rows] @ k.mT / math.sqrt(case.size) + addend).softmax(-1) @ v
    return float((out[:, rows] - exact).norm() / exact.norm())


def measure(case: Case, attend: Attend, packed: bool, samples: int) -> dict[str, float]:
    sets = [new_inputs(case, packed)]
    calls = min(1024, max(2, ROTATED_BYTES // sum(x.nbytes for x in sets[0])))
    sets += [new_inputs(case, packed) for _ in range(calls - 1)]
    upstream = [torch.randn_like(inputs[0][..., : case.value_size]) for inputs in sets]

    def run(backward: bool, first: int) -> None:
        for inputs, gradient in zip(sets[:first], upstream, strict=False):
            out = attend(*inputs)
            if backward:
                torch.autograd.grad(out, inputs, gradient)

    found: dict[str, float] = {}
    for name in ["forward"] if case.queries else ["forward", "both"]:
        run(name == "both", 1)
        if samples == 0:
            continue
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
            run(name == "both", calls)
        graph.replay()
        times = [microseconds(graph) / calls for _ in range(samples)]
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
    on_cpu = case.device == "cpu"
    row: dict[str, object] = {
        "op": f"attention/{name}{case.label}",
        "shape": [case.sentences, case.length, case.heads, case.size],
        "key_heads": case.key_heads,
        "value_size": case.value_size,
        "shortest": case.shortest,
        "queries": case.queries,
        "causal": case.causal,
        "function": case.function,
        "peer": True,
        "visible_share": case.visible_share(),
        "device": "cpu" if on_cpu else torch.cuda.get_device_name(),
        "torch": torch.__version__,
    }
    try:
        attend, packed = make(case), make is variable_length
        error = relative_error(case, attend, packed)
        if not error < 0.05:
            raise RuntimeError(f"its relative error is {error}")
        row["relative_error"] = float(f"{error:.2g}")
        row |= {} if on_cpu else measure(case, attend, packed, samples)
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
        "cudnn-folded": lambda case: folded(case, SDPBackend.CUDNN_ATTENTION),
        "flash-folded": lambda case: folded(case, SDPBackend.FLASH_ATTENTION),
        "efficient-folded": lambda case: folded(case, SDPBackend.EFFICIENT_ATTENTION),
        "flash-varlen": variable_length,
        "flex": lambda case: flex(case, options.autotune),
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("shapes", nargs="+", help="as for trellis bench attention --shapes")
    parser.add_argument("--function", action="append", help="standard, alibi, documents or window:N")
    parser.add_argument("--peer", action="append", choices=peers, help="the default is all")
    parser.add_argument("--autotune", action="store_true", help="FlexAttention; takes minutes")
    parser.add_argument("--compile-only", action="store_true", help="fill the caches; no timing")
    parser.add_argument("--device", default="cuda:0", help="cuda:N, or cpu")
    options = parser.parse_args()

    if options.device != "cpu":
        torch.cuda.set_device(options.device)
        torch.cuda.set_stream(torch.cuda.Stream())
    for shape in options.shapes:
        for function in options.function or ["standard"]:
            try:
                case = Case.parse(shape, function, options.device)
            except Unsupported as why:
                print(f"No peer for {shape}: {why}", flush=True)
                continue
            for name in options.peer or peers:
                report(name, case, peers[name], 0 if options.compile_only else SAMPLES)


if __name__ == "__main__":
    main()
