# `orchestrate demo` fetches llama.cpp and a small model, and runs this matrix on them.
# It is sized to finish in about two minutes on a slow CPU, where speculation gains little or nothing.
# With a llama-server on PATH and a model of your own: DEMO_MODEL=/path/to/model.gguf orchestrate run demo.yaml
name: demo
model: ${DEMO_MODEL:-model.gguf}
runtime: process
gpus: 0
startup_timeout: 2m

engines:
  llama-cpp:
    # One thread leaves a core for the load generator. llama.cpp's threads spin while they wait for
    # each other, so on a busy 2-core machine two are slower than one.
    args: [--ctx-size, "2048", --threads, "1"]

spec_methods:
  - none
  - method: ngram
    # Draft once the last 2 tokens were seen before. A k below this number is refused: it would draft nothing.
    options: {spec-ngram-simple-size-n: 2}
spec_tokens: [2, 4]
concurrency: [1, 2]

workload:
  # Model-written prompts whose answers repeat their input: the best case for n-gram drafting.
  dataset: demo-prompts.jsonl
  num_prompts: 8
  max_tokens: 24
  warmup: 2
repeats: 2
