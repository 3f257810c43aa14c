"""Draws each workload's prompts once, so that every service gets the same ones."""

from collections.abc import Sequence
from functools import cache

from orchestrator.load.prompts.draw import PromptSet, draw_prompts
from orchestrator.load.prompts.tokenizer import Tokenizer, load_tokenizer
from orchestrator.model.errors import InputError
from orchestrator.model.events import Events
from orchestrator.model.run import WorkloadInfo
from orchestrator.plan.plan import PlannedCell


def draw_workloads(
    cells: Sequence[PlannedCell], model: str | None, events: Events
) -> tuple[dict[str, PromptSet], dict[str, WorkloadInfo]]:
    """`model` lends its tokenizer to datasets that are filtered by length."""

    @cache
    def tokenizer() -> Tokenizer | None:
        try:
            return load_tokenizer(model) if model else None
        except InputError:
            return None  # the reader then estimates lengths, and says so

    drawn, infos = {}, {}
    for name, workload in {cell.workload_name: cell.workload for cell in cells}.items():
        own = [cell for cell in cells if cell.workload_name == name]
        drawn[name] = prompts = draw_prompts(
            workload.dataset,
            max(cell.prompt_count for cell in own),
            seed=workload.seed,
            spare=max(cell.warmup_count for cell in own),
            tokenizer=tokenizer,
            events=events,
        )
        for note in prompts.notes:
            events.warn(note)
        infos[name] = WorkloadInfo(
            dataset=workload.dataset,
            dataset_hash=prompts.digest,
            prompt_count=len(prompts.prompts),
            endpoint=workload.endpoint,
            max_tokens=workload.max_tokens,
            temperature=workload.temperature,
            notes=prompts.notes,
        )
    return drawn, infos
