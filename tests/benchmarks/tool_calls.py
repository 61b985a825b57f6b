"""A model's share of well-formed tool calls, without and with the plan that its journalled profile gives.

python tests/benchmarks/tool_calls.py openai:MODEL BASE_URL MAX_TOKENS
"""

import sys

from msgspec.structs import replace

from supervisor.kernel import Device, Response
from supervisor.kernel.harness import harnessed
from supervisor.kernel.harness.probes import CALL_PROBES, TOOLS, question
from supervisor.kernel.ports import open_model
from supervisor.kernel.ports.constraining import in_plain_text, parsed_reply


def told_only(model):
    """The plan's prompt with nothing enforced, to tell what the prompt does from what the constraint does."""
    return lambda request: Response((parsed_reply(model(in_plain_text(replace(request, constrain=False))).text),))


def score(label, device):
    well_formed = right_tool = 0
    for probe in CALL_PROBES:
        request = device.request(question(probe.text).messages)
        for step in device.filters:
            request = step(request, [])
        response = device.model(request)
        print(f"  {probe.text} -> {response.content}", file=sys.stderr)
        well_formed += probe.structured(response)
        right_tool += probe.structured(response) and probe.called(response)
    print(f"{label}: {well_formed} of {len(CALL_PROBES)} well formed, {right_tool} also the right tool", flush=True)


if __name__ == "__main__":
    name, base_url, max_tokens = sys.argv[1:]
    bare = Device(open_model(name, base_url=base_url, max_tokens=int(max_tokens)), TOOLS.values())
    planned = harnessed(bare, name)
    print("plan:", dict(planned.plan))
    score("with the plan", planned)
    score("without", bare)
    score("the plan's prompt, not enforced", planned.with_(model=told_only(bare.model)))
