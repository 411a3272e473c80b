-- In the order of enum store_query.

-- STORE_ADD_CHAIN
INSERT INTO chains (id, tenant, token_digest) VALUES (?, ?, ?);
-- STORE_ADD_EVENT
INSERT INTO events (chain, seq, body, hash) VALUES (?, ?, ?, ?);
-- STORE_DELETE_EVENTS
DELETE FROM events WHERE chain = ? AND seq <= ?;
-- STORE_GET_CHAIN
SELECT tenant, token_digest, sealed FROM chains WHERE id = ? AND sealed != 2;
-- STORE_GET_HEAD
SELECT seq, hash FROM events WHERE chain = ? ORDER BY seq DESC LIMIT 1;
-- STORE_LIST_EVENTS
SELECT seq, body, hash FROM events WHERE chain = ? AND seq > ? ORDER BY seq;
-- STORE_LIST_UNSEALED
SELECT id FROM chains WHERE NOT sealed;
-- STORE_LIST_CHAINS
SELECT id FROM chains UNION SELECT chain FROM events WHERE chain != 'daemon'
EXCEPT SELECT id FROM chains WHERE sealed = 2;

-- STORE_ADD_HOLD
INSERT INTO holds (kind, name, note, since) VALUES (?, ?, ?, ?)
ON CONFLICT (kind, name) DO UPDATE SET note = excluded.note WHERE excluded.note != '';
-- STORE_DELETE_HOLD
DELETE FROM holds WHERE kind = ? AND name = ?;
-- STORE_LIST_HOLDS
SELECT name, note, since FROM holds WHERE kind = ? ORDER BY rowid;

-- STORE_PUT_COPY
INSERT INTO copies (tenant, digest, bytes, expires) VALUES (?, ?, ?, ?)
ON CONFLICT (tenant, digest) DO UPDATE SET expires = max(expires, excluded.expires), withdrawn = 0;
-- STORE_GET_COPY
SELECT bytes, expires, withdrawn FROM copies WHERE tenant = ? AND digest = ?;
-- STORE_WITHDRAW_COPY
UPDATE copies SET withdrawn = 1 WHERE tenant = ? AND digest = ?;
-- STORE_DELETE_COPY
DELETE FROM copies WHERE tenant = ? AND digest = ?;
-- STORE_LIST_EXPIRED
SELECT tenant, digest FROM copies WHERE expires <= ? ORDER BY expires LIMIT ?;
-- STORE_SUM_COPIES
SELECT total(max(bytes, ?)) FROM copies WHERE tenant = ? AND expires > ?;
-- STORE_ADD_EXPORT
INSERT INTO exports (tenant, digest, chain, path, bytes, type, exported_at, fetches)
SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ifnull(max(fetches), 0)
FROM exports WHERE tenant = ?1 AND digest = ?2;
-- STORE_COUNT_FETCH
UPDATE exports SET fetches = fetches + 1 WHERE tenant = ? AND digest = ?;

-- STORE_LIST_TASKS_ON
SELECT task, body, NOT sealed
FROM ran_on JOIN events ON events.chain = ran_on.chain AND seq = 1
    JOIN chains ON chains.id = ran_on.chain
WHERE field = ? AND value = ? AND task > ? ORDER BY task;
-- STORE_COUNT_TASKS_ON
SELECT count(*) FROM ran_on WHERE field = ? AND value = ?;
-- STORE_LIST_EXPORTS_ON
SELECT id, chain, tenant, path, digest, exports.bytes, type, exported_at, fetches,
    CASE WHEN ifnull(expires, 0) <= ?4 THEN 'gone' WHEN withdrawn THEN 'withdrawn' ELSE 'held' END
FROM exports JOIN ran_on USING (chain) LEFT JOIN copies USING (tenant, digest)
WHERE field = ?1 AND value = ?2 AND id > ?3 ORDER BY id;
-- STORE_COUNT_HELD_ON
SELECT count(*) FROM exports JOIN ran_on USING (chain) JOIN copies USING (tenant, digest)
WHERE field = ? AND value = ? AND NOT withdrawn AND expires > ?;
-- STORE_WITHDRAW_ON
UPDATE copies SET withdrawn = 1 WHERE (tenant, digest) IN
    (SELECT tenant, digest FROM exports JOIN ran_on USING (chain) WHERE field = ? AND value = ?);

-- STORE_SEAL_CHAIN
UPDATE chains SET sealed = 1, ended = strftime('%Y-%m-%dT%H:%M:%fZ', 'now') WHERE id = ?;
-- STORE_PAGE_EVENTS
SELECT seq, body, hash, json_valid(body) FROM events WHERE chain = ? AND seq > ? ORDER BY seq;
-- STORE_GET_SHARE
SELECT bytes FROM shares WHERE tenant = ?;
-- STORE_LIST_SHARES
SELECT tenant, bytes FROM shares WHERE bytes > 0 ORDER BY bytes DESC;
-- STORE_LIST_ENDED
SELECT id FROM chains WHERE sealed = 1 AND tenant = ? AND ended < ? LIMIT ?;
-- STORE_REMOVE_CHAIN
UPDATE chains SET sealed = 2 WHERE id = ?;
-- STORE_COUNT_REMOVED
SELECT count(*) FROM chains WHERE sealed = 2;
-- STORE_SWEEP_EVENTS
DELETE FROM events WHERE rowid IN
    (SELECT events.rowid FROM chains CROSS JOIN events ON chain = id WHERE sealed = 2 LIMIT 500);
-- STORE_SWEEP_CHAINS
DELETE FROM chains WHERE sealed = 2 AND NOT EXISTS (SELECT 1 FROM events WHERE chain = id);
