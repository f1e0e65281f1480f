"""The fixed words of a description, in each language that has them. Any other language gets English."""

from typing import NamedTuple


class Wording(NamedTuple):
    expectations: str = "Changed expectations"
    expectations_note: str = "These existing tests now expect something else. Check that the issue calls for it."
    cause: str = "Cause"
    need: str = "Need"
    change: str = "Change"
    file: str = "File"
    added: str = "added"
    edited: str = "edited"
    deleted: str = "deleted"
    proof: str = "Proof"
    proof_columns: str = "Test | Before | After"
    red_then_green: str = "❌ fails | ✅ passes"
    more: str = "And {count} more."
    no_proof: str = "No test proves this change: it is not meant to alter behaviour."
    rewritten: str = "The reproduction was rewritten after an earlier attempt failed, without sight of the patch."
    ran: str = "Tests run in a fresh sandbox: {ran}. Broken by this change: {broken}."
    command: str = "Command: {command}"
    left_out: str = "Not run: {count} test files that the change is not known to reach."
    already_red: str = "Failing before this change too: {tests}"
    flaky: str = "Flaky, and so not counted: {tests}"
    risks: str = "Risks"
    unproven: str = "No new test notices if these hunks are undone: {hunks}"
    pictures: str = "The pictures in the issue were not read."
    note: str = "Note from the reviewer"


WORDINGS = {
    "en": Wording(),
    "zh": Wording(
        expectations="预期有变的测试",
        expectations_note="以下已有测试的预期被修改，请确认这是 Issue 所要求的。",
        cause="原因",
        need="需求",
        change="修改",
        file="文件",
        added="新增",
        edited="修改",
        deleted="删除",
        proof="验证",
        proof_columns="测试 | 修改前 | 修改后",
        red_then_green="❌ 失败 | ✅ 通过",
        more="另有 {count} 项。",
        no_proof="没有测试能证明此修改：它不应改变行为。",
        rewritten="此前的尝试失败后，复现测试被重写过，重写时未参考补丁。",
        ran="在全新沙箱中运行的测试：{ran} 个。因本次修改而失败：{broken} 个。",
        command="命令：{command}",
        left_out="未运行：{count} 个未发现受本次修改影响的测试文件。",
        already_red="修改前就已失败：{tests}",
        flaky="结果不稳定，未计入：{tests}",
        risks="风险",
        note="评审者的说明",
        unproven="撤销以下改动后，没有新测试会失败：{hunks}",
        pictures="Issue 中的图片未被读取。",
    ),
}


def wording_for(language: str) -> Wording:
    return WORDINGS.get(language[:2].lower(), WORDINGS["en"])
