"""A sentence embedding model in ONNX form, from the Hugging Face hub or a folder. It runs on this machine's CPU."""

import json
import math
import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ampelopsis.config import extras
from ampelopsis.errors import UsageError

Vector = NDArray[np.float32]

# The first that a model has is used. 8-bit weights take a quarter of the memory, and less time.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
# Where sentence-transformers says how a model is to be used. Each may be missing.
_POOLING, _LIMITS, _PROMPTS = "1_Pooling/config.json", "sentence_bert_config.json", "config_sentence_transformers.json"
_WINDOW_TOKENS = 256


def _unusable(name: str, cause: object) -> UsageError:
    said = " ".join(str(cause).split())[:300].rstrip(".")
    advice = "Name a model on the hub or a folder, or unset it with --set embedding_model="
    return UsageError(f"Cannot use embedding_model = {name}: {said}. {advice}")


def _weights_in(folder: Path) -> Path | None:
    found = (folder / name for name in _WEIGHTS if (folder / name).is_file() and (folder / _TOKENIZER).is_file())
    return next(found, None)


def _from_hub(name: str) -> Path:
    """The hub is asked only for a model that its cache lacks, so search works offline and the model stays the same."""
    hub = extras.require("huggingface_hub", "embed")
    with suppress(OSError):
        for weights in _WEIGHTS:
            if isinstance(cached := hub.try_to_load_from_cache(name, weights), str):
                folder = Path(cached.removesuffix(weights))
                if _weights_in(folder):
                    return folder
    offered = hub.list_repo_files(name)
    weights = next((each for each in _WEIGHTS if each in offered), "")
    if not weights or _TOKENIZER not in offered:
        raise ValueError(f"it needs {_TOKENIZER} and onnx/model.onnx")
    # The weights come last, so a download that was cut short does not pass for a whole one.
    for each in (_TOKENIZER, _POOLING, _LIMITS, _PROMPTS, f"{weights}_data"):
        if each in offered:
            hub.hf_hub_download(name, each)
    return Path(hub.hf_hub_download(name, weights).removesuffix(weights))


class EmbeddingModel:
    """Turns a text into a vector of length 1. One text at a time, so its vector does not depend on any other."""

    def __init__(self, name: str) -> None:
        runtime, tokenizers = extras.require("onnxruntime", "embed"), extras.require("tokenizers", "embed")
        options = runtime.SessionOptions()
        # The index stage has a process for each core, and may be forked from this one.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            folder = Path(name) if os.path.isabs(name) else _from_hub(name)
            if not (weights := _weights_in(folder)):
                raise ValueError(f"it needs {_TOKENIZER} and onnx/model.onnx")
            pooling, limits, prompts = (self._read(folder / each) for each in (_POOLING, _LIMITS, _PROMPTS))
            self._pools_first = bool(pooling.get("pooling_mode_cls_token"))
            self._pools_last = bool(pooling.get("pooling_mode_lasttoken"))
            self._prompts: dict[str, str] = prompts.get("prompts") or {}
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
            # The special tokens that the model expects around each window.
            bare, whole = self._tokens("a"), self._tokens("a", special=True)
            self._opening, self._closing = whole[: whole.index(bare[0])], whole[whole.index(bare[0]) + len(bare) :]
            self._window = min(limits.get("max_seq_length") or _WINDOW_TOKENS, 512) - len(whole) + len(bare)
            self._network = runtime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._network.get_inputs()]
            self.dimensions = len(self._embed("a"))
        except UsageError:
            raise
        except Exception as error:  # The three libraries' errors share no narrower class.
            raise _unusable(name, error) from None

    @staticmethod
    def _read(path: Path) -> dict[str, Any]:
        return json.loads(path.read_bytes()) if path.is_file() else {}

    def question(self, text: str) -> Vector:
        return self._embed(self._prompts.get("query", "") + text)

    def passage(self, text: str) -> Vector:
        return self._embed((self._prompts.get("document") or self._prompts.get("passage", "")) + text)

    def _tokens(self, text: str, special: bool = False) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=special, padding=None, truncation=None).ids)

    def _embed(self, text: str) -> Vector:
        """A text longer than the model's window is cut into equal windows, and gets their mean."""
        tokens = self._tokens(text)
        windows = np.array_split(tokens, math.ceil(len(tokens) / self._window) or 1)
        total = np.sum([self._run([*self._opening, *each, *self._closing]) for each in windows], axis=0)
        vector: Vector = (total / (np.linalg.norm(total) or 1)).astype(np.float32)
        return vector

    def _run(self, token_ids: list[int]) -> Vector:
        ids = np.array([token_ids], dtype=np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        output = self._network.run(None, {name: given[name] for name in self._inputs})[0][0]
        if output.ndim > 1:
            output = output[0] if self._pools_first else output[-1] if self._pools_last else output.mean(axis=0)
        vector: Vector = output
        return vector


@lru_cache(maxsize=1)
def load(name: str) -> EmbeddingModel:
    """The model that the setting embedding_model names, downloaded if need be. Raises UsageError."""
    return EmbeddingModel(name)
