"""Writes a small random model of each family that has a tokenizer.json, and what Transformers
makes of it: log-probabilities past any window, gradients, and greedy outputs.

    python family_fixtures.py src-test/src/test/resources/huggingface/families.zip
"""

import json
import random
import sys
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import tokenizers
import torch
import transformers

SYMBOLS = 50
LENGTH = 90
DECODER: dict[str, Any] = {
    "vocab_size": SYMBOLS,
    "hidden_size": 32,
    "intermediate_size": 24,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 2048,
    "rms_norm_eps": 1e-3,
    "bos_token_id": 2,
    "eos_token_id": 1,
    "pad_token_id": 0,
}
GEMMA = DECODER | {"head_dim": 24, "query_pre_attn_scalar": 10, "sliding_window": 7}
GEMMA3 = GEMMA | {
    "model_type": "gemma3_text",
    "sliding_window_pattern": 2,
    "rope_local_base_freq": 50,
    "rope_theta": 3000,
    "rope_scaling": {"rope_type": "linear", "factor": 8.0},
}
T5: dict[str, Any] = {
    "model_type": "t5",
    "vocab_size": SYMBOLS,
    "d_model": 32,
    "d_ff": 24,
    "d_kv": 8,
    "num_heads": 3,
    "num_layers": 2,
    "relative_attention_num_buckets": 8,
    "relative_attention_max_distance": 20,
    "decoder_start_token_id": 0,
}
VISION = {
    "hidden_size": 8,
    "intermediate_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 1,
    "image_size": 4,
    "patch_size": 2,
}
LLAMA3 = {
    "rope_type": "llama3",
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
# As their publishers write them, in the form of Transformers 4.
CONFIGS: dict[str, dict[str, Any]] = {
    "t5": T5,
    "flan-t5": T5
    | {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_decoder_layers": 1},
    "llama": DECODER | {"model_type": "llama", "rope_theta": 500, "rope_scaling": LLAMA3},
    "llama-biased": DECODER
    | {"model_type": "llama", "attention_bias": True, "mlp_bias": True, "tie_word_embeddings": True},
    "mistral": DECODER | {"model_type": "mistral", "sliding_window": 9, "head_dim": 8},
    "qwen2": DECODER
    | {"model_type": "qwen2", "use_sliding_window": True, "sliding_window": 5, "max_window_layers": 1},
    "qwen3": DECODER | {"model_type": "qwen3", "head_dim": 32, "rope_theta": 1000},
    "gemma2": GEMMA | {"model_type": "gemma2", "attn_logit_softcapping": 2.0, "final_logit_softcapping": 4.0},
    "gemma3-text": GEMMA3,
    "gemma3": {
        "model_type": "gemma3",
        "text_config": GEMMA3,
        "vision_config": VISION,
        "mm_tokens_per_image": 1,
        "eos_token_id": [1, 3],
    },
    "hunyuan": DECODER
    | {
        "model_type": "hunyuan_v1_dense",
        "head_dim": 16,
        "rope_theta": 100.0,
        "rope_scaling": {"type": "dynamic", "alpha": 20.0, "factor": 1.0},
    },
}
# These keep the config that Transformers 5 writes.
REWRITTEN = {"gemma3-text", "qwen3", "llama-biased"}
CHAT = "{% for m in messages %}<s>{{ m.role }} {{ m.content }}<turn>{% endfor %}<s>model "


def write_tokenizer(folder: Path, has_encoder: bool) -> None:
    special = ["<pad>", "</s>", "<s>", "<turn>", "<unk>"]
    names = [*special, *"▁abcdefghijklmnopqrstuvwxyzEGT.,:?!0123456789"]
    model = tokenizers.models.BPE({n: i for i, n in enumerate(names)}, [], unk_token="<unk>")
    tokenizer = tokenizers.Tokenizer(model)
    tokenizer.add_special_tokens(special)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    tokenizer.decoder = tokenizers.decoders.Metaspace()
    tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
        single="$A </s>" if has_encoder else "<s> $A", special_tokens=[("</s>", 1), ("<s>", 2)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": "</s>", "pad_token": "<pad>"}
    chat = {} if has_encoder else {"chat_template": CHAT}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings | chat))


def randomize(model: Any, name: str) -> None:
    """Weights take few values, so that the archive is small."""
    torch.manual_seed(1)
    if name == "flan-t5":
        model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.clone())
    for key, value in model.named_parameters():
        gain = "norm" in key and not name.startswith("gemma")
        value.data = float(gain) + torch.randint_like(value, -3, 4) / 8
        if key.endswith(("model.norm.weight", "decoder.final_layer_norm.weight")):
            value.data[::2] -= 2  # Or else tied embeddings would repeat one token for ever.


def expectations(model: Any) -> dict[str, Any]:
    draw = random.Random(1)
    source, target = ([draw.randrange(5, SYMBOLS) for _ in range(n)] for n in (40, LENGTH))
    has_encoder = model.config.is_encoder_decoder
    ids = torch.tensor([[0 if has_encoder else 2, *target]])
    encoded = torch.tensor([[*source, 1]])
    logits = (model(encoded, decoder_input_ids=ids) if has_encoder else model(ids)).logits[0]
    scores = logits.log_softmax(-1)[range(LENGTH + 1), [*target, 1]]
    (-scores.sum()).backward()
    prompt = encoded if has_encoder else ids[:, :71]
    greedy = model.generate(prompt, do_sample=False, max_new_tokens=20, num_beams=1)
    return {
        "source": source,
        "target": target,
        "logProbabilities": [round(score, 6) for score in scores.tolist()],
        "greedy": greedy[0, 1 if has_encoder else 71 :].tolist(),
        "gradientNorms": {
            key: round(value.grad.norm().item(), 5)
            for key, value in model.named_parameters()
            if value.grad is not None
        },
    }


def write(name: str, fields: dict[str, Any], folder: Path) -> None:
    folder.mkdir()
    (folder / "config.json").write_text(json.dumps(fields))
    config = transformers.AutoConfig.from_pretrained(folder)
    kind: Any = transformers.AutoModelForCausalLM
    if config.is_encoder_decoder:
        kind = transformers.AutoModelForSeq2SeqLM
    model = kind.from_config(config)
    randomize(model, name)
    model.to(torch.bfloat16).save_pretrained(folder)
    (folder / "generation_config.json").unlink()
    if name not in REWRITTEN:
        (folder / "config.json").write_text(json.dumps(fields))
    write_tokenizer(folder, config.is_encoder_decoder)
    stored = kind.from_pretrained(folder, dtype=torch.float32, attn_implementation="eager")
    (folder / "expected.json").write_text(json.dumps(expectations(stored.eval())))


def main() -> None:
    with (
        tempfile.TemporaryDirectory() as scratch,
        zipfile.ZipFile(sys.argv[1], "w", zipfile.ZIP_DEFLATED, compresslevel=9) as archive,
    ):
        for name, fields in CONFIGS.items():
            write(name, fields, Path(scratch, name))
            for file in sorted(Path(scratch, name).iterdir()):
                archive.write(file, f"{name}/{file.name}")


if __name__ == "__main__":
    main()
