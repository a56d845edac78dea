-- The search index. A space is what is searched, a group is what appears and disappears at once,
-- and an item is what is ranked. The texts themselves stay with the feature that they belong to.
--
-- Row security keeps PostgreSQL from using a text index, because `@@` is not leakproof. Postings
-- are looked up with `=`, which is. Every key ends with the tenant, so that no index can look
-- useful for the tenant alone, however stale the statistics are.

-- For the rest of the transaction. A plan that was kept while a table was small would otherwise go
-- on reading all of it.
CREATE FUNCTION plan_by_keys() RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('enable_bitmapscan', 'off', true);
    RETURN set_config('enable_seqscan', 'off', true);
END $$;

-- Lets the acting user read these spaces of the tenant's, for the rest of the transaction.
CREATE FUNCTION open_spaces(names text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    RETURN set_config('backstay.spaces', names::text, true);
END $$;

CREATE FUNCTION opened_spaces() RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT nullif(current_setting('backstay.spaces', true), '')::text[]
$$;

-- The team of the acting user, if they are in one.
CREATE FUNCTION acting_team() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT payer FROM users WHERE id = acting_user());
END $$;

-- Whoever changes a space's items or postings locks this row first.
CREATE TABLE search_spaces (
    tenant_id text NOT NULL REFERENCES tenants,
    number    bigint GENERATED ALWAYS AS IDENTITY,
    name      text,                        -- NULL once it is dropped, until it has been purged
    user_id   text,                        -- NULL if it is the tenant's
    is_shared boolean NOT NULL,            -- the members of its user's team may read it
    next_item integer NOT NULL DEFAULT 0,
    items     integer NOT NULL DEFAULT 0,
    length    bigint NOT NULL DEFAULT 0,   -- of all its items, in words
    PRIMARY KEY (number, tenant_id),
    UNIQUE (name, tenant_id),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users
);
CREATE INDEX ON search_spaces (user_id, tenant_id) WHERE user_id IS NOT NULL;
CALL protect('search_spaces', 'user_id', $$
    (is_shared AND user_id = (SELECT acting_team()))
    OR (user_id IS NULL AND name = ANY(opened_spaces()))
$$);

-- Of the rows that a user may read, they may change only those that meet `is_own`.
CREATE PROCEDURE protect_writes(target regclass, is_own text) LANGUAGE plpgsql AS $$
DECLARE
    rule text := format('CASE WHEN acting_user() IS NULL THEN true ELSE %s END', is_own);
BEGIN
    EXECUTE format(
        'CREATE POLICY owner_inserts ON %s AS RESTRICTIVE FOR INSERT WITH CHECK (%s)', target, rule);
    EXECUTE format(
        'CREATE POLICY owner_updates ON %s AS RESTRICTIVE FOR UPDATE USING (%s)', target, rule);
    EXECUTE format(
        'CREATE POLICY owner_deletes ON %s AS RESTRICTIVE FOR DELETE USING (%s)', target, rule);
END $$;
CALL protect_writes('search_spaces', 'user_id = acting_user()');

-- Gives the rows of a table with a column `space` the readers and the writers of that space. The
-- subqueries are scalar because the planner may answer EXISTS by reading every space.
CREATE PROCEDURE protect_by_space(target regclass) LANGUAGE plpgsql AS $$
BEGIN
    CALL protect(target);
    EXECUTE format(
        'CREATE POLICY readers ON %s AS RESTRICTIVE USING (CASE WHEN acting_user() IS NULL'
        ' THEN true ELSE (SELECT true FROM search_spaces s WHERE s.number = space) END)', target);
    CALL protect_writes(
        target, '(SELECT s.user_id = acting_user() FROM search_spaces s WHERE s.number = space)');
END $$;

CREATE TABLE search_groups (
    tenant_id  text NOT NULL,
    space      bigint NOT NULL,
    number     bigint GENERATED ALWAYS AS IDENTITY,
    name       text,               -- NULL once it is removed, until it has been purged
    is_visible boolean NOT NULL,
    labels     bigint[] NOT NULL,  -- a digest of each key with its value
    PRIMARY KEY (number, tenant_id),
    UNIQUE (space, name, tenant_id),
    FOREIGN KEY (space, tenant_id) REFERENCES search_spaces (number, tenant_id)
);
CALL protect_by_space('search_groups');

-- An item lists its own terms, so that it can be scored without their postings, and removed.
CREATE TABLE search_items (
    tenant_id    text NOT NULL,
    space        bigint NOT NULL,
    group_number bigint NOT NULL,
    item         integer NOT NULL,  -- it counts up within the space, and is never used again
    position     integer NOT NULL,  -- the feature's own number for it, within the group
    length       integer NOT NULL,
    terms        bytea NOT NULL,    -- four bytes for each term
    counts       bytea NOT NULL,    -- one byte for each term
    PRIMARY KEY (space, item, tenant_id),
    UNIQUE (group_number, position, tenant_id),
    FOREIGN KEY (group_number, tenant_id) REFERENCES search_groups (number, tenant_id)
) WITH (toast_tuple_target = 8160);
CALL protect_by_space('search_items');

-- A term's newest postings, which for most terms are all of them. A posting is four bytes of
-- `items` and one of `codes`. The free space lets an append leave the index alone.
CREATE TABLE search_terms (
    tenant_id text NOT NULL,
    space     bigint NOT NULL,
    term      integer NOT NULL,
    in_blocks integer[] NOT NULL DEFAULT '{}',  -- how many postings its blocks have, by tier
    items     bytea NOT NULL,
    codes     bytea NOT NULL,
    PRIMARY KEY (space, term, tenant_id)
) WITH (fillfactor = 70, toast_tuple_target = 8160);
CALL protect_by_space('search_terms');

-- The older postings of a common term. Those that score highest are in the highest tier.
CREATE TABLE search_blocks (
    tenant_id text NOT NULL,
    space     bigint NOT NULL,
    term      integer NOT NULL,
    tier      integer NOT NULL,
    last_item integer NOT NULL,  -- no item of the block is higher, and all of the next block's are
    items     bytea NOT NULL,
    codes     bytea NOT NULL,
    PRIMARY KEY (space, term, tier, last_item, tenant_id)
);
CALL protect_by_space('search_blocks');
