CREATE TABLE incidents (
    id              INTEGER PRIMARY KEY AUTOINCREMENT, -- never given out twice, even after pruning
    cause           TEXT    NOT NULL,
    subject         TEXT    NOT NULL,
    store           TEXT    NOT NULL,
    detail          TEXT    NOT NULL,
    revision        INTEGER NOT NULL DEFAULT 1, -- rises with each change that is news
    affected        INTEGER NOT NULL DEFAULT 0, -- its orders that are not resolved
    opened_at       INTEGER NOT NULL,
    acknowledged_at INTEGER NOT NULL DEFAULT 0,
    acknowledged_by TEXT    NOT NULL DEFAULT '',
    cleared_at      INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX incidents_by_subject ON incidents (cause, subject);
CREATE INDEX incidents_by_clearing ON incidents (cleared_at);

CREATE TABLE incident_orders (
    incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
    order_id TEXT    NOT NULL,
    revision INTEGER NOT NULL, -- the incident's, when the order joined
    resolved INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (incident, order_id)
) STRICT, WITHOUT ROWID;
CREATE INDEX incident_orders_in_turn ON incident_orders (incident, resolved, revision);

-- What a channel last said of an incident. The row goes with the notice that it has cleared.
CREATE TABLE incidents_told (
    incident INTEGER NOT NULL REFERENCES incidents ON DELETE CASCADE,
    channel  TEXT    NOT NULL,
    revision INTEGER NOT NULL,
    times    INTEGER NOT NULL,
    told_at  INTEGER NOT NULL,
    PRIMARY KEY (incident, channel)
) STRICT, WITHOUT ROWID;

CREATE TABLE dead_letters (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    order_id    TEXT    NOT NULL,
    store       TEXT    NOT NULL,
    kind        TEXT    NOT NULL,
    reason      TEXT    NOT NULL,
    attempts    INTEGER NOT NULL,
    last_error  TEXT    NOT NULL,
    shown       TEXT    NOT NULL,
    created_at  INTEGER NOT NULL,
    subject     TEXT    NOT NULL, -- of its incident
    -- The message, for a replay.
    queue       TEXT    NOT NULL,
    message_id  TEXT    NOT NULL,
    type        TEXT    NOT NULL,
    body        TEXT    NOT NULL,
    message_at  INTEGER NOT NULL,
    max_deliver INTEGER NOT NULL,
    max_age     INTEGER NOT NULL, -- nanoseconds
    outcome     TEXT    NOT NULL DEFAULT '', -- replayed, dismissed or withdrawn
    closed_at   INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX dead_letters_by_closing ON dead_letters (closed_at);
CREATE INDEX dead_letters_open_by_order ON dead_letters (order_id, subject) WHERE closed_at = 0;
CREATE INDEX dead_letters_open_by_subject ON dead_letters (subject) WHERE closed_at = 0;
