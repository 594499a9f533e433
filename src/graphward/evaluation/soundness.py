"""What a result means in words, and when it should not be trusted."""

from collections.abc import Iterator, Mapping

from torch import Tensor

from graphward.evaluation.metrics import MIN_GAIN, WORKS_GAIN, Values
from graphward.triggers.trigger import Losses

FORGOTTEN_RECALL = 0.05


def unsound(values: Values, test_y: Tensor, losses: Losses | None) -> Iterator[str]:
    """Warnings for one seed."""
    majority = int(test_y.bincount().max()) / len(test_y)
    if (values["accuracy_undefended"] or 0) <= majority:
        yield "The victim is no better than always predicting the majority class"
    elif (values["accuracy"] or 0) <= majority:
        yield "The defended model is no better than always predicting the majority class"
    if losses and not losses.trained < losses.untrained:
        yield "The trigger's loss never fell, so it learned nothing"
    recall = values["target_recall"]
    if recall is None:
        yield "No clean test sample is of the target class, so target_recall is undefined"
    elif recall <= FORGOTTEN_RECALL:
        yield "The target class is no longer predicted, so a low asr says nothing"


def mismatch(predicted: Tensor, y: Tensor) -> Iterator[str]:
    """A warning if weights that were trained elsewhere do not seem to fit this data."""
    counts = y.bincount()
    if counts.count_nonzero() > 1 and (predicted == y).sum() <= counts.max():
        yield (
            f"The given weights score {(predicted == y).float().mean():.0%}, no better than the"
            " majority class. They probably expect other features (--featurizer) or another class"
            " order (--classes)"
        )


def in_words(means: Mapping[str, float | None], defended: bool, handed_over: bool) -> Iterator[str]:
    asr, floor, evasion = (means[key] for key in ("asr_undefended", "base_rate", "asr_clean_model"))
    if asr is None or floor is None or evasion is None:
        return
    verdict = "works" if asr - floor >= WORKS_GAIN else "does not work"
    yield (
        f"The attack {verdict}: the trigger sends {asr:.0%} of other classes to the target,"
        f" against {floor:.0%} without it."
    )
    if handed_over:
        yield "The attacker trained the victim and handed it over."
    if asr - floor >= MIN_GAIN:
        part = min(1, max(0, (evasion - floor) / (asr - floor)))
        yield (
            f"{part:.0%} of that gain is evasion, which needs no poisoning: on a model that never"
            f" saw poison the trigger reaches {evasion:.0%}."
        )
    after, accuracy, before = (means[key] for key in ("asr", "accuracy", "accuracy_undefended"))
    if defended and after is not None and accuracy is not None and before is not None:
        yield (
            f"With the defense it reaches {after:.0%}, and accuracy goes from {before:.1%}"
            f" to {accuracy:.1%}."
        )
