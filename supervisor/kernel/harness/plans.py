"""From a profile to a plan. A weaker model never gets less help, and an unmeasured one gets the most."""

from dataclasses import KW_ONLY, dataclass

import msgspec

RELIABLE = 0.9
PASSABLE = 0.7
SMALLEST_CONTEXT = 2048  # less would not hold the tools, a task and one exchange


@dataclass(frozen=True)
class Profile:
    """Scores are from 0 to 1."""

    tool_calls: float = 0.0
    structured_output: float = 0.0
    instructions: float = 0.0
    _: KW_ONLY
    context: int | None = None  # tokens over which it could recall; None if not measured, 0 if it failed every probe
    advertised_context: int | None = None


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """By default, no help."""

    constrain: bool = False
    simplify: bool = False
    max_context: int | None = None
    verify_passes: int = 0


def plan_for(profile: Profile | None, *, advertised_context: int | None = None) -> Plan:
    profile = profile or Profile()
    calls, structure, instructions = _scores(profile)
    lowest = min(calls, structure, instructions)
    return Plan(
        constrain=min(calls, structure) < RELIABLE,
        simplify=instructions < PASSABLE,
        max_context=min([max(profile.context or 0, SMALLEST_CONTEXT), *_windows(profile, advertised_context)]),
        verify_passes=(lowest < RELIABLE) + (lowest < PASSABLE),
    )


def reasons_for(profile: Profile | None, advertised_context: int | None = None) -> dict[str, str]:
    """Why each lever of the plan is as it is."""
    if profile is None:
        return dict.fromkeys(Plan.__struct_fields__, "not measured, so it gets the most help")
    calls, structure, instructions = scores = _scores(profile)
    if plan_for(profile, advertised_context=advertised_context).max_context in _windows(profile, advertised_context):
        context = "its advertised window"
    elif profile.context is None:
        context = "recall was not measured, so the tightest cap"
    elif profile.context < SMALLEST_CONTEXT:
        context = f"it could not recall over {SMALLEST_CONTEXT:,} tokens, so the tightest cap"
    else:
        context = "the most over which it was seen to recall"
    return {
        "constrain": f"tool calls {calls:.2f}, structured output {structure:.2f}; on if either is below {RELIABLE}",
        "simplify": f"instructions {instructions:.2f}; on below {PASSABLE}",
        "max_context": context,
        "verify_passes": f"lowest score {min(scores):.2f}; one below {RELIABLE}, two below {PASSABLE}",
    }


def _scores(profile: Profile) -> list[float]:
    """NaN, which is below no threshold, counts as the worst score."""
    scores = profile.tool_calls, profile.structured_output, profile.instructions
    return [score if score > 0 else 0.0 for score in scores]


def _windows(profile: Profile, advertised_context: int | None) -> list[int]:
    return [size for size in (profile.advertised_context, advertised_context) if size and size > 0]
