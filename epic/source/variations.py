"""Values like a given one. Types, signs and alphabets stay, so that most remain valid inputs."""

from random import Random
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any


def vary(value: Any, chance: Random) -> Any:
    match value:
        case bool():
            return chance.random() < 0.5
        case int():
            return _integer(value, chance)
        case float():
            return round(value * chance.uniform(0.3, 2), 2) or value
        case str():
            return _text(value, chance)
        case list():
            return _items(value, chance)
        case tuple() if len(value) > 3 and len(set(map(type, value))) == 1:
            return tuple(_items(list(value), chance))
        case tuple():  # Probably a record, whose length is fixed.
            return tuple(_sometimes(item, chance) for item in value)
        case dict():
            return {key: _sometimes(value[key], chance) for key in value if chance.random() < 0.8} or value
        case set():  # A set's own order differs between processes.
            return set(_items(sorted(value, key=repr), chance))
    return value


def spell(value: Any) -> str:
    """As `repr`, but the same in every process."""
    match value:
        case set() if value:
            return "{" + ", ".join(sorted(map(spell, value))) + "}"
        case list():
            return "[" + ", ".join(map(spell, value)) + "]"
        case tuple():
            return "(" + ", ".join(map(spell, value)) + ("," if len(value) == 1 else "") + ")"
        case dict():
            return "{" + ", ".join(f"{spell(key)}: {spell(item)}" for key, item in value.items()) + "}"
    return repr(value)


def _sometimes(value: Any, chance: Random) -> Any:
    return vary(value, chance) if chance.random() < 0.5 else value


def _integer(value: int, chance: Random) -> int:
    size = abs(value)
    near = size + chance.choice((-2, -1, 1, 2))
    size = max(1, near if chance.random() < 0.5 else chance.randint(1, size + min(size, 10) + 4))
    return -size if value < 0 else size


def _items(items: list[Any], chance: Random) -> list[Any]:
    if not items:
        return items
    items, at = list(items), chance.randrange(len(items))
    match chance.randrange(5):
        case 0 if len(items) > 1:
            del items[at]
        case 1:
            items.insert(at, _sometimes(chance.choice(items), chance))
        case 2 if len(items) > 1:
            chance.shuffle(items)
        case 3:
            items = [_sometimes(item, chance) for item in items]
        case _:
            items[at] = vary(items[at], chance)
    return items


def _text(text: str, chance: Random) -> str:
    if len(text) == 1:
        return next(
            (chance.choice(kind) for kind in (ascii_lowercase, ascii_uppercase, digits) if text in kind), text
        )
    if " " in text.strip():
        return " ".join(_items(text.split(" "), chance))
    return "".join(_items(list(text), chance))
