-- The messages that were refused lately, so that a repeat makes no second dead letter or event.
CREATE TABLE intake_refusals (
    digest TEXT    PRIMARY KEY, -- of the subject, the message and the problem's code
    at     INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE INDEX intake_refusals_by_time ON intake_refusals (at);
