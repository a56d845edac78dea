-- The vectors of the search index's items, and the cells that divide each space's vectors by their
-- nearest centre. A search reads the cells that are nearest to the query, through a B-tree.
--
-- pgvector's own indexes cover a whole table, and filter after they have chosen the neighbours. In
-- one of those, other tenants' vectors would slow a search and crowd out its results.
--
-- Vectors have length 1, so `<#>` gives minus their cosine. The functions keep the search path that
-- `migrate` sets for this file, which has pgvector's schema, wherever the operator has put it.

CREATE TABLE search_cells (
    tenant_id  text NOT NULL,
    space      bigint NOT NULL,
    number     bigint GENERATED ALWAYS AS IDENTITY,
    model      text NOT NULL,  -- the identity of the model that made all of its vectors
    dimensions integer NOT NULL,
    centre     halfvec,        -- NULL in a model's first cell, until that is split
    PRIMARY KEY (number, tenant_id),
    FOREIGN KEY (space, tenant_id) REFERENCES search_spaces (number, tenant_id) ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
ALTER TABLE search_cells ALTER centre SET STORAGE EXTERNAL;
CREATE INDEX ON search_cells (space, model, tenant_id);
CALL protect_by_space('search_cells');

CREATE TABLE search_vectors (
    tenant_id    text NOT NULL,
    space        bigint NOT NULL,
    group_number bigint NOT NULL,
    cell         bigint NOT NULL,
    item         integer NOT NULL,
    embedding    halfvec NOT NULL,
    PRIMARY KEY (space, item, tenant_id),
    FOREIGN KEY (space, item, tenant_id) REFERENCES search_items (space, item, tenant_id)
        ON DELETE CASCADE,
    FOREIGN KEY (cell, tenant_id) REFERENCES search_cells (number, tenant_id) ON DELETE CASCADE
) WITH (toast_tuple_target = 8160);
ALTER TABLE search_vectors ALTER embedding SET STORAGE EXTERNAL;
CREATE INDEX search_vectors_by_cell ON search_vectors (cell, tenant_id);
CALL protect_by_space('search_vectors');

CREATE INDEX search_groups_hidden ON search_groups (space, tenant_id) WHERE NOT is_visible;

-- An empty cell's centre would be a trace of deleted text, and would claim that its model is in use.
CREATE FUNCTION drop_empty_cells() RETURNS trigger LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off AS $$
BEGIN
    DELETE FROM search_cells c
    WHERE number = ANY(ARRAY(SELECT DISTINCT cell FROM earlier))
    AND (SELECT true FROM search_vectors v WHERE v.cell = c.number LIMIT 1) IS NULL;
    RETURN NULL;
END $$;
CREATE TRIGGER after_delete AFTER DELETE ON search_vectors
    REFERENCING OLD TABLE AS earlier FOR EACH STATEMENT EXECUTE FUNCTION drop_empty_cells();
CREATE TRIGGER after_update AFTER UPDATE ON search_vectors
    REFERENCING OLD TABLE AS earlier FOR EACH STATEMENT EXECUTE FUNCTION drop_empty_cells();

-- Halves a cell along the direction in which its vectors differ most. Each then goes to whichever
-- centre of the space is nearest, which corrects choices that were made when there were fewer.
CREATE FUNCTION split_cell(whole search_cells) RETURNS void LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    items integer[]; embeddings halfvec[];
    direction halfvec; kept halfvec; parted halfvec; added bigint;
BEGIN
    SELECT array_agg(item ORDER BY item), array_agg(embedding ORDER BY item) INTO items, embeddings
    FROM search_vectors WHERE cell = whole.number;

    SELECT l2_normalize(embeddings[1] - avg(e)) INTO direction FROM unnest(embeddings) e;
    FOR round IN 1..4 LOOP
        SELECT avg(e) FILTER (WHERE half = 1), avg(e) FILTER (WHERE half = 2) INTO kept, parted
        FROM (SELECT e, ntile(2) OVER (ORDER BY e <#> direction) half FROM unnest(embeddings) e) _;
        direction := l2_normalize(kept - parted);
    END LOOP;

    UPDATE search_cells SET centre = l2_normalize(kept) WHERE number = whole.number;
    INSERT INTO search_cells (tenant_id, space, model, dimensions, centre)
    VALUES (whole.tenant_id, whole.space, whole.model, whole.dimensions, l2_normalize(parted))
    RETURNING number INTO added;

    -- A tie goes to the vector's own half, so that even copies of one vector are divided.
    WITH centres AS MATERIALIZED (
        SELECT number, centre FROM search_cells
        WHERE space = whole.space AND model = whole.model AND dimensions = whole.dimensions
    ), halves AS (
        SELECT item, e,
            CASE ntile(2) OVER (ORDER BY e <#> direction) WHEN 1 THEN whole.number ELSE added END own
        FROM unnest(items, embeddings) member (item, e)
    ), chosen AS MATERIALIZED (
        SELECT item, (SELECT number FROM centres ORDER BY centre <#> e, number <> own LIMIT 1) cell
        FROM halves
    )
    INSERT INTO search_vectors
    SELECT v.tenant_id, v.space, v.group_number, chosen.cell, v.item, v.embedding
    FROM chosen, LATERAL (
        SELECT * FROM search_vectors WHERE space = whole.space AND item = chosen.item OFFSET 0
    ) v
    WHERE chosen.cell <> whole.number
    ON CONFLICT (space, item, tenant_id) DO UPDATE SET cell = excluded.cell;

    DELETE FROM search_cells WHERE number = added
    AND NOT EXISTS (SELECT FROM search_vectors WHERE cell = added);
END $$;

-- Stores or replaces the vectors of those items that still exist, and returns how many do.
CREATE FUNCTION store_vectors(
    space_name text, made_by text, group_names text[], positions text[], written text[]
) RETURNS integer LANGUAGE plpgsql
SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off AS $$
DECLARE
    most_in_cell CONSTANT integer := 160;
    size integer := vector_dims(written[1]::halfvec);
    target bigint; grown bigint[]; crowded search_cells;
BEGIN
    SELECT number INTO target FROM search_spaces WHERE name = space_name FOR NO KEY UPDATE;

    WITH given AS MATERIALIZED (
        SELECT i.*, l2_normalize(each.embedding::halfvec) embedding
        FROM unnest(group_names, positions::integer[], written) each (name, place, embedding),
        LATERAL (
            SELECT group_number, item FROM search_items WHERE position = each.place
            AND group_number = (
                SELECT number FROM search_groups WHERE space = target AND name = each.name)
            OFFSET 0
        ) i
    ), centres AS MATERIALIZED (
        SELECT number, centre FROM search_cells
        WHERE space = target AND model = made_by AND dimensions = size
    ), first_cell AS (
        INSERT INTO search_cells (tenant_id, space, model, dimensions)
        SELECT current_tenant(), target, made_by, size
        WHERE EXISTS (SELECT FROM given) AND NOT EXISTS (SELECT FROM centres)
        RETURNING number
    ), stored AS (
        INSERT INTO search_vectors
        SELECT current_tenant(), target, group_number, coalesce(
            (SELECT number FROM centres ORDER BY centre <#> embedding LIMIT 1),
            (SELECT number FROM first_cell)
        ), item, embedding
        FROM given
        ON CONFLICT (space, item, tenant_id)
            DO UPDATE SET cell = excluded.cell, embedding = excluded.embedding
        RETURNING cell
    )
    SELECT ARRAY(SELECT cell FROM stored) INTO grown;

    FOR crowded IN
        SELECT * FROM search_cells c WHERE number = ANY(grown)
        AND (SELECT count(*) FROM search_vectors WHERE cell = c.number) > most_in_cell
    LOOP
        PERFORM split_cell(crowded);
    END LOOP;
    RETURN cardinality(grown);
END $$;

-- Returns up to `most` items from each space, with their cosines to `written`.
--
-- It compares `budget` vectors that are in scope, from the nearest cell outwards. So a small space
-- is searched exactly, and a filter never leaves a search short of results.
-- Each `IN` sits inside a comparison so that it is planned as one hash table, and never as a join.
CREATE FUNCTION nearest_vectors(
    wanted_labels bigint[], excluded text[], space_names text[],
    made_by text, written text, most integer
) RETURNS TABLE (space bigint, item integer, cosine float8) LANGUAGE plpgsql STABLE
SET search_path FROM CURRENT SET enable_seqscan = off SET enable_bitmapscan = off
SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    query halfvec := l2_normalize(written::halfvec);
    size integer := vector_dims(query);
    target record; budget integer; few integer; listed bigint[];
    has_labels boolean := wanted_labels <> '{}';
BEGIN
    FOR target IN SELECT number, items FROM search_spaces WHERE name = ANY(space_names) LOOP
        budget := greatest(4000, 20 * sqrt(target.items));

        -- With labels, the listed groups are those in scope. Without, they are those out of it.
        IF NOT has_labels THEN
            listed := ARRAY(
                SELECT number FROM search_groups WHERE space = target.number AND NOT is_visible
                UNION ALL
                SELECT number FROM search_groups WHERE space = target.number AND name = ANY(excluded)
            );
        ELSE
            listed := ARRAY(
                SELECT number FROM search_groups WHERE space = target.number
                AND is_visible AND labels @> wanted_labels AND name <> ALL(excluded)
            );
            -- Up to this many items, comparing them all reads less than finding them in the cells.
            few := sqrt(budget::float8 * target.items);
            IF few >= (
                SELECT count(*) FROM (
                    SELECT FROM search_items WHERE group_number = ANY(listed) LIMIT few + 1) _
            ) THEN
                RETURN QUERY
                SELECT i.space, i.item, -(v.embedding <#> query)
                FROM search_items i, LATERAL (
                    SELECT cell, embedding FROM search_vectors
                    WHERE space = i.space AND item = i.item OFFSET 0
                ) v
                WHERE i.group_number = ANY(listed) AND (v.cell IN (
                    SELECT number FROM search_cells
                    WHERE space = target.number AND model = made_by AND dimensions = size
                )) IS TRUE
                ORDER BY 3 DESC, 2 LIMIT most;
                CONTINUE;
            END IF;
        END IF;

        RETURN QUERY
        SELECT * FROM (
            SELECT v.* FROM (
                SELECT number FROM search_cells
                WHERE space = target.number AND model = made_by AND dimensions = size
                ORDER BY centre <#> query OFFSET 0
            ) c, LATERAL (
                SELECT space, item, -(embedding <#> query) FROM search_vectors WHERE cell = c.number
                AND (group_number IN (SELECT unnest(listed))) = has_labels OFFSET 0
            ) v
            LIMIT budget
        ) compared
        ORDER BY 3 DESC, 2 LIMIT most;
    END LOOP;
END $$;
