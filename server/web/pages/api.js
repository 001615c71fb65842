// Calls to the server, and this tab's session.

let session = null; // a promise of its handle
let handle = null; // the same, once it has come

export const events = new EventTarget();
export const address = (path, parameters) => `api/${path}?${new URLSearchParams(parameters)}`;

async function send(method, path, parameters = {}, options = {}) {
  const headers = { "X-Requested-With": "skep", ...options.headers };
  let reply;
  try {
    reply = await fetch(address(path, parameters), { ...options, method, headers });
  } catch (error) {
    throw error.name === "AbortError" ? error : new Error("The server does not answer");
  }
  const json = await reply.json().catch(() => ({ error: `The server answered with status ${reply.status}` }));
  if (reply.ok) return json;
  if (reply.status === 401 && path !== "login") events.dispatchEvent(new Event("logged-out"));
  throw Object.assign(new Error(json.error), { status: reply.status });
}

export const get = (...words) => send("GET", ...words);
export const post = (...words) => send("POST", ...words);

export function logIn(user, password) {
  const utf8 = String.fromCharCode(...new TextEncoder().encode(`${user}:${password}`));
  return post("login", {}, { headers: { Authorization: `Basic ${btoa(utf8)}` } });
}

function forgetSession() {
  session = handle = null;
  events.dispatchEvent(new Event("session-ended"));
}

// A call is never repeated in a new session, where it could mean another database's table.
export async function inSession(call, path, parameters, options) {
  session ??= post("session/open").then((reply) => (handle = reply.session));
  const opened = await session.catch((error) => {
    session = null;
    throw error;
  });
  try {
    return await call(path, { ...parameters, session: opened }, options);
  } catch (error) {
    if (!error.message.startsWith("Invalid SessionHandle")) throw error;
    if (handle === opened) forgetSession();
    throw new Error(
      "The session has ended, with its settings and temporary tables. Try again to start another.",
    );
  }
}

export async function closeSession() {
  const closing = handle;
  forgetSession();
  if (closing) await post("session/close", { session: closing }, { keepalive: true }).catch(() => {});
}
