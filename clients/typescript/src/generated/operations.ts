// Generated from openapi.yaml by `make clients`. Do not edit.
import { type Pages, pages } from "../pages.js";
import { Stream } from "../streams.js";
import { type Options, type Transport, to } from "../transport.js";
import type * as types from "./types.js";

export class Operations {
  constructor(protected readonly transport: Transport) {}

  /** Open a session for a user. Repeating an `external_id` returns the existing session. */
  createSession(fields: types.NewSession = {}, options?: Options): Promise<types.Session> {
    return this.transport.call(to("POST", "/v1/sessions", [], options, fields, []));
  }

  /** List sessions. A user's token sees only its own. */
  listSessions(fields: { user?: string; agent?: string; external_id?: string; parent_session_id?: string; top_level?: boolean; pinned?: boolean; archived?: boolean; q?: string; order?: "created" | "last_active"; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.SessionPage> {
    return pages(this.transport, to("GET", "/v1/sessions", [], options, fields, ["user", "agent", "external_id", "parent_session_id", "top_level", "pinned", "archived", "q", "order", "limit", "cursor"]));
  }

  /** Read a session. `active_turn_id` names the turn that it is working on, if any. */
  getSession(id: string, options?: Options): Promise<types.Session> {
    return this.transport.call(to("GET", "/v1/sessions/{id}", [id], options));
  }

  /** Change a session's labels or settings. What the body leaves out stays as it is. */
  updateSession(id: string, fields: types.SessionChanges = {}, options?: Options): Promise<types.Session> {
    return this.transport.call(to("PATCH", "/v1/sessions/{id}", [id], options, fields, []));
  }

  /** Delete a session. Its turns are cancelled and settled first, and its ledger entries stay. */
  deleteSession(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/sessions/{id}", [id], options));
  }

  /** Switch a session's model. It applies from the next turn. `dry_run` only reports. */
  switchModel(id: string, fields: types.ModelChoice, options?: Options): Promise<types.SwitchReport> {
    return this.transport.call(to("PUT", "/v1/sessions/{id}/model", [id], options, fields, []));
  }

  /** Read the transcript. Following events from `event_cursor` misses and repeats nothing. */
  listMessages(id: string, fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.MessagePage> {
    return pages(this.transport, to("GET", "/v1/sessions/{id}/messages", [id], options, fields, ["limit", "cursor"]));
  }

  /** Add messages, with no model call and no charge. A repeated `external_id` adds nothing. While a turn is unfinished, the answer is 409. `wait` is how long to wait for it to end. */
  appendMessages(id: string, fields: types.NewMessages & { wait?: number }, options?: Options): Promise<types.AppendedMessages> {
    return this.transport.call(to("POST", "/v1/sessions/{id}/messages", [id], options, fields, ["wait"]));
  }

  /** Read a message. Its `parts` are text, reasoning, files, tool calls and their results. */
  getMessage(id: string, messageId: string, options?: Options): Promise<types.Message> {
    return this.transport.call(to("GET", "/v1/sessions/{id}/messages/{message_id}", [id, messageId], options));
  }

  /** Send a message. The turn runs to its end whether or not anyone is listening. */
  createTurn(id: string, fields: types.NewTurn & { wait?: number }, options?: Options): Promise<types.Turn> {
    return this.transport.call(to("POST", "/v1/sessions/{id}/turns", [id], options, fields, ["wait"]));
  }

  /** List a session's turns. Those that are still queued are among them. */
  listTurns(id: string, fields: { status?: "cancelled" | "completed" | "failed" | "queued" | "running" | "waiting"; external_id?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.TurnPage> {
    return pages(this.transport, to("GET", "/v1/sessions/{id}/turns", [id], options, fields, ["status", "external_id", "limit", "cursor"]));
  }

  /** Open a session and send its first message. If the turn is refused, no session is left. */
  createSessionAndTurn(fields: types.NewSessionAndTurn & { wait?: number }, options?: Options): Promise<types.Turn> {
    return this.transport.call(to("POST", "/v1/turns", [], options, fields, ["wait"]));
  }

  /** Send a message, and stream its turn's events. A repeat attaches to the same turn. */
  streamTurn(id: string, fields: types.NewTurn, options?: Options): Stream {
    return new Stream(this.transport, to("POST", "/v1/sessions/{id}/stream", [id], options, fields, []));
  }

  /** Stream a session's events. It closes once nothing runs, or the turn waits on a person. */
  streamEvents(id: string, fields: { after?: number } = {}, options?: Options): Stream {
    return new Stream(this.transport, to("GET", "/v1/sessions/{id}/stream", [id], options, fields, ["after"]));
  }

  /** Read a session's events by long poll. With `wait`, it answers as soon as there is one. */
  listEvents(id: string, fields: { after?: number; wait?: number; limit?: number } = {}, options?: Options): Promise<types.EventPage> {
    return this.transport.call(to("GET", "/v1/sessions/{id}/events", [id], options, fields, ["after", "wait", "limit"]));
  }

  /** Read a turn. With `wait`, it answers once the turn has ended or waits on a person. */
  getTurn(id: string, fields: { wait?: number } = {}, options?: Options): Promise<types.Turn> {
    return this.transport.call(to("GET", "/v1/turns/{id}", [id], options, fields, ["wait"]));
  }

  /** Read the body of a turn's last model request. It has no credentials, and no bytes of files. It is built again, and the answer is 409 if it would differ from what the provider was sent. */
  getTurnRequest(id: string, options?: Options): Promise<Record<string, unknown>> {
    return this.transport.call(to("GET", "/v1/turns/{id}/request", [id], options));
  }

  /** Cancel a turn, or retract a queued one. One that has ended stays as it is. */
  cancelTurn(id: string, fields: { wait?: number } = {}, options?: Options): Promise<types.Turn> {
    return this.transport.call(to("POST", "/v1/turns/{id}/cancel", [id], options, fields, ["wait"]));
  }

  /** List calls, with their usage and charge. What was sent and answered is not stored. */
  listCalls(fields: { user?: string; kind?: "chat" | "embedding" | "image" | "speech" | "transcription"; model?: string; status?: "cancelled" | "completed" | "failed" | "running"; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.CallPage> {
    return pages(this.transport, to("GET", "/v1/calls", [], options, fields, ["user", "kind", "model", "status", "limit", "cursor"]));
  }

  /** Read a call. Its id is in its answer's header `Backstay-Call`. */
  getCall(id: string, options?: Options): Promise<types.Call> {
    return this.transport.call(to("GET", "/v1/calls/{id}", [id], options));
  }

  /** Copy a session, up to and including message_id. By default, all of it. */
  forkSession(id: string, fields: types.Revision = {}, options?: Options): Promise<types.Session> {
    return this.transport.call(to("POST", "/v1/sessions/{id}/fork", [id], options, fields, []));
  }

  /** Remove message_id and all that follows it. By default, from the user's last message. Straight after a rewind, a further one needs `message_id` or `version`. */
  rewindSession(id: string, fields: types.Revision = {}, options?: Options): Promise<types.Session> {
    return this.transport.call(to("POST", "/v1/sessions/{id}/rewind", [id], options, fields, []));
  }

  /** Answer a message again. It is the user's at or before `message_id`; what followed goes. */
  retryTurn(id: string, fields: types.Retry & { wait?: number } = {}, options?: Options): Promise<types.Turn> {
    return this.transport.call(to("POST", "/v1/sessions/{id}/retry", [id], options, fields, ["wait"]));
  }

  /** Summarise history for the model. It covers all before a message of the user's. That is the one at or before `message_id`, and by default the last. */
  compactSession(id: string, fields: types.Revision & { wait?: number } = {}, options?: Options): Promise<types.Turn> {
    return this.transport.call(to("POST", "/v1/sessions/{id}/compact", [id], options, fields, ["wait"]));
  }

  /** List the edits or answers at a message's place, oldest first. The shown one is `selected`. */
  listMessageVersions(id: string, messageId: string, fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.MessageVersionPage> {
    return pages(this.transport, to("GET", "/v1/sessions/{id}/messages/{message_id}/versions", [id, messageId], options, fields, ["limit", "cursor"]));
  }

  /** Return to a version of a message, with what followed it. The present one becomes hidden. */
  selectMessageVersion(id: string, messageId: string, fields: types.Selection = {}, options?: Options): Promise<types.Session> {
    return this.transport.call(to("POST", "/v1/sessions/{id}/messages/{message_id}/select", [id, messageId], options, fields, []));
  }

  /** Import sessions with their messages. No model is called, and nothing is charged. */
  importSessions(fields: types.SessionImport, options?: Options): Promise<types.SessionImportResultPage> {
    return this.transport.call(to("POST", "/v1/imports/sessions", [], options, fields, []));
  }

  /** Declare the files that imported messages name. Send the bytes of each `pending` one. */
  importFiles(fields: types.FileImport, options?: Options): Promise<types.FilePage> {
    return this.transport.call(to("POST", "/v1/imports/files", [], options, fields, []));
  }

  /** Import memories with their dates. A name that the user already has is left as it is. */
  importMemories(fields: types.MemoryImport, options?: Options): Promise<types.MemoryImportResultPage> {
    return this.transport.call(to("POST", "/v1/imports/memories", [], options, fields, []));
  }

  /** Schedule a message. Each time makes one turn, in its session or a new one of its agent. */
  createSchedule(fields: types.NewSchedule, options?: Options): Promise<types.Schedule> {
    return this.transport.call(to("POST", "/v1/schedules", [], options, fields, []));
  }

  /** List the schedules. One whose only time has passed is among them, with no `next_run_at`. */
  listSchedules(fields: { user?: string; enabled?: boolean; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.SchedulePage> {
    return pages(this.transport, to("GET", "/v1/schedules", [], options, fields, ["user", "enabled", "limit", "cursor"]));
  }

  /** Read a schedule. If it has switched itself off, `disabled_reason` says why. */
  getSchedule(id: string, options?: Options): Promise<types.Schedule> {
    return this.transport.call(to("GET", "/v1/schedules/{id}", [id], options));
  }

  /** Switch a schedule on or off. It starts afresh, and makes up for no time that it missed. */
  updateSchedule(id: string, fields: types.ScheduleChanges, options?: Options): Promise<types.Schedule> {
    return this.transport.call(to("PATCH", "/v1/schedules/{id}", [id], options, fields, []));
  }

  /** Delete a schedule. Its sessions and turns stay, and one that is running goes on. */
  deleteSchedule(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/schedules/{id}", [id], options));
  }

  /** List a schedule's turns. A time that was skipped or refused has none. */
  listScheduleTurns(id: string, fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.TurnPage> {
    return pages(this.transport, to("GET", "/v1/schedules/{id}/turns", [id], options, fields, ["limit", "cursor"]));
  }

  /** Declare a file. Send its bytes as `upload` says, within an hour, and it becomes `ready`. */
  createFile(fields: types.NewFile, options?: Options): Promise<types.File> {
    return this.transport.call(to("POST", "/v1/files", [], options, fields, []));
  }

  /** List files. Each one that is `ready` has a fresh `download_url`. */
  listFiles(fields: { user?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.FilePage> {
    return pages(this.transport, to("GET", "/v1/files", [], options, fields, ["user", "limit", "cursor"]));
  }

  /** Read a file. Once it is `ready`, each answer has a `download_url` good for 15 minutes. */
  getFile(id: string, options?: Options): Promise<types.File> {
    return this.transport.call(to("GET", "/v1/files/{id}", [id], options));
  }

  /** Delete a file and its bytes. Messages that name it stay. */
  deleteFile(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/files/{id}", [id], options));
  }

  /** Create a collection. If its owner has one with this `external_id`, that one is returned. */
  createCollection(fields: types.NewCollection, options?: Options): Promise<types.Collection> {
    return this.transport.call(to("POST", "/v1/collections", [], options, fields, []));
  }

  /** List collections. A user's are their own and their team's. */
  listCollections(fields: { user?: string; external_id?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.CollectionPage> {
    return pages(this.transport, to("GET", "/v1/collections", [], options, fields, ["user", "external_id", "limit", "cursor"]));
  }

  /** Read a collection. `passages` counts those that a search can find. */
  getCollection(id: string, options?: Options): Promise<types.Collection> {
    return this.transport.call(to("GET", "/v1/collections/{id}", [id], options));
  }

  /** Change a collection. With a new `embedding_model`, its documents are embedded again. */
  updateCollection(id: string, fields: types.CollectionChanges = {}, options?: Options): Promise<types.Collection> {
    return this.transport.call(to("PATCH", "/v1/collections/{id}", [id], options, fields, []));
  }

  /** Delete a collection and its documents. Their files stay. */
  deleteCollection(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/collections/{id}", [id], options));
  }

  /** Embed again each document that lacks the vectors of the model that the alias now names. That is charged as it was the first time. A document's `progress` shows how far it has come. */
  embedCollection(id: string, options?: Options): Promise<types.Collection> {
    return this.transport.call(to("POST", "/v1/collections/{id}/embed", [id], options));
  }

  /** Find passages, best first. With a secret key and no `user`, any cost is the tenant's. A search is a read, so it ignores `Idempotency-Key`, and a repeat embeds its query again. */
  searchCollection(id: string, fields: types.NewSearch, options?: Options): Promise<types.SearchResults> {
    return this.transport.call(to("POST", "/v1/collections/{id}/search", [id], options, fields, []));
  }

  /** Add a document. It replaces any that has its `external_id`, and takes that one's id. */
  addDocument(id: string, fields: types.NewDocument & { wait?: number } = {}, options?: Options): Promise<types.Document> {
    return this.transport.call(to("POST", "/v1/collections/{id}/documents", [id], options, fields, ["wait"]));
  }

  /** List a collection's documents. Those that are queued or have failed are among them. */
  listDocuments(id: string, fields: { status?: "failed" | "queued" | "ready"; external_id?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.DocumentPage> {
    return pages(this.transport, to("GET", "/v1/collections/{id}/documents", [id], options, fields, ["status", "external_id", "limit", "cursor"]));
  }

  /** Read a document. `progress` says how far a queued one has got. */
  getDocument(id: string, fields: { wait?: number } = {}, options?: Options): Promise<types.Document> {
    return this.transport.call(to("GET", "/v1/documents/{id}", [id], options, fields, ["wait"]));
  }

  /** Change a document's title or metadata. Nothing is read or charged again. */
  updateDocument(id: string, fields: types.DocumentChanges = {}, options?: Options): Promise<types.Document> {
    return this.transport.call(to("PATCH", "/v1/documents/{id}", [id], options, fields, []));
  }

  /** Delete a document, and stop any work on it. Its file stays. */
  deleteDocument(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/documents/{id}", [id], options));
  }

  /** List the passages that a search can find, in reading order. `page` is the document's own. */
  listPassages(id: string, fields: { page?: number; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.DocumentPassagePage> {
    return pages(this.transport, to("GET", "/v1/documents/{id}/passages", [id], options, fields, ["page", "limit", "cursor"]));
  }

  /** Read the file of the version that a search finds, with a download_url. A user gets one of the tenant's documents only if its collection `shares_cited_files`, and an answer in their session `session_id` cites it. */
  getDocumentFile(id: string, fields: { session_id?: string } = {}, options?: Options): Promise<types.File> {
    return this.transport.call(to("GET", "/v1/documents/{id}/file", [id], options, fields, ["session_id"]));
  }

  /** List a user's memories. With `q`, those that match it, best first. */
  listMemories(user: string, fields: { q?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.MemoryPage> {
    return pages(this.transport, to("GET", "/v1/users/{user}/memories", [user], options, fields, ["q", "limit", "cursor"]));
  }

  /** Read a memory. A model or the user may have written it, so treat it as their text. */
  getMemory(user: string, name: string, options?: Options): Promise<types.Memory> {
    return this.transport.call(to("GET", "/v1/users/{user}/memories/{name}", [user, name], options));
  }

  /** Create or replace a memory. `recall` finds it at once, and new sessions have it indexed. */
  putMemory(user: string, name: string, fields: types.MemorySettings, options?: Options): Promise<types.Memory> {
    return this.transport.call(to("PUT", "/v1/users/{user}/memories/{name}", [user, name], options, fields, []));
  }

  /** Delete a memory. Sessions that have already seen it keep what they saw. */
  deleteMemory(user: string, name: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/users/{user}/memories/{name}", [user, name], options));
  }

  /** Create or replace a tool. A new `http` tool's `secret` is shown in this answer only. */
  putTool(name: string, fields: types.ToolSettings = {}, options?: Options): Promise<types.Tool> {
    return this.transport.call(to("PUT", "/v1/tools/{name}", [name], options, fields, []));
  }

  /** Read a tool. An `http` tool's `secret` is not shown again. */
  getTool(name: string, options?: Options): Promise<types.Tool> {
    return this.transport.call(to("GET", "/v1/tools/{name}", [name], options));
  }

  /** Delete a tool, which sessions then stop offering. A built-in one returns to its defaults. */
  deleteTool(name: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/tools/{name}", [name], options));
  }

  /** List the tools. A connector's are listed with their connector. */
  listTools(fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.ToolPage> {
    return pages(this.transport, to("GET", "/v1/tools", [], options, fields, ["limit", "cursor"]));
  }

  /** Run a tool with no model involved. A user's token needs the tool to be `user_callable`. */
  createToolRun(fields: types.NewToolRun & { wait?: number }, options?: Options): Promise<types.ToolRun> {
    return this.transport.call(to("POST", "/v1/tool-runs", [], options, fields, ["wait"]));
  }

  /** List tool runs. With `status=waiting`, it finds those that need an approval or a result. */
  listToolRuns(fields: { user?: string; session_id?: string; turn_id?: string; tool?: string; status?: "cancelled" | "denied" | "failed" | "queued" | "running" | "succeeded" | "unknown" | "waiting"; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.ToolRunPage> {
    return pages(this.transport, to("GET", "/v1/tool-runs", [], options, fields, ["user", "session_id", "turn_id", "tool", "status", "limit", "cursor"]));
  }

  /** Read a tool run. With `wait`, it answers once the run has ended or waits on a person. */
  getToolRun(id: string, fields: { wait?: number } = {}, options?: Options): Promise<types.ToolRun> {
    return this.transport.call(to("GET", "/v1/tool-runs/{id}", [id], options, fields, ["wait"]));
  }

  /** Approve a tool run. For `ask_user`, `remember` approves its tool for the whole session. */
  approveToolRun(id: string, fields: types.Decision & { wait?: number } = {}, options?: Options): Promise<types.ToolRun> {
    return this.transport.call(to("POST", "/v1/tool-runs/{id}/approve", [id], options, fields, ["wait"]));
  }

  /** Deny a run that is waiting for approval. The model is told `reason`, and goes on. */
  denyToolRun(id: string, fields: types.Decision & { wait?: number } = {}, options?: Options): Promise<types.ToolRun> {
    return this.transport.call(to("POST", "/v1/tool-runs/{id}/deny", [id], options, fields, ["wait"]));
  }

  /** Give a client tool's result. The turn that waited for it goes on. */
  giveToolResult(id: string, fields: types.ClientResult & { wait?: number }, options?: Options): Promise<types.ToolRun> {
    return this.transport.call(to("POST", "/v1/tool-runs/{id}/result", [id], options, fields, ["wait"]));
  }

  /** Cancel a tool run. One that is running within a turn answers 409: cancel the turn. One that has ended stays as it is. */
  cancelToolRun(id: string, fields: { wait?: number } = {}, options?: Options): Promise<types.ToolRun> {
    return this.transport.call(to("POST", "/v1/tool-runs/{id}/cancel", [id], options, fields, ["wait"]));
  }

  /** Choose the search service. Then add `web_search` to an agent's `tools`. */
  putWebSearch(fields: types.WebSearchSettings, options?: Options): Promise<types.WebSearch> {
    return this.transport.call(to("PUT", "/v1/web-search", [], options, fields, []));
  }

  /** Read the search service's settings. Its key is never shown. */
  getWebSearch(options?: Options): Promise<types.WebSearch> {
    return this.transport.call(to("GET", "/v1/web-search", [], options));
  }

  /** Forget the search service and its key. Runs of `web_search` then fail. */
  deleteWebSearch(options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/web-search", [], options));
  }

  /** Create or replace a connector. If its URL or its auth changes, users' tokens are revoked, and they must connect again. */
  putConnector(name: string, fields: types.ConnectorSettings = {}, options?: Options): Promise<types.Connector> {
    return this.transport.call(to("PUT", "/v1/connectors/{name}", [name], options, fields, []));
  }

  /** Read a connector. Its client secret is never shown. */
  getConnector(name: string, options?: Options): Promise<types.Connector> {
    return this.transport.call(to("GET", "/v1/connectors/{name}", [name], options));
  }

  /** Delete a connector and its connections. Sessions stop offering its tools. Users' tokens are revoked at the provider, if it has a way to. */
  deleteConnector(name: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/connectors/{name}", [name], options));
  }

  /** List the connectors. Their client secrets are never shown. */
  listConnectors(fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.ConnectorPage> {
    return pages(this.transport, to("GET", "/v1/connectors", [], options, fields, ["limit", "cursor"]));
  }

  /** Read a connector's tools. An MCP server is asked afresh, as `user` if it needs a sign-in. */
  listConnectorTools(name: string, fields: { user?: string } = {}, options?: Options): Promise<types.ConnectorTools> {
    return this.transport.call(to("GET", "/v1/connectors/{name}/tools", [name], options, fields, ["user"]));
  }

  /** Start to connect a user's account. Send their browser to `connect_url`. */
  createConnection(user: string, fields: types.NewConnection, options?: Options): Promise<types.Connection> {
    return this.transport.call(to("POST", "/v1/users/{user}/connections", [user], options, fields, []));
  }

  /** List a user's connections. Only those that are `active` can be used. */
  listUserConnections(user: string, fields: { connector?: string; status?: "active" | "needs_reconnect" | "pending" | "revoked"; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.ConnectionPage> {
    return pages(this.transport, to("GET", "/v1/users/{user}/connections", [user], options, fields, ["connector", "status", "limit", "cursor"]));
  }

  /** List connections. A user's token sees only its own. */
  listConnections(fields: { user?: string; connector?: string; status?: "active" | "needs_reconnect" | "pending" | "revoked"; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.ConnectionPage> {
    return pages(this.transport, to("GET", "/v1/connections", [], options, fields, ["user", "connector", "status", "limit", "cursor"]));
  }

  /** Read a connection. The tokens that it holds are never shown. */
  getConnection(id: string, options?: Options): Promise<types.Connection> {
    return this.transport.call(to("GET", "/v1/connections/{id}", [id], options));
  }

  /** Revoke a connection. Its tokens are also revoked at the provider, where that is offered. */
  revokeConnection(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/connections/{id}", [id], options));
  }

  /** Confirm a connection. Give the `code` that came to `return_url`. Work that waited goes on. */
  confirmConnection(id: string, fields: types.Confirmation, options?: Options): Promise<types.Connection> {
    return this.transport.call(to("POST", "/v1/connections/{id}/confirm", [id], options, fields, []));
  }

  /** Get a new connect_url. An active connection keeps working meanwhile. */
  reconnectConnection(id: string, fields: types.ConnectOptions = {}, options?: Options): Promise<types.Connection> {
    return this.transport.call(to("POST", "/v1/connections/{id}/reconnect", [id], options, fields, []));
  }

  /** Let a session use a connector. It uses its user's own connection. */
  putBinding(id: string, connector: string, fields: types.BindingSettings = {}, options?: Options): Promise<types.Binding> {
    return this.transport.call(to("PUT", "/v1/sessions/{id}/bindings/{connector}", [id, connector], options, fields, []));
  }

  /** Read a binding. It says which of a connector's tools a session may use. */
  getBinding(id: string, connector: string, options?: Options): Promise<types.Binding> {
    return this.transport.call(to("GET", "/v1/sessions/{id}/bindings/{connector}", [id, connector], options));
  }

  /** Unbind a connector. Its calls that have not started do not run. */
  deleteBinding(id: string, connector: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/sessions/{id}/bindings/{connector}", [id, connector], options));
  }

  /** List a session's bindings. Its agent's `connectors` were bound when it was opened. */
  listBindings(id: string, fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.BindingPage> {
    return pages(this.transport, to("GET", "/v1/sessions/{id}/bindings", [id], options, fields, ["limit", "cursor"]));
  }

  /** List the users. A user exists from first mention. */
  listUsers(fields: { plan?: string; payer?: string; q?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.UserPage> {
    return pages(this.transport, to("GET", "/v1/users", [], options, fields, ["plan", "payer", "q", "limit", "cursor"]));
  }

  /** Read a user. Their credit is in their balance. */
  getUser(user: string, options?: Options): Promise<types.User> {
    return this.transport.call(to("GET", "/v1/users/{user}", [user], options));
  }

  /** Change a user's plan, payer or metadata. A payer has no payer itself. A user who has a payer is on that payer's plan, so giving them one gets 409. */
  updateUser(user: string, fields: types.UserChanges = {}, options?: Options): Promise<types.User> {
    return this.transport.call(to("PATCH", "/v1/users/{user}", [user], options, fields, []));
  }

  /** Erase a user. Their work is cancelled and settled, and their content and tokens go. Their ledger, credit and plan stay, but a Stripe subscription ends with its period. A 409 means that the erasure is still under way. */
  eraseUser(user: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/users/{user}", [user], options));
  }

  /** Make a user's token. With it, their own device can call Backstay. */
  createToken(user: string, fields: types.NewToken = {}, options?: Options): Promise<types.Token> {
    return this.transport.call(to("POST", "/v1/users/{user}/tokens", [user], options, fields, []));
  }

  /** Read all that is kept of a user. Until `next_cursor` is null, the next page has more. */
  exportUser(user: string, fields: { cursor?: string } = {}, options?: Options): Promise<types.Export> {
    return this.transport.call(to("GET", "/v1/users/{user}/export", [user], options, fields, ["cursor"]));
  }

  /** Create or replace a plan. It applies to its users at once. */
  putPlan(name: string, fields: types.PlanSettings = {}, options?: Options): Promise<types.Plan> {
    return this.transport.call(to("PUT", "/v1/plans/{name}", [name], options, fields, []));
  }

  /** Read a plan. Null for `models` or `agents` allows all. */
  getPlan(name: string, options?: Options): Promise<types.Plan> {
    return this.transport.call(to("GET", "/v1/plans/{name}", [name], options));
  }

  /** Delete a plan that no user is on. `default` returns to having no allowance or limits. */
  deletePlan(name: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/plans/{name}", [name], options));
  }

  /** List the plans. Users start on `default`. */
  listPlans(fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.PlanPage> {
    return pages(this.transport, to("GET", "/v1/plans", [], options, fields, ["limit", "cursor"]));
  }

  /** Give a user's payer credit. An `external_id` is granted once, for ever. */
  createGrant(user: string, fields: types.NewGrant, options?: Options): Promise<types.Grant> {
    return this.transport.call(to("POST", "/v1/users/{user}/grants", [user], options, fields, []));
  }

  /** List a user's grants. Those that are spent or expired are among them. */
  listGrants(user: string, fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.GrantPage> {
    return pages(this.transport, to("GET", "/v1/users/{user}/grants", [user], options, fields, ["limit", "cursor"]));
  }

  /** Read a grant. `remaining_micros` is what is left of it. */
  getGrant(user: string, id: string, options?: Options): Promise<types.Grant> {
    return this.transport.call(to("GET", "/v1/users/{user}/grants/{id}", [user, id], options));
  }

  /** Read a user's balance. It is their payer's. `held_micros` is held by calls in flight. */
  getBalance(user: string, options?: Options): Promise<types.Balance> {
    return this.transport.call(to("GET", "/v1/users/{user}/balance", [user], options));
  }

  /** List a user's ledger. It has what they paid for, and what others paid for them. A payer's amounts sum to their balance. */
  listEntries(user: string, fields: { kind?: "absorbed" | "charge" | "expiry" | "grant" | "invoiced" | "refund" | "reversal"; session_id?: string; turn_id?: string; tool_run_id?: string; call_id?: string; document_id?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.EntryPage> {
    return pages(this.transport, to("GET", "/v1/users/{user}/ledger", [user], options, fields, ["kind", "session_id", "turn_id", "tool_run_id", "call_id", "document_id", "limit", "cursor"]));
  }

  /** Read a ledger entry. A user's token does not see its cost. */
  getEntry(id: string, options?: Options): Promise<types.Entry> {
    return this.transport.call(to("GET", "/v1/ledger/{id}", [id], options));
  }

  /** Refund a charge. All or part of it comes back, as credit that does not expire. */
  refundCharge(id: string, fields: types.NewRefund = {}, options?: Options): Promise<types.Entry> {
    return this.transport.call(to("POST", "/v1/ledger/{id}/refund", [id], options, fields, []));
  }

  /** Set up Stripe. Have it send its events to `webhook_url`. A secret left out is kept. */
  putStripe(fields: types.StripeSettings = {}, options?: Options): Promise<types.StripeSetup> {
    return this.transport.call(to("PUT", "/v1/billing/stripe", [], options, fields, []));
  }

  /** Read the Stripe settings. Their secrets are never shown. */
  getStripe(options?: Options): Promise<types.StripeSetup> {
    return this.transport.call(to("GET", "/v1/billing/stripe", [], options));
  }

  /** Forget the Stripe keys. It is refused while anyone has a subscription. */
  deleteStripe(options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/billing/stripe", [], options));
  }

  /** Make a checkout link. There a payer buys a `plan`, or `top_up_micros` of credit. */
  createCheckout(user: string, fields: types.NewCheckout, options?: Options): Promise<types.PaymentLink> {
    return this.transport.call(to("POST", "/v1/users/{user}/checkout", [user], options, fields, []));
  }

  /** Make a portal link. There a payer manages their subscription, cards and invoices. */
  createPortalVisit(user: string, fields: types.NewPortalVisit, options?: Options): Promise<types.PaymentLink> {
    return this.transport.call(to("POST", "/v1/users/{user}/portal", [user], options, fields, []));
  }

  /** Create or replace a provider. Its key and headers are encrypted, and never shown again. */
  putProvider(name: string, fields: types.ProviderSettings, options?: Options): Promise<types.Provider> {
    return this.transport.call(to("PUT", "/v1/providers/{name}", [name], options, fields, []));
  }

  /** Read a provider. Its key and headers are never shown. */
  getProvider(name: string, options?: Options): Promise<types.Provider> {
    return this.transport.call(to("GET", "/v1/providers/{name}", [name], options));
  }

  /** Delete a provider. It is refused while a model uses it. */
  deleteProvider(name: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/providers/{name}", [name], options));
  }

  /** List the providers. Their keys and headers are never shown. */
  listProviders(fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.ProviderPage> {
    return pages(this.transport, to("GET", "/v1/providers", [], options, fields, ["limit", "cursor"]));
  }

  /** Create or replace a model. `price` is the tenant's cost; users pay it plus the markup. */
  putModel(alias: string, fields: types.ModelSettings, options?: Options): Promise<types.Model> {
    return this.transport.call(to("PUT", "/v1/models/{alias}", [alias], options, fields, []));
  }

  /** Read a model. `price` is the tenant's cost for a million tokens. */
  getModel(alias: string, options?: Options): Promise<types.Model> {
    return this.transport.call(to("GET", "/v1/models/{alias}", [alias], options));
  }

  /** Delete a model. Its sessions need a `replacement`, and no setting may still name it. */
  deleteModel(alias: string, fields: { replacement?: string } = {}, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/models/{alias}", [alias], options, fields, ["replacement"]));
  }

  /** List the models of one kind. A user's token sees those of its plan, at retail prices. */
  listModels(fields: { limit?: number; cursor?: string; kind?: "all" | "chat" | "embedding" | "image" | "speech" | "transcription" } = {}, options?: Options): Pages<types.ModelPage | types.RetailModelPage> {
    return pages(this.transport, to("GET", "/v1/models", [], options, fields, ["limit", "cursor", "kind"]));
  }

  /** Create or replace an agent. Its sessions keep the version they have, unless it is `live`. */
  putAgent(name: string, fields: types.AgentSettings, options?: Options): Promise<types.Agent> {
    return this.transport.call(to("PUT", "/v1/agents/{name}", [name], options, fields, []));
  }

  /** Read an agent. This is its latest version. */
  getAgent(name: string, options?: Options): Promise<types.Agent> {
    return this.transport.call(to("GET", "/v1/agents/{name}", [name], options));
  }

  /** Delete an agent. Its sessions go on. */
  deleteAgent(name: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/agents/{name}", [name], options));
  }

  /** List the agents. A user's token sees those of its plan, without instructions or variables. */
  listAgents(fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.AgentPage> {
    return pages(this.transport, to("GET", "/v1/agents", [], options, fields, ["limit", "cursor"]));
  }

  /** List an agent's versions. To go back to one, put its settings again. */
  listAgentVersions(name: string, fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.AgentPage> {
    return pages(this.transport, to("GET", "/v1/agents/{name}/versions", [name], options, fields, ["limit", "cursor"]));
  }

  /** Read a version of an agent. A session's `agent_version` names the one that it took. */
  getAgentVersion(name: string, version: number, options?: Options): Promise<types.Agent> {
    return this.transport.call(to("GET", "/v1/agents/{name}/versions/{version}", [name, version], options));
  }

  /** Read the tenant's settings. The tenant is that of the secret key. */
  getTenant(options?: Options): Promise<types.Tenant> {
    return this.transport.call(to("GET", "/v1/tenant", [], options));
  }

  /** Change the tenant's settings. `currency` is fixed after the first ledger entry. */
  updateTenant(fields: types.TenantChanges = {}, options?: Options): Promise<types.Tenant> {
    return this.transport.call(to("PATCH", "/v1/tenant", [], options, fields, []));
  }

  /** Make a secret key. `key` is shown in this answer only. */
  createKey(fields: types.NewKey, options?: Options): Promise<types.Key> {
    return this.transport.call(to("POST", "/v1/keys", [], options, fields, []));
  }

  /** List the secret keys. Each is known by its name and a `hint`. */
  listKeys(fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.KeyPage> {
    return pages(this.transport, to("GET", "/v1/keys", [], options, fields, ["limit", "cursor"]));
  }

  /** Read a secret key's name and hint. The key itself is not shown again. */
  getKey(id: string, options?: Options): Promise<types.Key> {
    return this.transport.call(to("GET", "/v1/keys/{id}", [id], options));
  }

  /** Revoke a secret key. The users' tokens that it made stop working too. */
  deleteKey(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/keys/{id}", [id], options));
  }

  /** Read the whole configuration. It has no secrets, and putting it back changes nothing. The answer is 409 if it is larger than one `PUT` takes. */
  getConfiguration(options?: Options): Promise<types.Configuration> {
    return this.transport.call(to("GET", "/v1/configuration", [], options));
  }

  /** Make the tenant match a configuration. It all applies, or nothing does. */
  putConfiguration(fields: types.ConfigurationInput & { dry_run?: boolean; prune?: boolean; replacement?: string } = {}, options?: Options): Promise<types.ConfigurationReport> {
    return this.transport.call(to("PUT", "/v1/configuration", [], options, fields, ["dry_run", "prune", "replacement"]));
  }

  /** Sum tokens, cost, charge and margin. With `Accept: text/csv`, the rows come as CSV. There, the next page's cursor is in the header `Backstay-Next-Cursor`. */
  getUsage(fields: { from?: string; to?: string; group_by?: Array<string>; user?: string; payer?: string; model?: string; tool?: string; limit?: number; cursor?: string } = {}, options?: Options): Promise<types.UsageReport> {
    return this.transport.call(to("GET", "/v1/usage", [], options, fields, ["from", "to", "group_by", "user", "payer", "model", "tool", "limit", "cursor"]));
  }

  /** List who changed what. Chat traffic is not in it. */
  listAuditRecords(fields: { action?: string; key_id?: string; user?: string; resource_id?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.AuditRecordPage> {
    return pages(this.transport, to("GET", "/v1/audit-log", [], options, fields, ["action", "key_id", "user", "resource_id", "limit", "cursor"]));
  }

  /** Read an audit record. It is never changed or deleted. */
  getAuditRecord(id: string, options?: Options): Promise<types.AuditRecord> {
    return this.transport.call(to("GET", "/v1/audit-log/{id}", [id], options));
  }

  /** Have events sent to a URL. The `secret` that signs them is shown in this answer only. */
  createWebhook(fields: types.NewWebhook, options?: Options): Promise<types.Webhook> {
    return this.transport.call(to("POST", "/v1/webhooks", [], options, fields, []));
  }

  /** List the webhooks. Their secrets are not shown again. */
  listWebhooks(fields: { limit?: number; cursor?: string } = {}, options?: Options): Pages<types.WebhookPage> {
    return pages(this.transport, to("GET", "/v1/webhooks", [], options, fields, ["limit", "cursor"]));
  }

  /** Read a webhook. Null for `events` means every type. */
  getWebhook(id: string, options?: Options): Promise<types.Webhook> {
    return this.transport.call(to("GET", "/v1/webhooks/{id}", [id], options));
  }

  /** Delete a webhook. Its deliveries go too, also those that are still pending. */
  deleteWebhook(id: string, options?: Options): Promise<void> {
    return this.transport.call(to("DELETE", "/v1/webhooks/{id}", [id], options));
  }

  /** List a webhook's deliveries. They are kept for 30 days. */
  listDeliveries(id: string, fields: { status?: "failed" | "pending" | "succeeded"; type?: "connection.needs_reconnect" | "credit.exhausted" | "credit.low" | "document.failed" | "document.ready" | "plan.changed" | "schedule.disabled" | "turn.cancelled" | "turn.completed" | "turn.failed" | "turn.waiting"; user?: string; session_id?: string; limit?: number; cursor?: string } = {}, options?: Options): Pages<types.DeliveryPage> {
    return pages(this.transport, to("GET", "/v1/webhooks/{id}/deliveries", [id], options, fields, ["status", "type", "user", "session_id", "limit", "cursor"]));
  }

  /** Read a delivery. `response_status` and `error` are those of its last try. */
  getDelivery(id: string, deliveryId: string, options?: Options): Promise<types.Delivery> {
    return this.transport.call(to("GET", "/v1/webhooks/{id}/deliveries/{delivery_id}", [id, deliveryId], options));
  }

  /** Resend a delivery. Its event keeps its id, and is retried as if it were new. */
  resendDelivery(id: string, deliveryId: string, options?: Options): Promise<types.Delivery> {
    return this.transport.call(to("POST", "/v1/webhooks/{id}/deliveries/{delivery_id}/resend", [id, deliveryId], options));
  }
}
