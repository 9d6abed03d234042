"""Corrects a trace for code that the evaluation never reached, such as hooks, by searching the script's text."""

from __future__ import annotations

from collections.abc import Sequence

from detcheck.config.nodes import Node
from detcheck.core.skipped import Gap
from detcheck.core.topic import Topic
from detcheck.frameworks.detectron2 import steps
from detcheck.frameworks.detectron2.knowledge.classes import REGISTERED
from detcheck.frameworks.detectron2.script.context import Context
from detcheck.frameworks.detectron2.script.rules import WeightsNeverLoaded
from detcheck.frameworks.detectron2.script.trace import ScriptTrace, Stage
from detcheck.pyeval.bindings import names_defined, words_in
from detcheck.pyeval.source import Source
from detcheck.utils.patterns import regex

# See `Source.words` for the notation.
_OPTIMIZER_WORD = regex(r"[.<](backward|optim|build_optimizer|SGD|AdamW?)>?")
_CHANGES_WEIGHTS = regex(r"[.<](load_state_dict|state_dict|copy_|Checkpointer|SimpleTrainer|AMPTrainer)>?")
_SETS_ITERATION = regex(r"(?<!train)\.(start_iter|max_iter|iter) *[+]?=[^=]")
_SETS_LEARNING_RATE = regex(r"""base_lrs|initial_lr|\[["']lr["']\] *[*/]?=[^=]""")


def account_for(context: Context, sources: Sequence[Source], own_words: set[str]) -> None:
    """Finish the trace. `sources` include the imported modules, and `own_words` are those of the script alone."""
    trace = context.trace
    _find_unused_keys(context, sources)
    _withdraw_weights_never_loaded(trace, sources)
    _report_unloaded_uses(trace, sources)
    _note_own_classes(trace, sources)
    _note_own_training_code(trace, sources)
    if not context.script.is_lazy_file:
        _note_changes_after_resuming(trace, sources)
    if trace.runs and not trace.trains:
        _note_possible_training(trace, sources, own_words)


def _find_unused_keys(context: Context, sources: Sequence[Source]) -> None:
    unread = {name: slots for name, slots in context.added_keys.items() if not any(slot.is_read for slot in slots)}
    if not unread:
        return
    words = words_in(sources)
    for name, slots in unread.items():
        section, _, key = name.rpartition(".")
        last_section = section.rpartition(".")[2]
        if key not in words and f"{last_section}.{key}" not in words:
            context.trace.unused_keys[name] = slots[0].key_place


def _withdraw_weights_never_loaded(trace: ScriptTrace, sources: Sequence[Source]) -> None:
    """Turn these findings into a gap, if the script has a call that may load the weights."""
    other_findings = [finding for finding in trace.findings if finding.rule != WeightsNeverLoaded.name]
    if len(other_findings) == len(trace.findings):
        return
    loading_words = {".load_state_dict"}
    if not any(run.loads and not run.is_predictor for run in trace.runs):  # else the words are for that other model
        loading_words |= {".resume_or_load", "<Checkpointer>"}
    if words_in(sources) & loading_words:
        trace.findings = other_findings
        reason = "no call that loads the trainer's weights was found"
        trace.unchecked.append(Gap(Topic.WEIGHTS, reason, steps.CHECK_LIVE))


def _report_unloaded_uses(trace: ScriptTrace, sources: Sequence[Source]) -> None:
    """Report the models that predict with random weights, unless the script may load or train them in another way."""
    if all(run.unloaded_use is None for run in trace.runs):
        return
    words = words_in(sources)
    may_get_weights = any(_OPTIMIZER_WORD.fullmatch(word) or _CHANGES_WEIGHTS.fullmatch(word) for word in words)
    for run in trace.runs:
        if may_get_weights:
            run.unloaded_use = None
        if run.unloaded_use is not None:
            trace.findings.append(run.unloaded_use)


def _note_own_training_code(trace: ScriptTrace, sources: Sequence[Source]) -> None:
    """Note the settings that a hook may read, and the weights that it may load."""
    words = words_in(sources)
    trace.reads_eval_period = not words.isdisjoint((".EVAL_PERIOD", "<EvalHook>", ".EvalHook"))
    for key in list(trace.misspelled_metadata):
        if f".{key}" in words:  # the script reads it under that name
            del trace.misspelled_metadata[key]
    if not words.isdisjoint((".load_state_dict", ".copy_")):
        for run in trace.runs:
            run.has_unknown_weights = True


def _note_changes_after_resuming(trace: ScriptTrace, sources: Sequence[Source]) -> None:
    if not any(load.resumes for run in trace.runs for load in run.loads):
        return
    text = "\n".join(line for source in sources for line in source.lines)
    reads_iteration = not words_in(sources).isdisjoint(("<DefaultTrainer>", ".DefaultTrainer", "iteration", ".iter"))
    trace.sets_iteration = bool(_SETS_ITERATION.search(text)) or not reads_iteration
    trace.sets_learning_rate = bool(_SETS_LEARNING_RATE.search(text))


def _note_own_classes(trace: ScriptTrace, sources: Sequence[Source]) -> None:
    """Note the class names in a cfg that the user's code defines. Such a name is not a typo."""
    for run in trace.runs:
        for key, built_in_names in REGISTERED.items():
            node = run.config.root.at(*key.split("."))
            if node is None or not isinstance(node.value, str) or node.value in built_in_names:
                continue
            if node.value in names_defined(sources):
                run.unread_keys[key] = f"{node.value} is defined by your own code"


def _note_possible_training(trace: ScriptTrace, sources: Sequence[Source], own_words: set[str]) -> None:
    """Add a gap if a script that was only found to predict may also train."""
    escaped = trace.last_escaped
    if escaped is not None and (".train" in own_words or _has_own_training_set(escaped.config.root)):
        reason = f"{escaped.description}, which is not analyzed and may train"
        trace.unchecked.append(Gap(Topic.ANNOTATIONS, reason, steps.CHECK_LIVE))
        return
    mentions_optimizer = any(_OPTIMIZER_WORD.fullmatch(word) for word in words_in(sources))
    for run in trace.runs:
        may_train_elsewhere = run.has_escaped and not run.is_predictor and _has_own_training_set(run.config.root)
        if may_train_elsewhere or (run.stage is Stage.HAS_OPTIMIZER and mentions_optimizer):
            reason = f"the model at {run.place.whole_line} may train on data that is not analyzed"
            run.unchecked.append(Gap(Topic.ANNOTATIONS, reason, steps.CHECK_LIVE, run.place))


def _has_own_training_set(root: Node) -> bool:
    """Return whether the user sets `DATASETS.TRAIN`. The place of a default or of a value of the zoo has a route."""
    names = root.at("DATASETS", "TRAIN")
    return names is not None and bool(names.value) and names.place.route is None
