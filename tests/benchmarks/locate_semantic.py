"""Measures what a small local model adds to search, and what it costs: embeddings, or with --rerank a cross-encoder.

    uv run --with numpy,onnx,onnxruntime,safetensors,tokenizers,huggingface_hub \\
        python tests/benchmarks/locate_semantic.py ROWS TREES WORK [--rerank]

WORK is the folder that `locate_tune.py` uses. Every figure holds each project out of the fitting.
"""

import time
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from locate_onnx import INPUTS, convert
from locate_rows import parser, report, rows_by_tree
from locate_tune import fit_files, load
from tokenizers import Tokenizer, Truncation

from patchtrail_code import CodeIndex
from patchtrail_code.search import embeddings, rank
from patchtrail_code.search.issue_clues import read_clues

EMBEDDER, RERANKER = "Xenova/all-MiniLM-L6-v2", "cross-encoder/ms-marco-MiniLM-L6-v2"
#: The pair and its score on the reranker's model card.
KNOWN_PAIR, KNOWN_SCORE = ("How many people live in Berlin?", "Berlin is well known for its museums."), -4.32
QUESTION_CHARACTERS = 300


def open_model(name, file):
    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=256), None
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return tokenizer.compile().encode, onnxruntime.InferenceSession(file, options)


def embedder(file):
    encode, session = open_model(EMBEDDER, file)

    def embed(text):
        ids = np.array([encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, feed)[0][0].mean(axis=0).tolist()

    return partial(embeddings.compare, embed=lambda texts: [embed(text) for text in texts])


def reranker(file):
    encode, session = open_model(RERANKER, file)

    def score(pair):
        tokens = encode(pair)
        columns = np.array([tokens.ids, tokens.type_ids, range(len(tokens))], dtype=np.int64)
        return session.run(None, dict(zip(INPUTS, columns, strict=True)))[0].item()

    def compare(corpus, issue, ranked):
        # The model learnt from short questions, so it gets the title and the first sentences.
        question = " ".join(read_clues(issue).prose.split())[:QUESTION_CHARACTERS]
        best = ranked[: embeddings.FILES_COMPARED]
        scores = np.array([score((question, embeddings.excerpt(corpus, each))) for each in best])
        for candidate, value in zip(best, (scores - scores.mean()) / (scores.std() or 1), strict=True):
            candidate.signals["meaning"] = value

    assert abs(score(KNOWN_PAIR) - KNOWN_SCORE) < 0.5, "the converted model is not the published one"
    return compare


def main():
    options = parser(__doc__)
    options.add_argument("work", type=Path)
    options.add_argument("--rerank", action="store_true")
    arguments = options.parse_args()
    if arguments.rerank:
        convert(RERANKER, file := arguments.work / "reranker.onnx")
    else:
        file = hf_hub_download(EMBEDDER, "onnx/model_quantized.onnx")
    started = time.process_time()
    compare = (reranker if arguments.rerank else embedder)(file)
    print(f"loading the model: {time.process_time() - started:.2f} s of CPU")

    rows, gathered = load(arguments)
    projects = {row["package"] for row in rows}
    weights = {name: fit_files([row for row in rows if row["package"] != name], gathered) for name in projects}
    spent, ranked = 0, {}
    for tree, own in rows_by_tree(arguments).items():
        corpus = CodeIndex.open(tree, arguments.work).graph.corpus
        for row in own:
            ranked[row["id"]] = rank.best_first([each for each, _ in gathered[row["id"]]], weights[row["package"]])
            started = time.process_time()
            compare(corpus, row["issue"], ranked[row["id"]])
            spent += time.process_time() - started
    print(f"running it: {spent / len(rows):.2f} s of CPU an issue")

    for weight in (0, 0.15, 0.3, 0.6, 1):
        rank.UNFITTED["meaning"] = weight
        orders = {row["id"]: rank.best_first(ranked[row["id"]], weights[row["package"]]) for row in rows}
        report(f"weight {weight}", rows, {key: [each.path for each in order] for key, order in orders.items()})


if __name__ == "__main__":
    main()
