CREATE TABLE topics (id TEXT PRIMARY KEY, name TEXT);
CREATE TABLE rooms (id INTEGER PRIMARY KEY, wing TEXT COLLATE NOCASE, seats INTEGER, code TEXT, closed_on DATE);
CREATE TABLE talks (
    id INTEGER PRIMARY KEY, room_id INTEGER REFERENCES rooms, topic_id TEXT REFERENCES topics, kind TEXT,
    level TEXT, sold INTEGER, fee REAL, stars INTEGER, starts_at TIMESTAMP, booked_on TEXT, refund REAL,
    length TEXT, cost TEXT, channel TEXT, paid_ms INTEGER, sent TEXT);
CREATE TABLE leases (room_id INTEGER REFERENCES rooms, since DATE, until DATE);

CREATE TEMP TABLE n AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 240) SELECT i FROM n;
INSERT INTO topics SELECT 'top' || (1000 + i * 7), 'Tea ' || char(65 + i % 26) || 'rt ' || i FROM n WHERE i <= 120;
INSERT INTO rooms SELECT i, iif(i % 2, 'east', 'west'), 20 + i * 3, iif(i % 3, 'R' || i, 'R' || i || '  '), NULL
    FROM n WHERE i <= 30;
INSERT INTO talks SELECT i, iif(i % 40, i % 25 + 1, NULL), 'top' || (1007 + i % 120 * 7), iif(i % 3, 'lecture', 'workshop'),
    iif(i % 2, 'A', 'B'), i % 47, i * 1.25, iif(i % 4, i % 5 + 1, NULL),
    datetime('2024-01-01 09:17:00', (i * 7) || ' hours'), date('2023-10-01', i || ' days'), NULL,
    i * 3, printf('$%,d', i * 37), CASE i % 4 WHEN 0 THEN 'Web' WHEN 1 THEN 'post' ELSE 'web' END,
    1704067200000 + i * 86400000, strftime('%d/%m/%Y', date('2023-10-01', i || ' days')) FROM n;
INSERT INTO leases SELECT i, date('2023-01-01', i || ' days'), iif(i % 2, NULL, date('2024-02-01', i || ' days'))
    FROM n WHERE i <= 30;
ALTER TABLE rooms ADD COLUMN floor TEXT;
UPDATE rooms SET floor = id % 12;
