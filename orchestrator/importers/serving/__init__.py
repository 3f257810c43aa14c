"""What the formats of vLLM's and SGLang's serving benchmarks share."""
