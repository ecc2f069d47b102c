"""Trains a small tokeniser in each family's style, and records what its library makes of some lines.

    python tokenizer_fixtures.py text/src/test/resources/tokenizers

The text is synthetic. published.json has the ids that three real tokenisers give the same lines.
"""

import io
import json
import random
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import jinja2
import sentencepiece
import transformers
from sentencepiece import sentencepiece_model_pb2
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, processors, trainers
from tokenizers import normalizers as norm
from tokenizers import pre_tokenizers as pre

WORDS = """the a dog cat girl street runs It's they'RE don't Zwei Männer Straße über grünen 12 3.5
2024 100000 . , ! ? ... ( ) -- привет мир 猫 が 好き です 我们 翻译 สวัสดี"""
GAPS = [" "] * 8 + ["", "", "  ", "   ", "\n", "\n\n", "\t", " \n", "\r\n", "\u00a0", "\u3000"]
RARE = """😀 👩\u200d🔬 ﬁ … ² ½ ℃ Ⅱ \uff21 \uff21\u0301 a\u0308 ΟΔΟΣ İ ǆ \u200b \ufeff \x01 \x85 ▁ ٣ 한국어
\u1112\u1161\u11ab \U0001d4b3 <b> </b> [w] fox foxes Fox < <|x _ $ é""".replace("\n", " ").split(" ")
RULES = {"…": "...", "ﬁ": "fi", "\uff21": "A", "\u00a0": " ", "a\u0308": "ä", "\u200b": "", "²": "2"}
RULES |= {"\r": " ", "\n": " ", "\t": " ", "℃": "C", "\u1112\u1161\u11ab": "한"}
LLAMA3 = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
HUNYUAN = [
    r"\p{N}{1,3}",
    "[\u4e00-\u9fa5\u3040-\u309f\u30a0-\u30ff]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
]
SPECIAL = ["<pad>", "</s>", "<unk>", "<s>", "<|turn|>"]
BYTES = [f"<0x{value:02X}>" for value in range(256)]
PUBLISHED = ["google-t5/t5-small", "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"]

# Between them, they have the idioms of the families' own templates.
TEMPLATES = [
    "{% for m in messages %}{% if loop.first and m['role'] != 'system' %}{{ '<|turn|>system\\nHelp.</s>' }}"
    "{% endif %}{{'<|turn|>' + m['role'] + '\n' + m['content'] + eos_token}}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|turn|>assistant\n' }}{% endif %}\n",
    """{{ bos_token }}
{%- if messages[0].role == 'system' %}
    {%- set first = messages[0].content | trim ~ ': ' -%}
    {%- set rest = messages[1:] %}
{% else %}
    {% set rest = messages %}
{% endif %}
{# Turns alternate. #}
{% for m in rest %}
    {% if (m.role == 'user') != (loop.index0 % 2 == 0) %}
        {{ raise_exception('Roles must alternate') }}
    {% endif %}
    {{ (first if loop.first and first is defined else '') + m.content | trim }} {{ 'a' 'b' }}
    {% generation %}{{ loop.last }}{% endgeneration %}
{% endfor %}""",
    """{%- set ns = namespace(last=messages|length - 1, open=true) %}
{%- macro show(text, mark='*') %}{{ mark }}{{ text.strip('\\n').split(' ')[-1] }}{% endmacro %}
{%- for m in messages[::-1] %}
    {%- if ns.open and m.role == "user" and m.content is string and not m.content.startswith(('x', 'W')) %}
        {%- set ns.open = false %}{%- set ns.last = messages|length - loop.index %}
    {%- endif %}
{%- endfor %}
{%- for m in messages %}
    {%- if not m.content %}{% continue %}{% endif %}
    {{- show(m.content, mark=loop.index0+1) if loop.index0 >= ns.last else m.content.replace('a', 'b') }}
    {%- if not m.name is defined and m.get('name') is none and 'tool' not in m.role %}.{% endif %}
    {{- m | tojson }}{{ m.content == 1 }}
{%- endfor %}
{%- if not tools is defined or tools is not none or thinks | default(false) %}never{% endif %}
{{- messages | selectattr('role', 'equalto', 'user') | map(attribute='content') | join('|') }}
{%- for key, value in {'de': 'German', 'en': 'English',}.items() %}{{ key }}={{ value }}{% endfor %}""",
]
CONVERSATIONS = [
    [("user", "Hello")],
    [("system", " Be brief.\n"), ("user", 'Wie "geht" {{ 1 + 1 }} {% 猫\n')],
    [("user", "a < b"), ("assistant", "false"), ("user", "1"), ("assistant", ""), ("user", "x y")],
    [("assistant", "first")],
]


def draw_lines(seed: int, count: int, words: list[str]) -> list[str]:
    draw = random.Random(seed)
    return [
        draw.choice(["", "", *GAPS[7:]])
        + "".join(draw.choice(words) + draw.choice(GAPS) for _ in range(draw.randint(1, 9)))
        for _ in range(count)
    ]


TRAINING = draw_lines(1, 400, WORDS.split())
LINES = ["", " ", "\n", *draw_lines(2, 120, WORDS.split() + RARE)]
PROMPTS = [f"<s>{a}<|turn|>{b}</s>" for a, b in zip(LINES[:15], LINES[15:30], strict=True)]


def train_pieces(kind: str, **more: Any) -> bytes:
    model = io.BytesIO()
    with tempfile.NamedTemporaryFile("w", suffix=".tsv") as rules:
        for old, new in RULES.items():
            print(*(" ".join(f"{ord(c):X}" for c in s) for s in (old, new)), sep="\t", file=rules)
        rules.flush()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(TRAINING),
            model_writer=model,
            model_type=kind,
            vocab_size=420,
            hard_vocab_limit=False,
            normalization_rule_tsv=rules.name,
            minloglevel=2,
            **more,
        )
    return model.getvalue()


def precompiled() -> Any:
    model = sentencepiece_model_pb2.ModelProto.FromString(train_pieces("bpe"))
    return norm.Precompiled(model.normalizer_spec.precompiled_charsmap)


def trained(normalizer: Any, cutter: Any, decoder: Any, unigram: bool = False, **model: Any) -> Any:
    """Settings of the model are put into its file, since the trainers would drop them."""
    tokenizer = Tokenizer(models.Unigram() if unigram else models.BPE())
    tokenizer.normalizer, tokenizer.pre_tokenizer, tokenizer.decoder = normalizer, cutter, decoder
    settings: dict[str, Any] = {"special_tokens": SPECIAL, "show_progress": False}
    if unigram:
        trainer = trainers.UnigramTrainer(vocab_size=160, unk_token="<unk>", **settings)
    else:
        letters = pre.ByteLevel.alphabet() if isinstance(decoder, decoders.ByteLevel) else []
        trainer = trainers.BpeTrainer(vocab_size=480, initial_alphabet=letters, **settings)
    tokenizer.train_from_iterator(TRAINING, trainer)
    saved = json.loads(tokenizer.to_str())
    saved["model"] |= model
    vocabulary = saved["model"]["vocab"]
    for piece in BYTES if model.get("byte_fallback") else []:
        if unigram:
            vocabulary.append([piece, 0.0])
        else:
            vocabulary[piece] = len(vocabulary)
    return Tokenizer.from_str(json.dumps(saved))


def byte_level(normalizer: Any, *cutters: Any, use_regex: bool = False, **model: Any) -> Any:
    letters = pre.ByteLevel(add_prefix_space=False, use_regex=use_regex)
    return trained(normalizer, pre.Sequence([*cutters, letters]), decoders.ByteLevel(), **model)


def with_fallback(normalizer: Any, cutter: Any, strips: bool, unigram: bool = False) -> Any:
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    decoder = decoders.Sequence(steps + [decoders.Strip(" ", 1, 0)] * strips)
    more = {} if unigram else {"unk_token": "<unk>", "fuse_unk": True}
    return trained(normalizer, cutter, decoder, unigram, byte_fallback=True, **more)


def framed(tokenizer: Any, single: str) -> Any:
    ids = [(token, tokenizer.token_to_id(token)) for token in SPECIAL]
    template = processors.TemplateProcessing(single=single, special_tokens=ids)
    tokenizer.post_processor = processors.Sequence([processors.ByteLevel(), template])
    return tokenizer


def with_words(tokenizer: Any) -> Any:
    tokenizer.add_tokens(
        [
            AddedToken("<b>", normalized=False),
            AddedToken("</b>", normalized=False, rstrip=True),
            AddedToken("[w]", normalized=False, lstrip=True),
            AddedToken("fox", normalized=True, single_word=True),
            AddedToken("\n\n", normalized=False),
        ]
    )
    return tokenizer


def styles() -> dict[str, Any]:
    def isolated(regex: str) -> Any:
        return pre.Split(Regex(regex), "isolated")

    spaces = norm.Replace(" ", "▁")
    collapsed = norm.Sequence([precompiled(), norm.Replace(Regex(" {2,}"), " ")])
    words = pre.Sequence([pre.WhitespaceSplit(), pre.Metaspace()])
    folded = [norm.NFKD(), norm.StripAccents(), norm.Lowercase(), norm.Strip(), norm.NFKC()]
    odd_cuts = [
        pre.Punctuation("merged_with_previous"),
        pre.Digits(),
        pre.Split(Regex(r"\p{Han}|[ae]"), "contiguous"),
        pre.Split(Regex(r"^\w"), "merged_with_next", invert=True),
        pre.Metaspace(prepend_scheme="never"),
    ]
    first = pre.Metaspace(prepend_scheme="first", split=False)
    gemma = with_fallback(spaces, pre.Split(" ", "merged_with_previous"), strips=False)
    return {
        "t5": framed(trained(precompiled(), words, decoders.Metaspace(), True), "$A </s>"),
        "madlad": framed(with_fallback(collapsed, pre.Metaspace(), True, True), "$A </s>"),
        "llama2": framed(with_fallback(norm.Sequence([norm.Prepend("▁"), spaces]), None, True), "<s> $A"),
        "mistral": framed(with_words(with_fallback(None, first, strips=True)), "<s> $A"),
        "gemma": framed(with_words(gemma), "<s> $A"),
        "llama3": framed(byte_level(None, isolated(LLAMA3), ignore_merges=True), "<s> $A"),
        "qwen": with_words(byte_level(norm.NFC(), isolated(LLAMA3.replace("{1,3}", "")))),
        "hunyuan": byte_level(norm.Sequence([]), *map(isolated, HUNYUAN)),
        "smollm": byte_level(None, pre.Digits(individual_digits=True), use_regex=True),
        "spaced": trained(None, pre.ByteLevel(add_prefix_space=True), decoders.ByteLevel()),
        "folded": with_words(
            trained(norm.Sequence(folded), pre.Whitespace(), decoders.Fuse(), unk_token="<unk>")
        ),
        "cuts": trained(None, pre.Sequence(odd_cuts), decoders.Metaspace(prepend_scheme="never")),
    }


def write_declared(tokenizer: Any, folder: Path) -> None:
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    found = [tokenizer.encode(line).ids for line in LINES]
    expected = {
        "ids": found,
        "decoded": [tokenizer.decode(ids) for ids in found],
        "prompts": {p: tokenizer.encode(p, add_special_tokens=False).ids for p in PROMPTS},
    }
    write_json(folder / "expected.json", expected)


def write_pieces(name: str, kind: str, folder: Path) -> None:
    model = train_pieces(kind, byte_fallback=True, user_defined_symbols=["<b>"])
    (folder / name).write_bytes(model)
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model)
    found = pieces.encode(LINES, add_bos=kind == "bpe", add_eos=kind != "bpe")
    write_json(folder / "expected.json", {"ids": found, "decoded": pieces.decode(found)})


def chats() -> list[dict[str, Any]]:
    """What apply_chat_template makes of each conversation; None where it raises an error."""
    tokenizer = transformers.TokenizersBackend(
        tokenizer_object=Tokenizer(models.BPE()), bos_token="<s>", eos_token="</s>"
    )
    cases = []
    for template in TEMPLATES:
        for turns in CONVERSATIONS:
            messages = [{"role": role, "content": content} for role, content in turns]
            try:
                prompt = tokenizer.apply_chat_template(
                    messages, chat_template=template, add_generation_prompt=True, tokenize=False
                )
            except jinja2.TemplateError:
                prompt = None
            cases.append({"template": template, "messages": messages, "prompt": prompt})
    return cases


def write_json(file: Path, value: Any) -> None:
    file.write_text(json.dumps(value, separators=(",", ":")))


def main() -> None:
    out = Path(sys.argv[1])
    write_json(out / "lines.json", LINES)
    write_json(out / "chats.json", chats())
    with tempfile.TemporaryDirectory() as scratch:

        def folder(name: str) -> Path:
            Path(scratch, name).mkdir()
            return Path(scratch, name)

        for name, tokenizer in styles().items():
            write_declared(tokenizer, folder(name))
        write_pieces("tokenizer.model", "bpe", folder("llama-pieces"))
        write_pieces("spiece.model", "unigram", folder("t5-pieces"))
        shutil.make_archive(str(out / "styles"), "zip", scratch)
    published = {}
    for name in PUBLISHED:
        # GPT2Tokenizer would drop the step that cuts SmolLM2's digits, which it was trained with.
        reader: Any = transformers.TokenizersBackend if "Smol" in name else transformers.AutoTokenizer
        published[name] = reader.from_pretrained(name)(LINES)["input_ids"]
    write_json(out / "published.json", published)


if __name__ == "__main__":
    main()
