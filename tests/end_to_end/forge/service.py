"""A gateway that takes a team's webhooks."""

import hmac
import json

import httpx2

from tests.end_to_end.forge.team import eventually

SECRET = "webhook-secret-0123456789"


class Service:
    @classmethod
    def start(cls, cli, team, model):
        variables = team.variables() | {"PATCHTRAIL_WEBHOOK_SECRET": SECRET}
        return cls(**cli("up", "--json", model=model, env=variables).json, team=team)

    def __init__(self, url, token, team):
        self.url, self.team = url, team
        self._http = httpx2.Client(base_url=f"{url}/v1", headers={"Authorization": f"Bearer {token}"}, timeout=60)

    def subscribe(self):
        self.team.subscribe(f"{self.url}/webhooks", SECRET)

    def deliver(self, event, secret=SECRET, **payload):
        body = json.dumps({"repository": self.team.owner("GET", ""), **payload}).encode()
        signature = f"sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}"
        headers = {"X-GitHub-Event": event, "X-Hub-Signature-256": signature}
        return httpx2.post(f"{self.url}/webhooks", content=body, headers=headers, timeout=60)

    def runs(self):
        """Oldest first."""
        return self._http.get("/runs", params={"repo": self.team.url}).json()["runs"][::-1]

    def settled(self, count):
        def look():
            runs = self.runs()
            at_rest = all(run["task"]["status"] != "running" and not run["comment_is_behind"] for run in runs)
            return len(runs) >= count and at_rest and runs

        return eventually(look)

    def send_back(self, run, reason="Say more."):
        return self._http.post(f"/runs/{run['run_id']}/send-back", json={"artifact": "description", "reason": reason})

    def rerun(self, run, repo):
        replayed = self._http.post(f"/runs/{run['run_id']}/replay", params={"rerun": True, "repo": str(repo)})
        return {"run_id": replayed.raise_for_status().json()["rerun"]}

    def events(self, run):
        return self._http.get(f"/runs/{run['run_id']}/events").text

    def metrics(self):
        found = self._http.get("/stats", params={"repo": self.team.url}).json()["metrics"]
        return found["pr_acceptance_rate"]["value"], found["issue_resolution_rate"]["value"]
