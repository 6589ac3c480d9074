"""The language models that can be asked: one on this machine, or one behind an address that the user gave."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import httpx2
from huggingface_hub import InferenceClient
from huggingface_hub.errors import InferenceTimeoutError

from alf_surg.core.errors import AlfSurgError
from alf_surg.hub.errors import plain_errors
from alf_surg.paper.atoms.prompt import Message

DEFAULT_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
API_KEY = "ALF_SURG_API_KEY"
TEMPERATURE = 0.7
LOCAL_TOKENS = 160
"""Room for four actions at the word limit."""
HOSTED_TOKENS = 4096
"""Room for a model that reasons before it answers."""
TIMEOUT_SECONDS = 300


class Chat(Protocol):
    name: str
    """Goes into the procedure file, which adapters carry, so it is never a path or an address."""

    def reply(self, messages: list[Message], seed: int) -> str:
        """The model's answer; empty if it was cut off."""


class LocalChat:
    """A transformers chat model, loaded when it is first asked."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.name = "a local model" if Path(model).exists() else model

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from transformers import pipeline

        from alf_surg.pretrained import quietly

        try:
            with plain_errors(self.model), quietly():
                generator = pipeline("text-generation", model=self.model, trust_remote_code=False)
        except (OSError, ValueError) as error:
            raise AlfSurgError(f"{self.model}: could not be loaded: {str(error).splitlines()[0]}") from error
        if not generator.tokenizer or not generator.tokenizer.chat_template:
            raise AlfSurgError(f"{self.model}: not a chat model; it has no chat template.")
        return generator.tokenizer, generator.model

    def reply(self, messages: list[Message], seed: int) -> str:
        import torch

        tokenizer, model = self._loaded
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, enable_thinking=False, return_tensors="pt", return_dict=True
        ).to(model.device)
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            tokens = model.generate(**prompt, max_new_tokens=LOCAL_TOKENS, do_sample=True, temperature=TEMPERATURE)
        answer = tokens[0, prompt.input_ids.shape[1] :]
        return tokenizer.decode(answer, skip_special_tokens=True) if len(answer) < LOCAL_TOKENS else ""


class HostedChat:
    """A model at an OpenAI-compatible `endpoint`, or at one of the Hub's inference providers."""

    def __init__(self, model: str, endpoint: str | None, provider: Any) -> None:
        self.model, self.where = model, endpoint or provider
        self.name = "a hosted model" if Path(model).is_absolute() else model
        if "://" in model or (endpoint and not endpoint.startswith(("http://", "https://"))):
            raise AlfSurgError("--endpoint takes an address that starts with http:// or https://, and --model a name.")
        # Given no key, the client would send the user's Hugging Face token to any endpoint.
        key = os.environ.get(API_KEY) or ("none" if endpoint else None)
        self.client = InferenceClient(base_url=endpoint, provider=provider, api_key=key, timeout=TIMEOUT_SECONDS)

    def reply(self, messages: list[Message], seed: int) -> str:
        try:
            answer = self.client.chat_completion(
                list(messages), model=self.model, max_tokens=HOSTED_TOKENS, temperature=TEMPERATURE, seed=seed
            )
        except (httpx2.HTTPError, httpx2.InvalidURL, InferenceTimeoutError, OSError, ValueError) as error:
            raise AlfSurgError(f"{self.where}: gave no answer: {' '.join(str(error).split())[:300]}") from error
        if not answer.choices or not answer.choices[0].message:
            raise AlfSurgError(f"{self.where}: did not answer as an OpenAI-compatible chat server does.")
        return "" if answer.choices[0].finish_reason == "length" else answer.choices[0].message.content or ""


def open_chat(model: str | None, endpoint: str | None, provider: str | None) -> Chat:
    """Text leaves this machine only if an endpoint or a provider is named."""
    if endpoint and provider:
        raise AlfSurgError("Give --endpoint or --provider, not both.")
    if not endpoint and not provider:
        return LocalChat(model or DEFAULT_MODEL)
    if not model:
        raise AlfSurgError(f"{endpoint or provider}: say with --model which of its models to ask.")
    return HostedChat(model, endpoint, provider)
