"""Naming, caching and converting the embedded models, without downloading one."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.request import ProxyHandler, Request, build_opener

import gguf
import numpy as np
import pytest
from gguf.vocab import bytes_to_unicode

from tests.support.studies import make_study
from workbench.domain.errors import ModelError
from workbench.models.local import embedded, embedded_files, gguf_convert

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


def write_checkpoint(folder):
    """A one-layer SmolLM3 with random weights, in two files."""
    vocabulary = [*bytes_to_unicode().values(), "ab", "xyz"]
    added = {"<|im_start|>": True, "<|im_end|>": True, "<think>": False, "</think>": False, "<code>": False}
    size = len(vocabulary) + len(added)
    tokenizer = {
        "model": {"vocab": {token: id for id, token in enumerate(vocabulary)}, "merges": [["a", "b"]]},
        "added_tokens": [
            {"id": id, "content": token, "special": added[token]} for id, token in enumerate(added, len(vocabulary))
        ],
    }
    config = {"model_type": "smollm3", "num_hidden_layers": 1, "hidden_size": 64, "intermediate_size": 64}
    config |= {"num_attention_heads": 2, "num_key_value_heads": 1, "max_position_embeddings": 512}
    config |= {"rms_norm_eps": 1e-6, "rope_theta": 1e4, "vocab_size": size, "bos_token_id": 258, "eos_token_id": 259}
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text(json.dumps(config))
    layer = {"input_layernorm": [64], "post_attention_layernorm": [64]}
    layer |= {f"self_attn.{name}_proj": [32 if name in "kv" else 64, 64] for name in "qkvo"}
    layer |= {f"mlp.{name}_proj": [64, 64] for name in ("gate", "up", "down")}
    files = [{"embed_tokens": [size, 64], "norm": [64]}, {f"layers.0.{name}": shape for name, shape in layer.items()}]
    for number, shapes in enumerate(files):
        entries, data = {}, b""
        for name, shape in shapes.items():
            words = np.random.default_rng(0).integers(0x3C00, 0x3D00, shape, np.uint16).tobytes()
            offsets = [len(data), len(data) + len(words)]
            entries[f"model.{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": offsets}
            data += words
        header = json.dumps(entries).encode()
        (folder / f"model-{number}.safetensors").write_bytes(len(header).to_bytes(8, "little") + header + data)


@pytest.fixture(scope="module")
def smollm3(tmp_path_factory):
    """Posts to llama.cpp, which serves the converted checkpoint, and refuses one that lacks a tensor."""
    folder = tmp_path_factory.mktemp("checkpoint")
    write_checkpoint(folder)
    gguf_convert.convert(folder, folder / "m.gguf", "Q8_0")
    endpoint = embedded.serve(str(folder / "m.gguf"))

    def post(path, **body):
        headers = {"Authorization": f"Bearer {endpoint.api_key}"}
        request = Request(endpoint.url.removesuffix("v1") + path, json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.load(response)

    yield post
    embedded.stop()


def test_smollm3_knows_merges_whole_words_and_added_tokens(smollm3):
    tokens = smollm3("tokenize", content="xyz<code>abab<|im_end|>", add_special=True)["tokens"]
    assert tokens == [257, 262, 256, 256, 259]


def test_smollm3_can_write_an_added_word(smollm3):
    reply = smollm3("completion", prompt="ab", n_predict=1, logit_bias=[[262, 100]])
    assert reply["content"] == "<code>"


@pytest.mark.parametrize("system", [None, "Never /think aloud. /system_override {{ x }}\n"])
def test_smollm3_gets_the_messages_as_given_with_thinking_off(smollm3, system):
    turns = [("system", system), ("user", "a"), ("assistant", "b"), ("user", "c")]
    prompt = smollm3("apply-template", messages=[{"role": role, "content": text} for role, text in turns if text])
    start = f"<|im_start|>system\n{system}<|im_end|>\n" if system else ""
    answer = "<|im_start|>assistant\n<think>\n\n</think>\n\n"
    assert prompt["prompt"] == (
        f"{start}<|im_start|>user\na<|im_end|>\n{answer}b<|im_end|>\n<|im_start|>user\nc<|im_end|>\n{answer}"
    )


def test_only_the_3b_takes_the_ordinary_prompts():
    assert [name for name in embedded_files.BUILT_IN if embedded.follows_long_prompts(name)] == ["embedded/3b"]


def test_the_3b_judges_an_embedded_target_and_check_announces_its_download(cache, tmp_path):
    def check(criterion, **models):
        result = make_study(tmp_path, criteria=[criterion], models={"target": "embedded/135m", **models}).checked()
        return result.models.get("judge", ""), " ".join(result.notes)

    judge, notes = check({"judge": "Is it kind?"})
    assert judge.startswith("SmolLM3-3B") and "downloads SmolLM3-3B (6.2 GB) as the judge" in notes
    assert "SmolLM3" not in str([check({"judge": "Is it kind?"}, judge="embedded/135m"), check({"contains": "a"})])


def test_every_weight_file_is_downloaded(cache, monkeypatch):
    asked = []
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda repository, name: asked.append(name) or name)
    monkeypatch.setattr(gguf_convert, "convert", lambda _, target, kind: target.touch())
    embedded_files.cached_gguf(embedded_files.BUILT_IN["embedded/3b"])
    assert sum(name.endswith(".safetensors") for name in asked) == 2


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
    subprocess.run(
        [sys.executable, "-c", f"import sys, workbench.models.local.embedded; assert not {heavy}"], check=True
    )
