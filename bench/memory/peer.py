"""The tuned Python stack to beat: onnxruntime on the same int8 model, and a flat FAISS index."""

# The benchmark's own packages need not be installed for a type check.
# mypy: disable-error-code="import-not-found, import-untyped"

import faiss
import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Tokenizer

MODEL = "Xenova/all-MiniLM-L6-v2"


class Peer:
    """It searches by meaning alone, in the caller's process, and returns only row numbers."""

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.session = onnxruntime.InferenceSession(hf_hub_download(MODEL, "onnx/model_quantized.onnx"))
        # One query uses one FAISS thread, and idle ones would fight onnxruntime's for the cores.
        faiss.omp_set_num_threads(1)
        self.index = faiss.IndexFlatIP(vectors.shape[1])
        self.index.add(vectors)

    def search(self, query: str) -> list[int]:
        ids = np.array([self.tokenizer.encode(query).ids])
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        vector = self.session.run(None, inputs)[0].mean(axis=1)
        return list(self.index.search(vector / np.linalg.norm(vector), 10)[1][0])
