"""Every target by name, with its seeds."""

from fuzz import control_target, file_targets, terminal_targets

TARGETS = {
    "screen": (terminal_targets.screen, terminal_targets.screen_seeds),
    "pipeline": (terminal_targets.pipeline, terminal_targets.pipeline_seeds),
    "masker": (terminal_targets.masker, terminal_targets.masker_seeds),
    "asciicast": (file_targets.asciicast, file_targets.asciicast_seeds),
    "bundle": (file_targets.bundle, file_targets.bundle_seeds),
    "hook": (file_targets.hook, file_targets.hook_seeds),
    "log": (file_targets.log, file_targets.log_seeds),
    "control": (control_target.control, control_target.control_seeds),
}
