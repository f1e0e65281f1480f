-- Runs take turns at each service, so that one with many requests cannot starve the others.

ALTER TABLE outbox
    ADD COLUMN queued_at timestamptz NOT NULL DEFAULT now(),
    ADD COLUMN gives_way boolean NOT NULL DEFAULT false;

-- As `claim`. But once one of a run's requests is taken, each of its others lets waiting runs go first, once.
-- `requeue_at` then names the service at the back of whose queue it must be published.
CREATE FUNCTION claim_in_turn(
    target text, request bigint, claimant text, lease_s double precision, OUT taken integer, OUT requeue_at text
) LANGUAGE plpgsql AS $$
DECLARE
    wanted outbox;
BEGIN
    SET LOCAL synchronous_commit = off;
    SELECT * INTO wanted FROM outbox WHERE stream = target AND seq = request FOR UPDATE;
    IF wanted.gives_way AND wanted.attempts = 0 AND EXISTS (
        SELECT FROM outbox WHERE service = wanted.service AND stream <> target AND leased_until <= now()
    ) THEN
        UPDATE outbox SET gives_way = false, published_at = now() WHERE stream = target AND seq = request;
        taken := 0;
        requeue_at := wanted.service;
        RETURN;
    END IF;
    taken := claim(target, request, claimant, lease_s);
    IF taken > wanted.attempts THEN
        UPDATE outbox SET gives_way = true WHERE (stream, seq) IN (
            SELECT stream, seq FROM outbox
            WHERE stream = target AND service = wanted.service AND attempts = 0 AND NOT gives_way
            FOR UPDATE SKIP LOCKED);
    END IF;
END $$;
