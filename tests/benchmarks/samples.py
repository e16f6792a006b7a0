"""One model's samples. They are stored by part, so that a part can be run again or added to."""

import json
from statistics import median


class Samples:
    def __init__(self, folder):
        self._file = folder / "samples.json"
        self._parts = json.loads(self._file.read_text()) if self._file.exists() else {}

    def runs(self, part):
        return self._parts.get(part, {}).get("runs", 0)

    def of(self, part):
        return self._parts[part]["samples"]

    def store(self, part, runs, found, *, add):
        if not add:
            self._parts.pop(part, None)
        stored = self._parts.setdefault(part, {"runs": 0, "samples": {}})
        stored["runs"] += runs
        for name, value in found:
            stored["samples"].setdefault(name, []).append(value)
        (written := self._file.with_suffix(".new")).write_text(json.dumps(self._parts))
        written.replace(self._file)

    def figures(self):
        """The median of each name, and its largest sample under "worst NAME"."""
        samples = {name: values for part in self._parts for name, values in self.of(part).items()}
        found = {name: median(values) for name, values in samples.items()}
        found |= {f"worst {name}": max(values) for name, values in samples.items()}
        if "resident ours" in found:
            found["resident extra"] = found["resident ours"] - found["resident peer"]
        return found
