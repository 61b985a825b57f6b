"""A scripted model for the kernel's tests."""

from supervisor.kernel import Response, Text, ToolCall, Usage


def says(text="Done.", stop="end"):
    return Response((Text(text),), stop, Usage(10, 2))


def calls(name, **arguments):
    return Response((ToolCall("c1", name, arguments),), "tool_use", Usage(10, 5))


class Script:
    """Plays its responses, raising those that are errors, and then says that it is done."""

    def __init__(self, *responses):
        self.responses, self.requests = list(responses), []

    def __call__(self, request):
        self.requests.append(request)
        response = self.responses.pop(0) if self.responses else says()
        if isinstance(response, Exception):
            raise response
        return response


def add(a: int, b: int = 1) -> int:
    """Add two numbers."""
    return a + b
