"""The embedded models' weights: downloaded by name, converted to GGUF once, and cached."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path

from workbench.domain.errors import ModelError

SETTINGS_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json")


@dataclass(frozen=True)
class BuiltInModel:
    title: str
    quantisation: str
    download_gb: float
    context: int = 8192
    tiny: bool = True
    weights: tuple[str, ...] = ("model.safetensors",)

    @property
    def repository(self) -> str:
        return f"HuggingFaceTB/{self.title}"

    @property
    def gguf(self) -> Path:
        return cache_folder() / f"{self.title}-{self.quantisation}.gguf"


# Q4_K needs rows that divide by 256, which the smallest two lack; they also suffer more from four bits.
BUILT_IN = {
    "embedded": BuiltInModel("SmolLM2-1.7B-Instruct", "Q4_K", 3.4),
    "embedded/3b": BuiltInModel(
        "SmolLM3-3B",
        "Q4_K",
        6.2,
        context=16384,
        tiny=False,
        weights=("model-00001-of-00002.safetensors", "model-00002-of-00002.safetensors"),
    ),
    "embedded/360m": BuiltInModel("SmolLM2-360M-Instruct", "Q8_0", 0.7),
    "embedded/135m": BuiltInModel("SmolLM2-135M-Instruct", "Q8_0", 0.3),
}


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "skill-workbench"


def cached_gguf(model: BuiltInModel) -> Path:
    """The model's GGUF file, made on first use. The file appears whole or not at all."""
    target = model.gguf
    if target.exists():
        return target
    from filelock import FileLock

    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(target.with_suffix(".lock")):
            if not target.exists():
                _convert(_download(model), target, model.quantisation)
    except OSError as error:
        raise ModelError(
            f"Could not store {model.title} in {target.parent}: {error}. "
            "Free some space there, or set XDG_CACHE_HOME to another folder."
        ) from error
    return target


def _download(model: BuiltInModel) -> Path:
    from huggingface_hub import hf_hub_download

    print(f"Downloading and converting {model.title} ({model.download_gb} GB). This happens once.", file=sys.stderr)
    try:
        files = [hf_hub_download(model.repository, name) for name in SETTINGS_FILES + model.weights]
    except Exception as error:  # the hub raises its HTTP library's errors as well as its own
        raise ModelError(
            f"Could not download {model.repository} from Hugging Face: {error}\n"
            "Check the connection and the free disk space, or name another model under `models:` in study.yaml."
        ) from error
    return Path(files[0]).parent


def _convert(checkpoint: Path, target: Path, quantisation: str) -> None:
    from workbench.models.local.gguf_convert import convert

    partial = target.with_suffix(".partial")
    try:
        convert(checkpoint, partial, quantisation)
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
