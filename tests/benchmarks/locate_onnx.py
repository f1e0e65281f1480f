"""Writes a BERT cross-encoder's published weights as an 8-bit ONNX model, with no torch."""

import json

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from safetensors.numpy import load_file

INPUTS = ("input_ids", "token_type_ids", "position_ids")


class _Graph:
    """One text at a time, so there is no batch axis and no mask."""

    def __init__(self, weights, config):
        self.weights, self.config, self.nodes, self.constants = weights, config, [], []

    def op(self, kind, *inputs, **attributes):
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(kind, names, [output := f"node{len(self.nodes)}"], **attributes))
        return output

    def constant(self, value):
        self.constants.append(numpy_helper.from_array(np.asarray(value), name := f"constant{len(self.constants)}"))
        return name

    def dense(self, value, name):
        return self.op("Add", self.op("MatMul", value, self.weights[f"{name}.weight"].T), self.weights[f"{name}.bias"])

    def normed(self, one, other, name):
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        total = self.op("Add", one, other)
        return self.op("LayerNormalization", total, scale, bias, epsilon=self.config["layer_norm_eps"])

    def layer(self, state, name):
        width, heads = self.config["hidden_size"], self.config["num_attention_heads"]
        query, key, value = (
            self.op(
                "Transpose",
                self.op("Reshape", self.dense(state, f"{name}.attention.self.{part}"), [-1, heads, width // heads]),
                perm=order,
            )
            for part, order in (("query", [1, 0, 2]), ("key", [1, 2, 0]), ("value", [1, 0, 2]))
        )
        scores = self.op("Mul", self.op("MatMul", query, key), np.float32((width // heads) ** -0.5))
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scores), value), perm=[1, 0, 2])
        attended = self.dense(self.op("Reshape", mixed, [-1, width]), f"{name}.attention.output.dense")
        state = self.normed(attended, state, f"{name}.attention.output")
        inner = self.op("Gelu", self.dense(state, f"{name}.intermediate.dense"))
        return self.normed(self.dense(inner, f"{name}.output.dense"), state, f"{name}.output")

    def score(self):
        word, kind, place = (
            self.op("Gather", self.weights[f"bert.embeddings.{table}_embeddings.weight"], ids)
            for table, ids in zip(("word", "token_type", "position"), INPUTS, strict=True)
        )
        state = self.normed(self.op("Add", word, kind), place, "bert.embeddings")
        for number in range(self.config["num_hidden_layers"]):
            state = self.layer(state, f"bert.encoder.layer.{number}")
        return self.dense(self.op("Tanh", self.dense(self.op("Gather", state, [0]), "bert.pooler.dense")), "classifier")


def convert(name, file):
    with open(hf_hub_download(name, "config.json"), encoding="utf-8") as config:
        graph = _Graph(load_file(hf_hub_download(name, "model.safetensors")), json.load(config))
    output = helper.make_tensor_value_info(graph.score(), TensorProto.FLOAT, [1, 1])
    inputs = [helper.make_tensor_value_info(each, TensorProto.INT64, ["tokens"]) for each in INPUTS]
    whole = helper.make_graph(graph.nodes, name, inputs, [output], graph.constants)
    onnx.save(helper.make_model(whole, opset_imports=[helper.make_opsetid("", 20)], ir_version=9), file)
    quantize_dynamic(file, file, op_types_to_quantize=["MatMul"], per_channel=True, reduce_range=True)
