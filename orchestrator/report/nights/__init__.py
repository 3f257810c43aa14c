"""Several runs together: the judgement of one against the others, and the history page."""
