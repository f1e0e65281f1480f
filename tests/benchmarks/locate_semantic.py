"""Measures what a small local embedding model adds to search, and what it costs.

    uv run --with numpy,onnxruntime,tokenizers,huggingface_hub \\
        python tests/benchmarks/locate_semantic.py ROWS TREES WORK

WORK is the folder that `locate_tune.py` uses. Every figure holds each project out of the fitting.
"""

import time
from pathlib import Path

import numpy as np
from locate_rows import parser, report, rows_by_tree
from locate_tune import fit_files, load

from patchtrail_services.shared.code import CodeIndex, meaning, ranking


def local_model(name, file):
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from tokenizers import Tokenizer, Truncation

    tokenizer = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json"))
    tokenizer.truncation, tokenizer.padding = Truncation(max_length=256), None
    encode = tokenizer.compile().encode
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(hf_hub_download(name, file), options)

    def embed(text):
        ids = np.array([encode(text).ids], dtype=np.int64)
        feed = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, feed)[0][0].mean(axis=0).tolist()

    return lambda texts: [embed(text) for text in texts]


def main():
    options = parser(__doc__)
    options.add_argument("work", type=Path)
    options.add_argument("--model", default="Xenova/all-MiniLM-L6-v2")
    options.add_argument("--file", default="onnx/model_quantized.onnx")
    arguments = options.parse_args()
    rows, gathered = load(arguments)
    projects = {row["package"] for row in rows}
    weights = {name: fit_files([row for row in rows if row["package"] != name], gathered) for name in projects}

    started = time.process_time()
    embed = local_model(arguments.model, arguments.file)
    print(f"loading the model: {time.process_time() - started:.2f} s of CPU")
    spent, ranked = 0, {}
    for tree, own in rows_by_tree(arguments).items():
        corpus = CodeIndex.open(tree, arguments.work).graph.corpus
        for row in own:
            ranked[row["id"]] = ranking.best_first([each for each, _ in gathered[row["id"]]], weights[row["package"]])
            started = time.process_time()
            meaning.compare(corpus, row["issue"], ranked[row["id"]], embed)
            spent += time.process_time() - started
    print(f"embedding: {spent / len(rows):.2f} s of CPU an issue")

    for weight in (0, 0.15, 0.3, 0.6, 1):
        ranking.UNFITTED["meaning"] = weight
        orders = {row["id"]: ranking.best_first(ranked[row["id"]], weights[row["package"]]) for row in rows}
        report(f"weight {weight}", rows, {key: [each.path for each in order] for key, order in orders.items()})


if __name__ == "__main__":
    main()
