"""Reads from a failed test which import a prompt lacks."""

import re

_UNDEFINED = re.compile(r"NameError: name '(\w+)' is not defined")
# Spelled out, so that a run replays on any version of Python.
_MODULES = "cmath copy datetime decimal fractions hashlib json operator re statistics string sys"
_MEMBERS = {
    "bisect": "bisect_left bisect_right insort",
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "functools": "cmp_to_key lru_cache reduce",
    "heapq": "heapify heappop heappush nlargest nsmallest",
    "itertools": "accumulate chain combinations combinations_with_replacement groupby permutations product",
    "math": "ceil comb cos factorial floor gcd inf isqrt log log2 pi prod sin sqrt tan",
    "typing": "Any Dict List Optional Set Tuple",
}
_IMPORTS = {module: f"import {module}" for module in (*_MODULES.split(), *_MEMBERS)} | {
    name: f"from {module} import {name}" for module, names in _MEMBERS.items() for name in names.split()
}


def missing_import(failure: str) -> str | None:
    """Return the standard library's import for the name that a NameError reports, if there is one."""
    found = _UNDEFINED.search(failure)
    return _IMPORTS.get(found[1]) if found else None
