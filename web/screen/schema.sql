CREATE TABLE screens (
    id         INTEGER PRIMARY KEY AUTOINCREMENT, -- never reused, so a repeated revocation cannot hit a newer screen
    token_hash BLOB    NOT NULL UNIQUE,
    store      TEXT    NOT NULL,
    kind       TEXT    NOT NULL,
    name       TEXT    NOT NULL,
    paired_at  INTEGER NOT NULL,
    last_seen  INTEGER NOT NULL
) STRICT;
CREATE INDEX screens_of_store ON screens (store, kind);

CREATE TABLE screen_invitations (
    link_hash BLOB    PRIMARY KEY,
    code_hash BLOB    NOT NULL UNIQUE,
    store     TEXT    NOT NULL,
    kind      TEXT    NOT NULL,
    name      TEXT    NOT NULL,
    ends_at   INTEGER NOT NULL
) STRICT, WITHOUT ROWID;

-- Cancellations and reprints, which stay on a store's kitchen screens until they are dismissed.
-- A dismissed one keeps its row, so that its event is known if it comes again. Both go after a week.
CREATE TABLE screen_notices (
    event      TEXT    PRIMARY KEY,
    store      TEXT    NOT NULL,
    order_id   TEXT    NOT NULL,
    created_at INTEGER NOT NULL,
    dismissed  INTEGER NOT NULL DEFAULT 0
) STRICT, WITHOUT ROWID;
CREATE INDEX screen_notices_open ON screen_notices (store) WHERE dismissed = 0;
CREATE INDEX screen_notices_by_age ON screen_notices (created_at);
