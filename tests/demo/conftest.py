import json

import numpy as np
import pytest

WIDTH = 32


@pytest.fixture
def checkpoint(tmp_path):
    """A one-layer model in which every value in row i of a matrix is i."""
    folder = tmp_path / "checkpoint"
    folder.mkdir()
    files = {
        "config.json": {
            "model_type": "llama",
            "vocab_size": 4,
            "max_position_embeddings": 64,
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "num_hidden_layers": 1,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "rms_norm_eps": 1e-5,
            "rope_theta": 100000,
            "bos_token_id": 0,
            "eos_token_id": 0,
        },
        "tokenizer.json": {
            "model": {"vocab": {"ab": 3, "a": 1, "b": 2}, "merges": [["a", "b"]]},
            "added_tokens": [{"id": 0, "content": "<end>", "special": True}],
        },
        "tokenizer_config.json": {"chat_template": "{{ messages }}"},
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    tensors = {
        f"model.layers.0.self_attn.{name}_proj.weight": np.repeat(np.arange(rows)[:, None], WIDTH, axis=1)
        for name, rows in {"q": 32, "k": 16, "v": 16}.items()
    }
    tensors["model.norm.weight"] = np.full(WIDTH, -1.5)
    (folder / "model.safetensors").write_bytes(_safetensors(tensors))
    return folder


def _safetensors(tensors):
    header, body = {"__metadata__": {"format": "pt"}}, b""
    for name, tensor in tensors.items():
        data = (tensor.astype("<f4").view("<u4") >> 16).astype("<u2").tobytes()
        offsets = [len(body), len(body) + len(data)]
        header[name] = {"dtype": "BF16", "shape": tensor.shape, "data_offsets": offsets}
        body += data
    text = json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + body
