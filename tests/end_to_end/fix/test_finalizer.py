"""Every exit goes through the finalizer, and the user's working tree comes out whole."""

import signal
import socket
import threading

import psycopg
import pytest

from patchtrail.local.servers.addresses import socket_folder
from patchtrail.local.servers.postgres import PORT, USER
from patchtrail_ledger.memory import stream_of
from tests.support.repos import git, write_files
from tests.support.scripts import BUG, FIX, Pause, call, node, patch, plan, reply, script

OUTAGE = {"status": 401, "body": '{"error": {"message": "bad key"}}'}
EDITED = ["portal/auth.py", "tests/test_pages.py"]


def outcome(done):
    report = done.json
    return done.status, report["stop_reason"], report["task"]["status"], report["finalization"]["rollback"]["status"]


@pytest.fixture
def refuse(project):
    """Make the ledger's database fail on the events that match a condition."""
    project.cli("up")
    url = f"host={socket_folder(project.cli.home / 'postgres')} port={PORT} user={USER} dbname=postgres"
    with psycopg.connect(url, autocommit=True) as database:

        def install(condition):
            database.execute(
                f"CREATE TRIGGER fault BEFORE INSERT ON events FOR EACH ROW WHEN ({condition}) "
                "EXECUTE FUNCTION refuse_change()"
            )

        yield install
        database.execute("DROP TRIGGER IF EXISTS fault ON events")


def test_in_place_edits_the_working_tree_and_makes_no_branch(project):
    write_files(project.repo, {"portal/auth.py": "# mine\n" + project.read()})
    mine = project.read()
    done = project.fix(script(), "--in-place")
    assert outcome(done) == (0, "completed", "completed", "not_required")
    assert project.read() == mine.replace(BUG, FIX)
    assert (done.json["branch"], project.branches()) == (None, [])
    assert project.cli("rollback", done.json["run_id"], "--json").json["restored"] == EDITED
    assert project.read() == mine


def test_a_model_error_rolls_back_what_was_written(project):
    done = project.fix(script(review=[OUTAGE]), "--in-place")
    assert outcome(done) == (1, "error", "failed", "completed")
    assert done.json["finalization"]["rollback"]["restored"] == EDITED
    assert done.json["failure"]["service"] == "reviewer"
    assert project.is_untouched()
    assert [event["type"] for event in project.events(done.json["run_id"])].count("RunEnded") == 1


def test_an_error_between_a_draft_and_its_record_leaves_nothing(project, refuse):
    refuse("NEW.key LIKE '%-read'")
    done = project.fix(script(code=[reply(patch()[0]["calls"][0], call("read", at="README.md"))]), "--in-place")
    assert outcome(done) == (1, "error", "failed", "completed")
    assert done.json["failure"]["service"] == "coder"
    assert project.is_untouched()


def test_an_error_in_the_verifier_rolls_back(project, refuse):
    refuse(
        """position('"producer":"tester"' IN encode(NEW.body, 'escape')) > 0 """
        """AND NEW.seq > 25 AND NEW.key NOT LIKE '%/result'"""
    )
    done = project.fix(script(), "--in-place")
    assert outcome(done) == (1, "error", "failed", "completed")
    assert done.json["failure"]["service"] == "tester"
    assert project.is_untouched()


def test_a_memory_that_cannot_be_saved_does_not_change_the_result(project, refuse):
    refuse(f"NEW.stream = '{stream_of(str(project.repo))}'")
    done = project.fix(script(), "--in-place")
    assert outcome(done) == (0, "completed", "completed", "not_required")
    assert "Memory was not saved" in done.json["finalization"]["issues"][0]
    assert FIX in project.read()


def test_a_file_written_many_times_goes_straight_back_to_the_start(project):
    steps = {"code/T1": patch(), "code/T2": patch(f"{FIX}  # twice", search=FIX)}
    twice = script(plan=plan(node("portal/auth.py"), node("portal/auth.py")), review=[OUTAGE]) | steps
    done = project.fix(twice, "--in-place")
    assert outcome(done) == (1, "error", "failed", "completed")
    writes = [e["event"]["purpose"] for e in project.events(done.json["run_id"]) if e["type"] == "WriteRequested"]
    assert writes == ["sync", "sync", "sync", "restore"]
    assert project.is_untouched()


def test_a_file_that_the_user_changed_is_a_conflict_until_they_merge(project):
    original, review = project.read(), Pause(OUTAGE)
    running = project.start(script(review=[review]), "--in-place")
    review.wait()
    write_files(project.repo, {"portal/auth.py": "# mine\n" + project.read()})
    review.released.set()
    done = project.cli.finish(running)
    assert outcome(done) == (1, "error", "failed", "partial")
    assert [conflict["path"] for conflict in done.json["finalization"]["rollback"]["conflicts"]] == ["portal/auth.py"]
    assert project.read() == "# mine\n" + original.replace(BUG, FIX)
    assert project.cli("rollback", done.json["run_id"]).status == 1
    assert project.cli("rollback", done.json["run_id"], "--merge").status == 0
    assert project.read() == "# mine\n" + original
    assert project.cli("show", done.json["run_id"], "--json").json["finalization"] == done.json["finalization"]


def test_a_file_that_changes_before_the_write_is_never_overwritten(project):
    coder = Pause(patch()[0])
    running = project.start(script(code=[coder]), "--in-place")
    coder.wait()
    write_files(project.repo, {"portal/auth.py": "mine\n"})
    coder.released.set()
    done = project.cli.finish(running)
    assert outcome(done) == (1, "error", "failed", "completed")
    assert git(project.repo, "status", "--porcelain") == b" M portal/auth.py\n"
    assert project.read() == "mine\n"


def test_rollback_on_failure_can_be_turned_off(project):
    done = project.fix(script(review=[OUTAGE]), "--in-place", env={"PATCHTRAIL_ROLLBACK_ON_FAILURE": "false"})
    assert outcome(done) == (1, "error", "failed", "not_required")
    assert FIX in project.read()


def test_ctrl_c_cancels_and_rolls_back(project):
    review = Pause(OUTAGE)
    running = project.start(script(review=[review]), "--in-place")
    review.wait()
    assert FIX in project.read()
    running.send_signal(signal.SIGINT)
    done = project.cli.finish(running)
    review.released.set()
    assert outcome(done) == (130, "aborted", "cancelled", "completed")
    assert done.json["failure"] is None
    assert project.is_untouched()


def test_cancel_hangs_up_on_the_model(project):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        running = project.start({}, env={"OPENAI_BASE_URL": url})
        silent.settimeout(60)
        connection, _ = silent.accept()
        [run] = project.cli("runs", "--repo", project.repo, "--json").json
        assert project.cli("cancel", run["run_id"], "--json").json["task"]["status"] == "cancelled"
        with connection, connection.makefile("rb") as request:
            connection.settimeout(30)
            assert request.read().startswith(b"POST /v1/chat/completions")
    assert project.cli.finish(running).status == 130


def test_a_killed_cli_does_not_cancel_the_run(project):
    review = Pause(script()["review"][0])
    running = project.start(script(review=[review]), "--in-place")
    review.wait()
    running.kill()
    running.communicate()
    threading.Timer(0.2, review.released.set).start()
    [run] = project.cli("runs", "--repo", project.repo, "--json").json
    assert project.resume(run["run_id"]).status == 0
    assert FIX in project.read()


def test_apply_and_rollback_of_a_branch_run(project):
    run = project.fix(script()).json["run_id"]
    assert project.cli("apply", run, "--json").json["written"] == EDITED
    assert FIX in project.read()
    assert project.cli("rollback", run, "--json").json["status"] == "completed"
    assert not git(project.repo, "status", "--porcelain")

    write_files(project.repo, {"portal/auth.py": "mine\n"})
    assert project.cli("apply", run).status == 1
    assert git(project.repo, "status", "--porcelain") == b" M portal/auth.py\n"
    assert project.cli("cancel", run).status == 2


def test_a_rollback_goes_only_to_the_checkout_that_has_the_edits(project, tmp_path):
    run = project.fix(script()).json["run_id"]
    git(tmp_path, "clone", "-q", project.repo, "clone")
    assert project.cli("apply", run, "--repo", tmp_path / "clone").status == 0
    assert "clone; roll them back there" in project.cli("rollback", run, "--json").json["error"]
    assert project.cli("rollback", run, "--repo", tmp_path / "clone").status == 0
    assert not git(tmp_path / "clone", "status", "--porcelain")
