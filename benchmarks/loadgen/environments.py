"""Installs the peers, each in a virtual environment of its own, and fetches their tokenizer."""

import subprocess
import sys
from pathlib import Path

from huggingface_hub import snapshot_download

from loadgen.job import TOKENIZER
from loadgen.tools import OURS, TOOLS

_VLLM_ENV = Path(__file__).resolve().parents[2] / "scripts" / "vllm-env"
# One `pip install` an entry, in this order.
_REQUIREMENTS = {
    "aiperf": ["aiperf==0.13.0"],
    "guidellm": ["torch==2.13.0", "guidellm==0.8.1"],
    "evalscope": ["evalscope[perf]==1.14.1"],
}


def program(name: str, envs: Path) -> Path:
    """The tool's executable, installed first if it is missing."""
    if name == OURS:
        return Path(sys.executable).with_name(name)
    env = envs / name
    if name == "vllm":
        subprocess.run([_VLLM_ENV, env], check=True)
    elif not (env / "bin" / name).exists():
        subprocess.run([sys.executable, "-m", "venv", env], check=True)
        for requirement in _REQUIREMENTS[name]:
            subprocess.run([env / "bin" / "pip", "install", "--quiet", requirement], check=True)
    return env / "bin" / name


def version(executable: Path) -> str:
    code = f"from importlib.metadata import version; print(version({TOOLS[executable.name].distribution!r}))"
    return subprocess.check_output([executable.with_name("python"), "-c", code], text=True).strip()


def tokenizer_folder() -> str:
    """Fetched ahead, so that no download counts as a peer's start-up."""
    return snapshot_download(TOKENIZER, allow_patterns=["config.json", "*token*", "vocab.json", "merges.txt"])
