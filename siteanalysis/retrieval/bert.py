"""BERT models on a CPU: their own weights in 8 bits, run by onnxruntime.

That is twice as fast as PyTorch and starts in a second where PyTorch takes six. The graph is laid out here because
few models publish an ONNX file, and exporting one needs PyTorch.
"""

import json
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Encoding

from siteanalysis.retrieval.embedder import Floats
from siteanalysis.workers import usable_cores

# Seven bits of each weight's eight are used: without VNNI, x86 sums pairs of products in 16 bits and would overflow.
LARGEST_WEIGHT = 63


def read_json(path: Path) -> Any:
    """A model's settings file; empty if the model has none."""
    return json.loads(path.read_bytes()) if path.is_file() else {}


def is_plain_bert(folder: Path) -> bool:
    """Whether `Bert` can run the model in this folder."""
    config = read_json(folder / "config.json")
    return (
        (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and config.get("dtype", config.get("torch_dtype")) != "bfloat16"  # NumPy cannot read it
        and "auto_map" not in config
        and all((folder / name).is_file() for name in ("model.safetensors", "tokenizer.json"))
    )


class Bert:
    """Turns tokens into one vector: that of the first token, or the mean of all."""

    def __init__(self, folder: Path, first_token: bool) -> None:
        self.config = read_json(folder / "config.json")
        self.first_token = first_token
        stored = load_file(folder / "model.safetensors")
        self.weights = {name.removeprefix("bert."): w.astype(np.float32, copy=False) for name, w in stored.items()}

    def table(self, kind: str) -> Floats:
        """The input vectors of each word piece, position or token_type."""
        return self.weights[f"embeddings.{kind}_embeddings.weight"]

    def run(self, texts: Sequence[Encoding]) -> Floats:
        """A row for each text.

        Each text runs alone, on one core. Activations are scaled to 8 bits by their range, so in a batch a text's
        vector would depend on its neighbours.
        """
        session = self._session

        def run_one(text: Encoding) -> Floats:
            tokens = self.table("word")[text.ids] + self.table("position")[: len(text)]
            tokens += self.table("token_type")[0]
            states = session.run(None, {"tokens": tokens[None]})[0][0]
            return np.asarray(states[0] if self.first_token else states.mean(axis=0))

        with ThreadPoolExecutor(usable_cores()) as pool:
            return np.stack(list(pool.map(run_one, texts)))

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        # The graph is fused already, and the optimizer's SkipLayerNormalization is slower than what it replaces.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        graph = _graph(self.weights, self.config)
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def _graph(weights: Mapping[str, Floats], config: Mapping[str, Any]) -> bytes:
    from onnx import TensorProto, helper, numpy_helper

    nodes: list[Any] = []
    constants: list[Any] = []

    def constant(value: Any) -> str:
        constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"constant{len(constants)}"))
        return str(constants[-1].name)

    def node(kind: str, *inputs: str, **attributes: Any) -> str:
        domain, _, kind = kind.rpartition(".")
        nodes.append(helper.make_node(kind, inputs, [f"node{len(nodes)}"], domain=domain, **attributes))
        return str(nodes[-1].output[0])

    def linear(x: str, name: str) -> str:
        matrix = weights[f"{name}.weight"].T
        scale = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / LARGEST_WEIGHT
        whole = constant(np.round(matrix / scale).astype(np.int8))
        bias = constant(weights[f"{name}.bias"])
        return node("com.microsoft.DynamicQuantizeMatMul", x, whole, constant(scale), "", bias)

    def norm(x: str, name: str) -> str:
        scale, bias = (constant(weights[f"{name}.LayerNorm.{part}"]) for part in ("weight", "bias"))
        return node("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    x = norm("tokens", "embeddings")
    for number in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{number}"
        query, key, value = (linear(x, f"{layer}.attention.self.{part}") for part in ("query", "key", "value"))
        attended = node("com.microsoft.MultiHeadAttention", query, key, value, num_heads=config["num_attention_heads"])
        x = norm(node("Add", x, linear(attended, f"{layer}.attention.output.dense")), f"{layer}.attention.output")
        hidden = node("com.microsoft.Gelu", linear(x, f"{layer}.intermediate.dense"))
        x = norm(node("Add", x, linear(hidden, f"{layer}.output.dense")), f"{layer}.output")

    ends = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None])] for name in ("tokens", x)]
    versions = [helper.make_opsetid("", 17), helper.make_opsetid("com.microsoft", 1)]
    graph = helper.make_graph(nodes, "bert", ends[0], ends[1], constants)
    return bytes(helper.make_model(graph, ir_version=8, opset_imports=versions).SerializeToString())
