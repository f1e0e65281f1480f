"""The only owner of Postgres: the event log, the artifact store and the outbox relay."""
