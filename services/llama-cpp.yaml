adapter: llama-cpp
image: ghcr.io/ggml-org/llama.cpp:server-cuda
command: [llama-server]
container_command: [/app/llama-server]
args: [
  --metrics,
  --cache-ram, 0,  # no prompt cache in host memory, so every pass starts cold
  --top-k, 0, --top-p, 1, --min-p, 0,  # neutral, as on the other engines
]
shm_size: 1g
