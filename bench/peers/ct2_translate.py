"""Translates standard input with CTranslate2, as a user's script would: in int8 on a CPU, in f16 on a GPU.

ct2-transformers-converter --model MODEL --output_dir CONVERTED --quantization int8
Usage: python ct2_translate.py MODEL CONVERTED BEAM THREADS [OPTION...] < test.de > test.out
MODEL is a Hugging Face folder with a SentencePiece model. T5 needs --prefix 'translate English to German: '.
Time it in an environment without PyTorch and Transformers, which CTranslate2 would take seconds to import.
"""

import argparse
import sys
from pathlib import Path

import ctranslate2
import sentencepiece


def tokenizer(model: Path, side: str) -> sentencepiece.SentencePieceProcessor:
    names = (f"{side}.spm", "spiece.model", "sentencepiece.bpe.model")
    return sentencepiece.SentencePieceProcessor(
        model_file=str(next(model / n for n in names if (model / n).exists()))
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("model", type=Path)
    parser.add_argument("converted")
    parser.add_argument("beam", type=int)
    parser.add_argument("threads", type=int)
    parser.add_argument("--prefix", default="")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batch", type=int, default=32, help="sentences at once; a GPU wants about 512")
    args = parser.parse_args()
    source = tokenizer(args.model, "source")
    target = tokenizer(args.model, "target") if (args.model / "target.spm").exists() else source
    lines = [
        [*pieces, "</s>"]
        for pieces in source.encode([args.prefix + s.strip() for s in sys.stdin], out_type=str)
    ]
    # Whole batches side by side are quicker than threads within one, if there are enough.
    side_by_side = args.threads if len(lines) > args.batch else 1
    translator = ctranslate2.Translator(
        args.converted,
        device=args.device,
        compute_type="int8" if args.device == "cpu" else "float16",
        inter_threads=side_by_side,
        intra_threads=args.threads // side_by_side,
    )
    for result in translator.translate_batch(lines, max_batch_size=args.batch, beam_size=args.beam):
        print(target.decode(result.hypotheses[0]))


if __name__ == "__main__":
    main()
