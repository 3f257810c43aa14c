adapter: sglang
image: lmsysorg/sglang:v1.0.1
command: [python3, -m, sglang.launch_server]
args: [
  --enable-metrics,
  --enable-cache-report,
  --sampling-defaults, openai,  # neutral, as on the other engines
]
