"""Sentence embeddings from a pretrained model, cached on disk."""

import hashlib
import os
import uuid
from collections.abc import Sequence
from functools import cache, cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from platformdirs import user_cache_path

from dal import files, progress
from dal.errors import MissingExtraError, SettingError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
CHUNK = 256


def has_embeddings() -> bool:
    return find_spec("sentence_transformers") is not None


def cache_folder() -> Path:
    return user_cache_path("dal") / "embeddings"


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]


class Embedder:
    """`name` is a model on the Hugging Face hub, or a folder. The cache holds hashes, not text."""

    def __init__(self, name: str) -> None:
        self.name, folder = name, Path(name)
        versions = [(str(own), own.stat().st_mtime_ns) for own in sorted(folder.glob("*.*"))]
        self.folder = cache_folder() / _key(repr([name, versions])).hex()
        self.vectors: dict[bytes, np.ndarray] = {}
        for path in sorted(self.folder.glob("*.safetensors")):
            try:
                stored = safetensors.numpy.load_file(path)
                self.vectors.update(zip(map(bytes, stored["keys"]), stored["vectors"], strict=True))
            except (OSError, KeyError, ValueError, safetensors.SafetensorError):
                continue  # they are computed again

    @cached_property
    def _model(self) -> Any:
        """A copy on disk comes first. No code of the model's is run, and no pickle is loaded."""
        if not has_embeddings():
            raise MissingExtraError(f"The text model {self.name}", "text")
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        from sentence_transformers import SentenceTransformer

        for is_local in [True] if os.environ.get("DAL_OFFLINE") else [True, False]:
            try:
                safe = {"use_safetensors": True}
                return SentenceTransformer(self.name, local_files_only=is_local, model_kwargs=safe)
            except Exception as error:  # its libraries have many kinds
                cause = str(error).strip().partition("\n")[0]
        raise SettingError(
            f"The text model {self.name} could not be loaded: {cause} Give --text-model a folder "
            "that holds one, or tfidf, which needs none."
        )

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors, (texts, dimensions)."""
        keys = list(map(_key, texts))
        new = {key: text for key, text in zip(keys, texts, strict=True) if key not in self.vectors}
        if new:
            order, parts = sorted(new, key=lambda key: len(new[key])), []
            for start in progress.track(range(0, len(order), CHUNK), "embedding texts"):
                chunk = [new[key] for key in order[start : start + CHUNK]]
                parts.append(
                    self._model.encode(chunk, normalize_embeddings=True, show_progress_bar=False)
                )
            vectors = np.concatenate(parts).astype(np.float32)
            self.vectors.update(zip(order, vectors, strict=True))
            self._store(np.frombuffer(b"".join(order), np.uint8).reshape(-1, 16), vectors)
        return np.array([self.vectors[key] for key in keys])

    def _store(self, keys: np.ndarray, vectors: np.ndarray) -> None:
        content = safetensors.numpy.save({"keys": keys, "vectors": vectors})
        try:
            files.write(self.folder / f"{uuid.uuid4().hex}.safetensors", content)
        except OSError as error:
            progress.notice(f"The embeddings cannot be cached in {self.folder}: {error.strerror}.")


@cache
def embedder(name: str) -> Embedder:
    return Embedder(name)
