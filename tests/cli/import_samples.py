"""Small files in the formats that `backstay import` reads."""

import json
from base64 import b64encode

from tests.support.samples import PNG

JANUARY = 1704067200  # 2024-01-01T00:00:00Z


def node(parent, role, content, minute=None, *, name=None, recipient="all", **metadata):
    if not isinstance(content, dict):
        content = {"content_type": "text", "parts": [content]}
    message = {
        "author": {"role": role, "name": name, "metadata": {}},
        "create_time": None if minute is None else JANUARY + 60.0 * minute,
        "content": content,
        "recipient": recipient,
        "metadata": metadata,
    }
    return {"parent": parent, "message": message}


def conversation(id, current, **nodes):
    mapping = {"root": {"parent": None, "message": None}, **nodes}
    for key, each in mapping.items():
        each |= {"id": key, "children": [k for k, n in mapping.items() if n["parent"] == key]}
    return {
        "title": f"Chat {id}",
        "create_time": JANUARY,
        "update_time": None,
        "mapping": mapping,
        "current_node": current,
        "conversation_id": id,
    }


def chatgpt_conversation():
    """It has an older and a newer branch beside the shown one, and ends with an unanswered call."""
    photo = {"content_type": "image_asset_pointer", "asset_pointer": "file-service://file-Ab12"}
    upload = {"id": "file-Ab12", "name": "fjord.png", "mime_type": "image/png"}
    thoughts = {"content_type": "thoughts", "thoughts": [{"summary": "Look", "content": "Hm."}]}
    profile = {"content_type": "user_editable_context", "user_profile": "I am a sailor."}
    return conversation(
        "c1",
        "last_call",
        system=node("root", "system", "", is_visually_hidden_from_conversation=True),
        profile=node("system", "user", profile, is_visually_hidden_from_conversation=True),
        question=node(
            "profile",
            "user",
            {"content_type": "multimodal_text", "parts": [photo, "Where is this? 😀"]},
            1,
            attachments=[upload],
        ),
        older=node("question", "assistant", "Older answer", 2),
        thoughts=node("question", "assistant", thoughts, 3),
        recap=node("thoughts", "assistant", {"content_type": "reasoning_recap", "content": "2s"}),
        call=node(
            "recap", "assistant", {"content_type": "code", "text": "1+1"}, 4, recipient="python"
        ),
        result=node(
            "call", "tool", {"content_type": "execution_output", "text": "2"}, name="python"
        ),
        empty=node("result", "assistant", "", 5),
        answer=node(
            "empty", "assistant", "Norway.\ue200cite\ue202a1\ue201", 6, model_slug="gpt-4o"
        ),
        more=node("answer", "user", "More", 7),
        last_call=node("more", "assistant", '{"q": "fjords"}', 8, recipient="web.run"),
        newer=node("question", "assistant", "Newer answer", 9),
        newer_more=node("newer", "user", "Newer question", 10),
    )


def line(*texts, user="u1", **fields):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
    return {"user": user, "messages": messages, **fields}


def openai_line():
    """It uses one call's id twice, and has an empty message and an unanswered call."""
    image = {"url": f"data:image/png;base64,{b64encode(PNG).decode()}"}

    def calling(id, arguments):
        call = {"id": id, "type": "function", "function": {"name": "sky", "arguments": arguments}}
        return {"role": "assistant", "content": None, "tool_calls": [call]}

    question = [{"type": "text", "text": "Sky?"}, {"type": "image_url", "image_url": image}]
    return {
        "user": "u1",
        "title": "Weather",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": question, "created_at": JANUARY},
            calling("call_0", '{"city": "Oslo"}'),
            {"role": "tool", "tool_call_id": "call_0", "content": "clear"},
            calling("call_0", "not JSON"),
            {
                "role": "tool",
                "tool_call_id": "call_0",
                "content": [{"type": "text", "text": "wet"}],
            },
            {"role": "assistant", "content": ""},
            calling("call_1", "{}"),
        ],
    }


def lines(*chats):
    return "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in chats)
