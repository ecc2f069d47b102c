"""Writes small random models with Transformers, and what Transformers makes of some lines.

    python huggingface_fixtures.py src-test/src/test/resources/huggingface

Between them, the archives hold each family, each kind of tokeniser and each format of weights.
"""

import io
import json
import random
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import sentencepiece
import tokenizers
import torch
import transformers

GERMAN = """der die das ein Hund Katze Mädchen Straße läuft schläft über grünen Wiese spielt
mit dem Ball und Zwei Männer stehen vor Haus 12 3,5 . , ! ?"""
ENGLISH = """the a dog cat girl street runs sleeps over green meadow plays with ball and Two
men stand before house it's 12 3.5 . , ! ?"""
PAIRS = [
    ("Zwei Männer stehen vor dem Haus.", "Two men stand before the house."),
    ("der Hund läuft", "it's a dog!"),
    ("  ein   Mädchen … spielt ﬁ 12,5", "a girl plays"),
    ("Katze 猫猫 und 😀 Ba\u0308ll \uff21", "cat and ball"),
]
# The usual rules take 240 kB, so these few stand for them.
RULES = {"…": "...", "ﬁ": "fi", "\uff21": "A", "\u00a0": " ", "a\u0308": "ä", "\u200b": ""}
# Transformers leaves these in its text, although they are no part of a translation.
TAG = re.compile(r"__[a-z]+__|>>[a-z]+<<|<unk>")
SIZES: dict[str, Any] = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 24,
    "decoder_ffn_dim": 24,
    "max_position_embeddings": 64,
}


def lines(words: str) -> list[str]:
    draw = random.Random(1)
    return [" ".join(draw.choices(words.split(), k=8)).replace(" .", ".") for _ in range(300)]


def train_pieces(path: Path, words: str, kind: str, size: int) -> list[str]:
    """Trains a SentencePiece model, and returns its pieces after the three special ones."""
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        for old, new in RULES.items():
            print(*(" ".join(f"{ord(c):X}" for c in s) for s in (old, new)), sep="\t", file=rules)
        rules.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines(words)),
            model_writer=model,
            model_type=kind,
            vocab_size=size,
            hard_vocab_limit=False,
            normalization_rule_tsv=rules.name,
            minloglevel=2,
        )
    path.write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return [pieces.id_to_piece(i) for i in range(3, len(pieces))]


def write_ids(path: Path, names: list[str]) -> str:
    path.write_text(json.dumps({name: i for i, name in enumerate(dict.fromkeys(names))}))
    return str(path)


def randomize(model: Any, dtype: torch.dtype = torch.float32) -> Any:
    """Fresh norms and biases would hide a mix-up among them, and small weights any other."""
    torch.manual_seed(1)
    for name, value in model.state_dict().items():
        if "embed_positions" not in name or model.config.model_type == "bart":
            gain = "norm" in name and name.endswith("weight")
            spread = 0.1 if value.dim() == 1 or value.shape[0] > 100 else 0.25
            value.copy_(float(gain) + spread * torch.randn_like(value))
        if re.search(r"decoder\.(layers\.1\.final_)?layer_norm\.weight", name):
            value[::2] *= -1  # Or else tied embeddings would repeat one token for ever.
    model.generation_config.update(max_length=40, num_beams=3)
    return model.to(dtype)


def save_pickled(model: Any, folder: Path, zipped: bool) -> None:
    model.config.save_pretrained(folder)
    model.generation_config.save_pretrained(folder)
    tensors = model.state_dict()
    name = "model.encoder.layers.0.fc1.weight"
    tensors[name] = tensors[name].T.contiguous().T  # As converters leave a transposed matrix.
    torch.save(tensors, folder / "pytorch_model.bin", _use_new_zipfile_serialization=zipped)


def marian(folder: Path, scratch: Path) -> dict[str, str]:
    source = train_pieces(scratch / "source.spm", GERMAN, "unigram", 70)
    target = train_pieces(scratch / "target.spm", ENGLISH, "unigram", 60)
    names = ["</s>", "<unk>", *target, ">>eng<<", ">>fra<<", *source, "<pad>"]
    tokenizer = transformers.MarianTokenizer(
        str(scratch / "source.spm"),
        str(scratch / "target.spm"),
        write_ids(scratch / "vocab.json", names),
        source_lang="de",
        target_lang="mul",
    )
    tokenizer.save_pretrained(folder)
    pad = tokenizer.pad_token_id
    config = transformers.MarianConfig(
        vocab_size=pad + 1,
        pad_token_id=pad,
        decoder_start_token_id=pad,
        activation_function="swish",
        scale_embedding=True,
        **SIZES,
    )
    model = randomize(transformers.MarianMTModel(config))
    model.generation_config.bad_words_ids = [[pad], [5]]
    save_pickled(model, folder, zipped=True)
    return {"tag": ">>eng<< "}


def m2m100(folder: Path, scratch: Path) -> dict[str, str]:
    pieces = train_pieces(scratch / "joint.model", f"{GERMAN} {ENGLISH}", "bpe", 130)
    names = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces)]
    tokenizer = transformers.M2M100Tokenizer(
        write_ids(scratch / "vocab.json", names), str(scratch / "joint.model")
    )
    tokenizer.save_pretrained(folder)
    config = transformers.M2M100Config(vocab_size=len(names) + 108, **SIZES)
    model = randomize(transformers.M2M100ForConditionalGeneration(config), torch.float16)
    save_pickled(model, folder, zipped=False)
    return {"src_lang": "de", "tgt_lang": "en"}


def nllb(folder: Path, scratch: Path) -> dict[str, str]:
    train_pieces(scratch / "sentencepiece.bpe.model", f"{GERMAN} {ENGLISH}", "bpe", 130)
    tokenizer = transformers.NllbTokenizer.from_pretrained(
        scratch, extra_special_tokens=["deu_Latn", "eng_Latn", "zho_Hans", "zho_Hant"]
    )
    tokenizer.save_pretrained(folder)
    sizes = SIZES | {"decoder_layers": 1}
    config = transformers.M2M100Config(vocab_size=len(tokenizer) + 2, **sizes)
    model = randomize(transformers.M2M100ForConditionalGeneration(config), torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="30KB")
    return {"src_lang": "deu_Latn", "tgt_lang": "eng_Latn"}


def bart(folder: Path, scratch: Path) -> dict[str, str]:
    learner = tokenizers.ByteLevelBPETokenizer()
    learner.train_from_iterator(
        lines(f"{GERMAN} {ENGLISH}"),
        vocab_size=330,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>", "<mask>"],
        show_progress=False,
    )
    learner.save_model(str(scratch))
    tokenizer = transformers.BartTokenizer.from_pretrained(scratch)
    tokenizer.save_pretrained(folder)
    config = transformers.BartConfig(vocab_size=len(tokenizer), **SIZES)
    model = randomize(transformers.BartForConditionalGeneration(config), torch.float16)
    model.generation_config.update(forced_bos_token_id=0, no_repeat_ngram_size=3, min_length=6)
    model.save_pretrained(folder)
    return {}


def expectations(folder: Path, languages: dict[str, str]) -> list[dict[str, Any]]:
    """What Transformers makes of each pair, once it has loaded the folder afresh."""
    chosen = {key: value for key, value in languages.items() if key.endswith("_lang")}
    tokenizer: Any = transformers.AutoTokenizer.from_pretrained(folder, **chosen)
    model: Any = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32)
    cases = []
    for source, target in PAIRS:
        batch = tokenizer(languages.get("tag", "") + source, text_target=target, return_tensors="pt")
        labels = batch.pop("labels")
        scores = model(**batch, labels=labels).logits.log_softmax(-1)
        forced = {"forced_bos_token_id": labels[0, 0].item()} if chosen else {}
        greedy = model.generate(**batch, num_beams=1, **forced)[0]
        cases.append(
            {
                "source": source,
                "target": target,
                "sourceIds": batch["input_ids"][0].tolist(),
                "targetIds": labels[0].tolist(),
                "logProbabilities": scores.gather(2, labels[..., None]).flatten().tolist(),
                "greedy": TAG.sub("", tokenizer.decode(greedy, skip_special_tokens=True)),
            }
        )
    return cases


def main() -> None:
    torch.set_grad_enabled(False)
    for make in (marian, m2m100, nllb, bart):
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as scratch:
            cases = expectations(Path(folder), make(Path(folder), Path(scratch)))
            Path(folder, "expected.json").write_text(json.dumps(cases))
            shutil.make_archive(str(Path(sys.argv[1], make.__name__)), "zip", folder)


if __name__ == "__main__":
    main()
