-- The log, the artifact store and the outbox.

CREATE TABLE streams (
    id text PRIMARY KEY,
    head bigint NOT NULL DEFAULT 0,
    head_hash bytea NOT NULL DEFAULT decode(repeat('00', 32), 'hex'),
    -- Whether the views have yet to see its latest events.
    stale boolean NOT NULL DEFAULT true
) WITH (fillfactor = 70);
CREATE INDEX streams_stale ON streams (id) WHERE stale;

CREATE TABLE events (
    stream text NOT NULL,
    seq bigint NOT NULL,
    key text NOT NULL,
    previous bytea NOT NULL,
    hash bytea NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (stream, seq),
    UNIQUE (stream, key)
);

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE EXCEPTION 'the ledger is append-only: % on % is refused', TG_OP, TG_TABLE_NAME;
END $$;

CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events
    FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

-- Retention may delete an artifact, but nothing may change one.
CREATE TABLE artifacts (
    digest bytea PRIMARY KEY,
    content bytea NOT NULL
);
CREATE TRIGGER immutable BEFORE UPDATE ON artifacts FOR EACH STATEMENT EXECUTE FUNCTION refuse_change();

CREATE TABLE snapshots (
    tree text PRIMARY KEY,
    repo text NOT NULL,
    basis text REFERENCES snapshots,
    parts text[] NOT NULL,
    stored_at timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE INDEX snapshots_latest ON snapshots (repo, stored_at DESC);

-- A row stays until its event has been handled, not merely published, so a bus that loses it can be refilled.
CREATE TABLE outbox (
    stream text NOT NULL,
    seq bigint NOT NULL,
    service text NOT NULL,
    published_at timestamptz NOT NULL DEFAULT now(),
    worker text,
    leased_until timestamptz NOT NULL DEFAULT '-infinity',
    attempts integer NOT NULL DEFAULT 0,
    PRIMARY KEY (stream, seq)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 2000);

-- One round trip and one transaction. `service` is set on the rows that this call added and that need delivery.
CREATE FUNCTION append(
    target text, expected bigint, keys text[], bodies bytea[], services text[],
    contents bytea[], settles bigint[], read_after bigint
) RETURNS TABLE (seq bigint, previous bytea, hash bytea, body bytea, service text) LANGUAGE plpgsql AS $$
#variable_conflict use_column
DECLARE
    first_head bigint;
    last_seq bigint;
    last_hash bytea;
    next_hash bytea;
BEGIN
    IF cardinality(contents) > 0 THEN
        -- In digest order, so that two appends of the same contents cannot deadlock.
        INSERT INTO artifacts SELECT sha256(c), c FROM unnest(contents) c ORDER BY 1 ON CONFLICT DO NOTHING;
    ELSIF cardinality(keys) = 0 THEN
        -- If a crash loses a bare settlement, the event is only delivered once more.
        SET LOCAL synchronous_commit = off;
    END IF;
    IF cardinality(keys) > 0 THEN
        SELECT head, head_hash INTO last_seq, last_hash FROM streams WHERE id = target FOR UPDATE;
        IF NOT FOUND THEN
            INSERT INTO streams (id) VALUES (target) ON CONFLICT DO NOTHING;
            SELECT head, head_hash INTO last_seq, last_hash FROM streams WHERE id = target FOR UPDATE;
        END IF;
        IF last_seq <> expected THEN
            RAISE serialization_failure USING MESSAGE = format('%s is at %s, not %s', target, last_seq, expected);
        END IF;
        first_head := last_seq;
        FOR i IN 1..cardinality(keys) LOOP
            next_hash := sha256(last_hash || int8send(last_seq + 1) || bodies[i]);
            INSERT INTO events VALUES (target, last_seq + 1, keys[i], last_hash, next_hash, bodies[i])
                ON CONFLICT (stream, key) DO NOTHING;
            CONTINUE WHEN NOT FOUND;
            last_seq := last_seq + 1;
            last_hash := next_hash;
            IF services[i] <> '' THEN
                INSERT INTO outbox (stream, seq, service) VALUES (target, last_seq, services[i]);
            END IF;
        END LOOP;
        UPDATE streams SET head = last_seq, head_hash = last_hash, stale = true WHERE id = target;
    END IF;
    IF cardinality(settles) > 0 THEN
        DELETE FROM outbox WHERE stream = target AND seq = ANY (settles);
    END IF;
    RETURN QUERY
        SELECT e.seq, e.previous, e.hash, e.body,
               CASE WHEN e.seq > first_head THEN nullif(services[array_position(keys, e.key)], '') END
        FROM events e WHERE e.stream = target AND e.seq > least(read_after, first_head) ORDER BY e.seq;
END $$;

CREATE FUNCTION claim(target text, request bigint, claimant text, lease_s double precision)
RETURNS integer LANGUAGE plpgsql AS $$
DECLARE
    taken integer;
BEGIN
    -- A lease only saves duplicate work, so it need not wait for the disk.
    SET LOCAL synchronous_commit = off;
    UPDATE outbox SET
        attempts = attempts + (worker IS DISTINCT FROM claimant)::int - (lease_s = 0)::int,
        worker = CASE WHEN lease_s > 0 THEN claimant END,
        leased_until = now() + make_interval(secs => lease_s)
    WHERE stream = target AND seq = request AND (leased_until <= now() OR worker = claimant)
    RETURNING attempts INTO taken;
    RETURN coalesce(taken, 0);
END $$;
