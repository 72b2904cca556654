"""Tell a file's language, and tell code from comments and strings where it is not Python."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Literal

_BRACED = {
    "c": ".c",
    "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
    "csharp": ".cs",
    "dart": ".dart",
    "go": ".go",
    "groovy": ".groovy",
    "java": ".java",
    "javascript": ".js .jsx .mjs .cjs",
    "kotlin": ".kt .kts",
    "php": ".php",
    "rust": ".rs",
    "scala": ".scala",
    "swift": ".swift",
    "typescript": ".ts .tsx .mts .cts",
}
_LANGUAGES = {suffix: name for name, suffixes in _BRACED.items() for suffix in suffixes.split()}

Kind = Literal["code", "comment", "literal"]


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi", ".pyw"))


def braced_language(path: str) -> str | None:
    return _LANGUAGES.get(PurePosixPath(path).suffix.lower())


def pieces(language: str, text: str) -> Iterator[tuple[Kind, str]]:
    """The whole text, in order. A preprocessor's lines count as literals."""
    from pygments.lexers import get_lexer_by_name
    from pygments.token import Comment, String

    for _, token, value in get_lexer_by_name(language).get_tokens_unprocessed(text):
        if token in Comment.Preproc or token in Comment.PreprocFile:
            yield "literal", value
        elif token in Comment or token in String.Doc:
            yield "comment", value
        else:
            yield ("literal" if token in String else "code"), value


def language_of(path: str) -> str:
    """Return the name that follows the opening fence of a code block from this file."""
    return "python" if is_python(path) else PurePosixPath(path).suffix[1:] or "text"
