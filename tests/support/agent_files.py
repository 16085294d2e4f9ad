"""One small session, written the way that each agent stores it."""

import json
import sqlite3
from contextlib import closing

SESSION = "019e0000-1000-7000-8000-00000000000a"
OPENCODE_SESSION = "ses_parcel"
CWD = "/srv/parcel"
PATH = f"{CWD}/retry.py"
ASK = "Make the upload retry three times, with café-style patience."
REPLY = "I will loop over the attempts."
FOLLOW_UP = "Why not back off?"
ANSWER = "A back-off would be kinder to the server."
OLD, NEW = "    send()", "    for _ in range(3):\n        send()"
ORIGINAL = f"import net\n\ndef upload():\n{OLD}\n"
DIFF = "@@ -3,2 +3,3 @@\n def upload():\n-    send()\n+    for _ in range(3):\n+        send()\n"
TOOL_OUTPUT = "output that must stay behind"


def at(second):
    return f"2026-03-01T10:{second // 60:02}:{second % 60:02}.000Z"


def write_lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records).encode())
    return path


def write_document(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(json.dumps(document, indent=2, ensure_ascii=False).encode())
    return path


def typed(digest):
    return [turn.text for turn in digest.turns if turn.role == "human"]


class ClaudeLog:
    """Each record follows the one before it, unless it is given a `parentUuid`."""

    def __init__(self, start=0, **shared):
        self.records = []
        self._start = start
        self._last = None
        self._shared = {"sessionId": SESSION, "cwd": CWD, "gitBranch": "retries"} | shared

    def add(self, type, **fields):
        number = self._start + len(self.records)
        link = {"parentUuid": self._last, "type": type, "uuid": f"u{number}", "timestamp": at(number % 3600)}
        self.records.append(link | self._shared | fields)
        self._last = self.records[-1]["uuid"]
        return self._last

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block, id=None, output=10):
        usage = {"input_tokens": 60, "cache_creation_input_tokens": 30, "cache_read_input_tokens": 999}
        block = {"type": "text", "text": block} if isinstance(block, str) else block
        return self.add("assistant", message={"id": id, "content": [block], "usage": usage | {"output_tokens": output}})

    def tool(self, name, arguments, result=None, error=None, output=TOOL_OUTPUT):
        id = f"call{len(self.records)}"
        self.assistant({"type": "tool_use", "id": id, "name": name, "input": arguments})
        block = {"type": "tool_result", "tool_use_id": id, "content": error or output, "is_error": bool(error)}
        return self.user([block], toolUseResult=error or result)

    def write(self, path, content):
        return self.tool("Write", {"file_path": path, "content": content}, {"type": "create"})

    def save(self, folder, name=f"{SESSION}.jsonl"):
        return write_lines(folder / name, self.records)


def claude_log():
    log = ClaudeLog()
    log.user(ASK)
    log.assistant(REPLY)
    log.tool("Edit", {"file_path": f"{CWD}/absent.py", "old_string": "a", "new_string": "b"}, error=TOOL_OUTPUT)
    log.tool("Edit", {"file_path": PATH, "old_string": OLD, "new_string": NEW}, {"originalFile": ORIGINAL})
    log.user(FOLLOW_UP)
    log.assistant(ANSWER)
    return log


def claude_code(home):
    return claude_log().save(home / ".claude/projects/-srv-parcel")


def codex_header(id=SESSION, **fields):
    return {"type": "session_meta", "timestamp": at(0), "payload": {"id": id, "cwd": CWD, "source": "cli"} | fields}


def event(type, **fields):
    return {"type": "event_msg", "timestamp": at(1), "payload": {"type": type} | fields}


def response(type, **fields):
    return {"type": "response_item", "timestamp": at(1), "payload": {"type": type} | fields}


def codex_usage(total):
    last = {"input_tokens": 1089, "cached_input_tokens": 999, "output_tokens": 10}
    return event("token_count", info={"total_token_usage": {"total_tokens": total}, "last_token_usage": last})


def codex_path(home, id=SESSION, folder="sessions/2026/03/01"):
    return home / ".codex" / folder / f"rollout-2026-03-01T10-00-00-{id}.jsonl"


def codex_legacy(home):
    patch = f"*** Begin Patch\n*** Update File: {PATH}\n@@\n-{OLD}\n+    loop\n*** End Patch"
    changes = {PATH: {"type": "update", "unified_diff": DIFF}}
    records = [
        codex_header(),
        response("message", role="user", content=[{"type": "input_text", "text": "<environment_context>"}]),
        event("user_message", message=ASK),
        event("agent_message", message=REPLY),
        response("custom_tool_call", name="apply_patch", call_id="1", input=patch.replace("retry", "absent")),
        response("custom_tool_call_output", call_id="1", output=f"apply_patch verification failed: {TOOL_OUTPUT}"),
        response("custom_tool_call", name="apply_patch", call_id="2", input=patch),
        event("patch_apply_end", call_id="2", success=True, changes=changes),
        response("custom_tool_call_output", call_id="2", output="Success. Updated the following files:\nM retry.py"),
        event("user_message", message=FOLLOW_UP),
        event("agent_message", message=ANSWER),
        codex_usage(1099),
        codex_usage(1099),
    ]
    return write_lines(codex_path(home), records)


def codex_paginated(home):
    def item(type, text=None, **fields):
        return event("item_completed", item={"type": type, "content": [{"type": "Text", "text": text}]} | fields)

    records = [
        codex_header(history_mode="paginated"),
        item("UserMessage", ASK),
        item("AgentMessage", REPLY),
        response("custom_tool_call", name="exec", call_id="1", input="await tools.apply_patch(first)"),
        response("custom_tool_call_output", call_id="1", output=[{"text": "Script failed\n"}, {"text": TOOL_OUTPUT}]),
        response("custom_tool_call", name="exec", call_id="2", input="await tools.apply_patch(second)"),
        item("FileChange", id="exec-2", status="completed", changes={PATH: {"type": "update", "unified_diff": DIFF}}),
        response("custom_tool_call_output", call_id="2", output=[{"text": "Script completed\n"}]),
        item("UserMessage", FOLLOW_UP),
        item("AgentMessage", ANSWER),
        codex_usage(1099),
    ]
    return write_lines(codex_path(home), records)


def pi_records():
    def call(id, path):
        arguments = {"path": path, "edits": [{"oldText": OLD, "newText": NEW}]}
        return {"type": "toolCall", "id": id, "name": "edit", "arguments": arguments}

    numbered = "  ...\n 3 def upload():\n-4     send()\n+4     for _ in range(3):\n+5         send()"
    messages = [
        {"role": "user", "content": ASK},
        {"role": "assistant", "content": [{"type": "text", "text": REPLY}, call("1", "absent.py"), call("2", PATH)]},
        {"role": "toolResult", "toolCallId": "1", "isError": True, "content": TOOL_OUTPUT},
        {"role": "toolResult", "toolCallId": "2", "isError": False, "details": {"diff": numbered}},
        {"role": "user", "content": [{"type": "text", "text": FOLLOW_UP}]},
        {
            "role": "assistant",
            "content": ANSWER,
            "usage": {"input": 60, "cacheWrite": 30, "cacheRead": 9, "output": 10},
        },
    ]
    entries = [
        {"type": "message", "id": f"e{n}", "parentId": f"e{n - 1}" if n else None, "timestamp": at(n), "message": each}
        for n, each in enumerate(messages)
    ]
    return [{"type": "session", "version": 3, "id": SESSION, "cwd": CWD}, *entries]


def pi(home):
    return write_lines(home / f".pi/agent/sessions/--srv-parcel--/2026-03-01_{SESSION}.jsonl", pi_records())


GEMINI_HEADER = {"sessionId": SESSION, "projectHash": "0" * 64, "startTime": at(0)}


def gemini_messages():
    arguments = {"file_path": PATH, "old_string": OLD, "new_string": NEW}
    calls = [
        {"name": "replace", "args": arguments | {"file_path": "absent.py"}, "status": "error", "result": TOOL_OUTPUT},
        {"name": "replace", "args": arguments, "status": "success", "resultDisplay": {"fileDiff": DIFF}},
    ]
    messages = [
        {"type": "user", "content": [{"text": ASK}]},
        {"type": "gemini", "content": REPLY, "toolCalls": calls},
        {"type": "user", "content": FOLLOW_UP},
        {"type": "gemini", "content": ANSWER, "tokens": {"input": 1089, "cached": 999, "output": 6, "thoughts": 4}},
    ]
    return [{"id": f"m{n}", "timestamp": at(n)} | message for n, message in enumerate(messages)]


def gemini_path(home, suffix):
    project = home / ".gemini/tmp/parcel"
    project.mkdir(parents=True, exist_ok=True)
    (project / ".project_root").write_text(CWD)
    return project / f"chats/session-2026-03-01T10-00-{SESSION[:8]}{suffix}"


def gemini_log(home):
    return write_lines(gemini_path(home, ".jsonl"), [GEMINI_HEADER, *gemini_messages()])


def gemini_document(home):
    return write_document(gemini_path(home, ".json"), GEMINI_HEADER | {"messages": gemini_messages()})


def opencode_messages(ask=ASK, path=PATH):
    def edit(status, **state):
        arguments = {"filePath": path, "oldString": OLD, "newString": NEW}
        return {"type": "tool", "tool": "edit", "state": {"status": status, "input": arguments} | state}

    def text(text, **flags):
        return {"type": "text", "text": text} | flags

    tokens = {"input": 60, "output": 10, "cache": {"read": 999, "write": 30}}
    messages = [
        ("user", [text(ask), text(TOOL_OUTPUT, synthetic=True)]),
        ("assistant", [text(REPLY), edit("error", error=TOOL_OUTPUT), edit("completed", metadata={"diff": DIFF})]),
        ("user", [text(FOLLOW_UP)]),
        ("assistant", [text(ANSWER)]),
    ]
    return [
        ({"id": f"msg_{n}", "role": role, "time": {"created": 1_772_359_200_000 + n}, "tokens": tokens}, parts)
        for n, (role, parts) in enumerate(messages)
    ]


OPENCODE_INFO = {"id": OPENCODE_SESSION, "directory": CWD, "time": {"created": 1_772_359_200_000}}


def opencode_export(home, **info):
    messages = [{"info": message, "parts": parts} for message, parts in opencode_messages()]
    return write_document(home / "export.json", {"info": OPENCODE_INFO | info, "messages": messages})


def opencode_tree(home, ask=ASK):
    storage = home / ".local/share/opencode/storage"
    for message, parts in opencode_messages(ask):
        write_document(storage / f"message/{OPENCODE_SESSION}/{message['id']}.json", message)
        for n, part in enumerate(parts):
            write_document(storage / f"part/{message['id']}/prt_{n}.json", part)
    return write_document(storage / f"session/parcel/{OPENCODE_SESSION}.json", OPENCODE_INFO)


def opencode_database(home, version=1, id=OPENCODE_SESSION, parent=None, changed=1_772_359_260_000, **content):
    path = home / ".local/share/opencode/opencode.db"
    path.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(path)) as database, database:

        def insert(table, **row):
            database.execute(f"CREATE TABLE IF NOT EXISTS {table} ({', '.join(row)})")
            database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", list(row.values()))

        database.execute("PRAGMA journal_mode = WAL")
        insert("credential", value="a credential")
        insert("session" if version == 1 else "session_v2", id=id, parent_id=parent, directory=CWD, time_updated=1)
        for n, (message, parts) in enumerate(opencode_messages(**content)):
            row = {"id": f"{message.pop('id')}_{id}", "session_id": id, "time_created": n, "time_updated": changed}
            if version == 1:
                insert("message", **row, data=json.dumps(message))
                for place, part in enumerate(parts):
                    insert("part", id=f"prt_{place}", message_id=row["id"], data=json.dumps(part))
            else:
                role = message.pop("role")
                message |= {"text": parts[0]["text"]} if role == "user" else {"content": parts}
                insert(
                    "session_message", **row, type=role, seq=n, data=json.dumps(message).replace('"tool":', '"name":')
                )
    return path


def opencode_database_2(home):
    return opencode_database(home, version=2)


LOGS = [claude_code, codex_legacy, codex_paginated, pi, gemini_log]
DOCUMENTS = [gemini_document, opencode_export, opencode_tree]
DATABASES = [opencode_database, opencode_database_2]
