"""Launch, wait, warm up, measure, stop."""
