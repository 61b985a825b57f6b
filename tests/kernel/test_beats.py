"""A beat's outcomes, its events, and what of them is stored."""

import dataclasses
import sys

import pytest
from support.models import Script, add, calls, says

from supervisor import kernel
from supervisor.kernel import Deny, Device, Error, ModelError, Ok, Refused, Response, Stopped, ToolCall, beat, views

pytestmark = pytest.mark.usefixtures("allowing")
SECRET = "ghp_" + "FAKE0000fake1111" * 2
PEM = (
    "-----BEGIN PRIVATE KEY-----\n"
    + "RkFLRSBrZXkgbWF0ZXJpYWwgbGluZSAwLCBub3QgYSByZWFs\n" * 3
    + "-----END PRIVATE KEY-----"
)


@pytest.fixture
def session():
    with kernel.open_session("test", budget=50, tag="beats") as opened:
        opened.say("Add them.")
        yield opened


def test_a_tool_call_and_an_answer(session, cli):
    device = Device(model := Script(calls("add", a=2, b=3), says("5")), [add], system="Be brief.")
    first, second = beat(session, device), beat(session, device)

    assert (first.done, first.results[0].result, second.done, second.response.text) == (False, "5", True, "5")
    assert [message.role for message in model.requests[1].messages] == ["user", "assistant", "user"]
    assert model.requests[0].tools[0].schema["required"] == ["a"]
    assert [row["kinds"] for row in views.beats(session)] == [
        "llm_request,llm_response,tool_call,tool_result",
        "llm_request,llm_response",
    ]
    assert [(row["name"], row["ok"]) for row in views.tool_pairs(session)] == [("add", 1)]
    assert [(row["calls"], row["input_tokens"], row["output_tokens"]) for row in views.usage(session)] == [(2, 20, 7)]
    assert [row["balance"] for row in views.ledger(session)] == [50, 49, 48]
    assert [(t["server"], t["tool"], t["allowed"]) for t in cli("tools", "--json").json] == [("python", "add", 1)]
    assert "the same 2 requests" in cli("replay", "last").stdout
    cli("verify")


def fails(*_):
    raise RuntimeError("no")


@pytest.mark.parametrize(
    ("changes", "stage"),
    [
        ({"fold": fails}, "conf"),
        ({"cost": lambda request: 0}, "conf"),
        ({"filters": [fails]}, "filter"),
        ({"filters": [lambda request, events: None]}, "filter"),
        ({"model": Script(calls("add", a=1)), "tool_policy": lambda call, response: "perhaps"}, "conf"),
        ({"model": fails}, "call"),
        ({"model": Script(Response("bare text"))}, "call"),
    ],
)
def test_a_failure_is_returned_with_its_stage(session, changes, stage):
    outcome = beat(session, Device(Script(), [add]).with_(**changes))
    assert (type(outcome), outcome.stage, outcome.retryable, views.tool_pairs(session)) == (Error, stage, False, [])


def test_a_failed_call_says_whether_and_when_to_retry(session):
    outcome = beat(session, Device(Script(ModelError("rate_limited", "slow down", retry_after=7, status=429))))
    assert outcome == Error("call", "rate_limited", "slow down", retryable=True, retry_after=7)
    assert session.events()[-1].labels == {"kind": "rate_limited", "retryable": True, "retry_after": 7, "status": 429}


def test_a_refusal_runs_no_tools(session):
    outcome = beat(session, Device(Script(Response(calls("add", a=1).content, "content_filter")), [add]))
    assert (type(outcome), outcome.reason, views.tool_pairs(session)) == (Refused, "content_filter", [])


def test_with_too_little_budget_no_request_is_made(session):
    model = Script()
    assert beat(session, Device(model, cost=lambda request: 51)) == Stopped("budget", "beats")
    assert (model.requests, views.beats(session), session.budget.remaining) == ([], [], 50)


def test_denied_unknown_misfitting_and_raising_tools_fail_but_the_beat_is_ok(session):
    def divide(a: int) -> float:
        return 1 / a

    def nothing() -> None:
        pass

    asked = [("add", {"a": 13}), ("gone", {}), ("add", {"a": "x"}), ("add", "{"), ("divide", {"a": 0}), ("nothing", {})]
    response = Response(tuple(ToolCall("same id", *call) for call in asked))
    device = Device(Script(response), [add, divide, nothing])
    outcome = beat(
        session, device.with_(tool_policy=lambda call, _: Deny("unlucky") if call.arguments == {"a": 13} else None)
    )
    assert isinstance(outcome, Ok)
    assert [result.ok for result in outcome.results] == [False] * 5 + [True]
    assert (outcome.results[0].result, outcome.results[-1].result) == ("Not run: unlucky.", "")
    assert len({row["call_id"] for row in views.tool_pairs(session)}) == 6


def test_a_device_cannot_be_changed():
    device = Device(Script(), system="one")
    with pytest.raises(dataclasses.FrozenInstanceError):
        device.system = "two"
    assert (device.with_(system="two").system, device.system) == ("two", "one")


def test_verify_passes_start_again_with_each_task(session):
    device = Device(Script(), verify_passes=2)
    assert [beat(session, device).done for _ in range(3)] == [False, False, True]
    session.say("Another.")
    assert not beat(session, device).done


def test_the_model_and_the_tools_get_secrets_and_the_journal_does_not(journal_path, cli):
    received = []

    def echo(text: str, password: str) -> str:
        received.append((text, password))
        return PEM

    with kernel.open_session(on_wait=lambda session, card: session.answer(card.id, True)) as session:
        session.say(f"Use {SECRET}", note=SECRET)
        device = Device(model := Script(calls("echo", text=SECRET, password="open sesame")), [echo], system=SECRET)
        beat(session, device), beat(session, device)

    assert received == [(SECRET, "open sesame")]
    assert model.requests[1].messages[-1].content[0].result == PEM
    stored = b"".join(path.read_bytes() for path in journal_path.parent.glob("journal.db*"))
    assert [piece for piece in (b"FAKE0000", b"sesame", b"RkFLRSBr") if piece in stored] == []
    assert [(p["sensitive"], p["policy_reason"]) for p in cli("prompts", "--json").json] == [(True, "sensitive")]
    assert "the same 2 requests" in cli("replay", "last").stdout


def test_the_journal_grows_with_the_conversation_and_erasing_empties_it(journal_path, cli):
    with kernel.open_session() as session:
        session.say("a long and private task")
        for _ in range(5):
            beat(session, Device(Script(), system="a long and private system text"))
    assert journal_path.read_bytes().count(b"a long and private") == 2
    cli("erase", "last", "--yes")
    assert b"a long and private" not in journal_path.read_bytes()
    cli("verify")


def test_replay_says_when_a_fold_of_the_callers_prevents_it(session, cli):
    beat(session, Device(Script(), fold=lambda events, device: device.request(kernel.messages_of(events))))
    result = cli("replay", "last", check=False)
    assert (result.returncode, "caller's own fold" in result.stderr) == (1, True)


def test_replay_shows_a_request_that_the_events_do_not_give(session, cli, monkeypatch):
    monkeypatch.setattr("supervisor.kernel.device.messages_of", lambda events: [])
    beat(session, Device(Script()))
    assert "DIFFERENT" in cli("replay", "last", check=False).stdout


@pytest.mark.parametrize(
    "wrong",
    [
        {"kind": "budget_granted"},
        {"kind": "tool_result"},
        {"kind": "x", "labels": {"a": [1]}},
        {"kind": "x", "data": 3},
    ],
)
def test_events_that_a_caller_may_not_write(session, wrong):
    with pytest.raises(ValueError):
        session.append(**wrong)


def test_the_close_is_recorded_when_the_body_raises(cli):
    with pytest.raises(KeyError), kernel.open_session() as session:
        raise KeyError("oops")
    assert [(s["status"], s["exit_code"]) for s in cli("sessions", "--json").json] == [("exited", 1)]
    assert beat(session, Device(Script())).kind == "closed"


def test_exiting_with_status_0_is_no_failure(cli):
    with pytest.raises(SystemExit), kernel.open_session():
        sys.exit(0)
    assert [s["exit_code"] for s in cli("sessions", "--json").json] == [0]


def test_a_filter_derives_its_request(session):
    shout = Device(model := Script(), [add], filters=[lambda request, events: request.with_(system="SHOUT")])
    beat(session, shout)
    assert (model.requests[0].system, model.requests[0].tools[0].name) == ("SHOUT", "add")
