BEGIN TRANSACTION;
CREATE TABLE "_sqlite_migrations" (
   "id" INTEGER PRIMARY KEY,
   "migration_set" TEXT,
   "name" TEXT,
   "applied_at" TEXT
);
INSERT INTO "_sqlite_migrations" VALUES(1,'lsearch','first_tables','2027-01-07 07:49:52.853732+00:00');
CREATE TABLE borrowed_chrome (dir TEXT PRIMARY KEY);
INSERT INTO "borrowed_chrome" VALUES('@ROOT@/state/profiles/work');
CREATE TABLE cache (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    stored_at REAL NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (scope, key)
);
INSERT INTO "cache" VALUES(1,'(''work'', ''@ROOT@/state/profiles/work'')','["search", false, ["google", "duckduckgo", "bing", "brave"], 1, ["tide gauge", [], [], null, null, null]]',1799308193.852418,'{"engine": "google", "url": "https://www.google.com/search?q=tide+gauge", "title": "tide gauge - Google", "blocked": false, "results": [{"rank": 1, "title": "tide gauge, part 1", "url": "https://source1-42628849.test/notes/42628849-1", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_cb28a1741e"}, {"rank": 2, "title": "tide gauge, part 2", "url": "https://source2-42628849.test/notes/42628849-2", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_a88d3a87a9"}, {"rank": 3, "title": "tide gauge, part 3", "url": "https://source3-42628849.test/notes/42628849-3", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_8a241bf8f9"}, {"rank": 4, "title": "tide gauge, part 4", "url": "https://source4-42628849.test/notes/42628849-4", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_1ab72fe1f9"}, {"rank": 5, "title": "tide gauge, part 5", "url": "https://source5-42628849.test/notes/42628849-5", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_de2851d3f2"}, {"rank": 6, "title": "tide gauge, part 6", "url": "https://source6-42628849.test/notes/42628849-6", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_d87b94aaa9"}, {"rank": 7, "title": "tide gauge, part 7", "url": "https://source7-42628849.test/notes/42628849-7", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_62240bd5d0"}, {"rank": 8, "title": "tide gauge, part 8", "url": "https://source8-42628849.test/notes/42628849-8", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_bb17112948"}, {"rank": 9, "title": "tide gauge, part 9", "url": "https://source9-42628849.test/notes/42628849-9", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_2bb5847e76"}, {"rank": 10, "title": "tide gauge, part 10", "url": "https://source10-42628849.test/notes/42628849-10", "snippet": "What one season of records shows about tide gauge.", "opaque": false, "engine": "google", "result_id": "res_2b7bdc5b7d"}], "attempts": [], "warnings": [], "asked": ["https://www.google.com/search?q=tide+gauge"], "limit": 2, "has_more": true}');
INSERT INTO "cache" VALUES(3,'(''work'', ''@ROOT@/state/profiles/work'')','["search", false, ["google", "duckduckgo", "bing", "brave"], 1, ["harbour pilots", [], [], null, null, null]]',1799308195.9127545,'{"engine": "google", "url": "https://www.google.com/search?q=harbour+pilots", "title": "harbour pilots - Google", "blocked": false, "results": [{"rank": 1, "title": "harbour pilots, part 1", "url": "https://source1-77081ac9.test/notes/77081ac9-1", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_de594cced7"}, {"rank": 2, "title": "harbour pilots, part 2", "url": "https://source2-77081ac9.test/notes/77081ac9-2", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_a7bca10cd2"}, {"rank": 3, "title": "harbour pilots, part 3", "url": "https://source3-77081ac9.test/notes/77081ac9-3", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_516cb111fc"}, {"rank": 4, "title": "harbour pilots, part 4", "url": "https://source4-77081ac9.test/notes/77081ac9-4", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_b1a4638f1f"}, {"rank": 5, "title": "harbour pilots, part 5", "url": "https://source5-77081ac9.test/notes/77081ac9-5", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_9f0c54a920"}, {"rank": 6, "title": "harbour pilots, part 6", "url": "https://source6-77081ac9.test/notes/77081ac9-6", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_a7e2024596"}, {"rank": 7, "title": "harbour pilots, part 7", "url": "https://source7-77081ac9.test/notes/77081ac9-7", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_ca4d344041"}, {"rank": 8, "title": "harbour pilots, part 8", "url": "https://source8-77081ac9.test/notes/77081ac9-8", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_f256089ffc"}, {"rank": 9, "title": "harbour pilots, part 9", "url": "https://source9-77081ac9.test/notes/77081ac9-9", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_9517c6637d"}, {"rank": 10, "title": "harbour pilots, part 10", "url": "https://source10-77081ac9.test/notes/77081ac9-10", "snippet": "What one season of records shows about harbour pilots.", "opaque": false, "engine": "google", "result_id": "res_75970d5c06"}], "attempts": [], "warnings": [], "asked": ["https://www.google.com/search?q=harbour+pilots"], "limit": 2, "has_more": true}');
INSERT INTO "cache" VALUES(4,'(''work'', ''@ROOT@/state/profiles/work'')','["page", "https://source1-77081ac9.test/notes/77081ac9-1", "auto"]',1799308196.1679351,'{"page": {"url": "https://source1-77081ac9.test/notes/77081ac9-1", "title": "harbour pilots, part 1", "text": "These notes on harbour pilots, part 1 were gathered over one season at the harbour office. Each morning the keeper read the gauge on the north wall, wrote the height in a ledger, and compared it with the printed tables. Most days the two agreed to within a hand''s width.\n\nThe differences came with the weather. A steady wind from the west piled water against the coast, and a deep low raised the level further, so that the highest readings of the year fell on days when the tables promised nothing unusual. Calm, clear weeks had the opposite effect.\n\nBy autumn the ledger was long enough to be useful. Pilots began to ask for the morning figure before they brought a loaded ship over the bar, and the office agreed to post it by the door, together with the pressure, the wind and the time of the next high water.", "extractor": "trafilatura 2.4.0", "rendered": false, "description": null, "author": null, "published": null, "headings": [{"level": "h1", "text": "harbour pilots, part 1"}], "links": [], "warnings": []}, "requested_url": "https://source1-77081ac9.test/notes/77081ac9-1", "captured_at": "2027-01-07T07:49:56Z", "redirects": [], "visited": [["https://source1-77081ac9.test/notes/77081ac9-1", "page"]]}');
INSERT INTO "cache" VALUES(5,'(''work'', ''@ROOT@/state/profiles/work'')','["page", "https://source2-77081ac9.test/notes/77081ac9-2", "auto"]',1799308196.1829414,'{"page": {"url": "https://source2-77081ac9.test/notes/77081ac9-2", "title": "harbour pilots, part 2", "text": "These notes on harbour pilots, part 2 were gathered over one season at the harbour office. Each morning the keeper read the gauge on the north wall, wrote the height in a ledger, and compared it with the printed tables. Most days the two agreed to within a hand''s width.\n\nThe differences came with the weather. A steady wind from the west piled water against the coast, and a deep low raised the level further, so that the highest readings of the year fell on days when the tables promised nothing unusual. Calm, clear weeks had the opposite effect.\n\nBy autumn the ledger was long enough to be useful. Pilots began to ask for the morning figure before they brought a loaded ship over the bar, and the office agreed to post it by the door, together with the pressure, the wind and the time of the next high water.", "extractor": "trafilatura 2.4.0", "rendered": false, "description": null, "author": null, "published": null, "headings": [{"level": "h1", "text": "harbour pilots, part 2"}], "links": [], "warnings": []}, "requested_url": "https://source2-77081ac9.test/notes/77081ac9-2", "captured_at": "2027-01-07T07:49:56Z", "redirects": [], "visited": [["https://source2-77081ac9.test/notes/77081ac9-2", "page"]]}');
INSERT INTO "cache" VALUES(6,'(''work'', ''@ROOT@/state/profiles/work'')','["page", "https://notes.test/", "auto"]',1799308198.5333707,'{"page": {"url": "https://notes.test/", "title": "Caf\u00e9 notes \u6e80\u6f6e", "text": "These notes on second edition were gathered over one season at the harbour office. Each morning the keeper read the gauge on the north wall, wrote the height in a ledger, and compared it with the printed tables. Most days the two agreed to within a hand''s width.\n\nThe differences came with the weather. A steady wind from the west piled water against the coast, and a deep low raised the level further, so that the highest readings of the year fell on days when the tables promised nothing unusual. Calm, clear weeks had the opposite effect.\n\nBy autumn the ledger was long enough to be useful. Pilots began to ask for the morning figure before they brought a loaded ship over the bar, and the office agreed to post it by the door, together with the pressure, the wind and the time of the next high water.", "extractor": "trafilatura 2.4.0", "rendered": false, "description": null, "author": null, "published": null, "headings": [{"level": "h1", "text": "Caf\u00e9 notes \u6e80\u6f6e"}], "links": [], "warnings": []}, "requested_url": "https://notes.test/", "captured_at": "2027-01-07T07:49:58Z", "redirects": [], "visited": [["https://notes.test/", "page"]]}');
INSERT INTO "cache" VALUES(7,'(''work'', ''@ROOT@/state/profiles/work'')','["page", "https://stored.test/", "auto"]',1799308202.7304566,'{"page": {"url": "https://stored.test/", "title": "Notes from the harbour", "text": "These notes on stored were gathered over one season at the harbour office. Each morning the keeper read the gauge on the north wall, wrote the height in a ledger, and compared it with the printed tables. Most days the two agreed to within a hand''s width.\n\nThe differences came with the weather. A steady wind from the west piled water against the coast, and a deep low raised the level further, so that the highest readings of the year fell on days when the tables promised nothing unusual. Calm, clear weeks had the opposite effect.\n\nBy autumn the ledger was long enough to be useful. Pilots began to ask for the morning figure before they brought a loaded ship over the bar, and the office agreed to post it by the door, together with the pressure, the wind and the time of the next high water.", "extractor": "trafilatura 2.4.0", "rendered": false, "description": null, "author": null, "published": null, "headings": [{"level": "h1", "text": "Notes from the harbour"}], "links": [], "warnings": []}, "requested_url": "https://stored.test/", "captured_at": "2027-01-07T07:50:02Z", "redirects": [], "visited": [["https://stored.test/", "page"]]}');
CREATE TABLE job (
    -- Never used twice: it names the item in wiki records.
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    -- Jobs in one lane share a limit: a site, an engine or a tab.
    lane TEXT NOT NULL,
    request TEXT NOT NULL,
    -- Null for a job that a caller is waiting for.
    run_id TEXT REFERENCES run (id),
    line INTEGER,
    -- A held job waits for `resume`. An expanded one is a search whose results became jobs.
    state TEXT NOT NULL CHECK (state IN (
        'queued', 'held', 'expanded', 'new', 'changed', 'unchanged', 'blocked', 'failed', 'skipped', 'cancelled'
    )),
    -- Goes up when `resume` takes up a finished job.
    attempt INTEGER NOT NULL DEFAULT 1,
    crashes INTEGER NOT NULL DEFAULT 0,
    url TEXT,
    seq INTEGER,
    error TEXT
);
INSERT INTO "job" VALUES(2,'search','search google','{"query": "harbour pilots"}','run_20270107_b0bc358c',1,'expanded',1,0,'https://www.google.com/search?q=harbour+pilots',NULL,NULL);
INSERT INTO "job" VALUES(3,'read','site notes.test','{"url": "https://notes.test/", "named": true}','run_20270107_b0bc358c',2,'new',1,0,'https://notes.test/',2,NULL);
INSERT INTO "job" VALUES(4,'read','site gone.test','{"url": "https://gone.test/", "named": true}','run_20270107_b0bc358c',3,'failed',1,0,'https://gone.test/',3,'{"code": "http_error", "message": "https://gone.test/ answered HTTP 404. Check the address in Chrome.", "status": 404}');
INSERT INTO "job" VALUES(5,'read','site bank.test','{"url": "https://bank.test/", "named": true}','run_20270107_b0bc358c',4,'blocked',1,0,'https://bank.test/',1,'{"code": "site_blocked", "message": "A site rule blocks this page on bank.test. See the rules with `lsearch policy show`, and lift one with `lsearch policy remove SITE`."}');
INSERT INTO "job" VALUES(6,'read','site source1-77081ac9.test','{"url": "https://source1-77081ac9.test/notes/77081ac9-1", "engine": "google", "rank": 1, "query": "harbour pilots"}','run_20270107_b0bc358c',1,'new',1,0,'https://source1-77081ac9.test/notes/77081ac9-1',4,NULL);
INSERT INTO "job" VALUES(7,'read','site source2-77081ac9.test','{"url": "https://source2-77081ac9.test/notes/77081ac9-2", "engine": "google", "rank": 2, "query": "harbour pilots"}','run_20270107_b0bc358c',1,'new',1,0,'https://source2-77081ac9.test/notes/77081ac9-2',5,NULL);
INSERT INTO "job" VALUES(8,'read','site notes.test','{"url": "https://notes.test/", "named": true}','run_20270107_f5fc7b4c',1,'changed',1,0,'https://notes.test/',6,NULL);
INSERT INTO "job" VALUES(9,'read','site held.test','{"url": "https://held.test/", "named": true}','run_20270107_f5fc7b4c',2,'held',1,0,NULL,NULL,NULL);
INSERT INTO "job" VALUES(10,'read','site busy.test','{"url": "https://busy.test/", "named": true}','run_20270107_b924f189',1,'queued',1,0,NULL,NULL,NULL);
INSERT INTO "job" VALUES(11,'read','site stored.test','{"url": "https://stored.test/", "named": true}','run_20270107_b924f189',2,'new',1,0,'https://stored.test/',7,NULL);
INSERT INTO "job" VALUES(12,'read','site queued.test','{"url": "https://queued.test/0", "named": true}','run_20270107_b924f189',3,'queued',1,0,NULL,NULL,NULL);
INSERT INTO "job" VALUES(13,'read','site queued.test','{"url": "https://queued.test/1", "named": true}','run_20270107_b924f189',4,'queued',1,0,NULL,NULL,NULL);
INSERT INTO "job" VALUES(14,'read','site queued.test','{"url": "https://queued.test/2", "named": true}','run_20270107_b924f189',5,'queued',1,0,NULL,NULL,NULL);
INSERT INTO "job" VALUES(15,'read','site queued.test','{"url": "https://queued.test/3", "named": true}','run_20270107_b924f189',6,'queued',1,0,NULL,NULL,NULL);
CREATE TABLE kv (queue TEXT NOT NULL, key TEXT NOT NULL, value BLOB NOT NULL, PRIMARY KEY (queue, key));
CREATE TABLE line (
    run_id TEXT NOT NULL REFERENCES run (id),
    number INTEGER NOT NULL,
    kind TEXT NOT NULL,
    text TEXT NOT NULL
);
INSERT INTO "line" VALUES('run_20270107_b0bc358c',1,'query','harbour pilots');
INSERT INTO "line" VALUES('run_20270107_b0bc358c',2,'url','https://notes.test/');
INSERT INTO "line" VALUES('run_20270107_b0bc358c',3,'url','https://gone.test/');
INSERT INTO "line" VALUES('run_20270107_b0bc358c',4,'url','https://bank.test/');
INSERT INTO "line" VALUES('run_20270107_f5fc7b4c',1,'url','https://notes.test/');
INSERT INTO "line" VALUES('run_20270107_f5fc7b4c',2,'url','https://held.test/');
INSERT INTO "line" VALUES('run_20270107_b924f189',1,'url','https://busy.test/');
INSERT INTO "line" VALUES('run_20270107_b924f189',2,'url','https://stored.test/');
INSERT INTO "line" VALUES('run_20270107_b924f189',3,'url','https://queued.test/0');
INSERT INTO "line" VALUES('run_20270107_b924f189',4,'url','https://queued.test/1');
INSERT INTO "line" VALUES('run_20270107_b924f189',5,'url','https://queued.test/2');
INSERT INTO "line" VALUES('run_20270107_b924f189',6,'url','https://queued.test/3');
CREATE TABLE message (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    queue TEXT NOT NULL,
    lane TEXT NOT NULL,
    job_id INTEGER NOT NULL,
    data BLOB NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('ready', 'scheduled', 'reserved')),
    due REAL
);
INSERT INTO "message" VALUES(12,'batch','site queued.test',12,X'7B225F5F687565795F5F223A20226D657373616765222C202276616C7565223A207B226964223A202265336535653966362D633032312D346535652D393135372D393531363939663762663137222C20226E616D65223A20226C7365617263682E6A6F62222C202272657472696573223A20322C202272657472795F64656C6179223A20312C202261726773223A205B31325D2C20226B7761726773223A207B7D2C202272657472795F6261636B6F6666223A20337D7D','reserved',NULL);
INSERT INTO "message" VALUES(13,'batch','site queued.test',13,X'7B225F5F687565795F5F223A20226D657373616765222C202276616C7565223A207B226964223A202238383938343564632D366634362D343836312D383732642D383562343361323933346165222C20226E616D65223A20226C7365617263682E6A6F62222C202272657472696573223A20322C202272657472795F64656C6179223A20312C202261726773223A205B31335D2C20226B7761726773223A207B7D2C202272657472795F6261636B6F6666223A20337D7D','reserved',NULL);
INSERT INTO "message" VALUES(14,'batch','site queued.test',14,X'7B225F5F687565795F5F223A20226D657373616765222C202276616C7565223A207B226964223A202261303335336330662D616630372D343534632D626666342D653133633661313133653132222C20226E616D65223A20226C7365617263682E6A6F62222C202272657472696573223A20322C202272657472795F64656C6179223A20312C202261726773223A205B31345D2C20226B7761726773223A207B7D2C202272657472795F6261636B6F6666223A20337D7D','ready',NULL);
INSERT INTO "message" VALUES(15,'batch','site queued.test',15,X'7B225F5F687565795F5F223A20226D657373616765222C202276616C7565223A207B226964223A202232326534656262622D643230382D343838382D386361392D613239383538396637333935222C20226E616D65223A20226C7365617263682E6A6F62222C202272657472696573223A20322C202272657472795F64656C6179223A20312C202261726773223A205B31355D2C20226B7761726773223A207B7D2C202272657472795F6261636B6F6666223A20337D7D','ready',NULL);
INSERT INTO "message" VALUES(16,'batch','site busy.test',10,X'7B225F5F687565795F5F223A20226D657373616765222C202276616C7565223A207B226964223A202231323464346536342D633734352D343430322D626565372D636236333462393665386634222C20226E616D65223A20226C7365617263682E6A6F62222C2022657461223A207B225F5F687565795F5F223A20226461746574696D65222C202276616C7565223A2022323032372D30312D30375430373A35353A30322E363931323333227D2C202272657472696573223A20312C202272657472795F64656C6179223A203930302C202261726773223A205B31305D2C20226B7761726773223A207B7D2C202272657472795F6261636B6F6666223A20337D7D','scheduled',1799308502.6912329);
CREATE TABLE page_tab (
    id TEXT PRIMARY KEY,
    place TEXT NOT NULL,
    -- Opened by a page command, not by the user.
    own INTEGER NOT NULL DEFAULT 0,
    granted INTEGER NOT NULL DEFAULT 0,
    current INTEGER NOT NULL DEFAULT 0,
    -- The origin that it was last sent to, which may therefore be a local one.
    named TEXT
);
CREATE TABLE rest (
    scope TEXT NOT NULL,
    engine TEXT NOT NULL,
    since REAL NOT NULL,
    url TEXT NOT NULL,
    PRIMARY KEY (scope, engine)
);
CREATE TABLE result (id TEXT PRIMARY KEY, stored_at REAL NOT NULL, value TEXT NOT NULL);
INSERT INTO "result" VALUES('res_cb28a1741e',1799308193.8521795,'{"query": "tide gauge", "url": "https://source1-42628849.test/notes/42628849-1", "engine": "google", "rank": 1}');
INSERT INTO "result" VALUES('res_a88d3a87a9',1799308193.8521922,'{"query": "tide gauge", "url": "https://source2-42628849.test/notes/42628849-2", "engine": "google", "rank": 2}');
INSERT INTO "result" VALUES('res_8a241bf8f9',1799308193.8521991,'{"query": "tide gauge", "url": "https://source3-42628849.test/notes/42628849-3", "engine": "google", "rank": 3}');
INSERT INTO "result" VALUES('res_1ab72fe1f9',1799308193.8522053,'{"query": "tide gauge", "url": "https://source4-42628849.test/notes/42628849-4", "engine": "google", "rank": 4}');
INSERT INTO "result" VALUES('res_de2851d3f2',1799308193.8522108,'{"query": "tide gauge", "url": "https://source5-42628849.test/notes/42628849-5", "engine": "google", "rank": 5}');
INSERT INTO "result" VALUES('res_d87b94aaa9',1799308193.8522162,'{"query": "tide gauge", "url": "https://source6-42628849.test/notes/42628849-6", "engine": "google", "rank": 6}');
INSERT INTO "result" VALUES('res_62240bd5d0',1799308193.8522217,'{"query": "tide gauge", "url": "https://source7-42628849.test/notes/42628849-7", "engine": "google", "rank": 7}');
INSERT INTO "result" VALUES('res_bb17112948',1799308193.852227,'{"query": "tide gauge", "url": "https://source8-42628849.test/notes/42628849-8", "engine": "google", "rank": 8}');
INSERT INTO "result" VALUES('res_2bb5847e76',1799308193.8522327,'{"query": "tide gauge", "url": "https://source9-42628849.test/notes/42628849-9", "engine": "google", "rank": 9}');
INSERT INTO "result" VALUES('res_2b7bdc5b7d',1799308193.8522382,'{"query": "tide gauge", "url": "https://source10-42628849.test/notes/42628849-10", "engine": "google", "rank": 10}');
INSERT INTO "result" VALUES('res_de594cced7',1799308195.9125848,'{"query": "harbour pilots", "url": "https://source1-77081ac9.test/notes/77081ac9-1", "engine": "google", "rank": 1}');
INSERT INTO "result" VALUES('res_a7bca10cd2',1799308195.9125929,'{"query": "harbour pilots", "url": "https://source2-77081ac9.test/notes/77081ac9-2", "engine": "google", "rank": 2}');
INSERT INTO "result" VALUES('res_516cb111fc',1799308195.9125986,'{"query": "harbour pilots", "url": "https://source3-77081ac9.test/notes/77081ac9-3", "engine": "google", "rank": 3}');
INSERT INTO "result" VALUES('res_b1a4638f1f',1799308195.9126039,'{"query": "harbour pilots", "url": "https://source4-77081ac9.test/notes/77081ac9-4", "engine": "google", "rank": 4}');
INSERT INTO "result" VALUES('res_9f0c54a920',1799308195.9126098,'{"query": "harbour pilots", "url": "https://source5-77081ac9.test/notes/77081ac9-5", "engine": "google", "rank": 5}');
INSERT INTO "result" VALUES('res_a7e2024596',1799308195.9126155,'{"query": "harbour pilots", "url": "https://source6-77081ac9.test/notes/77081ac9-6", "engine": "google", "rank": 6}');
INSERT INTO "result" VALUES('res_ca4d344041',1799308195.912621,'{"query": "harbour pilots", "url": "https://source7-77081ac9.test/notes/77081ac9-7", "engine": "google", "rank": 7}');
INSERT INTO "result" VALUES('res_f256089ffc',1799308195.9126265,'{"query": "harbour pilots", "url": "https://source8-77081ac9.test/notes/77081ac9-8", "engine": "google", "rank": 8}');
INSERT INTO "result" VALUES('res_9517c6637d',1799308195.9126318,'{"query": "harbour pilots", "url": "https://source9-77081ac9.test/notes/77081ac9-9", "engine": "google", "rank": 9}');
INSERT INTO "result" VALUES('res_75970d5c06',1799308195.9126377,'{"query": "harbour pilots", "url": "https://source10-77081ac9.test/notes/77081ac9-10", "engine": "google", "rank": 10}');
CREATE TABLE run (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL CHECK (state IN ('running', 'paused', 'done', 'cancelled')),
    -- Why it stopped or is stopping, as JSON.
    halt TEXT,
    out TEXT NOT NULL,
    source TEXT NOT NULL,
    options TEXT NOT NULL,
    -- The browser that it was submitted for, whichever is chosen later.
    context TEXT NOT NULL,
    created_at REAL NOT NULL,
    resumed_at REAL NOT NULL,
    tabs_opened INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "run" VALUES('run_20270107_b0bc358c','done',NULL,'"@ROOT@/project/raw/lsearch"','{"name": "standard input", "sha256": "5a8bf1c9857ad170e85e2f117ed1f13438925974287d0a4cfb07ed4d939ab736", "lines": 4}','{"engine": "auto", "sites": [], "exclude_sites": [], "since": null, "language": null, "page": 1, "limit": 2, "connector": "search.local-browser", "render": "auto", "refresh": false}','{"profile": {"name": "work", "mode": "managed", "dir": "@ROOT@/state/profiles/work", "port": 9323, "browser_path": "@CHROME@", "instance": "ws://127.0.0.1:9323/devtools/browser/c57ed792-5939-41f5-af54-ddf8d1b55518 6AD521513822B8A03487751B40617BEE", "policy": {"block": ["bank.test", "mail.test/inbox"], "tabs": "own"}}, "may_launch": true, "timeout": 15, "env": {"LOCAL_SEARCH_ENGINE_INTERVAL": "0", "PATH": "/usr/bin:/bin"}, "run": null}',1799308194.7424362,1799308194.7424362,3);
INSERT INTO "run" VALUES('run_20270107_f5fc7b4c','paused','{"code": "worker_stopped", "message": "The worker stopped. Go on with `lsearch resume`."}','"@ROOT@/project/raw/lsearch"','{"name": "standard input", "sha256": "8399d4ab4aa4ffbdf11791e828f21894908ae9c12557add428a37a54d059249a", "lines": 2}','{"engine": "auto", "sites": [], "exclude_sites": [], "since": null, "language": null, "page": 1, "limit": 3, "connector": "search.local-browser", "render": "auto", "refresh": false}','{"profile": {"name": "work", "mode": "managed", "dir": "@ROOT@/state/profiles/work", "port": 9323, "browser_path": "@CHROME@", "instance": "ws://127.0.0.1:9323/devtools/browser/1628ce67-194d-4262-9a79-73e85cff87d7 ECEE6FACAE051D45D09289B0A3D07F7C", "policy": {"block": ["bank.test", "mail.test/inbox"], "tabs": "own"}}, "may_launch": true, "timeout": 15, "env": {"LOCAL_SEARCH_ENGINE_INTERVAL": "0", "PATH": "/usr/bin:/bin"}, "run": null}',1799308197.6179454,1799308197.6179454,2);
INSERT INTO "run" VALUES('run_20270107_b924f189','running',NULL,'"@ROOT@/project/raw/lsearch"','{"name": "standard input", "sha256": "5ab0d0a8850c793301003266038840b5c3804ec168ed4e9f0ecec98471018fc6", "lines": 6}','{"engine": "auto", "sites": [], "exclude_sites": [], "since": null, "language": null, "page": 1, "limit": 3, "connector": "search.local-browser", "render": "auto", "refresh": false}','{"profile": {"name": "work", "mode": "managed", "dir": "@ROOT@/state/profiles/work", "port": 9323, "browser_path": "@CHROME@", "instance": "ws://127.0.0.1:9323/devtools/browser/c6587296-475f-46d4-b985-2001d0dbf014 FD0B85186026F8A4258ED2BD11D68A86", "policy": {"block": ["bank.test", "mail.test/inbox"], "tabs": "own"}}, "may_launch": true, "timeout": 15, "env": {"LOCAL_SEARCH_ENGINE_INTERVAL": "0", "PATH": "/usr/bin:/bin"}, "run": null}',1799308201.2237001,1799308201.2237001,4);
CREATE TABLE tab (id TEXT PRIMARY KEY, place TEXT NOT NULL, run_id TEXT);
INSERT INTO "tab" VALUES('236FA475B8A0567226E5E5780823119F','(''managed'', ''@ROOT@/state/profiles/work'')','run_20270107_b924f189');
INSERT INTO "tab" VALUES('C842BF7C1A71D4CE34157E229C24D184','(''managed'', ''@ROOT@/state/profiles/work'')','run_20270107_b924f189');
INSERT INTO "tab" VALUES('98909800E4937265D1250AD98077BFE1','(''managed'', ''@ROOT@/state/profiles/work'')','run_20270107_b924f189');
INSERT INTO "tab" VALUES('AE40D75D160BB2BB913F56CCDC5A08CA','(''managed'', ''@ROOT@/state/profiles/work'')','run_20270107_b924f189');
CREATE UNIQUE INDEX "idx__sqlite_migrations_migration_set_name"
    ON "_sqlite_migrations" ("migration_set", "name");
CREATE INDEX job_by_run ON job (run_id, state);
CREATE INDEX line_by_run ON line (run_id);
CREATE INDEX message_by_lane ON message (queue, state, lane);
CREATE INDEX message_by_due ON message (queue, due) WHERE due IS NOT NULL;
CREATE INDEX cache_by_age ON cache (stored_at);
CREATE INDEX result_by_age ON result (stored_at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('job',15);
INSERT INTO "sqlite_sequence" VALUES('message',16);
COMMIT;
