"""The work that every client is given, and what a perfect client would report for it."""

import json
import random
from dataclasses import dataclass
from pathlib import Path

MODEL = "simulated"
TOKENIZER = "HuggingFaceTB/SmolLM2-135M-Instruct"
TTFT_MS = 40
STEP_MS = 10
PROMPT_WORDS = 64
_WORDS = ["river", "stone", "market", "winter", "letter", "garden", "engine", "bridge", "paper", "light"]


@dataclass(frozen=True)
class Job:
    concurrency: int
    requests_a_slot: int
    tokens: int

    @property
    def requests(self) -> int:
        return self.concurrency * self.requests_a_slot

    @property
    def chunks(self) -> int:
        """The server sends one token a chunk."""
        return self.requests * self.tokens

    @property
    def ideal_throughput(self) -> float:
        return 1000 * self.concurrency * self.tokens / (TTFT_MS + (self.tokens - 1) * STEP_MS)

    def write_prompts(self, path: Path, key: str) -> None:
        rng = random.Random(0)
        with path.open("w") as file:
            for number in range(self.requests):
                words = " ".join(rng.choices(_WORDS, k=PROMPT_WORDS))
                print(json.dumps({key: f"Story {number}: {words}"}), file=file)
