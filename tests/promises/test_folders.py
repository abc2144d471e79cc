"""A folder that `copy` wrote is restored whole or refused, and replacing its files harms nothing else."""

import json
import os
import shutil
import stat
import struct
import zlib
from pathlib import Path
from urllib.parse import quote

import pyarrow as pa
import pytest

import fastdatax
from tests.jobs import connector, constant_rows, job

SAMPLES = Path(__file__).parents[1] / "migrate" / "files"
ACL = "system.posix_acl_access"


def put(folder, **tables):
    folder.mkdir(exist_ok=True)
    for name, count in tables.items():
        (folder / f"{name}.csv").write_text("id,v\n" + "".join(f"{n},x\n" for n in range(count)))
    return folder


def count(folder, table, **options):
    return fastdatax.read(folder, table, channels=1, **options).read_all().num_rows


def part(folder):
    return min(folder.glob("a/part-*"))


def change(path, edit):
    path.write_bytes(edit(path.read_bytes()))


DAMAGES = {
    "emptied": (lambda out: part(out).write_bytes(b""), "has 0 bytes"),
    "cut": (lambda out: change(part(out), lambda data: data.removesuffix(b"9,x\n")), "was written with"),
    "bit": (lambda out: change(part(out), lambda data: data.replace(b"9,x", b"9,y")), "checksum differs"),
    "added": (lambda out: shutil.copy(part(out), out / "a" / "more.csv"), "holds more.csv"),
    "gone": (lambda out: part(out).unlink(), "are missing"),
    "no description": (lambda out: (out / "a" / ".fastdatax.table").unlink(), "is gone"),
    "changed description": (
        lambda out: change(out / "a" / ".fastdatax.table", lambda data: data.replace(b'"v"', b'"w"')),
        "is damaged",
    ),
    "no subfolder": (lambda out: shutil.rmtree(out / "a"), "table a are missing"),
}


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backup")
    fastdatax.copy(put(folder / "in", a=10, b=3), folder / "out", format="csv", channels=1)
    return folder


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_folder_is_refused_before_any_row(backup, tmp_path, damage):
    out = shutil.copytree(backup / "out", tmp_path / "out")
    harm, phrase = DAMAGES[damage]
    harm(out)
    for use in (
        lambda: fastdatax.copy(out, tmp_path / "restored"),
        lambda: fastdatax.verify(out, backup / "in"),
        lambda: count(out, "a"),
    ):
        with pytest.raises(fastdatax.FastdataxError, match=f"{phrase}.*ignore_manifest"):
            use()
    assert not (tmp_path / "restored").exists()
    for use in (lambda: fastdatax.verify(backup / "in", out), lambda: count(out / "a", None)):
        with pytest.raises(fastdatax.FastdataxError):
            use()


def test_a_user_who_meant_it_has_remedies(backup, cli, tmp_path):
    out = shutil.copytree(backup / "out", tmp_path / "out")
    DAMAGES["cut"][0](out)
    (out / "b").rename(out / "renamed")
    assert count(out, "renamed") == 3
    shutil.rmtree(out / "renamed")
    cli.copy(out, "one.db", "--exclude", "b").failed("was written with", "--ignore-manifest")
    assert (
        "table b, whose files are missing" in cli.copy(out, "two.db", "--ignore-manifest").succeeded().stderr
    )
    assert count(tmp_path / "two.db", "a") == 9


def test_tables_without_their_list_are_read_only_by_name(backup, tmp_path):
    out = shutil.copytree(backup / "out" / "a", tmp_path / "out" / "a").parent
    for use in (lambda: fastdatax.copy(out, tmp_path / "all"), lambda: fastdatax.verify(out, backup / "in")):
        with pytest.raises(fastdatax.ReadError, match=r"\.fastdatax\.tables is gone.*ignore_manifest"):
            use()
    [phrase] = fastdatax.copy(out, tmp_path / "named", table="a").not_carried
    assert ".fastdatax.tables is gone" in phrase
    assert count(out, "a") == count(out / "a", None) == count(out, None, ignore_manifest=True) == 10


def test_printed_jobs_keep_and_check_the_manifest(backup, cli, tmp_path):
    def printed(source, target, **options):
        return fastdatax.copy(source, target, print_job=True, **options).preview

    out = tmp_path / "out"
    cli.run(printed(backup / "in", out, format="csv")).succeeded()
    restoring = json.loads(printed(out, tmp_path / "restored"))
    [recorded] = restoring["job"]["content"][0]["reader"]["parameter"]["table"]["files"]
    recorded["rows"] = 11
    cli.run(restoring).failed("10 rows were read, but the manifest has 11")
    DAMAGES["bit"][0](out)
    cli.run(restoring).failed("checksum differs")
    assert not list(tmp_path.glob("restored/*/part-*"))


def test_rejected_rows_are_not_missed_in_a_restore(tmp_path):
    for name in ("csv", "json", "orc"):
        rows = pa.table({"v": ["é", "e"], "span": pa.array([2**63 - 1, 1], pa.duration("us"))})
        fastdatax.write(rows, tmp_path / "out", name, format=name, error_limit=1, channels=1)
    assert fastdatax.copy(tmp_path / "out", tmp_path / "restored").records_written == 3


def test_the_manifest_has_each_file_s_size_rows_and_checksum(tmp_path):
    rows = pa.table({"id": range(1000)})
    for name in ("parquet", "orc", "json"):
        fastdatax.write(rows, tmp_path, name, format=name, compression="zstd", channels=1)
        [path] = tmp_path.glob(f"{name}/part-*")
        checksum = f"{zlib.crc32(path.read_bytes()):08x}"
        assert json.loads((path.parent / ".fastdatax.table").read_text())["files"] == [
            {"name": path.name, "size": path.stat().st_size, "rows": 1000, "crc32": checksum}
        ]
    assert json.loads((tmp_path / ".fastdatax.tables").read_text())["tables"] == ["json", "orc", "parquet"]


@pytest.mark.parametrize("version", [1, 2])
def test_each_version_opens_and_takes_more_rows(tmp_path, version):
    out = shutil.copytree(SAMPLES / f"version_{version}", tmp_path / "out")
    assert fastdatax.read(out).read_all().to_pydict() == {"id": [1, 2], "code": ["12", None]}
    fastdatax.copy(SAMPLES / f"version_{version}", out, if_exists="append")
    assert count(out, None) == 4
    change(next(out.glob("*/part-*0123456789abcdef.csv")), lambda data: data.replace(b"12", b"13"))
    with pytest.raises(fastdatax.FastdataxError, match="checksum differs"):
        count(out, None)


def test_a_killed_copy_is_not_restored_until_it_is_resumed(cli, tmp_path):
    source, out = put(tmp_path / "in", a=1, b=4000, c=1), tmp_path / "out"
    mode = "--if-exists", "append", "--table", "[ab]"
    copying = cli.start_between("copy", source, out, *mode, "--rows-per-second", 200, "--channels", 2)
    while not (out / ".fastdatax.tables").exists():
        assert copying.poll() is None
    fastdatax.copy(source, out, table="c", if_exists="append")
    copying.kill()
    copying.communicate()
    cli.copy(out, "restored.db").failed("has not finished")
    cli.copy(source, out, *mode, "--resume").succeeded()
    assert [count(out, name) for name in "abc"] == [1, 4000, 1]
    assert not list(out.glob(".fastdatax.copy-*"))
    shutil.rmtree(out / "c")
    cli.copy(out, "restored.db").failed("table c are missing")


def test_tables_that_a_copy_has_only_partly_replaced_are_not_restored_together(backup, cli, tmp_path):
    source, out = put(tmp_path / "in", a=1, b=2000), shutil.copytree(backup / "out", tmp_path / "out")
    mode = "--if-exists", "replace", "--format", "csv"
    copying = cli.start_between("copy", source, out, *mode, "--rows-per-second", 1000)
    while not list(out.glob("b/.fastdatax-*/*.part")):
        assert copying.poll() is None
    (out / "b" / "mine.csv").touch()  # which stops it after it has published a
    cli.finish(copying).failed("holds mine.csv")
    (out / "b" / "mine.csv").unlink()
    assert [count(out, name) for name in "ab"] == [1, 3]
    with pytest.raises(fastdatax.ReadError, match="has not finished: table a has its new rows"):
        fastdatax.copy(out, tmp_path / "restored")
    cli.copy(source, out, *mode, "--resume").succeeded()
    assert fastdatax.copy(out, tmp_path / "restored").records_written == 2001


def test_a_failed_copy_of_a_new_table_leaves_the_folder_readable(backup, tmp_path):
    out = shutil.copytree(backup / "out", tmp_path / "out")
    with pytest.raises(fastdatax.FastdataxError):
        fastdatax.write(pa.table({"v": ["é"]}), out, "c", format="csv", encoding="ascii")
    fastdatax.copy(out, tmp_path / "restored.db")


def test_a_folder_that_was_emptied_starts_a_new_list(backup, tmp_path):
    out = shutil.copytree(backup / "out", tmp_path / "out")
    for name in "ab":
        shutil.rmtree(out / name)
    fastdatax.copy(put(tmp_path / "in", c=1), out)
    assert count(out, None) == 1


@pytest.mark.parametrize("has_description", [True, False])
def test_replace_refuses_to_remove_a_user_s_own_file(backup, cli, tmp_path, has_description):
    out = shutil.copytree(backup / "out", tmp_path / "out")
    if not has_description:
        (out / "a" / ".fastdatax.table").unlink()
    (out / "a" / "mine.csv").write_text("id\n1\n")
    cli.copy(backup / "in", out, "--if-exists", "replace").failed("holds mine.csv")
    assert (out / "a" / "mine.csv").exists()


def restrict(path):
    """Lets the owner and user 4321 read it, and as root gives it away."""
    entries = [(1, 6, -1), (2, 4, 4321), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    os.setxattr(path, ACL, struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *each) for each in entries))
    if os.geteuid() == 0:
        os.chown(path, 1234, 2345)
    return access(path)


def access(path):
    status = path.stat()
    return stat.S_IMODE(status.st_mode), status.st_uid, status.st_gid, os.getxattr(path, ACL)


def test_new_files_get_the_access_of_those_that_they_replace_or_join(backup, cli, tmp_path):
    out = shutil.copytree(backup / "out", tmp_path / "out")
    single = Path(shutil.copy(backup / "in" / "a.csv", tmp_path))
    earlier = tmp_path / f"job__{'0' * 32}"
    earlier.touch()
    [wanted] = {restrict(path) for path in (single, earlier, *out.glob("a/*"))}
    fastdatax.copy(backup / "in" / "b.csv", single, if_exists="replace")
    for mode in ("replace", "append"):
        fastdatax.copy(backup / "in" / "a.csv", out, if_exists=mode)
    writer = connector("txtfilewriter", path=str(tmp_path), fileName="job", writeMode="truncate")
    cli.run(job(constant_rows(1), writer)).succeeded()
    assert not earlier.exists()
    assert {access(path) for path in (single, *tmp_path.glob("job__*"), *out.glob("a/*"))} == {wanted}


def test_staged_files_are_closed_to_those_who_may_not_read_the_old_ones(cli, tmp_path):
    source, target = put(tmp_path / "in", a=4000) / "a.csv", tmp_path / "a.csv"
    target.touch(0o600)
    copying = cli.start_between("copy", source, target, "--if-exists", "replace", "--rows-per-second", 200)
    while not (staged := list(tmp_path.glob(".fastdatax-*/*.part"))):
        assert copying.poll() is None
    mode = staged[0].parent.stat().st_mode
    copying.kill()
    copying.communicate()
    assert mode & 0o077 == 0


@pytest.mark.parametrize("store", ["ftp", "password_sftp"])
def test_servers_keep_access_and_notice_damage(request, monkeypatch, backup, store):
    folder = request.getfixturevalue(store)
    login = folder.login
    url = "{protocol}://{username}:{secret}@{host}:{port}".format(
        **login, secret=quote(login["password"], safe="")
    )
    fastdatax.copy(backup / "in" / "a.csv", url + folder.path, format="csv", channels=1)
    part(folder.local).chmod(0o640)
    fastdatax.copy(backup / "in" / "a.csv", url + folder.path, format="csv", if_exists="replace", channels=1)
    assert stat.S_IMODE(part(folder.local).stat().st_mode) == 0o640
    DAMAGES["bit"][0](folder.local)
    with pytest.raises(fastdatax.FastdataxError, match="checksum differs"):
        count(url + folder.path, "a")


@pytest.mark.parametrize("store", ["s3", pytest.param("hdfs", marks=pytest.mark.releases)])
def test_s3_and_hdfs_notice_damage(request, monkeypatch, backup, tmp_path, store):
    folder = request.getfixturevalue(store)
    login, client = folder.login, folder.client
    if store == "s3":
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", login["endpoint"])
        url = f"s3://{login['accessId']}:{quote(login['accessKey'], safe='')}@{folder.path}"
    else:
        url = login["defaultFS"] + folder.path
    fastdatax.copy(backup / "in", url, format="csv", channels=1)
    out = tmp_path / "out"
    intact = folder.files()
    for name, (harm, phrase) in DAMAGES.items():
        shutil.rmtree(out, ignore_errors=True)
        for path, content in intact.items():
            (out / path).parent.mkdir(parents=True, exist_ok=True)
            (out / path).write_bytes(content)
        harm(out)
        for path in folder.files():
            if store == "s3":
                client.delete_object(Bucket=login["bucket"], Key=f"{folder.key}/{path}")
            else:
                client.delete(f"{folder.path}/{path}")
        for path in filter(Path.is_file, out.rglob("*")):
            folder.put(path.relative_to(out), path.read_bytes())
        with pytest.raises(fastdatax.FastdataxError, match=phrase):
            fastdatax.copy(url, tmp_path / f"{name}.db")


@pytest.mark.parametrize("pattern", ["", "*", "back*"])
def test_the_folder_above_a_backup_is_not_one_table(backup, tmp_path, pattern):
    shutil.copytree(backup / "out", tmp_path / "all" / "backup")
    with pytest.raises(fastdatax.ConfigError, match="as two tables"):
        fastdatax.copy(tmp_path / "all" / pattern, tmp_path / "restored.db", channels=1)


def test_parts_keep_their_description_however_they_are_named(tmp_path):
    rows, out = pa.table({"code": ["12", None], "note": [None, "x"]}), tmp_path / "all" / "backup"
    fastdatax.write(rows, out, "a", format="csv", null="NULL", header=False, channels=1)
    for source in (part(out), out / "a*", out.parent):
        assert fastdatax.read(source, channels=1).read_all() == rows


def test_a_new_list_names_the_tables_that_were_there(backup, tmp_path):
    out = shutil.copytree(backup / "out", tmp_path / "out")
    (out / ".fastdatax.tables").unlink()
    fastdatax.copy(put(tmp_path / "in", c=1), out, channels=1)
    shutil.rmtree(out / "b")
    with pytest.raises(fastdatax.ReadError, match="table b are missing"):
        fastdatax.copy(out, tmp_path / "restored.db", channels=1)


def test_an_emptied_part_of_version_1_is_refused(tmp_path):
    out = shutil.copytree(SAMPLES / "version_1", tmp_path / "out")
    min(out.glob("*/part-*")).write_bytes(b"")
    with pytest.raises(fastdatax.ReadError, match="has 0 bytes"):
        fastdatax.copy(out, tmp_path / "restored.db", channels=1)
