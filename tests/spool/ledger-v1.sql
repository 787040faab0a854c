-- A ledger as version 1 wrote it. Every later perfvet must read this: never edit it.
PRAGMA user_version = 1;
CREATE TABLE files (
	stamp INTEGER NOT NULL, path TEXT NOT NULL, origin TEXT NOT NULL,
	state INTEGER NOT NULL, archive_stamp INTEGER NOT NULL, complete INTEGER NOT NULL,
	starts INTEGER NOT NULL, crashes INTEGER NOT NULL, arrived_usec INTEGER NOT NULL,
	missing_usec INTEGER NOT NULL, unsorted TEXT,
	PRIMARY KEY (stamp, path)) WITHOUT ROWID;
CREATE INDEX files_by_origin ON files (origin, arrived_usec);
CREATE INDEX files_missing ON files (missing_usec) WHERE missing_usec > 0;
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, entries TEXT NOT NULL);
CREATE TABLE spools (path TEXT PRIMARY KEY, last_recording_usec INTEGER NOT NULL) WITHOUT ROWID;

INSERT INTO files VALUES
	(-2, '/spool/clean/web/perf.data', '/spool/web/perf.data', 2, 77, 1, 0, 0, 1000, 0, NULL),
	(3, '/spool/web/perf.data', '/spool/web/perf.data', 2, 0, 0, 0, 0, 2000, 0,
	 '[{"type":"summary","verdict":"bad"}]'),
	(4, '/spool/web-2/new.data', '/spool/web-2/new.data', 0, 0, 0, 1, 2, 3000, 0, NULL),
	(5, '/spool/web-2/again.data', '/spool/web-2/again.data', 1, 0, 1, 0, 0, 4000, 0, NULL),
	(6, '/spool/web-2/secret.data', '/spool/web-2/secret.data', 3, 0, 0, 0, 0, 5000, 0, NULL),
	(7, '/spool/notes.txt', '/spool/notes.txt', 4, 0, 0, 0, 0, 6000, 0, NULL),
	(8, '/spool/gone.data', '/spool/gone.data', 2, 0, 0, 0, 0, 7000, 9000, NULL);
INSERT INTO outbox VALUES (41, '[{"type":"summary","verdict":"bad"}]');
INSERT INTO spools VALUES ('/spool', 8000);
