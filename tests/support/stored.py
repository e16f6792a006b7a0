"""Files that earlier releases wrote, which every later one has to open. They are never changed."""

from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "storage" / "format_1.db"
