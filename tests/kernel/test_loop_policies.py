from subprocess import CompletedProcess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.models import Script, add, calls, says

from supervisor import kernel
from supervisor.kernel import Device, Error, Event, ModelError, Stopped, ToolCall, ToolResult, Window, beat, harness

pytestmark = pytest.mark.usefixtures("allowing")


@pytest.fixture
def session():
    with kernel.open_session() as opened:
        opened.say("seed")
        yield opened


def history(beats):
    """Each beat has so many calls, of which the last may have no result, and may be followed by a message."""
    events = [Event("msg_user", data={"content": "seed"})]
    for number, (count, crashed, message) in enumerate(beats):
        name, ids = f"b{number}", [f"c{call}" for call in range(count)]
        content = [{"type": "tool_call", "id": id, "name": "t", "arguments": {}} for id in ids]
        events += [Event("llm_request", name), Event("llm_response", name, data={"content": content})]
        events += [Event("msg_user", data={"content": "more"})] * message
        events += [Event("tool_result", name, {"call_id": id, "ok": True}, {"result": name}) for id in ids[crashed:]]
    return events


@given(
    st.lists(st.tuples(st.integers(0, 3), st.booleans(), st.booleans()), max_size=8),
    st.builds(Window, tail=st.integers(1, 9), keep_seed=st.booleans(), fit=st.none() | st.integers(300, 900)),
)
def test_a_window_never_splits_a_call_from_its_result(beats, window):
    messages = window(history(beats), Device(Script())).messages
    asked = [[block.id for block in message.content if isinstance(block, ToolCall)] for message in messages]
    answered = [[block.call_id for block in message.content if isinstance(block, ToolResult)] for message in messages]
    assert [[], *asked] == [*answered, []]
    assert sum(map(bool, asked)) <= window.tail


def test_a_window_keeps_the_tail_and_the_seed_and_replays(session, cli):
    model = Script(*(says(str(number)) for number in range(4)))
    for _ in range(4):
        beat(session, Device(model, fold=Window(tail=2, keep_seed=True), filters=[kernel.Carry()]))
    assert [message.content[0].text for message in model.requests[-1].messages] == ["seed", "1", "2"]
    assert beat(session, Device(model, fold=Window(tail=2, fit=1))).kind == "ContextExceeded"
    cli("replay", "last")


def test_carry_tells_of_the_last_beats_failure_only(session):
    device = Device(model := Script(ModelError("server", "é" * 99)), filters=[kernel.Carry(max_bytes=41)])
    for _ in range(3):
        beat(session, device)
    first = [request.messages[0].content[0].text for request in model.requests]
    assert first == ["seed", "The last step failed: " + "é" * 8 + "...", "seed"]


@pytest.mark.parametrize(
    ("responses", "verdicts"),
    [
        ([calls("add", a=1, b=2), calls("add", b=2, a=1), calls("add", a=1, b=2)], [None, None, "repeated"]),
        ([calls("add", a=1), calls("add", a=2), calls("add", a=1)], [None, None, None]),
        ([says(), says(" "), says("")], [None, None, "no_progress"]),
        ([says(), says(), says()], [None, None, None]),
    ],
)
def test_stagnation(session, responses, verdicts):
    device = Device(Script(*responses), [add])
    assert [beat(session, device) and kernel.Stagnation()(session) for _ in responses] == verdicts


def test_retry_and_escalate():
    busy, bad = Error("call", "overloaded", "", True, 2.0), Error("call", "auth", "")
    retry, device = kernel.Retry(), Device(Script())
    assert [retry(busy, 2), retry(busy, 3), retry(bad, 1), retry(Stopped("budget"), 1)] == [2.0, None, None, None]
    assert [kernel.Retry(kinds={"auth"})(outcome, 1) for outcome in (bad, busy)] == [0.0, None]
    escalate = kernel.Escalate(strong := Script())
    assert (escalate(busy, device) is device, escalate(bad, device).model is strong) == (True, True)


def test_tokens_as_the_cost_and_a_cap_on_results():
    def dump(size: int) -> str:
        return "x" * size

    device = Device(Script(calls("dump", size=9), calls("dump", size=999)), kernel.ResultCap(400)([dump]))
    with kernel.open_session(budget=1000) as session:
        small, large = (
            beat(session, device.with_(cost=kernel.Tokens(count=lambda request: 40))).results[0] for _ in range(2)
        )
        assert (small.result, large.ok, session.budget.remaining) == ("x" * 9, True, 920)
        assert '"reason":"result_too_large","tokens":313,"limit":100' in large.result


def test_verdict(session):
    def check(code):
        return lambda: CompletedProcess([], code, "out", "")

    outcome = beat(session, Device(Script()))
    verdicts = (
        kernel.Verdict(),
        kernel.Verdict(check(1)),
        kernel.Verdict(check(0), changed=lambda: False),
        kernel.Verdict(check(0)),
    )
    assert [verdict(session, outcome).reason for verdict in verdicts] == [
        "not_checked",
        "failed",
        "unchanged",
        "passed",
    ]
    assert kernel.views.beats(session)[0]["kinds"].count("verify") == 3


def test_the_stored_form_of_every_fold_and_filter_stays_the_same(session):
    """Journals hold these, and `replay` must go on reading them."""
    plan, device = harness.Plan(simplify=True, max_context=900), Device(Script(), filters=[kernel.Carry()])
    beat(session, harness.apply(plan, device))
    beat(session, Device(Script(), fold=Window(tail=2)))
    with session.child(1) as child:
        child.say("part")
    beat(session, Device(Script(), fold=kernel.merge(session, [child.id])))
    assert [step for event in session.events() if event.kind == "device" for step in event.data["steps"]] == [
        {"type": "Conversation"},
        {"type": "Carry", "max_bytes": 512},
        {"type": "SimplerSchemas"},
        {"type": "ContextCap", "tokens": 900},
        {"type": "Window", "tail": 2, "keep_seed": False, "fit": None},
        {"type": "Merge", "sessions": [[child.id, 1]]},
    ]
