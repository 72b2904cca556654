from textwrap import indent

import pytest

from epic.source.edits import EditFailed
from epic.source.locations import Location
from epic.source.patching.reply import NoEdit, read_edits

CART = '''\
import os

RATES = {
    "book": 7,
    "food": 70,
    "wine": 19,
}


class Cart:
    @checked
    def total(self, member=False):
        """The price.

        Pricing
        =======
        """
        amount = sum(self.prices[1:])
        if member:
            amount -= 5
        log(amount, os.name)
        return amount

    def count(self):
        return len(self.prices) - 1


def count(cart):
    log(cart)
    return len(cart.prices) - 1
'''
TAX = "def rate(kind):\n    return 0\n"
JAVA = (
    "class A {\n    int f(int x) {\n        g();\n        return x;\n    }\n\n"
    "    int f() {\n        return 1;\n    }\n}\n"
)
FILES = {"shop/cart.py": CART, "shop/tax.py": TAX, "A.java": JAVA}
SHOWN = [Location("shop/cart.py", "Cart.total", 11, 22), Location("shop/cart.py", "Cart.count", 24, 25)]
FIXED = CART.replace("[1:]", "")
OLD, NEW = "        amount = sum(self.prices[1:])\n", "        amount = sum(self.prices)\n"
REST = "    if member:\n        amount -= 5\n    log(amount, os.name)\n    return amount"
TOTAL = "def total(self, member=False):\n    amount = sum(self.prices)\n"


def read(reply, shown=SHOWN, **more):
    return read_edits(reply, FILES.get, shown, **more)


def block(old, new, path="cart.py"):
    return f"{path}\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def fenced(code):
    return f"```python\n{code}\n```\n"


@pytest.mark.parametrize(
    "reply",
    [
        block(OLD, NEW),
        block(OLD, NEW).replace("\n", "\r\n"),
        block(OLD, NEW) * 2,
        block(OLD.lstrip(), NEW.lstrip(), "Here:"),
        block("self.prices[1:]\n", "self.prices\n"),
        block(CART, FIXED),
        block(
            f"    def total(self, member=False):\n        # ...\n{OLD}",
            f"    def total(self, member=False):\n        # ...\n{NEW}",
        ),
        block(f"# ... existing code ...\n{OLD}# ...\n", f"# ... existing code ...\n{NEW}# ...\n"),
        f"--- a/shop/cart.py\n+++ b/shop/cart.py\n@@ -3,9 +3,1 @@\n-{OLD}+{NEW} \nThat fixes it.",
        f"```diff\n-{OLD}+{NEW}```",
        f'```diff\n@@ @@\n invented\n         """\n-{OLD}+{NEW}         if member:\n```',
        f"*** Begin Patch\n*** Update File: shop/cart.py\n@@ def total\n-{OLD}+{NEW}*** End Patch",
        fenced(TOTAL + REST),
        TOTAL + REST,
        fenced(FIXED),
        fenced(TOTAL.replace(":\n", ':\n    """The price."""\n') + REST),
        fenced(TOTAL + REST)
        + "It was:\n"
        + fenced(CART[CART.index("    @checked") : CART.index("    def count")]),
        fenced(f"class Cart:\n    ...\n{indent(TOTAL + REST, '    ')}\n    # other methods"),
        f"<think>{block(OLD, 'wrong')}</think>{block(OLD, NEW)}",
    ],
)
def test_every_form_of_one_edit_gives_the_same_file(reply):
    assert read(reply) == {"shop/cart.py": FIXED}


@pytest.mark.parametrize(
    "mark",
    [
        "# ... rest unchanged ...",
        "...",
        "\u2026",
        "# (the rest stays the same)",
        "pass  # existing code",
        "[...]",
        "# . . .",
    ],
)
@pytest.mark.parametrize("ending", ["", "\n    return amount"])
def test_elided_code_is_restored(mark, ending):
    assert read(fenced(f"{TOTAL}    {mark}{ending}")) == {"shop/cart.py": FIXED}


def test_elided_rows_and_other_languages_are_restored():
    table = read(fenced('RATES = {\n    # ...\n    "wine": 19,\n    "beer": 19,\n}'))
    assert table == {"shop/cart.py": CART.replace("19,\n", '19,\n    "beer": 19,\n')}
    java = read(
        "```java\nint f(int x) {\n    // ...\n    return -x;\n}\n```", [Location("A.java", "f", 2, 5)]
    )
    assert java == {"A.java": JAVA.replace("return x", "return -x")}


@pytest.mark.parametrize(
    "reply",
    [
        fenced(f"{TOTAL}    # the discount goes here\n    return amount"),
        fenced(f"{TOTAL}    pass"),
        fenced(f"{TOTAL[:-1]}  # rest unchanged\n    return amount"),
        fenced(TOTAL + REST.replace("amount, os.name", "...")),
        fenced(f"{TOTAL}    if not member:\n        ...\n    log(amount)\n    ...\n    return -amount"),
        fenced('RATES = {"food": 7, ...}'),
        block(f"{OLD}        ...\n        return amount\n", "        return sum(self.prices)\n"),
    ],
)
def test_an_elision_that_is_in_doubt_is_refused(reply):
    with pytest.raises(EditFailed):
        read(reply)


def test_a_rewrite_may_not_drop_lines_that_the_prompt_left_out():
    reply = fenced(f"{TOTAL}    return amount")
    assert "if member" not in read(reply)["shop/cart.py"]
    with pytest.raises(EditFailed, match="not shown"):
        read(reply, unseen={"shop/cart.py": [range(19, 22)]})


def test_a_patch_may_change_several_functions_and_files_and_add_to_them():
    reply = (
        fenced(
            "import math\nimport os\n\nFLOOR = 0\n\n"
            "def _sum(self):\n    return clip(math.fsum(self.prices))\n\n"
            f"def clip(x):\n    return max(FLOOR, x)\n\n"
            f"{TOTAL.replace('sum(self.prices)', 'self._sum()')}{REST}\n\n"
            "def count(self):\n    return len(self.prices)\n\nprint(Cart().total())"
        )
        + "And in shop/tax.py:\n"
        + fenced(TAX.replace("0", "7"))
    )
    files = read(reply)
    names = {"checked": lambda f: f, "log": lambda *_: None}
    exec(files["shop/cart.py"], names)
    cart = names["Cart"]()
    cart.prices = [2, 3]
    assert (cart.total(), cart.count(), names["count"](cart)) == (5, 2, 1)
    assert (
        files["shop/cart.py"].startswith("import os\nimport math\n\n")
        and "print" not in files["shop/cart.py"]
    )
    assert files["shop/tax.py"] == TAX.replace("0", "7")


def test_text_that_a_file_repeats_needs_one_place():
    twice = {"a.py": "def f():\n    x = 1\n\ndef g():\n    x = 1\n"}
    f, g, edit = Location("a.py", "f", 1, 2), Location("a.py", "g", 4, 5), block("x = 1\n", "x = 2\n", "a.py")
    assert read_edits(edit, twice.get, [g])["a.py"].endswith("1\n\ndef g():\n    x = 2\n")
    assert read_edits(edit * 2, twice.get, [f, g])["a.py"].count("x = 2") == 2
    assert read_edits("@@ -5 +5 @@\n-    x = 1\n+    x = 2", twice.get, [f, g])["a.py"].endswith("x = 2\n")
    with pytest.raises(EditFailed, match="2 places"):
        read_edits(edit, twice.get, [f, g])


@pytest.mark.parametrize(
    ("reply", "error", "words"),
    [
        ("The fault is elsewhere.", NoEdit, "no SEARCH"),
        (block(OLD, OLD), NoEdit, "changes no code"),
        (block("absent\n", NEW), EditFailed, "nowhere"),
        (block(OLD, NEW) + block("absent\n", NEW), EditFailed, "nowhere"),
        (block(OLD, "amount = (\n"), EditFailed, "does not parse"),
        (block(OLD, NEW)[:-20], EditFailed, "lacks"),
    ],
)
def test_a_reply_that_cannot_be_used_says_why(reply, error, words):
    with pytest.raises(error, match=words):
        read(reply)
