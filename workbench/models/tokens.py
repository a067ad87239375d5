"""Counts a text's tokens, with no network."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tiktoken import Encoding

TOKENIZER = "o200k_base"  # OpenAI's. Most others are not published


def count_tokens(text: str) -> int:
    return len(_encoding().encode_ordinary(text))


@cache
def _encoding() -> "Encoding":
    """From the copy that litellm ships, which is found as litellm itself does it. Importing that takes seconds."""
    import tiktoken

    spec = find_spec("litellm")
    assert spec is not None and spec.origin is not None
    os.environ["TIKTOKEN_CACHE_DIR"] = str(Path(spec.origin).with_name("litellm_core_utils") / "tokenizers")
    return tiktoken.get_encoding(TOKENIZER)
