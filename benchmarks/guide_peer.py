"""The guide's peer: beam search in transformers. Install `torch` and `transformers` to run it."""

import time
from collections.abc import Sequence


def beam_search_seconds(name: str, prompts: Sequence[str], width: int, length: int) -> float:
    """The mean CPU seconds that transformers takes, on one thread, to add `length` tokens to a prompt.

    Which number type is quicker depends on the processor, so both are tried and the better counts.
    """
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(name)

    def seconds(dtype: torch.dtype, texts: Sequence[str], tokens: int) -> float:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, use_safetensors=True)
        options = {"num_beams": width, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
        model.generate(**tokenizer("Warming up", return_tensors="pt"), max_new_tokens=1, **options)
        start = time.process_time()
        for text in texts:
            inputs = tokenizer(text, return_tensors="pt")
            model.generate(**inputs, min_new_tokens=tokens, max_new_tokens=tokens, **options)
        return (time.process_time() - start) / len(texts)

    quicker = min(torch.float32, torch.bfloat16, key=lambda dtype: seconds(dtype, ["Good morning, all"], 4))
    return seconds(quicker, prompts, length)
