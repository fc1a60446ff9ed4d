"""One chat completion: the parameters that this server takes, and the model's text wherever the server has put it."""

import re
import time
from typing import Any, NamedTuple

from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import MAX_SUBTASK_LENGTH
from predimem.core.usage import Account
from predimem.planner.answer import ANSWER_TOKENS, read_object
from predimem.planner.chat.address import ChatAddress
from predimem.planner.chat.client import ChatClient, ChatServerError

EMPTY_TRIES = 3  # hosted models send an empty reply now and then
RAMBLING = 3 * MAX_SUBTASK_LENGTH  # characters; no answer is so long
# Hosted reasoning models refuse these, and are then asked again with what follows each.
_FALLBACKS = {"temperature": None, "max_tokens": "max_completion_tokens"}
# As vLLM, SGLang, llama.cpp, OpenAI and Anthropic word it.
_TOO_LONG = re.compile(
    r"image\(s\) may be provided|too many images|(context|model)[ _](length|size|window)|prompt is too long",
    re.IGNORECASE,
)

Json = dict[str, Any]


class PromptTooLongError(ChatServerError):
    """The server takes fewer images or tokens than the request has."""


class Completion(NamedTuple):
    text: str
    prompt_tokens: int | None  # that the server says it read


class Completions:
    """`timeout` and `tokens` stand unless the URL has its own."""

    def __init__(self, address: ChatAddress, timeout: float, tokens: int = ANSWER_TOKENS) -> None:
        self.client = ChatClient(address)
        self._options = options = address.options
        self._name = f"the planner's server at {address.url}"
        self._timeout = options.timeout or timeout
        self._patience = max(options.warmup, self._timeout)  # for the first call
        self._settings: Json = {"model": options.model, "temperature": 0, "max_tokens": options.tokens or tokens}
        self._settings |= options.reasoning
        self._account = Account(options.call_budget, options.token_budget)

    def complete(self, request: Json) -> Completion:
        """Raises `AnswerError` where the model is to blame, and `ChatServerError` where its set-up is."""
        deadline, empty = self._deadline(), 0
        while True:
            reply = self._post(request, deadline)
            text, thoughts, refusal, finish = self._read(reply)
            if finish == "length":
                self._make_room(text)
            elif finish in ("abort", "error", "content_filter"):
                raise ChatServerError(f"{self._name} broke its reply off ({finish}); see its log")
            elif text.rpartition("</think>")[2].strip():
                return Completion(text, _prompt_tokens(reply))
            elif read_object(thoughts) is not None:  # a reasoning parser that met no end of thought
                return Completion(thoughts, _prompt_tokens(reply))
            elif refusal:
                raise AnswerError(f"the planner refused: {self.client.quote(refusal)}", self.client.hide_key(refusal))
            elif (empty := empty + 1) >= EMPTY_TRIES:
                thoughts = (thoughts + text).strip()
                what = f"only reasoning, {self.client.quote(thoughts)}" if thoughts else "an empty reply"
                raise ChatServerError(
                    f"{self._name} sent {what}, and no answer; check its reasoning parser and its chat template, "
                    "or try format=text in the URL"
                )

    def count(self, request: Json) -> int | None:
        """The tokens that the server reads of this request."""
        return _prompt_tokens(self.send(request))

    def send(self, request: Json) -> Any:
        """The server's reply as it is."""
        return self._post(request, self._deadline())

    def _deadline(self) -> float:
        patience, self._patience = self._patience, self._timeout
        return time.monotonic() + patience

    def _post(self, request: Json, deadline: float) -> Any:
        settings = self._settings
        settings["model"] = settings["model"] or self._only_model(deadline)
        self._account.begin_call()
        while True:
            try:
                reply = self.client.request("/chat/completions", settings | request, deadline)
            except ChatServerError as error:
                # First, since vLLM names max_tokens in this complaint too.
                if _TOO_LONG.search(error.complaint):
                    raise PromptTooLongError(f"{self._name} refused: {self.client.quote(error.complaint)}") from None
                blamed = [name for name in _FALLBACKS if name in settings and error.blames(name)]
                if not blamed:
                    raise
                value = settings.pop(blamed[0])
                if successor := _FALLBACKS[blamed[0]]:
                    settings[successor] = value
            else:
                self._account.add_tokens(*tokens_in(reply))
                return reply

    def _read(self, reply: Any) -> tuple[str, str, str, object]:
        try:
            choice = reply["choices"][0]
            message = choice["message"]
            text = message.get("content") or ""
            if isinstance(text, list):  # of parts, among which may be thoughts
                text = "".join(part["text"] for part in text if part["type"] == "text")
            thoughts = message.get("reasoning_content") or message.get("reasoning") or ""
            return str(text), str(thoughts), str(message.get("refusal") or ""), choice.get("finish_reason")
        except (LookupError, TypeError, AttributeError):
            raise ChatServerError(f"{self._name} sent {self.client.quote(reply)}, and no completion") from None

    def _make_room(self, text: str) -> None:
        """After a reply that was cut off. Thoughts count against the limit, so ours gives way to the server's own."""
        answer = text.rpartition("</think>")[2].lstrip()
        if answer.startswith(("{", "```")) and len(answer) > RAMBLING:
            raise AnswerError(
                f"the planner's answer does not end: {self.client.quote(answer)}", self.client.hide_key(text)
            )
        limit = next((name for name in ("max_tokens", "max_completion_tokens") if name in self._settings), None)
        if limit is None or self._options.tokens:
            end = f"{self._options.tokens} tokens; raise tokens=" if limit else "its own limit; raise that"
            raise ChatServerError(
                f"{self._name} cut its reply off at {end}, or have the model think less with reasoning_effort= or "
                "chat_template_kwargs= in the URL"
            )
        del self._settings[limit]

    def _only_model(self, deadline: float) -> str:
        listed = self.client.request("/models", None, deadline).get("data")
        names = (
            [str(model.get("id")) for model in listed if isinstance(model, dict)] if isinstance(listed, list) else []
        )
        if len(names) != 1:
            raise InputError(f"the planner's server has the models {self.client.quote(names)}; choose one with ?model=")
        return names[0]


def _prompt_tokens(reply: Json) -> int | None:
    return tokens_in(reply)[0] or None


def tokens_in(reply: Json) -> tuple[int, int, int]:
    """Read, cached and written; 0 where the server does not say."""

    def count(*keys: str) -> int:
        found = reply.get("usage")
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        return found if type(found) is int and found > 0 else 0

    read = count("prompt_tokens")
    # Gemini counts its reasoning only in the total.
    written = max(count("completion_tokens"), count("total_tokens") - read if read else 0)
    return read, count("prompt_tokens_details", "cached_tokens"), written
