-- Inserts, an index, a join, grouping and pattern matching.
CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT, host INTEGER);
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 500000)
INSERT INTO users SELECT n, 'user' || (n * 7919 % 100003), n % 97 FROM numbers;
CREATE INDEX by_name ON users (name);
SELECT count(*) FROM users a JOIN users b USING (name) WHERE a.host < b.host;
SELECT host, count(DISTINCT name) FROM users WHERE name LIKE '%1%' GROUP BY host;
UPDATE users SET name = upper(name) WHERE id % 3 = 0;
