"""The job protocol: submit, claim, lease, finish and sweep."""
