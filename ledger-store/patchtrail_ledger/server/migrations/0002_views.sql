-- Views of the log. Each can be emptied and rebuilt from it.

CREATE TABLE runs (
    id text COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL,
    repo text NOT NULL,
    status text NOT NULL,
    started_at timestamptz NOT NULL,
    report json NOT NULL
);
CREATE INDEX runs_newest ON runs (started_at DESC, id DESC);
CREATE INDEX runs_of_status ON runs (status, started_at DESC, id DESC);
CREATE INDEX runs_of_repo ON runs (repo, started_at DESC, id DESC);

-- Each run's share in the metrics: the fields of a Tally, in order. Apart from `runs`, so that a sum reads few pages.
CREATE TABLE tallies (
    id text COLLATE "C" PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    repo text NOT NULL,
    day date NOT NULL,
    counts double precision[] NOT NULL
);
