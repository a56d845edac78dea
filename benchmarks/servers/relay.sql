CREATE TABLE accounts (
    user_id text PRIMARY KEY,
    balance bigint NOT NULL,
    held    bigint NOT NULL DEFAULT 0 CHECK (held <= balance)
);

CREATE TABLE sessions (
    id      text PRIMARY KEY,
    user_id text NOT NULL
);

CREATE TABLE turns (
    id         text PRIMARY KEY,  -- the idempotency key
    session_id text NOT NULL,
    status     text NOT NULL
);

CREATE TABLE messages (
    session_id text,
    position   bigint GENERATED ALWAYS AS IDENTITY,
    role       text NOT NULL,
    content    text NOT NULL,
    PRIMARY KEY (session_id, position)
);

CREATE TABLE deltas (
    turn_id  text,
    position bigint GENERATED ALWAYS AS IDENTITY,
    text     text NOT NULL,
    PRIMARY KEY (turn_id, position)
);

CREATE TABLE entries (
    turn_id text PRIMARY KEY,
    user_id text NOT NULL,
    amount  bigint NOT NULL
);
