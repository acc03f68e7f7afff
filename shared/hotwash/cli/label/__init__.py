"""`hotwash label`: a campaign for one expert in a terminal, or a job on the suite."""
