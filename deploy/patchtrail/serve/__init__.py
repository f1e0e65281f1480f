"""`patchtrail serve`: some parts in one process, against the operator's own NATS and Postgres."""
