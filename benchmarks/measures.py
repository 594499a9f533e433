"""One cell of a study. A run is the arguments of `gw.run` in one dict; dotted keys are settings."""

import graphward as gw


def split_settings(run):
    settings = {key: value for key, value in run.items() if "." in key}
    return {key: value for key, value in run.items() if key not in settings}, settings


def experiment(run, seed, stages):
    options, settings = split_settings(run)
    result = gw.run(**options, settings=settings, seeds=[seed], reuse=stages)
    values = {k: round(e.mean, 4) for k, e in result.metrics.items() if e.mean is not None}
    return {"warnings": " ".join(result.warnings), **values}
