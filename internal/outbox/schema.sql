-- Work that is still to do. A row is deleted when it is settled or given up.
CREATE TABLE messages (
    seq         INTEGER PRIMARY KEY,
    queue       TEXT    NOT NULL,
    order_id    TEXT    NOT NULL,
    id          TEXT    NOT NULL,
    type        TEXT    NOT NULL,
    body        TEXT    NOT NULL,
    created_at  INTEGER NOT NULL,
    since       INTEGER NOT NULL, -- its age counts from here
    max_deliver INTEGER NOT NULL,
    max_age     INTEGER NOT NULL, -- nanoseconds
    attempts    INTEGER NOT NULL DEFAULT 0,
    last_error  TEXT    NOT NULL DEFAULT ''
) STRICT;
