# DSpark is built into vLLM from 0.25, so this is vLLM again under its own name and image:
# a second build to compare with, or the place for a fork.
adapter: vllm
image: vllm/vllm-openai:v0.33.0
command: [vllm, serve]
args: [--generation-config, vllm]
env:
  VLLM_NO_USAGE_STATS: "1"
