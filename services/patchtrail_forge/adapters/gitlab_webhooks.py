"""GitLab's webhooks, as the port's events."""

import msgspec

from patchtrail_contracts.settings import Topic
from patchtrail_forge.adapters.base import Payload
from patchtrail_forge.adapters.gitlab_json import User
from patchtrail_forge.port import CheckFailed, Closed, Commented, Labelled, Pushed, ReviewGiven, WebhookEvent

#: Any other reason is the runner's or GitLab's, and no commit mends it.
_FAULTS_OF_THE_CODE = (None, "script_failure", "job_execution_timeout")


def event_in(payload: Payload, label: str) -> WebhookEvent | None:
    match kind := payload["object_kind"]:
        case "issue" | "work_item" | "merge_request":
            return _change(payload, Topic(int(payload["object_attributes"]["iid"]), kind == "merge_request"), label)
        case "note":
            return _note(payload)
        case "pipeline":
            return _failed_job(payload)
    return None


def _change(payload: Payload, topic: Topic, label: str) -> WebhookEvent | None:
    post, user = payload["object_attributes"], msgspec.convert(payload["user"], User)
    action = post.get("action")
    if action in ("close", "merge"):
        return Closed(topic.number, topic.is_pull, user.username)
    # Labels that it is opened with have no event of their own.
    labels = (
        {"current": payload.get("labels")} if action == "open" else (payload.get("changes") or {}).get("labels", {})
    )
    if _has(labels.get("current"), label) and not _has(labels.get("previous"), label):
        return Labelled(f"label/{post['updated_at']}", topic, user.username, label)
    if action == "open" and not topic.is_pull:
        return Commented(f"issues/{post['id']}", topic, user.wrote(post["id"], post["description"]))
    if action == "update" and post.get("oldrev"):
        return Pushed(topic.number, user.username)
    return None


def _has(labels: list[Payload] | None, name: str) -> bool:
    return any(label["title"].lower() == name.lower() for label in labels or ())


def _note(payload: Payload) -> WebhookEvent | None:
    note, user = payload["object_attributes"], msgspec.convert(payload["user"], User)
    on = {"Issue": "issue", "MergeRequest": "merge_request"}.get(note["noteable_type"])
    if not on or note.get("system") or note.get("action", "create") != "create":
        return None
    topic = Topic(int(payload[on]["iid"]), on == "merge_request")
    comment = user.wrote(note["id"], note["note"], hidden=bool(note.get("internal")))
    if note.get("type") != "DiffNote":
        return Commented(f"note/{comment.id}", topic, comment)
    # GitLab has no event for a whole review, and sends each of its comments alone.
    at = note["position"]
    line = f", at line {at['new_line']}" if at.get("new_line") else ""
    line = line or (f", at what was line {at['old_line']}" if at.get("old_line") else "")
    placed = comment.replace(body=f"In {at['new_path']}{line}:\n\n{comment.body}")
    return ReviewGiven(f"note/{comment.id}", topic.number, (placed,))


def _failed_job(payload: Payload) -> CheckFailed | None:
    """Only a pipeline that has failed counts, since a job may be allowed to fail, or pass when it is retried."""
    pipeline = payload["object_attributes"]
    for job in sorted(payload["builds"], key=lambda job: -job["id"]) if pipeline["status"] == "failed" else ():
        if job["status"] == "failed" and not job["allow_failure"] and job.get("failure_reason") in _FAULTS_OF_THE_CODE:
            return CheckFailed(pipeline["sha"], job["name"], int(job["id"]))
    return None
