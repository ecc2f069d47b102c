"""A preset's sizes as a Marian model of Transformers, which both search peers decode."""

from transformers import MarianConfig

from torch_model import EOS, PRESETS


def marian_config(preset: str, vocab: int, pad: int, start: int) -> MarianConfig:
    shape = PRESETS[preset]
    return MarianConfig(
        vocab_size=vocab,
        d_model=shape.width,
        encoder_layers=shape.layers,
        decoder_layers=shape.layers,
        encoder_ffn_dim=shape.ffn,
        decoder_ffn_dim=shape.ffn,
        encoder_attention_heads=shape.heads,
        decoder_attention_heads=shape.heads,
        activation_function="relu",
        pad_token_id=pad,
        decoder_start_token_id=start,
        eos_token_id=EOS,
        forced_eos_token_id=None,
    )
