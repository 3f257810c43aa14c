adapter: vllm
image: vllm/vllm-openai:v0.35.0
command: [vllm, serve]
# Sampling settings that a request leaves out stay neutral, and do not come from the model's files.
args: [--generation-config, vllm]
env:
  VLLM_NO_USAGE_STATS: "1"
