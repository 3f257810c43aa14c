"""Sets the cells of a run beside each other."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from orchestrator.analysis.checks import check
from orchestrator.analysis.figures import Figures
from orchestrator.analysis.gpu_models import cell_models
from orchestrator.analysis.gpus import gpu_figures
from orchestrator.analysis.result import Result
from orchestrator.analysis.text import TextCheck, check_text
from orchestrator.model.cell import Cell, Load
from orchestrator.model.run import RunInfo
from orchestrator.model.service import UNKNOWN


@dataclass(frozen=True)
class Group:
    """Every service at one load and workload: the only cells that may be compared."""

    workload: str
    load: Load
    results: list[Result]

    @property
    def comparable(self) -> bool:
        """Imported cells may have no rival. They and `bench`'s may not say what would be deployed."""
        labelled = sum(one.service.spec_method != UNKNOWN for one in self.results)
        if labelled and not all(one.figures.reports for one in self.results):
            return True
        return labelled > 1 or any(one.baseline and one.baseline is not one for one in self.results)


@dataclass(frozen=True)
class Comparison:
    info: RunInfo
    results: list[Result]  # by service
    groups: list[Group]  # by workload, then load

    @property
    def gpu_models(self) -> list[str]:
        return sorted({model for result in self.results for model in result.gpu_models})


def compare(info: RunInfo, measured: Iterable[tuple[Cell, Figures]]) -> Comparison:
    services = {service.name: service for service in info.services}
    results = [Result(services[cell.service], cell, figures) for cell, figures in measured]
    _set_gpus(info, results)
    groups = _groups(list(info.workloads), results)
    for group in groups:
        by_name = {result.service.name: result for result in group.results}
        for result in group.results:
            result.baseline = by_name.get(result.service.baseline or "")
    for result in results:
        result.text = _text_check(info, result, results)
        share = result.figures.metrics.get("slo_attainment")
        if info.slo and share is not None and not result.mixes_gpus:
            result.meets_slo = share >= info.slo.attainment and not result.cell.error
        result.findings = check(info, result, results)
    for sweep in sweeps(results):
        _set_keep_rates(sweep)
    return Comparison(info, results, groups)


def _set_gpus(info: RunInfo, results: list[Result]) -> None:
    for result, models in zip(results, cell_models(info, [one.cell for one in results]), strict=True):
        count = result.service.gpu_count
        result.gpu_models = models
        result.gpu_metrics = gpu_figures(result.cell.kept_passes, result.figures, count, info.gpu_hour_price)


def _text_check(info: RunInfo, result: Result, results: list[Result]) -> TextCheck | None:
    baseline, workload = result.baseline, result.cell.workload
    if result.figures.reports:
        return None
    if baseline is result or (baseline is None and result.service.spec_method is None):
        return None
    if baseline is None:
        return TextCheck("not checked", "it has no baseline")
    if info.workloads[workload].temperature:
        return TextCheck("not checked", "the temperature is above 0")
    if baseline.service.model != result.service.model:
        return TextCheck("not checked", "its baseline runs another model")
    if not result.same_gpu(baseline):  # they round differently, by more than the control shows
        return TextCheck("not checked", "its baseline ran on another GPU model")
    controls = [
        one.figures.answers
        for one in results
        if one.service is baseline.service and one.cell.workload == workload and one is not baseline
    ]
    return check_text(result.figures.answers, baseline.figures.answers, controls)


def sweeps(results: Iterable[Result]) -> list[list[Result]]:
    """The cells that differ only in how high their load is, lowest first."""
    found: dict[tuple[str, str, bool], list[Result]] = {}
    for result in results:
        if result.level:
            key = result.service.name, result.cell.workload, result.cell.load.request_rate is None
            found.setdefault(key, []).append(result)
    return [sorted(sweep, key=lambda one: one.level) for sweep in found.values()]


def _set_keep_rates(sweep: list[Result]) -> None:
    speeds = [one.figures.metrics.get("p50_decode_speed") if one.usable else None for one in sweep]
    if len(sweep) == 1 and sweep[0].figures.reports:
        return
    for result, speed in zip(sweep, speeds, strict=True):
        result.keep_rate = speed / speeds[0] if speed and speeds[0] and result.same_gpu(sweep[0]) else None


def build_pairs(group: Group, first_engine: str) -> Iterator[tuple[Result, Result]]:
    """Each other engine without speculation, and the first engine's cell to hold it against."""
    plain = [result for result in group.results if result.service.spec_method is None]
    references = [result for result in plain if result.service.engine == first_engine]
    for result in plain:
        if references and result.service.engine != first_engine:
            same_model = (one for one in references if one.service.model == result.service.model)
            yield result, next(same_model, references[0])


def _groups(workloads: list[str], results: list[Result]) -> list[Group]:
    groups: dict[tuple[str, Load], Group] = {}
    for result in results:
        key = result.cell.workload, result.cell.load
        groups.setdefault(key, Group(*key, [])).results.append(result)
    return sorted(
        groups.values(),
        key=lambda one: (
            workloads.index(one.workload),
            one.load.request_rate or 0,
            one.load.concurrency or 0,
        ),
    )
