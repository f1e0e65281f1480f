"""`patchtrail bench` on the real stack."""

import json
import signal
import threading
from collections import Counter

import pytest

from patchtrail import demo
from patchtrail.demo.scripted import ScriptedModel
from tests.support.repos import git, write_files
from tests.support.scripts import BUG, FIX, Pause, script

ANSWER = "the-real-answer"


class BenchProject:
    """The demo project, whose HEAD is past the rows' base and already holds the fix."""

    def __init__(self, cli, folder):
        self.cli, self.folder = cli, folder
        self.repo = demo.create_repository(folder / "portal")
        self.base = git(self.repo, "rev-parse", "HEAD").decode().strip()
        fixed = (self.repo / "portal/auth.py").read_text().replace(BUG, f"{FIX}  # {ANSWER}")
        write_files(self.repo, {"portal/auth.py": fixed})
        git(self.repo, "commit", "-qam", ANSWER)

    def write(self, **rows):
        usual = {"repo": "portal", "base_commit": self.base, "problem_statement": demo.ISSUE.read_text()}
        usual |= dict.fromkeys(("patch", "test_patch", "hints_text", "FAIL_TO_PASS"), ANSWER)
        lines = [json.dumps(usual | {"instance_id": name} | fields) for name, fields in rows.items()]
        (self.folder / "rows.jsonl").write_text("\n".join(lines))

    def start(self, model, *words, **options):
        return self.cli.spawn("bench", "rows.jsonl", "--json", *words, model=model, cwd=self.folder, **options)

    def run(self, model, *words, **options):
        return self.cli.finish(self.start(model, *words, **options))

    def predictions(self):
        return [json.loads(line) for line in (self.folder / "rows-results/predictions.jsonl").read_text().splitlines()]


@pytest.fixture
def bench(cli, tmp_path):
    return BenchProject(cli, tmp_path)


def column(done, name):
    return [row[name] for row in done.json["rows"]]


def test_rows_run_side_by_side_from_their_base_and_a_bad_one_ends_no_other(bench):
    bench.write(lost={"base_commit": "f" * 40}, path={}, url={"repo": bench.repo.as_uri()})
    both = threading.Barrier(2, timeout=120)
    (review,) = script()["review"]
    with ScriptedModel(script(review=[lambda _: (both.wait(), review)[1]])) as model:
        done = bench.run(model)

    assert (done.status, column(done, "status")) == (1, ["refused", "completed", "completed"]), done.stderr
    assert "has no commit ffff" in column(done, "reason")[0]
    assert ANSWER not in str(model.requests)
    assert done.json["model_calls"] == len(model.requests)
    assert len(done.json["metrics"]) == 8
    assert done.json["metrics"]["root_cause_accuracy"]["whole"] == 2
    lost, path, url = bench.predictions()
    assert lost == {"instance_id": "lost", "model_name_or_path": "patchtrail/scripted", "model_patch": ""}
    assert path["model_patch"] == url["model_patch"]
    assert not git(bench.repo, "branch", "--list", "patchtrail/*")
    git(bench.repo, "checkout", "-q", bench.base)
    git(bench.repo, "apply", stdin=path["model_patch"].encode())
    assert FIX in (bench.repo / "portal/auth.py").read_text()


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_bench_goes_on_without_paying_twice(bench, ending, status):
    bench.write(first={}, second={})
    pause = Pause(*script()["review"])
    with ScriptedModel(script(review=[pause])) as model:
        process = bench.start(model, "--jobs", 1)
        pause.wait()
        assert "Another bench" in bench.run(model).json["error"]
        process.send_signal(ending)
        assert bench.cli.finish(process).status == status
        if ending == signal.SIGKILL:  # As after a power cut: the stack forgets the key, and the call in flight.
            bench.cli("down")
            model.requests.pop()
        pause.released.set()
        done = bench.run(model, "--jobs", 1)
        again = bench.run(model)

    assert (done.status, column(done, "status")) == (0, ["completed", "completed"]), done.stderr
    assert again.json == done.json
    assert {request.run for request in model.requests} == set(column(done, "run_id"))
    assert set(Counter((r.run, r.stage, r.turn) for r in model.requests).values()) == {1}
    # The second row learns nothing from the first.
    opening = [request.body["messages"] for request in model.requests if request.stage == model.requests[0].stage]
    assert opening[0] == opening[1]


def test_only_a_row_that_cost_nothing_is_tried_again_unasked(bench):
    bench.write(only={}, later={})
    refusal = [{"status": 401, "body": "wrong key"}]
    with ScriptedModel(dict.fromkeys(script(), refusal)) as model:
        unpaid = bench.run(model, "--limit", 1)
        model.script = script(review=refusal)
        paid = bench.run(model, "--limit", 1)
        model.script = script()
        kept = bench.run(model, "--limit", 1)
        assert [line["model_patch"] for line in bench.predictions()] == [""]
        other = bench.run(model, env={"PATCHTRAIL_MODEL": "other"})
        retried = bench.run(model, "--limit", 1, "--retry")

    assert (unpaid.status, column(unpaid, "status")) == (1, ["failed"])
    assert (paid.status, column(paid, "status"), column(paid, "tries")) == (0, ["failed"], [1])
    assert column(unpaid, "run_id") != column(paid, "run_id") == column(kept, "run_id")
    assert "another --out" in other.json["error"]
    assert (column(retried, "status"), column(retried, "tries")) == (["completed"], [2])


def test_a_row_has_its_own_commands_and_runs_anew_once_they_are_corrected(bench):
    with ScriptedModel(script()) as model:
        bench.write(only={"test": "./check -v"})
        waiting = bench.run(model, "--test", "python -m unittest")
        assert (waiting.status, column(waiting, "status"), model.requests) == (1, ["waiting"], [])
        bench.write(only={"test": "python -m unittest", "setup": "echo set-up-by-the-row; exit 1"})
        failing = bench.run(model)
        assert "set-up-by-the-row" in column(failing, "reason")[0]
        bench.write(only={})
        assert column(bench.run(model), "status") == ["completed"]
    assert bench.cli("show", *column(waiting, "run_id"), "--json").json["task"]["status"] == "cancelled"


def test_a_remote_gateway_is_sent_the_base_and_uses_its_own_model(bench):
    bench.write(only={})
    with ScriptedModel(script()) as model:
        gateway = bench.cli("up", "--json", model=model).json
        done = bench.run(None, env={"PATCHTRAIL_URL": gateway["url"], "PATCHTRAIL_TOKEN": gateway["token"]})
    assert (done.status, column(done, "status")) == (0, ["completed"]), done.stderr
    assert ANSWER not in str(model.requests)
