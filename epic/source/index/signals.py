"""Each kind of evidence that a report gives, as a number from 0 to 1 for every file and every part."""

import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

import numpy as np

from epic.source.index.bm25 import bm25, grouped, query, scaled
from epic.source.index.files import is_aside
from epic.source.index.project import Hits, Index, Scores
from epic.source.index.report import Report, ReportedFrame
from epic.source.index.terms import WORD, phrases, terms_in

Table = dict[str, Scores]

_AFFIX = re.compile(r"^test_|_test$|Tests?$")
_PROSE = 0.3
"""What a name is worth when it may be a mere word."""


class Signals:
    """Tests are no candidates, and do not count towards how common a word is."""

    def __init__(self, index: Index, report: Report) -> None:
        self._index, self._report = index, report
        self.candidates = ~index.tests[index.file_of] & (index.lengths > 0)
        """The parts that may be ranked."""
        self._lengths = index.lengths * self.candidates
        self._sizes = np.bincount(index.file_of, self._lengths, len(index.paths)).astype(float)
        self._modules = [_module(path) for path in index.paths]
        self._by_name: dict[str, list[int]] = {}
        for file, module in enumerate(self._modules):
            self._by_name.setdefault(module[-1], []).append(file)
        self.files: Table = {}
        self.parts: Table = {}
        self.lines: dict[int, list[int]] = {}
        """The lines of each part that the report points at."""
        self._codes, weights = query(report.text)
        hits = index.with_terms(self._codes)
        self._by_part = hits.within(self.candidates)
        self._by_file = grouped(self._by_part, index.file_of[self._by_part.part])
        self._in_paths = [set(terms_in(" ".join(module))) for module in self._modules]
        self._in_names = [terms_in(module[-1]) for module in self._modules]
        self._text("text", report.text)
        self._text("title", report.title)
        self._text("prose", report.prose)
        self._similar_tests(hits, weights)
        self._phrases()
        self._names()
        self._places()
        self._priors()

    def _text(self, key: str, text: str) -> None:
        """`text` is some of the report's."""
        codes, counted = query(text)
        asked, weights = set(codes.tolist()), np.zeros(len(self._codes))
        weights[np.searchsorted(self._codes, codes)] = counted
        self.files[key] = scaled(bm25(self._by_file, weights, self._sizes))
        self._add(f"{key} of part", scaled(bm25(self._by_part, weights, self._lengths)))
        in_paths = self._in_paths
        users = Counter(term for file, own in enumerate(in_paths) if self._sizes[file] for term in own)
        worth = {term: math.log(1 + users.total() / users[term]) for term in users if term in asked}
        named = [sum(worth.get(term, 0) for term in own) / max(1, len(own)) for own in self._in_names]
        self.files[f"{key} in file name"] = scaled(np.array(named) * (self._sizes > 0))
        anywhere = [math.fsum(worth.get(term, 0) for term in own) for own in in_paths]
        self.files[f"{key} in path"] = scaled(np.array(anywhere) * (self._sizes > 0))

    def _similar_tests(self, hits: Hits, weights: Scores) -> None:
        """A test that reads like the report points at the module that its file is named after."""
        index = self._index
        in_tests = index.tests[index.file_of]
        hits = hits.within(in_tests)
        best = np.zeros(len(self._sizes))
        np.maximum.at(best, index.file_of, scaled(bm25(hits, weights, index.lengths * in_tests)))
        scores = self.files["similar tests"] = np.zeros(len(self._sizes))
        for test in np.flatnonzero(best):
            subject = _AFFIX.sub("", self._modules[test][-1])
            for name in (subject, f"_{subject}", *subject.split("_")):
                if found := [file for file in self._by_name.get(name, ()) if self._sizes[file]]:
                    scores[found] = np.maximum(scores[found], best[test] ** 2)
                    if name.endswith(subject):
                        break

    def _phrases(self) -> None:
        """A phrase says more the fewer parts have it. Each further one in a part adds less."""
        codes = np.array(sorted(set(phrases(WORD.findall(self._report.text)).tolist())), np.uint32)
        hits = self._index.with_phrases(codes).within(self.candidates)
        hits = grouped(hits, hits.part)
        total = np.bincount(hits.part, 1 / np.bincount(hits.which)[hits.which], len(self._lengths))
        self._add("phrases", total / (total + 3))

    def _names(self) -> None:
        in_title = set(WORD.findall(self._report.title))
        worth: dict[tuple[int, str], float] = {}
        for dotted, as_code in self._report.names.items():
            pieces = dotted.split(".")
            for owner, name in zip(["", *pieces], pieces, strict=False):
                parts = self._definitions(owner, name)
                share = (1 if as_code else _PROSE) / max(1, len(parts))
                for part in parts:
                    worth[part, name] = max(worth.get((part, name), 0), share)
        for key, wanted in (("names", None), ("names in title", in_title)):
            scores = np.zeros(len(self._lengths))
            for (part, name), share in worth.items():
                scores[part] = share if wanted is None or name in wanted else 0
            total = np.bincount(self._index.file_of, scores, len(self._sizes))
            self.files[key] = total / (total + 1)
            self.parts[key] = self._with_members(scores)

    def _definitions(self, owner: str, name: str) -> list[int]:
        """`Cart.total` and `cart.total` mean that class's or that module's, if it has one."""
        index = self._index
        parts = [part for part in index.defined.get(name, ()) if not index.tests[index.file_of[part]]]
        owned = [
            part
            for part in parts
            if owner in index.parts[part].name.split(".")[-2:-1]
            or owner == self._modules[index.file_of[part]][-1]
        ]
        return owned or parts

    def _with_members(self, scores: Scores) -> Scores:
        """A class passes half of its score to what it holds."""
        index, spread = self._index, scores.copy()
        for number in np.flatnonzero(scores):
            outer = index.parts[number]
            if outer.kind == "class":
                for member in self._parts_of(index.file_of[number]):
                    if outer.first <= index.parts[member].first <= outer.last:
                        spread[member] = max(spread[member], scores[number] / 2)
        return spread

    def _places(self) -> None:
        files = {key: np.zeros(len(self._sizes)) for key in ("traceback", "path")}
        parts = np.zeros(len(self._lengths))
        depth = 0
        for frame in dict.fromkeys(self._report.frames):
            if found := self._files_at(frame.path):
                depth += 1
                self._point(frame, found, depth**-0.5, files["traceback"], parts)
        for frame in dict.fromkeys(self._report.paths):
            self._point(frame, self._files_at(frame.path), 1, files["path"], parts)
        for dotted in self._report.names:
            if found := next(self._modules_in(dotted.split(".")), []):
                files["path"][found] = np.maximum(files["path"][found], 0.5 / len(found))
        self.files |= files
        self.parts["pointed at"] = parts

    def _point(
        self, frame: ReportedFrame, found: list[int], worth: float, files: Scores, parts: Scores
    ) -> None:
        """The name wins over the line, since the report may be of another version."""
        every = self._index.parts
        for file in found:
            files[file] = max(files[file], worth / len(found))
            own = [n for n in self._parts_of(file) if self.candidates[n]] if frame.name or frame.line else []
            named = [n for n in own if every[n].name.rpartition(".")[2] == frame.name]
            around = [n for n in named or own if every[n].first <= frame.line <= every[n].last][-1:]
            for number in around or named:
                parts[number] = max(parts[number], worth / len(found) / len(around or named))
            for number in around:
                self.lines.setdefault(number, []).append(frame.line)

    def _files_at(self, path: str) -> list[int]:
        """The files whose paths end most like this one. Another package's `utils.py` is not ours."""
        written = PurePosixPath(path)
        shared = {}
        for file in self._by_name.get(_module(path)[-1], ()):
            own = PurePosixPath(self._index.paths[file]).parts
            pairs = zip(reversed(own), reversed(written.parts), strict=False)
            length = next((n for n, (a, b) in enumerate(pairs) if a != b), min(len(own), len(written.parts)))
            whole = len(written.parts) == 1 or (
                len(own) == 1 and not re.search(r"/lib/|-packages/", path, re.I)
            )
            if length > 1 or (length and whole):
                shared[file] = length
        longest = max(shared.values(), default=0)
        return [file for file, length in shared.items() if length == longest and self._sizes[file]]

    def _modules_in(self, pieces: list[str]) -> Iterator[list[int]]:
        """The modules that the start of a dotted name may mean, the longest first."""
        for end in range(min(len(pieces), 12), 1, -1):
            named = self._by_name.get(pieces[end - 1], ())
            if found := [f for f in named if self._modules[f][-end:] == pieces[:end] and self._sizes[f]]:
                yield found

    def _priors(self) -> None:
        index = self._index
        self.files["size"] = scaled(np.log1p(self._sizes))
        self.files["aside"] = np.array([is_aside(path) for path in index.paths], float)
        self.parts["size"] = scaled(np.log1p(self._lengths))
        self.parts["block"] = np.array([part.kind == "block" for part in index.parts], float)

    def _add(self, key: str, scores: Scores) -> None:
        """A file is as good as its best part."""
        self.parts[key], self.files[key] = scores, np.zeros(len(self._sizes))
        np.maximum.at(self.files[key], self._index.file_of, scores)

    def _parts_of(self, file: int) -> range:
        start = self._index.starts[file]
        return range(start, start + len(self._index.entries[self._index.paths[file]].parts))


def _module(path: str) -> list[str]:
    *folders, name = path.split("/")
    stem = name.partition(".")[0]
    return folders if stem == "__init__" and folders else [*folders, stem]
