"""The fixed words of a pull request and a status comment, by language. One that has none gets English."""

import re
from typing import NamedTuple

from patchtrail_contracts.events import Analyzed
from patchtrail_contracts.run import Run
from patchtrail_ledger.client import Ledger

_HAN, _KANA_OR_HANGUL = re.compile("[\u4e00-\u9fff]"), re.compile("[\u3040-\u30ff\uac00-\ud7af]")


class Count(int):
    """`{n:test}` gives "1 test" or "2 tests", and `{n}` the number alone."""

    def __format__(self, noun: str) -> str:
        return f"{int(self)} {noun}{'' if self == 1 else 's'}" if noun else str(int(self))


class Phrases(NamedTuple):
    language: str = "en"
    expectations: str = "Changed expectations"
    expectations_note: str = "These existing tests now expect something else. Check that the issue calls for it."
    summary: str = "Summary"
    record: str = "Files, criteria and test command"
    change: str = "Change"
    file: str = "File"
    added: str = "added"
    edited: str = "edited"
    deleted: str = "deleted"
    proof: str = "Proof"
    proof_columns: str = "Test | Before | After"
    red_then_green: str = "❌ fails | ✅ passes"
    all_cases: str = "({count} cases)"
    some_cases: str = "({count} of {total} cases)"
    more: str = "And {count} more."
    no_proof: str = "No test proves this change: it is not meant to alter behaviour."
    extended: str = "The reproduction was added to after an earlier attempt failed."
    checked_by: str = "{criterion}: checked by {test}"
    unchecked: str = "No test checks this: {criterion}"
    rewritten: str = "The reproduction was rewritten after an earlier attempt failed, without sight of the patch."
    ran: str = "Tests run in a fresh sandbox: {ran}. Broken by this change: {broken}."
    command: str = "Command: {command}"
    not_loaded: str = "Not run, because they cannot load in the sandbox, before this change or after: {tests}"
    too_slow: str = "Not run, because the suite outlasted its time budget: {count:test file}, {tests}"
    follow_renames: str = "These tests only follow the new names, and expect what they did: {files}"
    already_red: str = "Failing before this change too: {tests}"
    flaky: str = "Flaky, and so not counted: {tests}"
    risks: str = "Risks"
    unproven: str = "No new test notices if these hunks are undone: {hunks}"
    unread_picture: str = "The issue's picture {name} was not read: {reason}."
    note: str = "Note from the reviewer"
    gap: str = "Known gap: {text}"
    facts: str = "Found along the way"
    reached_by: str = "These tests run the changed code, and pass before and after: {tests}"
    not_tried: str = "There was no time to undo {count:hunk} and see whether a new test notices."
    # Why each gate passed.
    no_fault: str = "The change is not meant to alter behaviour, so there is no fault to reproduce."
    root_gate: str = "A check confirmed the cause, and {tests:test} reproduced it on the base."
    patch_gate: str = "The edits to {files:file} apply cleanly to the base."
    test_gate: str = "{ran:test} ran: {fixed} turned from red to green, and none broke."
    test_gate_unproven: str = "{ran:test} ran and none broke. None turned from red to green, so no test shows a fix."
    test_gate_red: str = "Red on the base too: {count:test}."
    test_gate_not_run: str = "Not run: {count:test file}."
    diff_gate: str = "No rule refuses the {lines:changed line} outside tests; {remarks:remark}."
    description_gate: str = "Its {files:file}, {proofs:proof} and counts match the record."
    accept_gate: str = "A model with fresh context reviewed the patch and approved it."
    # Delivery.
    moved: str = (
        "{branch} moved to {commit} during the run, so the patch was tested on that commit too: "
        "{passed} of {ran} tests passed, and it broke none."
    )
    shortened: str = "Some lines are left out to fit the forge's limit; `pr.md` has them all."
    pushed: str = "Added {commit}."
    supersedes: str = "Supersedes {pulls}, which was sent back."
    superseded: str = "This was sent back, and {pull} supersedes it."
    left_open: str = "It stays open, because the commits that were added here are not in that one."
    # The status comment.
    working: str = "**Working** on this issue."
    following_up: str = "**Working** on a follow-up to {pull}."
    waiting: str = "**Waiting for an answer.**"
    reply: str = "Reply here, starting with {mention}."
    ready: str = "**Done.** {url} is ready for review. All {gates} gates passed."
    followed_up: str = "**Done.** {url} has a new commit. All {gates} gates passed."
    approve: str = "To approve, comment {command} and nothing else. Any other reply to {mention} asks for a new plan."
    answered: str = "**Answered.** Nothing was changed."
    disagree: str = "If this misses the point, mention {mention} and say why."
    quoted: str = "The project says:"
    fixed_by: str = "The command below fails before commit {commit}, and passes with it."
    shown_by: str = "This was run in a fresh sandbox, at {commit}:"
    printed: str = "It printed:"
    see: str = "See {places}."
    failed: str = "**Failed.**"
    retry: str = "Comment {command} to go on from there, with no finished work paid for again."
    try_again: str = "Mention {mention} to start again from the beginning."
    stopped: str = "**Stopped.** Mention {mention} to start again."
    run: str = "Patchtrail run `{run}`"


PHRASES_BY_LANGUAGE = {
    "en": Phrases(),
    "zh": Phrases(
        language="zh",
        expectations="预期有变的测试",
        expectations_note="以下已有测试的预期被修改，请确认这是 Issue 所要求的。",
        summary="概述",
        record="文件、验收标准和测试命令",
        change="修改",
        file="文件",
        added="新增",
        edited="修改",
        deleted="删除",
        proof="验证",
        proof_columns="测试 | 修改前 | 修改后",
        red_then_green="❌ 失败 | ✅ 通过",
        all_cases="（{count} 个用例）",
        some_cases="（{total} 个用例中的 {count} 个）",
        more="另有 {count} 项。",
        no_proof="没有测试能证明此修改：它不应改变行为。",
        extended="此前的尝试失败后，复现测试有所补充。",
        checked_by="{criterion}：由 {test} 验证",
        unchecked="没有测试验证这一点：{criterion}",
        rewritten="此前的尝试失败后，复现测试被重写过，重写时未参考补丁。",
        ran="在全新沙箱中运行的测试：{ran} 个。因本次修改而失败：{broken} 个。",
        command="命令：{command}",
        not_loaded="未运行（修改前后都无法在沙箱中加载）：{tests}",
        too_slow="未运行（测试套件超出了时间预算）：{count} 个测试文件，{tests}",
        follow_renames="以下测试只是改用了新名称，预期不变：{files}",
        already_red="修改前就已失败：{tests}",
        flaky="结果不稳定，未计入：{tests}",
        risks="风险",
        note="评审者的说明",
        gap="已知不足：{text}",
        facts="过程中的发现",
        unproven="撤销以下改动后，没有新测试会失败：{hunks}",
        unread_picture="Issue 中的图片 {name} 未被读取：{reason}。",
        reached_by="以下测试会执行被修改的代码，且修改前后都通过：{tests}",
        not_tried="因时间不足，有 {count} 处改动未经撤销检验。",
        no_fault="此修改不应改变行为，因此没有需要复现的故障。",
        root_gate="检查确认了原因，{tests} 个测试在修改前复现了问题。",
        patch_gate="对 {files} 个文件的修改可以干净地应用。",
        test_gate="运行了 {ran} 个测试：{fixed} 个由失败转为通过，没有测试被破坏。",
        test_gate_unproven="运行了 {ran} 个测试，没有测试被破坏。没有测试由失败转为通过，因此没有测试表明问题已修复。",
        test_gate_red="{count} 个测试在修改前就已失败。",
        test_gate_not_run="{count} 个测试文件未运行。",
        diff_gate="测试之外的 {lines} 行改动未被任何规则拒绝；{remarks} 条提示。",
        description_gate="描述中的 {files} 个文件、{proofs} 项验证和各项计数与记录一致。",
        accept_gate="模型在全新的上下文中评审并批准了补丁。",
        moved=(
            "运行期间 {branch} 前进到了 {commit}，因此补丁也在该提交上测试过："
            "{ran} 个测试中 {passed} 个通过，无一被破坏。"
        ),
        shortened="因平台的长度限制省略了部分内容，全文见 `pr.md`。",
        pushed="已添加提交 {commit}。",
        supersedes="取代被退回的 {pulls} 。",
        superseded="此 PR 已被退回，由 {pull} 取代。",
        left_open="后来添加到这里的提交不在新的 PR 中，因此它保持打开。",
        working="**正在处理**此 Issue。",
        following_up="**正在处理** {pull} 的后续修改。",
        waiting="**等待答复。**",
        reply="请在此回复，以 {mention} 开头。",
        ready="**已完成。** {url} 可以评审了。{gates} 道门禁全部通过。",
        followed_up="**已完成。** {url} 有了新的提交。{gates} 道门禁全部通过。",
        approve="如需批准，请只评论 {command}。对 {mention} 的其他回复会要求重新制定计划。",
        answered="**已答复。** 没有做任何修改。",
        disagree="如果答非所问，请提及 {mention} 并说明原因。",
        quoted="项目中写道：",
        fixed_by="下面的命令在提交 {commit} 之前失败，在该提交上通过。",
        shown_by="以下命令已在全新沙箱中于 {commit} 上运行：",
        printed="输出：",
        see="参见 {places}。",
        failed="**失败。**",
        retry="评论 {command} 即可从中断处继续，已完成的工作不会再次付费。",
        try_again="提及 {mention} 即可从头开始。",
        stopped="**已停止。** 提及 {mention} 即可重新开始。",
        run="Patchtrail 运行 `{run}`",
    ),
}


async def phrases_for(ledger: Ledger, run: Run) -> Phrases:
    """In the issue's language. Until the analyzer has named one other than its default, the title's script tells."""
    analyzed = run.find(Analyzed)
    language = (await ledger.load(analyzed.analysis)).language if analyzed else "en"
    if language == "en":
        title = (await ledger.load(run.started.issue)).title
        is_mostly_han = 2 * len(_HAN.findall(title)) > len(re.findall("[A-Za-z]+", title)) * 3
        language = "zh" if is_mostly_han and not _KANA_OR_HANGUL.search(title) else language
    return PHRASES_BY_LANGUAGE.get(language[:2].lower(), PHRASES_BY_LANGUAGE["en"])
