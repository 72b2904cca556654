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
        f"Replace: `{OLD.strip()}`\nWith: `{NEW.strip()}`",
        "Cause: It skips one.\n\nReplace: `self.prices[1:]`.\n\nWith: `self.prices`\n\nNow `total` is right.",
        f"Replace: `{OLD.strip()}`\nWith: `    {NEW.rstrip()}`",
        "Replace: `log`\nWith: `log`\n" + fenced(TOTAL + REST),
        "Replace: `log(amount, os.name)`\nWith: ``log()``\n" + fenced(TOTAL + REST),
        "Replace: `sum(self.prices[1:])` with `sum(self.prices)`",
        "Replace: `prices[1:]`\nWith: `prices`\n\nWait, perhaps:\nReplace: `prices[1:]`\nWith: `prices[2:]`",
        "Replace `prices[1:]` with `all of them`:\n" + fenced(TOTAL + REST),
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
        fenced(f"{TOTAL}    if member:\n    # ...\n    return amount"),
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


SHOP = (
    "VAT = 0.2\n\n\ndef total(prices):\n    prices.sort()\n    return sum(prices[1:])\n\n\n"
    "def gross(net):\n    return net * VAT\n"
)
SHOP_FIX = "def total(prices):\n    prices.sort()\n    return sum(prices)"


def shop(reply, text=SHOP, lines=(4, 6)):
    return read_edits(reply, {"shop.py": text}.get, [Location("shop.py", "", *lines)])["shop.py"]


@pytest.mark.parametrize(
    "new",
    [
        "    # Never take more than the remaining balance\n    clamp(prices)\n",
        "    # Leave the list unchanged\n",
        "    clamp(prices)  # the rest is free\n",
        "    # Wait for it...\n    wait()\n",
        "    # Other\n    wait()\n\n\n",
        '    """\n    >>> if prices:\n    ...     pass\n    ...\n    """\n',
        "    def key(price): ...\n",
    ],
)
def test_an_explicit_edit_is_applied_as_written(new):
    old = "    prices.sort()\n"
    assert shop(block(old, new, "shop.py")) == SHOP.replace(old, new)
    diff = f"```diff\n-{old}{indent(new, '+', lambda _: True)}```"
    assert shop(diff) == SHOP.replace(old, new)


@pytest.mark.parametrize(
    "reply",
    [
        block("    prices.sort()\n", "    # ... existing code ...\n    clamp(prices)\n", "shop.py"),
        block("    prices.sort()\n", "    # Keep the remaining sorting logic in place\n", "shop.py"),
        fenced("def total(prices):\n    clamp(prices)\n    # ... rest unchanged ..."),
        fenced("def total(prices):\n    # Leave the list unchanged\n    return sum(prices)"),
        fenced(f"def helper(x):\n    # ... existing code ...\n    return x\n\n{SHOP_FIX}"),
    ],
)
def test_a_mark_never_brings_back_a_line_that_may_have_been_replaced(reply):
    with pytest.raises(EditFailed, match="may leave code out"):
        shop(reply)


@pytest.mark.parametrize(
    "after",
    [
        "```\nThen:\n```python\nVAT = 0\nprices = [2, 3]\nprint(gross(total(prices)))",
        "```\nFor example, with no tax:\n```python\nVAT = 0",
        "```\n```python\nfrom shop import gross\nVAT = 0",
        "```\ntests/test_shop.py\n```python\nVAT = 0",
        "```\nIt was this line:\n```python\nprices = sorted(prices)",
        "\nVAT = 0\nresult = total([2, 3])",
        "\nif __name__ == '__main__':\n    VAT = 0",
        "\ndef test_total():\n    assert total([1]) == 1",
    ],
)
def test_examples_and_quotations_are_no_part_of_the_patch(after):
    assert shop(fenced(f"{SHOP_FIX}\n{after}")) == SHOP.replace("[1:]", "")


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (fenced(f"VAT = 0\n\n{SHOP_FIX}\n\nprint(total([1]))"), "`VAT = 0` is a part of the fix"),
        (fenced(f"{SHOP_FIX}\n\ngross.cache = None"), "where it goes"),
        (fenced(f"def gross(net):\n    return 1\n\n{SHOP_FIX}"), "gross, which exists and was not shown"),
        (fenced(f"def VAT():\n    return 0\n\n{SHOP_FIX}"), "VAT is a constant already"),
        (block("", "def new():\n    return 1\n", "extra.py"), "extra.py is no file"),
        (block("VAT = 0.2\n", "VAT = 0\n", "tests/test_shop.py"), "no file that may be changed"),
        (block("    prices.sort()\n    return 0\n", "    return 1\n", "shop.py"), "no line `return 0`"),
    ],
)
def test_a_doubt_is_put_to_the_model(reply, words):
    with pytest.raises(EditFailed, match=words):
        shop(reply)


def test_new_definitions_are_kept_though_nothing_here_calls_them_and_load_in_order():
    names = {}
    exec(shop(fenced(f"def count(prices):\n    return len(prices)\n\nFULL = gross(10)\n\n{SHOP_FIX}")), names)
    assert (names["count"]([1]), names["FULL"], names["total"]([1])) == (1, 2, 1)


def test_a_new_setter_does_not_replace_its_getter():
    text = "class A:\n    @property\n    def x(self):\n        return self._x\n"
    setter = "    @x.setter\n    def x(self, value):\n        self._x = value"
    assert shop(fenced(setter), text, (2, 4)) == f"{text}\n{setter}\n"


def test_stubs_that_stand_for_the_code_around_a_fix_change_nothing():
    stubs = "".join(
        f"def {name}(x):\n    # ... omitted code ...\n    pass\n\n" for name in ("gross", "other")
    )
    assert shop(fenced(stubs + SHOP_FIX)) == SHOP.replace("[1:]", "")


def test_a_method_with_a_long_signature_is_indented_to_fit():
    text = "class A:\n    def f(self, a,\n          b):\n        return a\n"
    assert shop(fenced("def f(self, a,\n      b):\n    return b"), text, (2, 4)) == text.replace("n a", "n b")


@pytest.mark.parametrize("mark", ["...", "# ..."])
def test_code_is_not_lost_when_the_line_after_a_mark_has_a_twin(mark):
    attempt = "    try:\n        {}()\n    finally:\n        {}()\n"
    text = 'def f():\n    """Go."""\n' + attempt.format("a", "b") + attempt.format("c", "d")
    reply = f'def f():\n    """Go."""\n    {mark}\n' + attempt.format("x", "d")
    with pytest.raises(EditFailed, match="may leave code out"):
        shop(fenced(reply), text, (1, 10))
