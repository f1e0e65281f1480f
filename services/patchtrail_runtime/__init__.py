"""The worker, the job and its recorded steps, the bus consumers and their telemetry."""
