CREATE TABLE members (id INTEGER PRIMARY KEY, email TEXT, plan TEXT, band TEXT, is_test INTEGER);
CREATE TABLE courts (court_id INTEGER PRIMARY KEY, surface TEXT, fee REAL);
CREATE TABLE coaches (coach_id INTEGER PRIMARY KEY, sport TEXT, salary INTEGER);
CREATE TABLE bookings (
    id INTEGER PRIMARY KEY, member_id INTEGER REFERENCES members, court_id INTEGER, coach_id INTEGER,
    led_by INTEGER, state TEXT, price REAL, stars INTEGER, day DATE, deleted_at DATE);
CREATE VIEW held_bookings AS SELECT id, price FROM bookings WHERE state = 'held';

WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 60)
INSERT INTO members SELECT i, 'member' || i || '@example.com', iif(i % 3, 'basic', 'full'),
    iif(i % 2, 'ochre', 'umber'), i % 10 = 0 FROM n;
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 12)
INSERT INTO courts SELECT 100 + i, iif(i % 2, 'clay', 'grass'), 8 + i * 1.25 FROM n;
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10)
INSERT INTO coaches SELECT 200 + i, iif(i % 2, 'tennis', 'padel'), 41730 + i * 1111 FROM n;
WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200)
INSERT INTO bookings SELECT i, i % 60 + 1, 101 + i % 12, 201 + i % 10, 201 + i % 7,
    CASE WHEN i % 20 = 1 THEN 'rained off' WHEN i % 4 THEN 'held' ELSE 'cancelled' END, i * 0.5,
    iif(i % 7, 1 + i % 5, 999), date('2025-06-01', '+' || i || ' days'),
    iif(i % 25, NULL, date('2025-06-02', '+' || i || ' days')) FROM n;
CREATE TABLE member_plans AS SELECT id AS member_id, plan AS level, plan = 'full' AS is_full FROM members;
