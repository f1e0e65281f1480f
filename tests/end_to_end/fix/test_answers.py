"""An answered run, as the command shows and replays it."""

from tests.support.scripts import ANSWER, answering


def test_a_question_exits_4_with_its_answer_and_replays(project, tmp_path):
    done = project.fix(answering(), "--out", tmp_path / "then")
    run = done.json["run_id"]
    assert (done.status, done.json["stop_reason"], done.json["commit"]) == (4, "answered", None)
    assert (done.json["answer"]["command"], done.json["answer"]["output"]) == (ANSWER["command"], "900 seconds")
    assert project.is_untouched() and not (tmp_path / "then/patch.diff").exists()
    written = (tmp_path / "then/answer.md").read_text()
    assert (
        written.startswith("A token lasts 15 minutes, `@all`.\n\n```\nfrom portal") and "```\n900 seconds\n" in written
    )

    project.cli("export", run, tmp_path / "run.bundle")
    replayed = project.cli("replay", tmp_path / "run.bundle", "--out", tmp_path / "now")
    assert replayed.status == 0 and "output   900 seconds" in replayed.stdout
    assert (tmp_path / "now/answer.md").read_text() == written
    assert project.cli("stats", "--repo", project.repo, "--json").json["answered"] == 1
