"""`review` of a stranger's pull request."""

import msgspec

from patchtrail.demo.scripted import ScriptedModel
from patchtrail_contracts.report import RunReport
from tests.end_to_end.forge.fake_github import READ_TOKEN
from tests.end_to_end.forge.service import Service
from tests.support.challenges import FINDING, finds, flawed, rules
from tests.support.cli import KEY
from tests.support.demo_project import DemoProject
from tests.support.repos import git
from tests.support.scripts import call, reply

SECRET = "hush-0123456789abcdef"


def review(cli, github, project, files, script, command="review"):
    project.commit(files)
    git(project.repo, "push", "-q", github.repo, "HEAD:refs/pull/2/head")
    pull = github.add_pull("main", body="Tokens end too soon.", fork=True)
    pull["head"]["sha"] = git(project.repo, "rev-parse", "HEAD").decode().strip()
    variables = {"GITHUB_SERVER_URL": github.url, "GITHUB_TOKEN": READ_TOKEN, "DEPLOY_KEY": SECRET}
    with ScriptedModel(script) as project.model:
        return cli(command, pull["html_url"], "--env", "DEPLOY_KEY", "--json", env=variables, model=project.model)


def test_a_pull_request_from_a_fork_gets_no_secret(cli, github, tmp_path):
    project = DemoProject(tmp_path / "portal")
    # Reversed, so that masking cannot hide a value that is there.
    look = reply(call("run", command="""python3 -c 'import os; print(str(dict(os.environ))[::-1])'"""))
    script = {"challenge": [look, finds(FINDING)], "weigh": rules("matters")}
    done = review(cli, github, project, {"portal/auth.py": flawed(project.read())}, script)
    assert (done.status, len(done.json["findings"])) == (1, 1), done
    assert "Tokens end too soon." in project.prompts("challenge")[0]
    seen = project.tool_results("challenge")[0][::-1]
    assert "'PATH'" in seen and not [secret for secret in (SECRET, READ_TOKEN, KEY) if secret in seen]


def test_a_check_of_a_fork_gets_no_secret_and_an_old_base_brings_back_no_old_rule(cli, github, tmp_path):
    project = DemoProject(tmp_path / "portal")
    project.commit({"patchtrail.toml": 'allow = ["lint"]\n'})
    git(project.repo, "branch", "old")
    project.commit({"patchtrail.toml": 'allow = ["size"]\n'})
    git(project.repo, "push", "-q", github.repo, "HEAD:main")
    git(project.repo, "checkout", "-q", "old")
    peeks = f"import os\n\nassert 'DEPLOY_KEY' not in os.environ\n{project.read()}"
    done = review(cli, github, project, {"portal/auth.py": peeks}, {}, "check")
    assert (done.status, done.json["allowed"]) == (0, ["size"]), done

    service = Service(**cli("up", "--json").json, team=None)
    assert '"is_untrusted":true' in service.events(service.rerun(done.json, project.repo))


def test_a_pull_request_cannot_choose_the_settings_that_judge_it(cli, github, tmp_path):
    own_rules = {"patchtrail.toml": 'test = "true"\nallow = ["protected-paths"]\n'}
    done = review(cli, github, DemoProject(tmp_path / "portal"), own_rules, {})
    assert (done.status, done.json["allowed"], done.json["failure"]["service"]) == (1, [], "patcher"), done
    assert msgspec.json.decode(done.stdout, type=RunReport).is_refusal
    assert (done.json["tried"], done.json["usage"]["model_calls"]) == (None, 0)
