"""Text that programs tend to trip over."""

AWKWARD = (
    "before\0after\x1b[31m\x7f\ufffe\ufdd0\ufffc",
    "half \ud83d a pair",
    "\u202eשלום abc مرحبا\u2067" * 40,
    "e" + "\u0301" * 5000,
    "a" * 300_000,
    "猫" * 100_000,
    "> " * 5000 + "deep",
    "".join("  " * depth + "- item\n" for depth in range(300)),
    "[" * 20_000 + "*_" * 10_000 + "`" * 3000,
    "|a" * 3000 + "|\n" + "|-" * 3000 + "|\n",
    "$" + "\\frac{" * 300 + "$ " + "$x$ " * 2000,
    "```python\n" + "x" * 300_000,
    "line\n\n" * 10_000,
)
