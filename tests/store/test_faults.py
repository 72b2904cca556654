import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from epic.core.errors import InputError
from epic.store.database import Database
from epic.store.run import RunStore
from epic.store.schema import CACHE, RUN
from tests.store.support import child, names, output

WRITER = """
    import sys
    from epic.store.run import RunStore
    store = RunStore.start(sys.argv[1], {})
    store.put("result", "a", 1)
    def chunks():
        print("writing", flush=True)
        yield input()
    store.write_file("samples.jsonl", chunks())
"""


def sql(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def test_a_second_writer_is_refused_until_the_first_dies(tmp_path):
    with child(WRITER, tmp_path) as writer:
        writer.stdout.readline()
        with pytest.raises(InputError, match="Another process"):
            RunStore.open(tmp_path)
        with RunStore.open(tmp_path, read_only=True) as reader:
            assert reader.get("result", "a") == 1
    with RunStore.start(tmp_path, {}) as store:
        assert store.get("result", "a") == 1
    assert names(tmp_path) == ["run.sqlite"]


@pytest.mark.parametrize("ending", ["closed", "killed", "killed and copied without the index"])
def test_a_read_only_folder_can_be_read(ending):
    with tempfile.TemporaryDirectory() as name:  # An ordinary user cannot reach root's tmp_path.
        folder = Path(name)
        with child(WRITER, folder) as writer:
            writer.stdout.readline()
        if ending == "closed":
            RunStore.open(folder).close()
        elif ending != "killed":
            (folder / "run.sqlite-shm").unlink()
        before = {path: path.read_bytes() for path in folder.iterdir()}
        for path in (folder, *before):
            path.chmod(0o555)
        reader = """
            import os, sys
            from epic.core.errors import InputError
            from epic.store.run import RunStore
            if os.getuid() == 0:  # File modes do not bind root.
                os.setuid(65534)
            with RunStore.open(sys.argv[1], read_only=True) as store:
                print(store.get("result", "a"))
            try:
                RunStore.open(sys.argv[1]).put("result", "b", 2)
            except InputError as error:
                print("permissions" in str(error))
        """
        assert output(reader, folder).split() == ["1", "True"]
        assert {path: path.read_bytes() for path in folder.iterdir()} == before


def foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE theirs (x)")


@pytest.mark.parametrize("read_only", [False, True])
@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: shutil.rmtree(path.parent), "is not a run"),
        (lambda path: path.write_bytes(b""), "stopped before it began"),
        (lambda path: path.write_text("not a database " * 99), "is damaged"),
        (lambda path: os.truncate(path, 6000), "is damaged"),
        (foreign, "is not an EPiC run"),
        (lambda path: sql(path, "PRAGMA user_version = 99"), "newer release"),
        (lambda path: sql(path, "DROP TABLE records"), "is damaged"),
        (lambda path: sql(path, "UPDATE records SET value = '{'"), "damaged record"),
    ],
)
def test_a_run_that_cannot_be_read_says_why(tmp_path, spoil, message, read_only):
    with RunStore.start(tmp_path / "run", {}) as store:
        store.put("result", "a", 1)
    spoil(store.folder / "run.sqlite")
    with pytest.raises(InputError, match=message), RunStore.open(store.folder, read_only=read_only) as store:
        store.get("result", "a")


def test_other_peoples_files_are_left_alone(tmp_path):
    path = tmp_path / "run.sqlite"
    sql(path, "CREATE TABLE theirs (x)")
    before = path.read_bytes()
    for folder in (tmp_path, path):
        with pytest.raises(InputError):
            RunStore.start(folder, {})
    assert path.read_bytes() == before


def test_a_full_disk_pauses_every_kind_of_write_and_loses_nothing(tmp_path):
    filler = """
        import itertools, resource, sys
        from epic.core.calls import Usage
        from epic.core.errors import Paused
        from epic.core.ledger import Cost
        from epic.store.run import RunStore

        def fill(limit, write):
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
            for number in itertools.count():
                try:
                    write(str(number))
                except Paused as pause:
                    assert pause.reason == "disk" and "Free some disk space" in str(pause)
                    return number

        for limit in (0, 5000, 40_000):
            fill(limit, lambda _: RunStore.start(sys.argv[1], {}))
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, resource.RLIM_INFINITY))
        with RunStore.start(sys.argv[1], {}) as store:
            store.write_file("out", ["old"])
            print(fill(300_000, lambda key: store.put("result", key, "x" * 5000)))
            fill(1000, lambda key: store.put_many("many", [(key, 1)]))
            fill(1000, lambda key: store.memo("memo", key, int))
            fill(1000, lambda key: store.ledger.reserve(key, 0, Cost(Usage())))
            fill(1000, lambda key: store.write_file("out", ["x" * 2000]))
    """
    written = int(output(filler, tmp_path))
    with RunStore.open(tmp_path) as store:
        assert len(store.keys("result")) == written > 0
        store.put("result", "more", 1)
    assert sql(tmp_path / "run.sqlite", "PRAGMA integrity_check") == [("ok",)]
    assert (tmp_path / "out").read_text() == "old"
    assert names(tmp_path) == ["out", "run.sqlite"]


@pytest.mark.parametrize("schema", [RUN, CACHE], ids=lambda schema: schema.name)
class TestMigrations:
    STEPS = (("CREATE TABLE later (x)", "INSERT INTO later VALUES (1)"), ("UPDATE later SET x = x + 1",))

    def old_file(self, folder, schema, *steps):
        Database(folder / "db", schema).close()
        return folder / "db", replace(schema, migrations=(*schema.migrations, *steps))

    def test_run_in_order_and_once(self, tmp_path, schema):
        path, newer = self.old_file(tmp_path, schema, *self.STEPS)
        for _ in range(2):
            with closing(Database(path, newer)) as database:
                assert database.one("SELECT x FROM later") == (2,)
        with pytest.raises(InputError, match="newer release"):
            Database(path, schema)

    def test_leave_a_read_only_file_as_it_was(self, tmp_path, schema):
        path, newer = self.old_file(tmp_path, schema, *self.STEPS)
        with closing(Database(path, newer, read_only=True)) as database:
            assert database.one("SELECT x FROM later") == (2,)
        assert sql(path, "PRAGMA user_version") == [(schema.version,)]

    def test_that_fail_change_nothing(self, tmp_path, schema):
        path, newer = self.old_file(tmp_path, schema, self.STEPS[0], ("UPDATE missing SET x = 1",))
        with pytest.raises(InputError):
            Database(path, newer)
        assert sql(path, "SELECT name FROM sqlite_master WHERE name = 'later'") == []
        assert sql(path, "PRAGMA user_version") == [(schema.version,)]
