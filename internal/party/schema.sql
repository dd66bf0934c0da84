-- Stores and apps. Neither is ever deleted, because orders name them.
CREATE TABLE parties (
    kind              TEXT    NOT NULL,
    id                TEXT    NOT NULL,
    name              TEXT    NOT NULL,
    push_url          TEXT    NOT NULL,
    receiver          TEXT    NOT NULL, -- '' follows push_url
    disabled          INTEGER NOT NULL,
    timezone          TEXT    NOT NULL, -- '' follows the hub
    phone             TEXT    NOT NULL,
    auto_accept       INTEGER NOT NULL,
    payment_check_url TEXT    NOT NULL,
    created_at        INTEGER NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT;

CREATE TABLE credentials (
    token_hash     BLOB    NOT NULL UNIQUE,
    kind           TEXT    NOT NULL,
    party          TEXT    NOT NULL,
    signing_secret TEXT    NOT NULL,
    ends_at        INTEGER NOT NULL, -- 0 until it is rotated
    FOREIGN KEY (kind, party) REFERENCES parties
) STRICT;
CREATE INDEX credentials_of_party ON credentials (kind, party);
