"""The guide's peer: beam search in transformers. Install `torch` and `transformers` to run it."""

import time
from collections.abc import Sequence
from copy import deepcopy


def beam_search_seconds(name: str, preamble: str, prompts: Sequence[str], width: int, length: int) -> float:
    """The mean CPU seconds that transformers takes, on one thread, to add `length` tokens to a prompt.

    Like the guide, it reads the preamble only once, and that is not timed.
    Which number type is quicker depends on the processor, so both are tried and the better counts.
    """
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    torch.set_num_threads(1)
    tokenizer = AutoTokenizer.from_pretrained(name)

    @torch.inference_mode()
    def seconds(dtype: torch.dtype, texts: Sequence[str], tokens: int) -> float:
        model = AutoModelForCausalLM.from_pretrained(name, dtype=dtype, use_safetensors=True)
        options = {"num_beams": width, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
        options |= {"min_new_tokens": tokens, "max_new_tokens": tokens}
        cache = model(**tokenizer(preamble, return_tensors="pt")).past_key_values
        cache.batch_repeat_interleave(width)
        times = []
        for text in [" Warming up", *texts]:
            inputs, past = tokenizer(preamble + text, return_tensors="pt"), deepcopy(cache)
            start = time.process_time()
            model.generate(**inputs, cache=past, **options)
            times.append(time.process_time() - start)
        return sum(times[1:]) / len(texts)

    quicker = min(torch.float32, torch.bfloat16, key=lambda dtype: seconds(dtype, [" Good morning, all"], 4))
    return seconds(quicker, prompts, length)
