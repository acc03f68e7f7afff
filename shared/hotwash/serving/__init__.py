"""What the services share as processes: start-up, logs and HTTP conventions."""
