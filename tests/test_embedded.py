"""Naming, caching and converting the embedded models, without running one."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gguf
import numpy as np
import pytest

from workbench.domain.errors import ModelError
from workbench.models import embedded, embedded_files, gguf_convert

MODEL = embedded_files.BUILT_IN["embedded/135m"]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda repository, name: tmp_path / name)
    return embedded_files.cache_folder()


def write_header(path, context):
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_context_length(context)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return str(path)


def test_names():
    assert all(map(embedded.is_embedded, ["embedded", "embedded/360m", "models/Mine.GGUF"]))
    assert not any(map(embedded.is_embedded, ["openai/gpt-5-mini", "embedded-labs/large"]))
    assert embedded.describe("embedded").startswith("SmolLM2-1.7B-Instruct, a small model")
    with pytest.raises(ModelError, match="embedded/360m"):
        embedded.describe("embedded/7b")


@pytest.mark.parametrize(("trained", "served"), [(2048, 2048), (131_072, embedded.MAX_CONTEXT)])
def test_a_files_context_is_read_from_its_header(tmp_path, trained, served):
    assert embedded.context_tokens(write_header(tmp_path / "m.gguf", trained)) == served


def test_a_missing_foreign_or_damaged_file_is_named(tmp_path):
    (tmp_path / "page.gguf").write_text("<html>")
    write_header(tmp_path / "empty.gguf", 2048)
    for name, cause in {"gone": "Cannot read", "page": "not a GGUF file", "empty": "could not load"}.items():
        with pytest.raises(ModelError, match=cause) as caught:
            embedded.serve(str(tmp_path / f"{name}.gguf"))
        assert f"{name}.gguf" in str(caught.value)


def test_an_interrupted_conversion_leaves_no_model_file(cache, monkeypatch):
    def interrupted(checkpoint, target, quantisation):
        target.write_bytes(b"half")
        raise KeyboardInterrupt

    monkeypatch.setattr(gguf_convert, "convert", interrupted)
    with pytest.raises(KeyboardInterrupt):
        embedded_files.cached_gguf(MODEL)
    assert {path.suffix for path in cache.iterdir()} <= {".lock"}


def test_runs_that_start_together_convert_once_and_print_nothing_on_stdout(cache, monkeypatch, capsys):
    conversions = []
    monkeypatch.setattr(gguf_convert, "convert", lambda _, target, kind: conversions.append(target.write_bytes(b"all")))
    with ThreadPoolExecutor(4) as pool:
        paths = set(pool.map(embedded_files.cached_gguf, [MODEL] * 4))
    assert len(conversions) == 1 and paths.pop().read_bytes() == b"all"
    assert capsys.readouterr().out == ""


def test_a_failed_download_names_the_model_and_the_cure(cache, monkeypatch):
    def offline(repository, name):
        raise ConnectionError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(ModelError, match=r"(?s)SmolLM2-135M.*no route.*connection"):
        embedded_files.cached_gguf(MODEL)


@pytest.mark.parametrize("kind", ["Q4_K", "Q4_0", "Q8_0"])
def test_quantised_weights_read_back_closely(kind):
    weights, kind = np.random.default_rng(0).normal(size=(4, 512)).astype(np.float32), gguf.GGMLQuantizationType[kind]
    restored = gguf.quants.dequantize(gguf_convert.quantise(weights, kind), kind)
    assert np.std(restored - weights) < 0.1


def test_importing_is_cheap():
    heavy = "{'numpy', 'xllamacpp', 'huggingface_hub'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", f"import sys, workbench.models.embedded; assert not {heavy}"], check=True)
