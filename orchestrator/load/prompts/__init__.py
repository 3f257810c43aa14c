"""Reading and sampling the prompts of a workload."""
