"""Turn a SmolLM2 or SmolLM3 checkpoint (safetensors, BF16) into a quantised GGUF file, without torch."""

import ctypes
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Quantisation
from gguf import TokenType
from tqdm import tqdm

# By architecture. SmolLM3 has Llama 3's tokenizer, which takes a word in its vocabulary whole, whatever the merges say.
PRE_TOKENIZERS = {"llama": "smollm", "smollm3": "llama-bpe"}
# SmolLM3's own template adds today's date and a persona, and takes switches such as /think out of the system prompt.
# This one adds only the empty thought that turns thinking off.
SMOLLM3_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<|im_start|>' + message.role + '\\n' }}"
    "{% if message.role == 'assistant' %}{{ '<think>\\n\\n</think>\\n\\n' }}{% endif %}"
    "{{ message.content + '<|im_end|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n<think>\\n\\n</think>\\n\\n' }}{% endif %}"
)


def convert(checkpoint: Path, target: Path, quantisation: str) -> None:
    """Write the model in the folder `checkpoint` to `target`, its matrices stored as `quantisation`."""
    if quantisation == "Q4_K" and not _native_quantiser():
        quantisation = "Q4_0"
    config = json.loads((checkpoint / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, config["model_type"])
    _add_architecture(writer, config)
    _add_tokenizer(writer, checkpoint, config)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}

    def encode(tensor: tuple[str, np.ndarray]) -> tuple[str, np.ndarray, Quantisation]:
        name, bfloat16 = tensor
        weights = (bfloat16.astype(np.uint32) << 16).view(np.float32)
        if head_count := heads.get(name.split(".")[-2]):
            weights = _interleave_rotary_pairs(weights, head_count)
        kind = Quantisation.F32 if weights.ndim == 1 else Quantisation[quantisation]
        if "embed_tokens" in name and kind.name.startswith("Q4"):
            kind = Quantisation.Q8_0  # it is the output layer too, where rounding costs most
        return str(names.get_name(name, try_suffixes=(".weight",))), quantise(weights, kind), kind

    tensors = [tensor for path in sorted(checkpoint.glob("*.safetensors")) for tensor in _read_safetensors(path)]
    pool = ThreadPoolExecutor(4)
    try:
        for name, data, kind in tqdm(pool.map(encode, tensors), "Converting", len(tensors), leave=False):
            writer.add_tensor(name, data, raw_dtype=kind)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
    finally:
        pool.shutdown(cancel_futures=True)
        writer.close()


def quantise(weights: np.ndarray, kind: Quantisation) -> np.ndarray:
    """The gguf package cannot write Q4_K, which runs a quarter faster than Q4_0, so llama.cpp does that."""
    if kind != Quantisation.Q4_K:
        return gguf.quants.quantize(weights, kind)
    packed = np.empty(gguf.quant_shape_to_byte_shape(weights.shape, kind), np.uint8)
    source = np.ascontiguousarray(weights)
    _native_quantiser()(kind, source.ctypes.data, packed.ctypes.data, 0, *weights.shape, None)
    return packed


@cache
def _native_quantiser() -> Any:
    """None where the wheel does not export it."""
    import xllamacpp

    function = getattr(ctypes.CDLL(xllamacpp.xllamacpp.__file__), "ggml_quantize_chunk", None)
    if function:
        function.argtypes = [ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p, *[ctypes.c_int64] * 3, ctypes.c_void_p]
    return function


def _read_safetensors(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each tensor's raw 16-bit words: numpy has no bfloat16, so the safetensors package cannot load them."""
    with path.open("rb") as file:
        header_size = int.from_bytes(file.read(8), "little")
        header = json.loads(file.read(header_size))
    header.pop("__metadata__", None)
    data = np.memmap(path, np.uint8, "r", offset=8 + header_size)
    for name, entry in header.items():
        if entry["dtype"] != "BF16":
            raise ValueError(f"{name} is stored as {entry['dtype']}, not BF16")
        start, end = entry["data_offsets"]
        yield name, data[start:end].view(np.uint16).reshape(entry["shape"])


def _interleave_rotary_pairs(weights: np.ndarray, heads: int) -> np.ndarray:
    """Transformers rotates row i of a head with row i + half; llama.cpp rotates neighbouring rows."""
    return weights.reshape(heads, 2, -1, weights.shape[1]).swapaxes(1, 2).reshape(weights.shape)


def _add_architecture(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_vocab_size(config["vocab_size"])


def _add_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path, config: dict[str, Any]) -> None:
    tokenizer = json.loads((checkpoint / "tokenizer.json").read_bytes())
    added = tokenizer["added_tokens"]
    vocabulary = tokenizer["model"]["vocab"] | {token["content"]: token["id"] for token in added}
    tokens = sorted(vocabulary, key=vocabulary.get)
    # llama.cpp leaves control tokens out of a reply, so an added word such as <code> must not be one.
    kinds = {token["content"]: TokenType.CONTROL if token["special"] else TokenType.USER_DEFINED for token in added}
    merges = [merge if isinstance(merge, str) else " ".join(merge) for merge in tokenizer["model"]["merges"]]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(PRE_TOKENIZERS[config["model_type"]])
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.get(token, TokenType.NORMAL) for token in tokens])
    writer.add_token_merges(merges)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)
    if config["model_type"] == "smollm3":
        writer.add_chat_template(SMOLLM3_TEMPLATE)
    else:
        writer.add_chat_template(json.loads((checkpoint / "tokenizer_config.json").read_bytes())["chat_template"])
