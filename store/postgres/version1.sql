-- Version 1 of the format. A release never changes this file; the next version is another one.

CREATE TABLE greenroom_format (version integer NOT NULL);
INSERT INTO greenroom_format VALUES (1);

CREATE TABLE greenroom_worlds (
    id           integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name         text COLLATE "C" NOT NULL UNIQUE,
    last_session bigint NOT NULL
);

-- A session's row is its fence. A commit locks it, and ending the session deletes it. A failover
-- can lose a row and give its number out again, so the token is compared too.
CREATE TABLE greenroom_sessions (
    world    integer NOT NULL REFERENCES greenroom_worlds ON DELETE CASCADE,
    number   bigint NOT NULL,
    token    text NOT NULL,
    server   text NOT NULL,
    address  text NOT NULL,
    sequence bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (world, number)
);

-- The lease has a row of its own, so that a renewal does not wait for the session's commit.
CREATE TABLE greenroom_leases (
    world   integer NOT NULL,
    session bigint NOT NULL,
    expires timestamptz NOT NULL,
    PRIMARY KEY (world, session),
    FOREIGN KEY (world, session) REFERENCES greenroom_sessions ON DELETE CASCADE
);

CREATE TABLE greenroom_claims (
    world   integer NOT NULL,
    key     text COLLATE "C" NOT NULL,
    session bigint NOT NULL,
    PRIMARY KEY (key, world),
    FOREIGN KEY (world, session) REFERENCES greenroom_sessions ON DELETE CASCADE
);
CREATE INDEX greenroom_claims_by_session ON greenroom_claims (world, session);

-- The free space lets a record that stays in its square change without touching an index.
CREATE TABLE greenroom_records (
    world   integer NOT NULL,
    x       integer NOT NULL,
    y       integer NOT NULL,
    arrived boolean NOT NULL,
    id      text COLLATE "C" NOT NULL,
    map     text COLLATE "C" NOT NULL,
    origin  text COLLATE "C" NOT NULL,
    data    bytea NOT NULL,
    PRIMARY KEY (id, world)
) WITH (fillfactor = 70);
CREATE INDEX greenroom_records_by_place ON greenroom_records (map, world, x, y);
CREATE INDEX greenroom_records_by_origin ON greenroom_records (origin, world) WHERE origin <> '';
CREATE INDEX greenroom_records_arrived ON greenroom_records (map, world, id) WHERE arrived;

CREATE VIEW greenroom_owners AS
SELECT c.world, c.key, s.server, s.address, c.session, l.expires - clock_timestamp() AS remaining
FROM greenroom_claims c
JOIN greenroom_sessions s ON (s.world, s.number) = (c.world, c.session)
JOIN greenroom_leases l ON (l.world, l.session) = (c.world, c.session);

-- Each operation is one function, so that no lock is held while the server waits for its client.
-- The first three arguments are the session. The error GR001 says that it has ended, and GR002
-- that it lacks a claim.
--
-- While its statistics say that a world is small, the planner takes any index that has the world
-- in it, and so reads the whole world for each lookup. To prevent that, sorting is turned off, and
-- each lookup of records asks for an order that only the right index has.

CREATE FUNCTION greenroom_fenced() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'the session has ended' USING ERRCODE = 'GR001';
END $$;

CREATE FUNCTION greenroom_check(_world integer, _session bigint, _token text) RETURNS void
LANGUAGE plpgsql STABLE AS $$
BEGIN
    PERFORM FROM greenroom_sessions WHERE (world, number, token) = (_world, _session, _token);
    IF NOT FOUND THEN
        PERFORM greenroom_fenced();
    END IF;
END $$;

-- Bounds the transaction's later statements. From PostgreSQL 17 on, it also bounds the time that
-- the transaction waits for a client that froze in the middle of a message.
CREATE FUNCTION greenroom_limit(_milliseconds integer) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('statement_timeout', _milliseconds::text, true);
    IF current_setting('transaction_timeout', true) IS NOT NULL THEN
        PERFORM set_config('transaction_timeout', (_milliseconds + 1000)::text, true);
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
END $$;

CREATE FUNCTION greenroom_open(_name text, _after bigint, _token text, _server text, _address text,
    _lease_microseconds bigint, OUT _world integer, OUT _session bigint) LANGUAGE plpgsql AS $$
BEGIN
    -- A dead session ends when another wants one of its maps. This ends those that nobody asked for.
    DELETE FROM greenroom_sessions WHERE (world, number) IN (
        SELECT s.world, s.number
        FROM greenroom_sessions s JOIN greenroom_leases l ON (l.world, l.session) = (s.world, s.number)
        WHERE l.expires < clock_timestamp() - interval '1 day'
        FOR UPDATE SKIP LOCKED);

    -- An insertion uses up an id even when it meets a conflict, so it is tried only for a new world.
    INSERT INTO greenroom_worlds (name, last_session)
    SELECT _name, 0 WHERE NOT EXISTS (SELECT FROM greenroom_worlds WHERE name = _name)
    ON CONFLICT DO NOTHING;
    UPDATE greenroom_worlds SET last_session = greatest(last_session, _after) + 1 WHERE name = _name
    RETURNING id, last_session INTO _world, _session;
    INSERT INTO greenroom_sessions (world, number, token, server, address)
    VALUES (_world, _session, _token, _server, _address);
    INSERT INTO greenroom_leases
    VALUES (_world, _session, clock_timestamp() + _lease_microseconds * interval '1 microsecond');
END $$;

CREATE FUNCTION greenroom_renew(_world integer, _session bigint, _token text, _lease_microseconds bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM greenroom_check(_world, _session, _token);
    UPDATE greenroom_leases SET expires = clock_timestamp() + _lease_microseconds * interval '1 microsecond'
    WHERE (world, session) = (_world, _session);
    IF NOT FOUND THEN
        PERFORM greenroom_fenced();
    END IF;
END $$;

-- Returns the owner of each key. A key that was released in the meantime has none.
CREATE FUNCTION greenroom_claim(_world integer, _session bigint, _token text, _keys text[])
RETURNS SETOF greenroom_owners LANGUAGE plpgsql AS $$
DECLARE
    _expired bigint[];
    _number  bigint;
BEGIN
    PERFORM greenroom_limit(60000);
    _expired := ARRAY(
        SELECT DISTINCT session FROM greenroom_owners
        WHERE world = _world AND key = ANY (_keys) AND session <> _session AND remaining < interval '0');

    -- Sessions are locked in order, so that two which claim each other's maps don't deadlock. The
    -- lock on another waits for its commit. The weaker lock on this one does not.
    FOR _number IN SELECT unnest(_expired || _session) ORDER BY 1 LOOP
        IF _number = _session THEN
            PERFORM FROM greenroom_sessions WHERE (world, number, token) = (_world, _session, _token) FOR KEY SHARE;
            IF NOT FOUND THEN
                PERFORM greenroom_fenced();
            END IF;
        ELSE
            PERFORM FROM greenroom_sessions WHERE (world, number) = (_world, _number) FOR UPDATE;
        END IF;
    END LOOP;

    -- Deleting the lease decides a race with its renewal.
    WITH ended AS (
        DELETE FROM greenroom_leases
        WHERE world = _world AND session = ANY (_expired) AND expires < clock_timestamp()
        RETURNING session)
    DELETE FROM greenroom_sessions WHERE world = _world AND number IN (SELECT session FROM ended);

    INSERT INTO greenroom_claims (world, key, session)
    SELECT _world, key, _session FROM unnest(_keys) key
    ON CONFLICT DO NOTHING;
    RETURN QUERY SELECT * FROM greenroom_owners WHERE world = _world AND key = ANY (_keys);
END $$;

CREATE FUNCTION greenroom_release(_world integer, _session bigint, _token text, _keys text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- This waits for a commit that is under way. It is an update, not just a lock, so that a commit
    -- at a stricter level of isolation fails, where it would go on with the claims that it saw before.
    UPDATE greenroom_sessions SET sequence = sequence WHERE (world, number, token) = (_world, _session, _token);
    IF NOT FOUND THEN
        PERFORM greenroom_fenced();
    END IF;
    DELETE FROM greenroom_claims WHERE (world, session) = (_world, _session) AND key = ANY (_keys);
END $$;

CREATE FUNCTION greenroom_key(_id text, _map text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE _map WHEN '' THEN '*' || _id ELSE _map END
$$;

CREATE FUNCTION greenroom_commit(_world integer, _session bigint, _token text, _sequence bigint, _deleted text[],
    _ids text[], _maps text[], _xs integer[], _ys integer[], _origins text[], _data bytea[])
RETURNS void LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_incremental_sort = off
SET plan_cache_mode = force_generic_plan SET jit = off SET work_mem = '32MB' AS $$
DECLARE
    _last    bigint;
    _refused text;
    _rows    tid[];
    _sent_to text[];
BEGIN
    SELECT sequence INTO _last FROM greenroom_sessions
    WHERE (world, number, token) = (_world, _session, _token) FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        PERFORM greenroom_fenced();
    END IF;
    IF _sequence <= _last THEN
        RETURN;
    END IF;
    UPDATE greenroom_sessions SET sequence = _sequence WHERE (world, number) = (_world, _session);

    -- The claim is checked on the locked row, so it also holds against a record that another session
    -- is making at this moment.
    WITH claimed AS MATERIALIZED (
        SELECT key FROM greenroom_claims WHERE (world, session) = (_world, _session)
    ), written AS (
        INSERT INTO greenroom_records AS r (world, id, map, x, y, origin, data, arrived)
        SELECT _world, n.*, n.map NOT IN ('', '*') AND n.map NOT IN (SELECT key FROM claimed)
        FROM (SELECT unnest(_ids), unnest(_maps) AS map, unnest(_xs), unnest(_ys), unnest(_origins), unnest(_data)) n
        ON CONFLICT (id, world) DO UPDATE
        SET map = excluded.map, x = excluded.x, y = excluded.y, origin = excluded.origin,
            data = excluded.data, arrived = excluded.arrived
        WHERE r.map = '*' OR greenroom_key(r.id, r.map) IN (SELECT key FROM claimed)
        RETURNING id, map, arrived
    )
    SELECT array_agg(DISTINCT map) FILTER (WHERE arrived),
        CASE WHEN count(*) < cardinality(_ids) THEN (SELECT unnest(_ids) EXCEPT SELECT id FROM written LIMIT 1) END
    INTO _sent_to, _refused FROM written;

    IF _refused IS NULL AND cardinality(_deleted) > 0 THEN
        SELECT array_agg(ctid), min(id) FILTER (WHERE map <> '*' AND greenroom_key(id, map) NOT IN (
            SELECT key FROM greenroom_claims WHERE (world, session) = (_world, _session)))
        INTO _rows, _refused
        FROM (SELECT ctid, id, map FROM greenroom_records WHERE world = _world AND id = ANY (_deleted) ORDER BY id FOR UPDATE) r;
    END IF;
    IF _refused IS NOT NULL THEN
        RAISE 'the session has no claim on a record' USING ERRCODE = 'GR002', DETAIL = _refused,
            HINT = (SELECT greenroom_key(id, map) FROM greenroom_records WHERE (id, world) = (_refused, _world));
    END IF;
    IF _rows IS NOT NULL THEN
        DELETE FROM greenroom_records WHERE ctid = ANY (_rows);
    END IF;

    IF _sent_to IS NOT NULL THEN
        PERFORM pg_notify('greenroom', _world || '/' || session)
        FROM greenroom_claims WHERE world = _world AND key = ANY (_sent_to);
    END IF;
END $$;

-- Being STABLE gives all of its statements one snapshot. A record may be returned more than once.
CREATE FUNCTION greenroom_read(_world integer, _session bigint, _token text, _ids text[], _origins text[],
    _maps text[], _min_xs integer[], _min_ys integer[], _max_xs integer[], _max_ys integer[])
RETURNS SETOF greenroom_records LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_incremental_sort = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
DECLARE
    _x bigint;
BEGIN
    PERFORM greenroom_check(_world, _session, _token);
    IF cardinality(_ids) > 0 THEN
        RETURN QUERY SELECT * FROM greenroom_records WHERE world = _world AND id = ANY (_ids) ORDER BY id;
    END IF;
    IF cardinality(_origins) > 0 THEN
        RETURN QUERY SELECT * FROM greenroom_records
        WHERE world = _world AND origin = ANY (_origins) AND origin <> '' ORDER BY origin;
    END IF;
    -- An area is read by each column that has records. One range of x would visit all of those
    -- columns' rows in the index, however tall the map is.
    FOR i IN 1 .. coalesce(cardinality(_maps), 0) LOOP
        _x := _min_xs[i];
        WHILE _x <= _max_xs[i] LOOP
            SELECT x INTO _x FROM greenroom_records
            WHERE (map, world) = (_maps[i], _world) AND x >= _x ORDER BY x LIMIT 1;
            EXIT WHEN NOT FOUND OR _x > _max_xs[i];
            RETURN QUERY SELECT * FROM greenroom_records
            WHERE (map, world, x) = (_maps[i], _world, _x) AND y BETWEEN _min_ys[i] AND _max_ys[i] ORDER BY y;
            _x := _x + 1;
        END LOOP;
    END LOOP;
END $$;

CREATE FUNCTION greenroom_arrivals(_world integer, _session bigint, _token text, _limit bigint)
RETURNS SETOF greenroom_records LANGUAGE plpgsql STABLE
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET enable_incremental_sort = off
SET plan_cache_mode = force_generic_plan SET jit = off AS $$
BEGIN
    PERFORM greenroom_check(_world, _session, _token);
    RETURN QUERY SELECT * FROM greenroom_records
    WHERE arrived AND world = _world
        AND map = ANY (ARRAY(SELECT key FROM greenroom_claims WHERE (world, session) = (_world, _session)))
    ORDER BY map, id LIMIT _limit;
END $$;
