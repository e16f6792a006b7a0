"""A page of the docs whose figures stand between pairs of comments."""


class Page:
    def __init__(self, file):
        self._file, self._text = file, file.read_text(encoding="utf-8")

    def put(self, name, text):
        before, _, after = self._text.split(mark := f"<!-- {name} -->")
        self._text = f"{before}{mark}\n{text}\n{mark}{after}"

    def cells(self, name):
        """A table's cells, by the first of their row and then by their heading."""
        lines = self._text.split(f"<!-- {name} -->")[1].strip().splitlines()
        head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
        return {row[0]: dict(zip(head, row, strict=True)) for row in rows}

    def save(self):
        self._file.write_text(self._text, encoding="utf-8")


def table(head, lines):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *lines))
