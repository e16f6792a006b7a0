"""Files that earlier releases wrote, which every later one has to open. They are never changed."""

from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "storage" / "format_1.db"
FORMAT_2 = FORMAT_1.with_name("format_2.db")
# What format 2's release made of that file: each chat's prompt on a tiny model, and the three exports.
FORMAT_2_OUTPUT = FORMAT_1.with_name("format_2.json")
