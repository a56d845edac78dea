-- A session is a transcript, an event log and a queue of turns. Whatever writes to any of them
-- holds the session's lock. A job is the claim on someone's attention that a turn or a direct
-- tool run has until it ends.
--
-- The lock order is session, job, account, model slots, rate limits. Always FOR NO KEY UPDATE:
-- foreign keys take share locks, with which FOR UPDATE deadlocks. References include the user,
-- because foreign keys bypass row security.

-- An agent's row says which of its versions is current, and keeps its models from being deleted.
CREATE TABLE agents (
    tenant_id   text NOT NULL,
    name        text NOT NULL,
    version     integer NOT NULL,
    model       text NOT NULL,
    title_model text,
    created_at  timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, name),
    CONSTRAINT agents_model FOREIGN KEY (tenant_id, model) REFERENCES models,
    CONSTRAINT agents_title_model FOREIGN KEY (tenant_id, title_model) REFERENCES models
);
CALL protect('agents');

CREATE TABLE agent_versions (
    tenant_id     text NOT NULL,
    name          text NOT NULL,
    version       integer NOT NULL,
    model         text NOT NULL,
    title_model   text,
    instructions  text,
    tools         text[] NOT NULL,
    max_steps     integer NOT NULL,
    output_schema json,
    approvals     json NOT NULL,
    connectors    text[] NOT NULL,
    delegates     text[] NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, name, version),
    FOREIGN KEY (tenant_id, name) REFERENCES agents ON DELETE CASCADE
);
CALL protect('agent_versions');

ALTER TABLE tenants ADD CONSTRAINT tenants_default_agent
    FOREIGN KEY (tenant_id, default_agent) REFERENCES agents;

-- A built-in tool has a row only once its tenant has changed it.
CREATE TABLE tools (
    tenant_id     text NOT NULL REFERENCES tenants,
    name          text NOT NULL,
    settings      json NOT NULL,
    sealed_secret bytea,  -- signs an http tool's requests
    created_at    timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, name)
);
CALL protect('tools');

CREATE TABLE sessions (
    tenant_id      text NOT NULL,
    user_id        text NOT NULL,
    id             text NOT NULL,
    external_id    text,
    forked_from    text,
    parent_session_id text,
    depth          integer NOT NULL DEFAULT 0,  -- of delegation
    title          text,
    title_words    text NOT NULL,  -- folded, for search
    metadata       json NOT NULL,
    model          text NOT NULL,
    -- A snapshot of the agent, which may change or go without affecting the session.
    agent          text,
    agent_version  integer,
    instructions   text,
    tools          text[] NOT NULL,
    max_steps      integer NOT NULL,
    output_schema  json,
    title_model    text,
    approvals      json NOT NULL,
    bindings       json NOT NULL,                 -- by connector
    delegates      text[] NOT NULL,
    approved_tools text[] NOT NULL DEFAULT '{}',  -- by the user, for the rest of the session
    title_sought   boolean NOT NULL DEFAULT false,
    queue          text[] NOT NULL DEFAULT '{}',  -- unfinished turns; only the first has a job
    version        bigint NOT NULL DEFAULT 0,     -- rises with each message, checkpoint and rewind
    rewound_at     bigint,                        -- the version that the last rewind made
    last_event_id  bigint NOT NULL DEFAULT 0,
    pruned_through bigint NOT NULL DEFAULT 0,     -- deltas up to this event id are gone
    seen_active_at timestamptz NOT NULL DEFAULT clock(),  -- by retention; turns leave it alone
    created_at     timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, id),
    UNIQUE (tenant_id, id, user_id),
    UNIQUE (tenant_id, external_id, user_id),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users
);
CREATE INDEX ON sessions (tenant_id, created_at, id);
CREATE INDEX ON sessions (tenant_id, user_id, created_at, id);
CREATE INDEX ON sessions (tenant_id, agent, created_at, id) WHERE agent IS NOT NULL;
CREATE INDEX ON sessions (tenant_id, parent_session_id) WHERE parent_session_id IS NOT NULL;
-- The condition keeps the planner from using it to find a session among all of its tenant's.
CREATE INDEX ON sessions (tenant_id, seen_active_at) WHERE seen_active_at IS NOT NULL;
-- Or the check of a reference may look for the session among all of its user's.
CREATE STATISTICS sessions_by_user (dependencies) ON tenant_id, user_id FROM sessions;
CALL protect('sessions', 'user_id');

CREATE TABLE turns (
    tenant_id   text NOT NULL,
    user_id     text NOT NULL,
    session_id  text NOT NULL,
    id          text NOT NULL,
    external_id text,
    status      text NOT NULL CHECK (
        status IN ('queued', 'running', 'waiting', 'completed', 'failed', 'cancelled')),
    state       json NOT NULL,  -- the whole turn: what callers see, and the engine's progress
    created_at  timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
        ON DELETE CASCADE
);
CREATE INDEX ON turns (tenant_id, session_id, created_at, id);
CREATE INDEX ON turns (session_id, status, created_at, id) WHERE status <> 'completed';
CREATE INDEX ON turns (session_id, external_id) WHERE external_id IS NOT NULL;
CALL protect('turns', 'user_id');

CREATE TABLE messages (
    tenant_id   text NOT NULL,
    user_id     text NOT NULL,
    session_id  text NOT NULL,
    position    bigint NOT NULL,  -- the session's version once it was added
    id          text NOT NULL,
    turn_id     text NOT NULL,
    role        text NOT NULL CHECK (role IN ('user', 'assistant', 'tool')),
    parts       json NOT NULL,
    status      text NOT NULL CHECK (status IN ('completed', 'cancelled')),
    model       text,
    origin      text,  -- who produced it, and who alone gets `opaque` back
    opaque      json,
    words       text NOT NULL,  -- folded, for search
    hidden      boolean NOT NULL DEFAULT false,  -- by a rewind
    external_id text,
    created_at  timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, session_id, position),
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
        ON DELETE CASCADE
);
CALL protect('messages', 'user_id');

-- A model is shown the newest summary in place of the messages up to `through`.
CREATE TABLE checkpoints (
    tenant_id  text NOT NULL,
    user_id    text NOT NULL,
    session_id text NOT NULL,
    position   bigint NOT NULL,
    through    bigint NOT NULL,
    turn_id    text NOT NULL,
    summary    json NOT NULL,
    hidden     boolean NOT NULL DEFAULT false,
    PRIMARY KEY (tenant_id, session_id, position),
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
        ON DELETE CASCADE
);
CALL protect('checkpoints', 'user_id');

CREATE TABLE events (
    tenant_id  text NOT NULL,
    user_id    text NOT NULL,
    session_id text NOT NULL,
    id         bigint NOT NULL,
    turn_id    text,
    type       text NOT NULL,
    body       json NOT NULL,  -- the event as sent, less its id
    created_at timestamptz NOT NULL DEFAULT clock(),
    PRIMARY KEY (tenant_id, session_id, id),
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
        ON DELETE CASCADE
);
CREATE INDEX ON events (created_at) WHERE type = 'message.delta';
CALL protect('events', 'user_id');

CREATE TABLE tool_runs (
    tenant_id  text NOT NULL,
    user_id    text NOT NULL,
    session_id text,
    turn_id    text,
    id         text NOT NULL,
    tool       text NOT NULL,
    status     text NOT NULL CHECK (status IN (
        'queued', 'running', 'waiting', 'succeeded', 'failed', 'denied', 'cancelled', 'unknown')),
    state      json NOT NULL,  -- the whole run, as for a turn
    created_at timestamptz NOT NULL,
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users,
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
        ON DELETE CASCADE
);
CREATE INDEX ON tool_runs (tenant_id, created_at, id);
CREATE INDEX ON tool_runs (tenant_id, user_id, created_at, id);
CREATE INDEX ON tool_runs (tenant_id, tool, created_at, id);
CREATE INDEX ON tool_runs (tenant_id, status, created_at, id) WHERE status <> 'succeeded';
CREATE INDEX ON tool_runs (session_id, created_at, id) WHERE session_id IS NOT NULL;
CREATE INDEX ON tool_runs (turn_id) WHERE turn_id IS NOT NULL;
CREATE STATISTICS tool_runs_by_session (dependencies) ON session_id, user_id FROM tool_runs;
CALL protect('tool_runs', 'user_id');

-- A response of the Open Responses protocol is a stretch of a turn's events. Only its start is
-- kept: the log says where it ended, and what it holds.
CREATE TABLE responses (
    tenant_id  text NOT NULL,
    user_id    text NOT NULL,
    session_id text NOT NULL,
    id         text NOT NULL,
    record     json NOT NULL,
    PRIMARY KEY (tenant_id, id),
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
        ON DELETE CASCADE
);
CREATE INDEX ON responses (tenant_id, session_id);
CALL protect('responses', 'user_id');

-- `due_at` means "someone must look at this by then": the time that the job became ready, its
-- next retry, the end of its lease or the end of its wait. A lost wake-up therefore costs only time.
CREATE TABLE jobs (
    tenant_id        text NOT NULL,
    user_id          text NOT NULL,
    session_id       text,           -- only a turn has one
    id               text NOT NULL,  -- of the turn or the run; for a title, made from the session's
    kind             text NOT NULL CHECK (kind IN ('turn', 'run', 'title')),
    epoch            integer NOT NULL DEFAULT 0,
    leased           boolean NOT NULL DEFAULT false,
    due_at           timestamptz NOT NULL DEFAULT clock(),
    cancel_requested boolean NOT NULL DEFAULT false,
    failures         integer NOT NULL DEFAULT 0,  -- in a row, with lost leases
    waiting_for      text,           -- why it is parked; cleared by whatever wakes it
    waiting_on       text,           -- whose credit, which run or which model
    wait_ends_at     timestamptz,
    in_line_for      text,           -- the model for which it has a row in model_slots
    PRIMARY KEY (tenant_id, id),
    UNIQUE (id),
    FOREIGN KEY (tenant_id, user_id) REFERENCES users,
    FOREIGN KEY (tenant_id, session_id, user_id) REFERENCES sessions (tenant_id, id, user_id)
);
CREATE INDEX ON jobs (due_at);
-- Without the tenant, or the planner uses it to find a job among all of its tenant's.
CREATE INDEX ON jobs (session_id);
CREATE INDEX ON jobs (tenant_id, waiting_on) WHERE waiting_on IS NOT NULL;
CREATE INDEX ON jobs (tenant_id, user_id) WHERE waiting_for IS NOT NULL;
CALL protect('jobs', 'user_id');

-- The line for a model with `max_concurrency`, whose first rows may call it. Every user's job
-- must see who is ahead, so a row says nothing of its user. The audit checks `job_id`, because a
-- foreign key would cost two statements at the end of every turn.
CREATE TABLE model_slots (
    tenant_id text NOT NULL,
    job_id    text NOT NULL,
    alias     text NOT NULL,
    place     bigint NOT NULL,
    PRIMARY KEY (tenant_id, job_id),
    UNIQUE (tenant_id, alias, place)
);
CALL protect('model_slots');

-- Each tenant's longest overdue jobs, so that one tenant's backlog cannot hide another's.
CREATE FUNCTION due_jobs(per_tenant integer) RETURNS TABLE (tenant_id text, id text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT tenant_id, id FROM (
        SELECT tenant_id, id, row_number() OVER (PARTITION BY tenant_id ORDER BY due_at) AS place
        FROM jobs WHERE due_at <= clock()
    ) due WHERE place <= per_tenant ORDER BY place
$$;

-- Extends those of a process's leases that are a third gone, and returns all that it still holds.
-- A locked row is skipped: its holder is writing, and one wait would starve every other lease.
CREATE FUNCTION renew_leases(epochs json, lease interval)
RETURNS TABLE (id text, cancel_requested boolean)
LANGUAGE sql SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    WITH held AS (
        SELECT j.id, j.epoch, j.cancel_requested
        FROM json_each_text(epochs) mine
        JOIN jobs j ON j.id = mine.key AND j.epoch = mine.value::integer AND j.leased
    ), ageing AS (
        SELECT j.id FROM jobs j JOIN held USING (id, epoch)
        WHERE j.leased AND j.due_at < clock() + lease * 2 / 3
        FOR NO KEY UPDATE OF j SKIP LOCKED
    ), renewed AS (
        UPDATE jobs j SET due_at = clock() + lease FROM ageing WHERE j.id = ageing.id
    )
    SELECT id, cancel_requested FROM held
$$;

-- A whole fenced transaction in one call, because every stream makes four of them a second.
CREATE FUNCTION store_deltas(
    tenant text, owner text, session text, turn text, lease_epoch integer, bodies text[]
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    last_id bigint;
BEGIN
    PERFORM enter(tenant, owner);
    SELECT last_event_id INTO last_id FROM sessions WHERE id = session FOR NO KEY UPDATE;
    PERFORM FROM jobs WHERE id = turn AND epoch = lease_epoch AND leased FOR NO KEY UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    INSERT INTO events (tenant_id, user_id, session_id, id, turn_id, type, body)
    SELECT tenant, owner, session, last_id + place, turn, 'message.delta', body::json
    FROM unnest(bodies) WITH ORDINALITY AS batch (body, place);
    UPDATE sessions SET last_event_id = last_id + cardinality(bodies) WHERE id = session;
    RETURN true;
END $$;

CREATE FUNCTION sessions_with_old_deltas(age interval, most integer)
RETURNS TABLE (tenant_id text, session_id text)
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = backstay, pg_temp AS $$
    SELECT DISTINCT tenant_id, session_id FROM events
    WHERE type = 'message.delta' AND created_at < clock() - age LIMIT most
$$;
