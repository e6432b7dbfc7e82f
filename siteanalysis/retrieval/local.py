"""sentence-transformers models, run on this machine."""

import platform
import shutil
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from tokenizers import Tokenizer
from xxhash import xxh3_64

from siteanalysis.retrieval.bert import Bert, is_plain_bert, read_json
from siteanalysis.retrieval.embedder import Embedder, Floats, OwnEmbedder, TokenLimit

_WEIGHTS = ("*.safetensors", "*pytorch_model*.bin")  # in order of preference


def model_folder(name: str) -> Path:
    """Where a model's files are. Only a model that is not on disk yet touches the network."""
    if (folder := Path(name).expanduser()).is_dir():
        if not _weight_files(folder):
            raise LookupError(f"the folder {name!r} holds no model: it has no safetensors or PyTorch weights")
        return folder
    from huggingface_hub import snapshot_download, try_to_load_from_cache
    from huggingface_hub.errors import HFValidationError

    repository = name if "/" in name else f"sentence-transformers/{name}"
    missing = f"{name!r} is neither a folder nor a sentence-transformers model that the Hugging Face Hub offers"
    try:
        for settings in ("config.json", "modules.json"):
            found = try_to_load_from_cache(repository, settings)
            if isinstance(found, str) and _weight_files(Path(found).parent):
                return Path(found).parent
        # Weights come last, so that a folder that has them is whole.
        for patterns in (["*.json", "*.txt", "*.model"], *_WEIGHTS):
            folder = Path(snapshot_download(repository, allow_patterns=patterns, ignore_patterns=["onnx/*"]))
            if patterns in _WEIGHTS and _weight_files(folder):
                return folder
    except Exception as error:  # the Hub's client lets through the errors of its HTTP library
        if isinstance(error, HFValidationError) or _refused(error):
            raise LookupError(f"{missing}; check the name, or use openai/<model> or ollama/<model>") from error
        raise ConnectionError(
            f"{name!r} is not on disk, and downloading it from the Hugging Face Hub failed ({type(error).__name__}); "
            "connect once, or give the folder of a model"
        ) from error
    raise LookupError(missing)


def _refused(error: BaseException) -> bool:
    status = getattr(getattr(error, "response", None), "status_code", None)
    return status in (401, 403, 404) or (error.__cause__ is not None and _refused(error.__cause__))


def _weight_files(folder: Path) -> list[Path]:
    return sorted(path for pattern in _WEIGHTS for path in folder.glob(pattern)) or sorted(
        path for pattern in _WEIGHTS for path in folder.glob(f"[0-9]_*/{pattern}")
    )


def gpu() -> str | None:
    """The PyTorch device of a GPU, if there is one. PyTorch is slow to import, so look for a driver first."""
    if not (shutil.which("nvidia-smi") or Path("/dev/kfd").exists() or platform.mac_ver()[2] == "arm64"):
        return None
    import torch

    return "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else None


class LocalEmbedder(Embedder):
    """A sentence-transformers model, by name or folder. It pickles without weights: each worker loads them once."""

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_model", "limit")}

    @cached_property
    def _model(self) -> "_Model":
        folder = model_folder(self.name).absolute()
        return _load(folder, tuple(path.stat().st_mtime_ns for path in _weight_files(folder)))

    @cached_property
    def limit(self) -> TokenLimit | None:
        return self._model.limit(self.prompts[1])

    @property
    def token_vectors(self) -> Floats | None:
        return self._model.bert.table("word") if self._model.bert else None

    def _usual_prompts(self) -> tuple[str, str]:
        stated = read_json(self._model.folder / "config_sentence_transformers.json").get("prompts") or {}
        query = stated.get("query") or ""
        passage = stated.get("document") or stated.get("passage") or stated.get("corpus") or ""
        return (query, passage) if query or passage else super()._usual_prompts()

    def _encode(self, texts: list[str], query: bool) -> Any:
        return self._model.encode(texts, self.prompts[0 if query else 1], query)

    def _identity(self) -> str:
        digest = xxh3_64(repr(self._model.pooling).encode())
        for path in _weight_files(self._model.folder):
            digest.update(np.memmap(path, mode="r").data)
        return digest.hexdigest()


class _Model:
    """A BERT with plain pooling runs through `Bert` on a CPU; anything else through sentence-transformers."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.device = gpu()
        modules = {module["type"].rpartition(".")[2] for module in read_json(folder / "modules.json")}
        pooling = read_json(folder / "1_Pooling" / "config.json")
        modes = [key.split("_")[2] for key, on in pooling.items() if key.startswith("pooling_mode_") and on]
        self.pooling = [pooling["pooling_mode"]] if "pooling_mode" in pooling else modes
        settings = read_json(folder / "sentence_bert_config.json")
        plain = (
            is_plain_bert(folder)
            and modules <= {"Transformer", "Pooling", "Normalize"}
            and self.pooling in (["mean"], ["cls"])
            and pooling.get("include_prompt", True)
            and not settings.get("do_lower_case")
        )
        self.bert = Bert(folder, first_token=self.pooling == ["cls"]) if plain else None
        if self.bert:
            stated = settings.get("max_seq_length") or read_json(folder / "tokenizer_config.json").get(
                "model_max_length", np.inf
            )
            self.length = int(min(stated, self.bert.config["max_position_embeddings"]))
            self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
            self.tokenizer.no_padding()
            self.tokenizer.enable_truncation(self.length)

    @cached_property
    def torch(self) -> Any:
        from sentence_transformers import SentenceTransformer

        return SentenceTransformer(str(self.folder), device=self.device or "cpu", local_files_only=True)

    def limit(self, prompt: str) -> TokenLimit | None:
        if self.bert:
            return TokenLimit.of(self.tokenizer.to_str(), self.length, prompt)
        return OwnEmbedder(self.torch, passage_prompt=prompt).limit

    def encode(self, texts: list[str], prompt: str, query: bool) -> Any:
        if self.bert and not self.device:
            return self.bert.run([self.tokenizer.encode(text) for text in texts])
        encode = self.torch.encode_query if query else self.torch.encode_document
        return encode([text.removeprefix(prompt) for text in texts], prompt=prompt, show_progress_bar=False)


@lru_cache(maxsize=2)
def _load(folder: Path, written: tuple[int, ...]) -> _Model:
    """`written` tells apart a model that was trained again into the same folder."""
    return _Model(folder)
