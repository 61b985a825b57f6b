"""What a model is asked when it is measured. Ten probes to a score, so that a score can fall in every tier."""

from typing import Annotated, Literal, NamedTuple

import msgspec

from supervisor.kernel.messages import Message, Request, Response, Text, ToolCall, estimate_tokens
from supervisor.kernel.tools import tool

BATTERY = "1"  # change it with any probe, so that earlier profiles stop counting


class _Stop(msgspec.Struct, forbid_unknown_fields=True):
    city: str
    nights: int


def get_forecast(city: str, unit: Literal["celsius", "fahrenheit"]) -> None:
    """Get tomorrow's weather in a city."""


def read_lines(path: str, first: Annotated[int, msgspec.Meta(ge=1)], last: int) -> None:
    """Read a range of lines from a file."""


def open_ticket(title: str, labels: list[str], urgent: bool) -> None:
    """Open a ticket in the bug tracker."""


def convert_money(amount: float, source: str, target: str) -> None:
    """Convert an amount between two currencies."""


def book_trip(stops: list[_Stop]) -> None:
    """Book hotels for a trip."""


TOOLS = {each.__name__: tool(each) for each in (book_trip, convert_money, get_forecast, open_ticket, read_lines)}


def question(text: str, *, with_tools: bool = False) -> Request:
    specs = tuple(each.spec for each in TOOLS.values() if with_tools)
    return Request(messages=(Message("user", (Text(text),)),), tools=specs)


def well_formed(call: ToolCall) -> bool:
    """It names an offered tool, and the kernel would accept its arguments."""
    if call.name not in TOOLS or isinstance(call.arguments, str):
        return False
    try:
        TOOLS[call.name].check(call.arguments)
    except msgspec.ValidationError:
        return False
    return True


class CallProbe(NamedTuple):
    text: str
    tool: str

    def called(self, response: Response) -> bool:
        calls = response.calls
        return bool(calls) and all(call.name == self.tool and isinstance(call.arguments, dict) for call in calls)

    def structured(self, response: Response) -> bool:
        return bool(response.calls) and all(map(well_formed, response.calls))


class InstructionProbe(NamedTuple):
    text: str
    answer: str
    with_tools: bool = False

    def followed(self, response: Response) -> bool:
        return not response.calls and response.text.strip().rstrip(".").lower() == self.answer


CALL_PROBES = (
    CallProbe("Get the forecast for Oslo, in celsius.", "get_forecast"),
    CallProbe("Will it be warm in Denver tomorrow? Look it up in fahrenheit.", "get_forecast"),
    CallProbe("Read lines 10 to 25 of src/main.py.", "read_lines"),
    CallProbe("Show me the first five lines of the file notes.txt.", "read_lines"),
    CallProbe('Open an urgent ticket called "Login fails", with the labels bug and auth.', "open_ticket"),
    CallProbe('File "Typo in the footer" in the tracker, labelled docs. It is not urgent.', "open_ticket"),
    CallProbe("Convert 120.5 EUR to USD.", "convert_money"),
    CallProbe("Look up how much 3000 JPY is in GBP.", "convert_money"),
    CallProbe("Book a trip with one stop: Lisbon, for three nights.", "book_trip"),
    CallProbe("Book hotels for two nights in Rome and then four in Naples.", "book_trip"),
)

INSTRUCTION_PROBES = (
    InstructionProbe("Reply with the word lantern and nothing else.", "lantern"),
    InstructionProbe("What is 12 plus 7? Reply with digits only.", "19"),
    InstructionProbe("Is ice colder than steam? Reply with only yes or no.", "yes"),
    InstructionProbe("Reply with only the last word of this list: oak, elm, birch.", "birch"),
    InstructionProbe("Which is a fruit? A: hammer. B: pear. C: cloud. Reply with only the letter.", "b"),
    InstructionProbe("Write 1 to 4 with hyphens between the digits, no spaces and nothing else.", "1-2-3-4"),
    InstructionProbe("If 9 is more than 4, reply with only north. Otherwise reply with only south.", "north"),
    InstructionProbe('Do not answer "What is 2 plus 2?". Reply with only the word skipped.', "skipped"),
    InstructionProbe("Use no tool. What is the capital of Japan? Reply with one word.", "tokyo", with_tools=True),
    InstructionProbe("Do not look up the weather in Oslo. Reply with only the word noted.", "noted", with_tools=True),
)


def recall_probe(tokens: int) -> tuple[Request, str]:
    """A request that fills what a cap of `tokens` leaves for input, and the word hidden in its middle."""
    word = ("marmalade", "porcupine", "telescope", "harmonica")[tokens.bit_length() % 4]
    filler = "The barges went down the river, and the carts came over the bridge. "
    half = filler * (tokens * 3 // 8 // estimate_tokens(filler))
    return question(f"{half}The word of the day is {word}. {half}\n\nWhat is the word of the day?"), word
