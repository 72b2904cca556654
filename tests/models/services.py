"""Scripted servers that think, each with the habits that one service's documentation describes."""

from dataclasses import dataclass

from tests.endpoint import Raw, prompt_tokens, tokens


def refusal(message, status=400, **fields):
    return Raw(status, {"error": {"message": message, **fields}})


@dataclass
class Service:
    """Thinks for `thinking` tokens, which come out of the limit, and then says what `answer` gives."""

    answer: object
    thinking: int = 2500
    most_samples: int = 128
    drops_n: bool = False
    field: str = ""
    """The part of the message that shows the thoughts."""
    marks: tuple = ()
    """What is put around thoughts that are left in the content."""
    counts: str = "details"
    """Where the usage tells of the thinking: "details", "total" or "output"."""
    refuses: tuple = ()

    def __call__(self, body):
        if refused := next((name for name in self.refuses if name in body), None):
            return refusal(f"Unsupported parameter: '{refused}'", param=refused)
        if body.get("n", 1) > self.most_samples:
            return refusal(f"n must be at most {self.most_samples}", param="n")
        limit = body.get("max_completion_tokens") or body["max_tokens"]
        thought, text = min(self.thinking, limit), self.answer(body)
        kept, count = text[: 4 * (limit - thought)], 1 if self.drops_n else body.get("n", 1)
        draft = "Let me try x - 1. "
        draft = (draft * thought)[: 4 * thought]
        message = {"content": kept or None, **({self.field: draft} if self.field else {})}
        if self.marks:
            message["content"] = self.marks[0] + draft + (self.marks[1] + kept if kept else "")
        read, written = prompt_tokens(body), count * (thought + tokens(kept))
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        if self.counts == "details":
            usage["completion_tokens_details"] = {"reasoning_tokens": count * thought}
        if self.counts == "total":
            usage["completion_tokens"] -= count * thought
        choice = {"message": message, "finish_reason": "stop" if kept == text else "length"}
        return Raw(200, {"choices": [choice] * count, "usage": usage})


class Responses(Service):
    """A model that only OpenAI's Responses API serves."""

    def __call__(self, body):
        if "input" not in body:
            return refusal(
                "This model is only supported in v1/responses and not in v1/chat/completions.", 404
            )
        chat = super().__call__({"messages": body["input"], "max_tokens": body["max_output_tokens"]}).body
        [choice], usage = chat["choices"], chat["usage"]
        said = {"type": "message", "content": [{"type": "output_text", "text": choice["message"]["content"]}]}
        finished = choice["finish_reason"] == "stop"
        response = {
            "status": "completed" if finished else "incomplete",
            "incomplete_details": None if finished else {"reason": "max_output_tokens"},
            "output": [{"type": "reasoning", "summary": []}, *([said] if finished else [])],
            "usage": {
                "input_tokens": usage["prompt_tokens"],
                "output_tokens": usage["completion_tokens"],
                "output_tokens_details": usage["completion_tokens_details"],
            },
        }
        return Raw(200, response)


SERVICES = {
    "openai": lambda answer: Service(answer, most_samples=8, refuses=("max_tokens", "temperature", "stop")),
    "openai-responses": Responses,
    "anthropic": lambda answer: Service(answer, most_samples=1, counts="output"),
    "gemini": lambda answer: Service(answer, most_samples=8, counts="total", refuses=("seed",)),
    "deepseek": lambda answer: Service(answer, most_samples=1, field="reasoning_content"),
    "openrouter": lambda answer: Service(answer, drops_n=True, field="reasoning"),
    "vllm": lambda answer: Service(answer, marks=("", "</think>"), counts="output"),
    "ollama": lambda answer: Service(answer, drops_n=True, field="reasoning", counts="output"),
}
