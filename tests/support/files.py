"""Looking into Warmchat's files from outside."""

import sqlite3
from contextlib import closing


def sql(file, statement, *values):
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def holding(folder, *traces):
    """The names of the files under it that hold any of these bytes."""
    files = ((file.name, file.read_bytes()) for file in folder.rglob("*") if file.is_file())
    return {name for name, data in files if any(trace in data for trace in traces)}
