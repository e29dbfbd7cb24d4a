"""The sentence encoder whose vectors the fly learns to match."""

import hashlib
from pathlib import Path

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

# all-MiniLM-L6-v2 with 8-bit weights, which a CPU runs several times faster.
MODEL, WEIGHTS = "Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"
DIMENSIONS = 384
MOST_TOKENS = 64
BATCH_TOKENS = 512
TEXTS_PER_FILE = 50_000


def load_tokenizer() -> Tokenizer:
    return Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))


def whole_words() -> list[str]:
    """The words that are one token to the teacher, commonest first."""
    ids = load_tokenizer().get_vocab()
    return [word for word in sorted(ids, key=ids.__getitem__) if len(word) > 1 and word.isalnum()]


def encode(texts: list[str], threads: int) -> np.ndarray:
    """Unit vectors, float16 [texts, DIMENSIONS]."""
    tokenizer = load_tokenizer()
    tokenizer.no_padding()
    tokenizer.enable_truncation(MOST_TOKENS)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    model = onnxruntime.InferenceSession(hf_hub_download(MODEL, WEIGHTS), options)
    tokens = [tokenizer.encode(text).ids for text in texts]
    lengths = np.array([len(ids) for ids in tokens])
    vectors = np.empty((len(texts), DIMENSIONS), np.float16)
    # Texts of one length go together, so that nothing is padded.
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        for batch in np.array_split(rows, -(-len(rows) * length // BATCH_TOKENS)):
            ids = np.array([tokens[row] for row in batch])
            feed = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            sums = model.run(None, feed)[0].sum(axis=1)
            vectors[batch] = sums / np.linalg.norm(sums, axis=1, keepdims=True)
    return vectors


def encode_once(texts: list[str], work: Path, threads: int) -> np.ndarray:
    """`encode`, with the results kept on disk: it is by far the slowest step."""
    parts = []
    for first in range(0, len(texts), TEXTS_PER_FILE):
        some = texts[first : first + TEXTS_PER_FILE]
        digest = hashlib.sha256("\n".join([MODEL, *some]).encode()).hexdigest()
        file = work / f"{digest}.npy"
        if not file.exists():
            np.save(file, encode(some, threads))
        parts.append(np.load(file))
    return np.concatenate(parts)
