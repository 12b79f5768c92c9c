import shutil
import sys

import numpy as np
import pytest

from recframework.sdk import testing
from recframework_plugins import als, embeddings
from recframework_plugins.als import ALS
from recframework_plugins.embeddings import Embeddings

FURNITURE = {"sofa": "Sofa", "couch": "COUCH", "kettle": "Kettle", "spade": "Spade", "blank": ""}


def test_without_their_libraries_they_name_the_extra(monkeypatch):
    for library in ("implicit.cpu.als", "onnxruntime"):
        monkeypatch.setitem(sys.modules, library, None)
    assert als.recommenders() == [ALS]
    with pytest.raises(ImportError, match=r"django-recframework\[als\]"):
        ALS().fit(testing.shop("pot"))
    with pytest.raises(ImportError, match=r"django-recframework\[embeddings\]"):
        testing.shop("pot", extractors=[Embeddings(model="never/loaded")])


class TestALS:
    @pytest.fixture(autouse=True)
    def library(self):
        pytest.importorskip("implicit")

    def test_it_conforms(self):
        testing.check(ALS(factors=4, regularization=1))

    def test_a_new_visitor_gets_their_own_group(self):
        data = testing.shop(orders=["pot cup tea"] * 20 + ["hoe rake hose"] * 20)
        results = testing.recommend(ALS(), data, "pot", n=2)
        assert {result.key for result in results} == {"cup", "tea"}


class TestEmbeddings:
    def test_it_conforms(self, model_files):
        testing.check(Embeddings)

    def test_sofa_finds_couch(self, model_files):
        data = testing.shop(FURNITURE, extractors=[Embeddings()]).adding(
            {"settee": "Leather couch"}
        )
        cosines = (data.items.vectors @ data.items.vectors.T).toarray()[0]
        assert [data.items.keys[n] for n in np.argsort(-cosines)[:3]][1:] in (
            ["couch", "settee"],
            ["settee", "couch"],
        )
        assert cosines[data.items.keys.index("blank")] == 0

    def test_only_new_or_changed_text_is_embedded(self, model_files, monkeypatch):
        plugin, seen, encode = Embeddings(), [], embeddings.Encoder.encode
        state = plugin.fit(testing.shop(FURNITURE).items, {})
        monkeypatch.setattr(
            embeddings.Encoder, "encode", lambda e, t: seen.extend(t) or encode(e, t)
        )
        items = testing.shop({"rug": "Rug"} | FURNITURE | {"spade": "Steel spade"}).items
        state = plugin.fit(items, state)
        plugin.transform(items, state)
        assert seen == ["rug", "steel spade"]
        assert len(state["vectors"]) == 5  # the old spade is forgotten

    def test_a_folder_serves_as_a_name_does(self, model_files, tmp_path):
        items, plugin = testing.shop(FURNITURE).items, Embeddings(model=str(tmp_path))
        by_name = Embeddings().fit(items, {})
        with pytest.raises(FileNotFoundError, match=r"has no tokenizer\.json"):
            plugin.fit(items, by_name)  # another model's vectors are not reused
        (tmp_path / "onnx").mkdir()
        for name, path in model_files.items():
            shutil.copy(path, tmp_path / name)
        assert (plugin.fit(items, {})["vectors"] == by_name["vectors"]).all()
