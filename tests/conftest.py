from hypothesis import settings

pytest_plugins = ["tests.support.docker", "tests.support.llama", "tests.support.slurm"]

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
