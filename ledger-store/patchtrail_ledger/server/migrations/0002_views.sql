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
CREATE INDEX runs_of_repo ON runs (repo, started_at DESC, id DESC);
