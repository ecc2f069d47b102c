"""Translates standard input with a Marian model in CTranslate2's int8, as a user's script would.

ct2-transformers-converter --model MODEL --output_dir CONVERTED --quantization int8
Usage: python ct2_translate.py MODEL CONVERTED BEAM THREADS < test.de > test.out
"""

import sys

import ctranslate2
import sentencepiece


def main() -> None:
    model, converted, beam, threads = sys.argv[1:]
    source = sentencepiece.SentencePieceProcessor(model_file=f"{model}/source.spm")
    target = sentencepiece.SentencePieceProcessor(model_file=f"{model}/target.spm")
    lines = [[*source.encode(line.strip(), out_type=str), "</s>"] for line in sys.stdin]
    # Whole batches side by side are quicker than threads within one, if there are enough.
    side_by_side = int(threads) if len(lines) > 32 else 1
    translator = ctranslate2.Translator(
        converted, compute_type="int8", inter_threads=side_by_side, intra_threads=int(threads) // side_by_side
    )
    for result in translator.translate_batch(lines, max_batch_size=32, beam_size=int(beam)):
        print(target.decode(result.hypotheses[0]))


if __name__ == "__main__":
    main()
