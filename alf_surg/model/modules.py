"""Modules by name, so that a config can say what an adapter is made of without holding any code.

A module is described by its class's name and its constructor's arguments, which it must keep in attributes of the
same names. An argument called `config` is given the adapter's config.
"""

import inspect
from collections.abc import Iterator
from typing import Any, TypeVar

import torch
from pydantic import TypeAdapter
from pydantic_core import PydanticSerializationError, to_jsonable_python
from torch import nn

from alf_surg.core.errors import AlfSurgError
from alf_surg.model.configuration import AlfSurgConfig
from alf_surg.nn.gating import AtomMatchGate, FixedGate, LevelGate, PrototypeGate, TextFallbackGate
from alf_surg.paper.scorer import AtomicScorer
from alf_surg.paper.whitening import Whitening
from alf_surg.stages import Decoder, Features, Statistics
from alf_surg.workflow.decoder import HMMDecoder
from alf_surg.workflow.motion import MotionScorer
from alf_surg.workflow.scorer import RidgeScorer
from alf_surg.workflow.words import Words

Description = dict[str, Any]
Kind = TypeVar("Kind", bound=type[nn.Module])

_BUILT_IN = (
    *(Features, Decoder, Statistics, Words, RidgeScorer, MotionScorer, HMMDecoder, AtomicScorer),
    *(Whitening, FixedGate, TextFallbackGate, PrototypeGate, AtomMatchGate, LevelGate),
)
_KINDS: dict[str, type[nn.Module]] = {kind.__name__: kind for kind in _BUILT_IN}


class UnknownModuleError(AlfSurgError):
    """An adapter names a class that has not been registered."""


def register_module(kind: Kind) -> Kind:
    """Let configs and stored adapters name this class. It can be used as a decorator."""
    _KINDS[_name(kind)] = kind
    return kind


def build(description: Description, config: AlfSurgConfig) -> nn.Module:
    arguments = dict(description)
    if (kind := _KINDS.get(name := arguments.pop("type", None))) is None:
        raise UnknownModuleError(
            f"The adapter has a module of the class {name}, which is not alf-surg's. No code is run from an adapter: "
            f"define the class, and call alf_surg.register_module({name}) before loading."
        )
    parameters = _parameters(kind)
    for key in arguments.keys() & parameters.keys():
        if kind in _BUILT_IN or hasattr(parameters[key].annotation, "model_fields"):
            arguments[key] = TypeAdapter(parameters[key].annotation).validate_python(arguments[key])
    return kind(**arguments | ({"config": config} if "config" in parameters else {}))


def describe(model: nn.Module, config: AlfSurgConfig) -> dict[str, Description]:
    """By their paths: a model's own modules, and every module in them that is not what their constructor made."""

    def changed(parent: nn.Module, expected: nn.Module, prefix: str) -> Iterator[tuple[str, Description]]:
        for name, module in parent.named_children():
            usual: Any = getattr(expected, name, None)
            if type(usual) is not type(module) or _arguments(usual) != _arguments(module):
                yield prefix + name, (description := _description(module))
                usual = build(description, config)
            if _shapes(module) != _shapes(usual):
                raise _unsavable(module, "Built again, it has other tensors.")
            yield from changed(module, usual, f"{prefix}{name}.")

    with torch.random.fork_rng(devices=[]):
        return dict(changed(model, nn.Module(), ""))


def _description(module: nn.Module) -> Description:
    kind, arguments = register_module(type(module)), _arguments(module)
    try:
        if needed := [name for name, p in _parameters(kind).items() if p.default is p.empty and name != "config"]:
            arguments |= {name: getattr(module, name) for name in needed}
        return {"type": kind.__name__, **to_jsonable_python(arguments)}
    except (AttributeError, PydanticSerializationError) as error:
        raise _unsavable(module, error) from None


def _unsavable(module: nn.Module, cause: object) -> AlfSurgError:
    return AlfSurgError(
        f"A {type(module).__name__} cannot be saved: a module must keep each argument of its constructor, "
        f"as plain data, in an attribute of that name. {cause}"
    )


def _shapes(module: nn.Module) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in module.state_dict().items() if "." not in name}


def _arguments(module: Any) -> dict[str, Any]:
    kept = {name: vars(module)[name] for name in _parameters(type(module)) if name != "config" and name in vars(module)}
    return {name: value for name, value in kept.items() if not isinstance(value, torch.Tensor)}


def _parameters(kind: type[nn.Module]) -> dict[str, inspect.Parameter]:
    _, *parameters = inspect.signature(kind.__init__).parameters.values()
    return {one.name: one for one in parameters if one.kind in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY)}


def _name(kind: type[nn.Module]) -> str:
    if any(kind.__name__ == ours.__name__ and kind is not ours for ours in _BUILT_IN):
        raise AlfSurgError(f"{kind.__name__} is the name of one of alf-surg's modules. Give your class another.")
    return kind.__name__
