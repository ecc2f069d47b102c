"""Times llama.cpp on a Llama folder with a byte-level tokeniser, such as SmolLM2, and scores its rounding.

It needs llama.cpp's programs on PATH, and writes GGUF files into WORK. For each type and kind of work, it
prints the best of llama.cpp's settings as a JSON line. Build ggml with GGML_NATIVE=ON: conda-forge's build
9222 uses no AVX, and is up to seven times slower.

Usage: python llama_cpp.py MODEL WORK speed THREADS [TYPE...]
       python llama_cpp.py MODEL WORK perplexity THREADS TEXT [TYPE...]
       python llama_cpp.py MODEL WORK translate THREADS LINES [TYPE...]
To translate, MODEL needs a trellis-prompt.txt that starts with [plain], whose only field is {text}. The
server's start is timed too, and its outputs are left in WORK.
"""

import json
import re
import socket
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path

TYPES = ["BF16", "Q8_0", "Q4_0"]
PROMPT, GENERATED, CONTEXT = 512, 64, 512
SLOTS = [16, 32, 64]


def convert(model: Path, to: Path) -> None:
    import gguf
    from safetensors.torch import load_file

    config = json.loads((model / "config.json").read_text())
    heads, key_heads = config["num_attention_heads"], config["num_key_value_heads"]
    out = gguf.GGUFWriter(to, "llama")
    out.add_context_length(config["max_position_embeddings"])
    out.add_embedding_length(config["hidden_size"])
    out.add_feed_forward_length(config["intermediate_size"])
    out.add_block_count(config["num_hidden_layers"])
    out.add_head_count(heads)
    out.add_head_count_kv(key_heads)
    out.add_layer_norm_rms_eps(config["rms_norm_eps"])
    out.add_rope_freq_base(config["rope_theta"])

    tokeniser = json.loads((model / "tokenizer.json").read_text())
    ids = tokeniser["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokeniser["added_tokens"]}
    out.add_tokenizer_model("gpt2")
    out.add_tokenizer_pre("smollm")
    out.add_token_list(tokens)
    out.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    out.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokeniser["model"]["merges"]]
    )
    out.add_bos_token_id(config["bos_token_id"])
    out.add_eos_token_id(config["eos_token_id"])
    out.add_add_bos_token(False)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(model / "model.safetensors").items():
        values = tensor.float().numpy()
        if count := {"q_proj": heads, "k_proj": key_heads}.get(name.split(".")[-2]):
            # llama.cpp rotates neighbours, and Transformers the two halves of a head.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        out.add_tensor(names.get_name(name, try_suffixes=[".weight"]), values)
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


def run(*command: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        [str(word) for word in command], check=True, capture_output=True, text=True, errors="replace"
    )


def gguf_of(model: Path, work: Path, kind: str) -> Path:
    exact, rounded = work / "F32.gguf", work / f"{kind}.gguf"
    if not exact.exists():
        convert(model, exact)
    if not rounded.exists():
        run("llama-quantize", exact, rounded, kind)
    return rounded


def speed(file: Path, threads: str) -> dict[str, float]:
    settings = ["-m", file, "-t", threads, "-fa", "0,1", "-r", 2, "-o", "json"]
    prompts = json.loads(run("llama-bench", *settings, "-p", PROMPT, "-n", 0).stdout)
    steps = json.loads(run("llama-bench", *settings, "-p", 0, "-n", GENERATED).stdout)
    return {
        f"prefill:{PROMPT}": round(max(max(row["samples_ts"]) for row in prompts), 1),
        "decode:1": round(max(max(row["samples_ts"]) for row in steps), 1),
    }


def perplexity(file: Path, threads: str, text: str) -> dict[str, float]:
    """llama.cpp scores the second half of each context, so compare only its own figures with each other."""
    done = run("llama-perplexity", "-m", file, "-t", threads, "-f", text, "-c", CONTEXT)
    return {"perplexity": float(re.findall(r"PPL = ([\d.]+)", done.stdout + done.stderr)[-1])}


def complete(port: int, prompt: str) -> str:
    # As in Trellis, a runaway output stops at a limit that follows the source's length.
    request = {"prompt": prompt, "samplers": ["top_k"], "top_k": 1, "stop": ["\n"], "n_predict": len(prompt)}
    with urllib.request.urlopen(f"http://127.0.0.1:{port}/completion", json.dumps(request).encode()) as reply:
        return str(json.load(reply)["content"]).strip()


def serve(file: Path, threads: str, slots: int, flash: str, prompts: list[str]) -> list[str]:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    flags = ["-m", file, "-t", threads, "-np", slots, "-c", slots * 256, "-fa", flash, "--port", port]
    flags += ["--cache-ram", 0, "--no-warmup", "--log-disable"]
    with subprocess.Popen(["llama-server", *map(str, flags)], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.02)
            with ThreadPoolExecutor(slots) as clients:
                return list(clients.map(lambda prompt: complete(port, prompt), prompts))
        finally:
            server.terminate()


def translate(model: Path, file: Path, threads: str, lines: str) -> dict[str, float]:
    sections = (model / "trellis-prompt.txt").read_text().removeprefix("[plain]\n")
    template = sections.split("\n[")[0].removesuffix("\n")
    prompts = [template.replace("{text}", line) for line in Path(lines).read_text().splitlines()]

    def timed(setting: tuple[int, str], count: int) -> float:
        start = time.perf_counter()
        outputs = serve(file, threads, *setting, prompts[:count])
        file.with_suffix(".out").write_text("".join(f"{output}\n" for output in outputs))
        return time.perf_counter() - start

    best = min(product(SLOTS, ["on", "off"]), key=lambda setting: timed(setting, 2 * max(SLOTS)))
    return {"slots": best[0], "seconds": round(timed(best, len(prompts)), 1)}


def main() -> None:
    model, work, task, threads, *rest = sys.argv[1:]
    Path(work).mkdir(parents=True, exist_ok=True)
    for kind in (rest if task == "speed" else rest[1:]) or TYPES:
        file = gguf_of(Path(model), Path(work), kind)
        if task == "speed":
            found = speed(file, threads)
        elif task == "perplexity":
            found = perplexity(file, threads, rest[0])
        else:
            found = translate(Path(model), file, threads, rest[0])
        print(json.dumps({"type": kind, "bytes": file.stat().st_size, **found}), flush=True)


if __name__ == "__main__":
    main()
