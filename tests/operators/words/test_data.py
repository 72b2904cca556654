"""Where the word data comes from, and what happens without it."""

import functools
import importlib.util
import random
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import gensim.downloader
import nltk
import numpy as np
import pytest
from gensim.models import KeyedVectors

from epic.core import notices
from epic.core.errors import InputError
from epic.operators.words import lexicon, thesaurus, vectors
from epic.operators.words.mutator import WordMutator
from epic.operators.words.vocabulary import SENSES

HEADER = "  1 WordNet 3.0 Copyright 2006\n"
TINY_WORDNET = {
    **{f"{kind}.{pos}": HEADER for kind in ("index", "data") for pos in ("adj", "adv", "noun", "verb")},
    **{f"{pos}.exc": "" for pos in ("adj", "adv", "noun", "verb")},
    "lexnames": "00 noun.artifact 1\n",
    "data.noun": f"{HEADER}{len(HEADER):08} 00 n 02 sofa 0 couch 0 000 | a seat\n",
    "index.noun": "".join(f"{word} n 1 0 1 1 {len(HEADER):08}\n" for word in ("couch", "sofa")),
    "index.sense": "".join(f"{word}%1:00:00:: {len(HEADER):08} 1 9\n" for word in ("couch", "sofa")),
}


def refuse(*args, **kwargs):
    raise ConnectionError("no route")


def best(text, vectors="minilm"):
    return WordMutator(1, "best", vectors=str(vectors)).mutate(text, random.Random(0))


def write_wordnet_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in TINY_WORDNET.items():
            archive.writestr(f"wordnet/{name}", text)


@pytest.fixture
def bare(tmp_path, monkeypatch):
    """A machine with no word data. Its only network is a loopback server of the folder that this yields."""
    served = tmp_path / "served"
    served.mkdir()
    server = HTTPServer(("127.0.0.1", 0), functools.partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    find_spec = importlib.util.find_spec
    monkeypatch.setenv("EPIC_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(importlib.util, "find_spec", lambda n, *a: None if n == "wn" else find_spec(n, *a))
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(thesaurus, "URL", f"http://127.0.0.1:{server.server_port}/wordnet.zip")
    monkeypatch.setattr(vectors, "_fetch", refuse)
    monkeypatch.setattr(gensim.downloader, "BASE_DIR", str(tmp_path / "gensim"))
    monkeypatch.setattr(gensim.downloader, "load", refuse)
    monkeypatch.setattr(lexicon, "_load", functools.cache(lexicon._load.__wrapped__))
    monkeypatch.setattr(notices, "_said", set())
    yield served
    server.shutdown()
    server.server_close()


@pytest.fixture
def keyed():
    words = {"return": (1, 0, 0), "deliver": (9, 1, 0), "give": (1, 1, 0), "produce": (1, 2, 0)}
    words |= {"sofa": (0, 0, 1), "sofas": (0, 0, 2), "string": (0, 0, 3), "couch": (0, 1, 5)}
    words |= {"strong": (0, -1, 0), "weak": (0, -2, 0)}
    result = KeyedVectors(3)
    result.add_vectors(list(words), np.array(list(words.values()), dtype=np.float32))
    return result


def test_the_default_sources():
    assert WordMutator().sources() == {"thesaurus": "WordNet 3.0", "vectors": vectors.MINILM}
    assert best("Count the cars.") == "Count the automobiles."


@pytest.mark.slow
def test_the_listed_senses_come_from_wordnet():
    def near(synset):
        siblings = [s for parent in synset.hypernyms() for s in parent.hyponyms()]
        links = synset.hypernyms() + synset.hyponyms() + synset.similar_tos() + synset.also_sees()
        return [synset, *siblings, *links, *synset.verb_groups()]

    strangers = set()
    with thesaurus.wordnet() as reader:
        for (lemma, pos), words in SENSES.items():
            synsets = reader.synsets(lemma, getattr(reader, pos)) if words else []
            known = {name for synset in synsets for s in near(synset) for name in s.lemma_names()}
            strangers |= {(lemma, word) for word in words if word not in known}
    assert strangers == {
        ("element", "item"),
        ("item", "element"),
        ("find", "identify"),
        ("represent", "denote"),
    }


def test_wordnet_in_nltks_path_is_used(bare, tmp_path):
    (tmp_path / "nltk" / "corpora").mkdir(parents=True)
    write_wordnet_zip(tmp_path / "nltk" / "corpora" / "wordnet.zip")
    nltk.data.path.append(str(tmp_path / "nltk"))
    assert best("Move the sofas.") == "Move the couches."


def test_wordnet_is_downloaded_once_and_a_damaged_cache_is_rebuilt(bare, tmp_path):
    write_wordnet_zip(bare / "wordnet.zip")
    first = thesaurus.load()
    assert first.synonyms["sofa", "NOUN"] == ("couch",)
    next((tmp_path / "home" / "words").glob("*.json")).write_text('{"name": ')
    assert thesaurus.load() == first
    (bare / "wordnet.zip").unlink()
    assert thesaurus.load() == first


def test_without_vectors_the_listed_order_ranks_and_one_warning_says_so(bare, caplog):
    write_wordnet_zip(bare / "wordnet.zip")
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(best, ["Return the sofa."] * 4)) == {"Give the couch."}
    assert WordMutator(1, "threshold").mutate("The sofa.", random.Random(0)) == "The couch."
    assert WordMutator().sources()["vectors"].startswith("none")
    assert caplog.text.count("WordNet's order") == 1


def test_without_wordnet_neighbours_serve_and_one_warning_says_so(bare, keyed, caplog):
    (bare / "wordnet.zip").write_text("<html>Sign in to this network</html>")
    keyed.save(path := str(bare / "v.kv"))
    assert best("The sofa is strong.", path) == "The couch is strong."
    assert WordMutator(vectors=path).sources() == {"thesaurus": "embedding neighbours", "vectors": path}
    assert caplog.text.count("WordNet was not found") == 1


def test_without_any_word_data_the_error_says_what_to_install(bare):
    with pytest.raises(InputError, match="pip install wn"):
        WordMutator().load()


@pytest.mark.parametrize(
    ("name", "options"),
    [("v.txt", {}), ("v.vec.gz", {}), ("v.bin", {"binary": True}), ("glove.txt", {"write_header": False})],
)
def test_a_file_of_vectors_decides_the_ranking(bare, keyed, name, options):
    keyed.save_word2vec_format(str(bare / name), **options)
    assert best("Return it.", bare / name) == "Deliver it."


@pytest.mark.parametrize("content", [b"", b"not vectors at all\n", b"\x80\x04cut", b"5 3\nword 1 2 3\n"])
def test_a_file_of_another_kind_is_named(bare, content):
    (bare / "v.txt").write_bytes(content)
    with pytest.raises(InputError, match=r"Cannot read word vectors from .*v\.txt"):
        best("Return it.", bare / "v.txt")


def test_a_missing_file_and_an_unreachable_name_are_errors(bare):
    with pytest.raises(InputError, match="no file of word vectors"):
        best("Return it.", "missing.vec")
    with pytest.raises(InputError, match="'glove-twitter-25' through gensim's downloader: no route"):
        best("Return it.", "glove-twitter-25")


def test_a_gensim_download_is_converted_once(bare, keyed, monkeypatch):
    keyed.save_word2vec_format(path := str(bare / "download.gz"))
    monkeypatch.setattr(gensim.downloader, "load", lambda name, return_path: path)
    vectors.named("fasttext-wiki-news-subwords-300")
    Path(path).unlink()
    assert best("Return it.", "fasttext-wiki-news-subwords-300") == "Deliver it."


@pytest.mark.slow
def test_minilm_is_built_once_and_then_mapped_offline(tmp_path, monkeypatch):
    monkeypatch.setenv("EPIC_HOME", str(tmp_path))
    built = vectors.minilm({"subroutine"})
    assert built.similarity("calculate", "compute") > built.similarity("calculate", "subroutine")
    monkeypatch.setattr(vectors, "_fetch", refuse)
    mapped = vectors.minilm({"subroutine"})
    assert isinstance(mapped.vectors, np.memmap)
    assert np.array_equal(mapped["subroutine"], built["subroutine"])
