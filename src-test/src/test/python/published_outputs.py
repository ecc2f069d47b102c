"""Writes what Transformers makes of some English lines with a published model, in f32: for each,
the prompt's ids, the greedy output, and its tokens' log-probabilities.

    python published_outputs.py MODEL < lines > NAME.jsonl

PublishedWeightsTest compares Trellis with such files.
"""

import json
import sys
from typing import Any

import torch
import transformers

NEW_TOKENS = 32
BATCH = 20


def prompts(tokenizer: Any, has_encoder: bool, lines: list[str]) -> Any:
    if has_encoder:
        texts = [f"translate English to German: {line}" for line in lines]
        return tokenizer(texts, padding=True, return_tensors="pt")
    tokenizer.padding_side = "left"
    chats = [[{"role": "user", "content": line}] for line in lines]
    return tokenizer.apply_chat_template(chats, add_generation_prompt=True, padding=True, return_tensors="pt")


def main() -> None:
    has_encoder = transformers.AutoConfig.from_pretrained(sys.argv[1]).is_encoder_decoder
    kind: Any = transformers.AutoModelForCausalLM
    if has_encoder:
        kind = transformers.AutoModelForSeq2SeqLM
    model = kind.from_pretrained(sys.argv[1], dtype=torch.float32).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(sys.argv[1])
    lines = sys.stdin.read().splitlines()
    for first in range(0, len(lines), BATCH):
        given = prompts(tokenizer, has_encoder, lines[first : first + BATCH])
        found = model.generate(
            **given,
            do_sample=False,
            num_beams=1,
            max_new_tokens=NEW_TOKENS,
            output_logits=True,
            return_dict_in_generate=True,
        )
        steps = torch.stack(found.logits, 1).log_softmax(-1)
        for row, written in enumerate(found.sequences[:, -len(found.logits) :].tolist()):
            end = tokenizer.eos_token_id
            output = written[: written.index(end) + 1] if end in written else written
            case = {
                "prompt": given.input_ids[row][given.attention_mask[row] == 1].tolist(),
                "greedy": output,
                "logProbabilities": [round(steps[row, i, t].item(), 5) for i, t in enumerate(output)],
            }
            print(json.dumps(case, separators=(",", ":")))


if __name__ == "__main__":
    main()
