"""Item features from a sentence-embedding model on ONNX Runtime."""

from functools import lru_cache
from hashlib import blake2b
from itertools import groupby
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from recframework import sdk

MAX_TOKENS = 128
BATCH = 32


class Encoder:
    """A model from a folder or from Hugging Face, giving the mean of its token vectors."""

    def __init__(self, model: str, weights: str) -> None:
        try:  # here, so that the plugin loads and is listed without its libraries
            from huggingface_hub import hf_hub_download
            from onnxruntime import InferenceSession, SessionOptions
            from tokenizers import Tokenizer, Truncation
        except ImportError as error:
            hint = 'embeddings needs: pip install "django-recframework[embeddings]"'
            raise ImportError(hint) from error

        def find(name: str) -> str:
            if not (Path(model).is_absolute() or Path(model).is_dir()):
                return hf_hub_download(model, name)
            if not Path(model, name).is_file():
                raise FileNotFoundError(f"the model folder {model} has no {name}")
            return str(Path(model, name))

        tokenizer = Tokenizer.from_file(find("tokenizer.json"))
        tokenizer.padding, tokenizer.truncation = None, Truncation(max_length=MAX_TOKENS)
        self.tokenizer = tokenizer.compile()
        options = SessionOptions()
        options.intra_op_num_threads = 1  # more would fight the shop's own processes for cores
        self.session = InferenceSession(find(weights), options, ["CPUExecutionProvider"])

    def encode(self, texts: list[str]) -> list[np.ndarray]:
        tokens = [self.tokenizer.encode(text).ids for text in texts]
        vectors: dict[int, np.ndarray] = {}
        # Texts of one length go together: with no padding, none depends on its neighbours.
        by_length = sorted(range(len(texts)), key=lambda n: len(tokens[n]))
        for _, group in groupby(by_length, key=lambda n: len(tokens[n])):
            alike = list(group)
            for start in range(0, len(alike), BATCH):
                batch = alike[start : start + BATCH]
                means = self._means(np.array([tokens[n] for n in batch], np.int64))
                vectors.update(zip(batch, means, strict=True))
        return [vectors[n] for n in range(len(texts))]

    def _means(self, ids: np.ndarray) -> np.ndarray:
        known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        feed = {wanted.name: known[wanted.name] for wanted in self.session.get_inputs()}
        means = self.session.run(None, feed)[0].mean(axis=1)
        return means / np.linalg.norm(means, axis=1, keepdims=True)


encoder = lru_cache(maxsize=1)(Encoder)


class Embeddings(sdk.Extractor):
    """Matches meaning, so that "sofa" finds "couch". Needs django-recframework[embeddings]."""

    name = "embeddings"

    class Params(sdk.Params):
        model: str = sdk.Field(
            "Xenova/all-MiniLM-L6-v2",
            min_length=1,
            description="A model's name on Hugging Face, or a folder with its tokenizer.json",
        )
        weights: str = sdk.Field(
            "onnx/model.onnx", min_length=1, description="The ONNX file within the model"
        )
        dimensions: int = sdk.Field(
            96, ge=2, le=4096, description="Features to keep; a build's time grows with them"
        )

    def fit(self, items: sdk.Items, previous: sdk.State) -> sdk.State:
        embedded = self._embed(self._texts(items), previous)
        if not embedded:
            return {"axes": np.zeros((0, 0), np.float32)}
        vectors = np.array(list(embedded.values()))
        return {
            "digests": np.array(list(embedded)),
            "vectors": vectors,
            "axes": self._axes(vectors),
        }

    def transform(self, items: sdk.Items, state: sdk.State) -> sdk.Scores:
        features = np.zeros((len(items), state["axes"].shape[1]), np.float32)
        if features.size and (texts := self._texts(items)):
            embedded = self._embed(texts, state)
            vectors = np.array([embedded[self._digest(text)] for text in texts.values()], "f")
            features[list(texts)] = vectors @ state["axes"]
        return features

    def features(self, state: sdk.State) -> list[sdk.Feature]:
        return [sdk.Feature("", "")] * state["axes"].shape[1]  # no label: they mean nothing alone

    def _texts(self, items: sdk.Items) -> dict[int, str]:
        """Each item's text by its number, in lower case: shops shout. Empty ones are left out."""
        texts = (sdk.fold(f"{a} {b}") for a, b in zip(items.titles, items.texts, strict=True))
        return {number: text for number, text in enumerate(texts) if text}

    def _digest(self, text: str) -> int:
        """Names a text's vector, so it covers the model too."""
        named = repr((self.params.model, self.params.weights, text)).encode()
        return int.from_bytes(blake2b(named, digest_size=8).digest(), signed=True)

    def _embed(self, texts: dict[int, str], state: sdk.State) -> dict[int, np.ndarray]:
        """Each text's vector by its digest. The model is loaded only for what `state` lacks."""
        known = dict(zip(map(int, state.get("digests", [])), state.get("vectors", []), strict=True))
        wanted = {self._digest(text): text for text in texts.values()}
        if new := {digest: text for digest, text in wanted.items() if digest not in known}:
            vectors = encoder(self.params.model, self.params.weights).encode(list(new.values()))
            known.update(zip(new, np.array(vectors, np.float16), strict=True))
        return {digest: known[digest] for digest in wanted}

    def _axes(self, vectors: np.ndarray) -> np.ndarray:
        """The directions that keep most of this catalogue's cosines in the fewest features."""
        wide = vectors.astype(np.float32)
        with threadpool_limits(1, "blas"):  # threads that wait on a busy machine are far slower
            _, axes = np.linalg.eigh((wide.T @ wide).astype(float))
        axes = axes[:, ::-1][:, : min(self.params.dimensions, len(vectors))]
        return (axes * np.where(axes.sum(axis=0) < 0, -1, 1)).astype(np.float32)


@sdk.hookimpl
def extractors() -> list[type[sdk.Extractor]]:
    return [Embeddings]
