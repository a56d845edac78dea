// One chat. `useChat` talks to Backstay directly, with the user's token.
import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { useEffect, useRef, useState } from "react";

import { backstay, headers, messagesOf, unless, upload } from "./api.js";
import { Answer, Question, textOf } from "./Message.jsx";

export const AGENT = "chat-app";

const IDEAS = {
  "Run Python": "What is 1234 * 5678?",
  "Save a note": 'call notes__add {"body": {"text": "Buy milk"}}',
  "Read my notes": "call notes__list",
  "Write a long answer": "Count to 300",
};

const isUnfinished = (message) =>
  ["queued", "running", "waiting"].includes(message?.metadata?.status);

export function Chat({
  id,
  messages: stored,
  url,
  model,
  topUp,
  topUpLabel,
  report,
  entitle,
  refresh,
}) {
  const chat = useChat({
    id,
    messages: stored,
    transport: new DefaultChatTransport({
      api: `${url}/v1/chat`,
      headers,
      body: { agent: AGENT, model },
    }),
    sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    onFinish: () => refresh().catch(report),
    throttle: 40,
  });
  const { messages, status, error } = chat;
  const [isStopping, setIsStopping] = useState(false);
  const busy = status === "submitted" || status === "streaming" || isStopping;
  const last = messages.at(-1);

  /** A turn can end between reading the messages and resuming, and then nothing is streamed. */
  async function resume() {
    await chat.resumeStream();
    const latest = await messagesOf(id);
    chat.setMessages((now) => {
      const final = latest.find((each) => each.id === now.at(-1)?.id);
      return final && isUnfinished(now.at(-1)) && !isUnfinished(final) ? now.with(-1, final) : now;
    });
    await refresh();
  }

  /** `useChat` only hangs up, and a turn runs on without its listener. */
  async function stop() {
    setIsStopping(true);
    await backstay("POST", `/v1/chat/${encodeURIComponent(id)}/cancel`)
      .catch(unless(404))
      .catch(report);
    setIsStopping(false);
  }

  /** A broken stream has a turn to go back to, and so may a post whose answer was lost. */
  async function recover() {
    if (last.role === "assistant" && last.metadata?.status !== "failed") return resume();
    const wasRefused = error?.statusCode < 500;
    if (last.role === "user" && error && !wasRefused) return chat.sendMessage();
    await chat.regenerate();
  }

  useEffect(() => {
    if (isUnfinished(last)) resume().catch(report);
    return () => void chat.stop();
  }, []);

  const isAnswered = messages.length > 1;
  useEffect(() => {
    const title = isAnswered && [...(textOf(messages[0]) || "Files")].slice(0, 60).join("");
    if (title) entitle(title).catch(report);
  }, [isAnswered]);

  const topUpAnd = (next) => (
    <button
      className="primary"
      onClick={() =>
        topUp()
          .then((paid) => paid && next())
          .catch(report)
      }
    >
      {topUpLabel}
    </button>
  );

  return (
    <>
      <div className="scroller">
        <div className="messages" role="log" aria-busy={busy}>
          {messages.length === 0 && (
            <div className="ideas">
              <h1>What shall we try?</h1>
              {Object.entries(IDEAS).map(([label, text]) => (
                <button key={label} onClick={() => chat.sendMessage({ text })}>
                  <b>{label}</b> <span className="quiet">{text}</span>
                </button>
              ))}
            </div>
          )}
          {messages.map((message) =>
            message.role === "user" ? (
              <Question key={message.id} {...{ message, busy }} send={chat.sendMessage} />
            ) : (
              <Answer
                key={message.id}
                {...{ message, busy }}
                isLast={message === last}
                decide={chat.addToolApprovalResponse}
                regenerate={() => chat.regenerate({ messageId: message.id })}
                resume={() => resume().catch(report)}
                topUp={topUpAnd(resume)}
              />
            ),
          )}
          {error?.statusCode === 402 ? (
            <div role="alert" className="card">
              You are out of credit. {topUpAnd(recover)}
            </div>
          ) : (
            !busy &&
            (error || last?.role === "user") && (
              <div role="alert" className="card">
                {error ? explain(error) : "This message has no answer."}
                <button onClick={() => recover().catch(report)}>Try again</button>
              </div>
            )
          )}
        </div>
      </div>
      <Composer {...{ busy, stop, report }} send={chat.sendMessage} />
    </>
  );
}

/** A refusal's body becomes the error's message. An error within a stream is plain text. */
function explain(error) {
  try {
    return JSON.parse(error.message).errorText;
  } catch {
    return error.message;
  }
}

function Composer({ busy, send, stop, report }) {
  const [text, setText] = useState("");
  const [files, setFiles] = useState([]);
  const [uploads, setUploads] = useState(0);
  const picker = useRef();
  const ready = !busy && !uploads && (text.trim() || files.length > 0);

  function submit(event) {
    event.preventDefault();
    if (!ready) return;
    send({ text, files });
    setText("");
    setFiles([]);
  }

  function attach({ target }) {
    for (const file of target.files) {
      setUploads((count) => count + 1);
      upload(file)
        .then((part) => setFiles((files) => [...files, part]), report)
        .finally(() => setUploads((count) => count - 1));
    }
    target.value = "";
  }

  const sendOnEnter = (event) =>
    event.key === "Enter" && !event.shiftKey && !event.nativeEvent.isComposing && submit(event);

  return (
    <form className="composer" onSubmit={submit}>
      <textarea
        aria-label="Message"
        placeholder="Say something"
        rows={1}
        autoFocus
        value={text}
        onChange={(event) => setText(event.target.value)}
        onKeyDown={sendOnEnter}
      />
      <input ref={picker} type="file" multiple hidden onChange={attach} />
      <div className="tools">
        <button type="button" className="plain" onClick={() => picker.current.click()}>
          {uploads ? "Uploading…" : "Attach"}
        </button>
        {files.map((file, index) => (
          <button
            key={index}
            type="button"
            className="file"
            title="Remove"
            onClick={() => setFiles(files.toSpliced(index, 1))}
          >
            {file.filename} ×
          </button>
        ))}
        {busy ? (
          <button key="stop" type="button" className="primary" onClick={stop}>
            Stop
          </button>
        ) : (
          <button key="send" className="primary" disabled={!ready}>
            Send
          </button>
        )}
      </div>
    </form>
  );
}
