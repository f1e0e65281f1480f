-- A view of what each run spent on each day, in UTC.

CREATE TABLE spending (
    day date NOT NULL,
    id text COLLATE "C" NOT NULL REFERENCES runs ON DELETE CASCADE,
    cost_usd double precision NOT NULL,
    PRIMARY KEY (id, day)
);
CREATE INDEX spending_of_day ON spending (day);

-- Only today's sum is ever read, so older runs need no rows.
UPDATE streams SET stale = true WHERE id IN (
    SELECT id FROM runs WHERE started_at > now() - interval '7 days' OR status IN ('running', 'waiting'));
