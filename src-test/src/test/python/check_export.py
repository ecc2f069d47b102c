"""Compares a run's translations with those of its export, in CTranslate2 and in Transformers.

trellis export run --format hf --out exported
trellis translate --model run --plain --beam 5 < test.de > test.out
python check_export.py exported test.de test.out --beam 5
"""

import argparse
import tempfile
from pathlib import Path
from typing import Any

import ctranslate2
import transformers


def forced_start(folder: str) -> list[int]:
    forced = transformers.GenerationConfig.from_pretrained(folder).forced_bos_token_id
    return [] if forced is None else [forced]


def in_ctranslate2(folder: str, tokenizer: Any, lines: list[str], beam: int) -> list[list[int]]:
    lead = tokenizer.convert_ids_to_tokens(forced_start(folder))
    with tempfile.TemporaryDirectory() as converted:
        ctranslate2.converters.TransformersConverter(folder).convert(converted, force=True)
        results = ctranslate2.Translator(converted, intra_threads=1).translate_batch(
            [tokenizer.convert_ids_to_tokens(tokenizer.encode(line)) for line in lines],
            target_prefix=[lead] * len(lines) if lead else None,
            beam_size=beam,
            max_batch_size=32,
        )
    return [tokenizer.convert_tokens_to_ids(result.hypotheses[0][len(lead) :]) for result in results]


def in_transformers(folder: str, tokenizer: Any, lines: list[str], beam: int) -> list[list[int]]:
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(folder)
    outputs = []
    for first in range(0, len(lines), 16):
        batch = tokenizer(lines[first : first + 16], padding=True, return_tensors="pt")
        outputs += model.generate(**batch, num_beams=beam)[:, 1 + len(forced_start(folder)) :].tolist()
    return outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("sources", type=Path)
    parser.add_argument("translations", type=Path)
    parser.add_argument("--beam", type=int, default=5)
    parser.add_argument("--transformers-lines", type=int, default=100, help="It is the slow one.")
    flags = parser.parse_args()
    sources = flags.sources.read_text(encoding="utf-8").splitlines()
    ours = flags.translations.read_text(encoding="utf-8").splitlines()
    tokenizer = transformers.AutoTokenizer.from_pretrained(flags.folder)
    for name, translate, lines in (
        ("CTranslate2", in_ctranslate2, sources),
        ("Transformers", in_transformers, sources[: flags.transformers_lines]),
    ):
        outputs = translate(flags.folder, tokenizer, lines, flags.beam)
        theirs = [tokenizer.decode(ids, skip_special_tokens=True).split() for ids in outputs]
        same = sum(a == b.split() for a, b in zip(theirs, ours, strict=False))
        print(f"{name}: {same} of {len(lines)} lines are the same")


if __name__ == "__main__":
    main()
