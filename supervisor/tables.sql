CREATE TABLE _folded (version INTEGER NOT NULL, seq INTEGER NOT NULL);

CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    name TEXT,
    adapter TEXT,
    status TEXT,
    exit_code INTEGER,
    started TEXT,
    ended TEXT,
    seconds REAL,
    user TEXT,
    host TEXT,
    directory TEXT,
    program TEXT,
    agent_version TEXT,
    verified INTEGER,
    prompts INTEGER,
    source TEXT,
    content TEXT,
    records INTEGER,
    updated TEXT,
    recording TEXT,
    seq INTEGER REFERENCES records (seq)
);
CREATE INDEX sessions_in_order ON sessions (seq);
CREATE INDEX sessions_by_name ON sessions (name);
CREATE INDEX sessions_running ON sessions (status) WHERE status = 'running';
CREATE INDEX sessions_by_recording ON sessions (recording) WHERE recording IS NOT NULL;

CREATE TABLE prompts (
    id TEXT PRIMARY KEY,
    session TEXT REFERENCES sessions (id),
    asked TEXT,
    at REAL,
    adapter TEXT,
    user TEXT,
    type TEXT,
    subject TEXT,
    summary TEXT,
    command TEXT,
    partial INTEGER,
    target TEXT,
    server TEXT,
    tool TEXT,
    tool_inferred INTEGER,
    risk TEXT,
    reasons TEXT,
    sensitive INTEGER,
    outcome TEXT,
    lasting INTEGER,
    decided_by TEXT,
    actor TEXT,
    rule TEXT,
    via TEXT,
    delivery TEXT,
    policy TEXT,
    policy_action TEXT,
    policy_rule TEXT,
    policy_reason TEXT,
    decided TEXT,
    seconds REAL,
    revision INTEGER,
    position INTEGER,
    seq INTEGER REFERENCES records (seq)
);
CREATE INDEX prompts_in_order ON prompts (seq);
CREATE INDEX prompts_by_session ON prompts (session, seq);

CREATE VIEW tool_calls AS
SELECT
    server,
    tool,
    max(tool_inferred) AS inferred,
    CASE WHEN max(risk = 'high') THEN 'high' WHEN max(risk = 'unknown') THEN 'unknown' ELSE 'low' END AS risk,
    count(*) AS calls,
    sum(outcome = 'allowed') AS allowed,
    sum(outcome = 'denied') AS denied,
    min(asked) AS first_seen,
    max(asked) AS last_seen
FROM prompts WHERE tool IS NOT NULL GROUP BY server, tool ORDER BY calls DESC, server, tool;

CREATE VIEW risk AS
SELECT
    risk,
    reasons,
    count(*) AS prompts,
    sum(outcome = 'allowed') AS allowed,
    sum(outcome = 'denied') AS denied,
    max(asked) AS last_seen
FROM prompts GROUP BY risk, reasons ORDER BY risk != 'high', risk = 'low', prompts DESC;
