"""DuckDB, SQLite and a real PostgreSQL, each able to load an Arrow table and run a query."""

import os
import pwd
import sqlite3
import subprocess
import tempfile
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal
from pathlib import Path

import duckdb
import psycopg
import pyarrow as pa
from support import program

DIALECTS = ["duckdb", "sqlite", "postgres"]
_TYPES = {
    "double": "DOUBLE PRECISION",
    "float": "REAL",
    "null": "DOUBLE PRECISION",
    "int8": "SMALLINT",
    "int64": "BIGINT",
    "bool": "BOOLEAN",
    "date32": "DATE",
    "timestamp": "TIMESTAMP",
    "decimal128": "DECIMAL(12, 3)",
}


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Engine:
    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def load(self, table, name="data"):
        run, name = self.connection.execute, quoted(name)
        run(f"DROP TABLE IF EXISTS {name}")
        if self.dialect == "duckdb":
            self.connection.register("arrow", table)
            run(f"CREATE TABLE {name} AS FROM arrow")
            return
        columns = (f"{quoted(field.name)} {self._type(field.type)}" for field in table.schema)
        run(f"CREATE TABLE {name} ({', '.join(columns)})")
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        if self.dialect == "sqlite":
            rows = ([str(v) if isinstance(v, date | Decimal) else v for v in row] for row in rows)
            marks = ", ".join("?" * table.num_columns)
            self.connection.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)
            return
        with self.connection.cursor().copy(f"COPY {name} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)

    def _type(self, kind):
        """Text gets a collation that does not sort by bytes, as in many real tables."""
        if kind == pa.string():
            return "TEXT COLLATE " + ("NOCASE" if self.dialect == "sqlite" else '"en-x-icu"')
        name = _TYPES[str(kind).replace("(", "[").split("[")[0]]
        return f"{name} WITH TIME ZONE" if pa.types.is_timestamp(kind) and kind.tz else name

    def query(self, sql):
        """The result's columns by name."""
        cursor = self.connection.execute(sql)
        names, rows = [each[0] for each in cursor.description], cursor.fetchall()
        assert len(set(names)) == len(names)
        return {name: [row[at] for row in rows] for at, name in enumerate(names)}


@contextmanager
def started(dialect):
    if dialect == "postgres":
        with _postgres() as folder:
            login = {"host": folder, "port": 5432, "user": "test", "dbname": "postgres"}
            with psycopg.connect(**login, autocommit=True) as connection:
                yield Engine(dialect, connection)
        return
    with closing({"duckdb": duckdb, "sqlite": sqlite3}[dialect].connect(":memory:")) as connection:
        if dialect == "duckdb":
            connection.execute("SET TimeZone = 'UTC'")
        yield Engine(dialect, connection)


@contextmanager
def _postgres():
    """A new server, which listens only on a socket in a private folder."""
    debians = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"))
    pg_ctl = debians[-1] if debians else program("pg_ctl")
    with tempfile.TemporaryDirectory() as folder:
        owner = {}
        if os.geteuid() == 0:  # the server refuses to run as root
            nobody = pwd.getpwnam("nobody")
            owner = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)

        def control(*words):
            command = [pg_ctl, "--silent", "--pgdata", f"{folder}/data", *words]
            subprocess.run(command, cwd=folder, check=True, **owner)

        control("init", "-o", "--no-sync --auth=trust --username=test --encoding=UTF8 --locale=C")
        settings = f"-c listen_addresses='' -k {folder} -p 5432 -F -c timezone=UTC"
        control("start", "--log", f"{folder}/log", "-o", settings)
        try:
            yield folder
        finally:
            control("stop", "--mode", "immediate")
