-- A label store as format 1 wrote it. Every later release must read this.
PRAGMA application_id = 1466199911;
PRAGMA user_version = 1;
CREATE TABLE steps (id INTEGER PRIMARY KEY AUTOINCREMENT, taken_at TEXT NOT NULL);
CREATE TABLE snapshots (digest TEXT PRIMARY KEY, paths TEXT NOT NULL, record TEXT NOT NULL);
CREATE TABLE answers (id INTEGER PRIMARY KEY, step INTEGER, snapshot TEXT, subject INTEGER, object INTEGER, label TEXT);
CREATE TABLE new_labels (step INTEGER, task TEXT, name TEXT, description TEXT, personal INTEGER);
INSERT INTO steps VALUES (1, '2027-01-01 09:00:00');
INSERT INTO snapshots VALUES ('d1', '["orders.csv", "/data/orders.csv"]',
    '{"id": "orders.csv", "columns": [["SO-1"], ["Ann Lee"], ["Leeds"]], "headers": ["ref", "name", "city"]}');
INSERT INTO answers VALUES (1, 1, 'd1', 0, NULL, 'order_code'), (2, 1, 'd1', 1, 0, 'placed'), (3, 1, 'd1', 2, NULL, NULL);
INSERT INTO new_labels VALUES (1, 'types', 'order_code', 'Ours.', 1);
