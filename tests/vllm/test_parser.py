import json
import subprocess

import pytest

from tests.support.cli import ROOT, planned

pytestmark = pytest.mark.vllm

PARSE = """
import json, sys
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser = FlexibleArgumentParser()
serve = ServeSubcommand()
serve.subparser_init(parser.add_subparsers(dest="subparser"))
found = []
for command in json.load(sys.stdin):
    args = parser.parse_args(command[1:])
    serve.validate(args)
    found.append((args.speculative_config or {}).get("num_speculative_tokens"))
print(json.dumps(found))
"""


def test_vllms_own_parser_accepts_every_bundled_command(vllm_bin):
    services = [one for matrix in (ROOT / "matrices").glob("*.yaml") for one in planned(matrix)[0].values()]
    services = [service for service in services if service["command"][:2] == ["vllm", "serve"]]
    commands = json.dumps([service["command"] for service in services])
    done = subprocess.run([vllm_bin / "python", "-c", PARSE], input=commands, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout.splitlines()[-1]) == [service["spec_tokens"] for service in services]
    print(f"\n{len(services)} commands accepted")
