"""A checkout of the demo project, and what the scripted model was asked about it."""

from tests.support.repos import git, write_files


class DemoProject:
    def __init__(self, repo):
        self.repo = repo
        self.model = None

    def requests(self, stage):
        return [request for request in self.model.requests if request.stage == stage]

    def prompts(self, stage):
        """The whole conversation as text, for each call that the stage made."""
        return [
            "\n".join(f"{each.get('content') or ''}{each.get('tool_calls', '')}" for each in request.body["messages"])
            for request in self.requests(stage)
        ]

    def tool_results(self, stage):
        """What the model had been told of its tool calls, by the stage's last call."""
        return [each["content"] for each in self.requests(stage)[-1].body["messages"] if each["role"] == "tool"]

    def branches(self):
        return git(self.repo, "branch", "--format=%(refname:short)", "--list", "patchtrail/*").decode().split()

    def read(self, path="portal/auth.py"):
        return (self.repo / path).read_text()

    def commit(self, files):
        write_files(self.repo, files)
        git(self.repo, "add", "-A")
        git(self.repo, "commit", "-qm", "More")

    def is_untouched(self):
        return not git(self.repo, "status", "--porcelain") and not self.branches()
