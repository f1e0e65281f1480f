-- Webhooks that were answered and are not yet handled. They stay out of the log, because their text is not redacted.

CREATE TABLE inbox (
    id text PRIMARY KEY,
    content bytea NOT NULL,
    attempts integer NOT NULL DEFAULT 1,
    -- A gateway that works on it keeps this in the future, and so does the pause after a failure.
    due_at timestamptz NOT NULL
);
