// Logs in, and shows the view that the address names after its '#'.

import { closeSession, events, logIn, post } from "./api.js";
import { catalogPage, refreshTree } from "./catalog.js";
import { byId, fill } from "./dom.js";
import { showEditor } from "./editor.js";
import { queriesPage, queryPage } from "./queries.js";
import { serverPage } from "./server.js";

const REFRESH_MILLIS = 1000;
const PAGES = new Map(
  Object.entries({ catalog: catalogPage, queries: queriesPage, query: queryPage, server: serverPage }),
);

let visit = null; // stands for the view that is shown
let user; // undefined until someone has logged in; null if the server needs no login
let isPressed = false;

function tell(id, message) {
  byId(id).hidden = !message;
  byId(id).textContent = message ?? "";
}

// Calls update() now, and then again for as long as it gives true and the view is shown. It waits while the
// mouse is down, since a click is lost if its button is replaced.
async function keepFresh(update) {
  const mine = visit;
  const again = async () => {
    if (visit !== mine) return;
    let goesOn = true;
    try {
      if (!document.hidden && !isPressed) goesOn = await update();
      tell("trouble", null);
    } catch (error) {
      if (visit === mine) tell("trouble", error.message);
    }
    if (goesOn) setTimeout(again, REFRESH_MILLIS);
  };
  if (await update()) setTimeout(again, REFRESH_MILLIS);
}

function route() {
  if (byId("app").hidden) return;
  const [asked, query] = location.hash.slice(1).split("?");
  const page = PAGES.get(asked);
  const section = !page ? "editor" : asked === "query" ? "queries" : asked;
  visit = Symbol();
  tell("trouble", null);
  for (const item of byId("menu").children) item.ariaCurrent = item.hash === `#${section}`;
  byId("side").hidden = section !== "editor" && section !== "catalog";
  byId("editor").hidden = Boolean(page);
  byId("page").hidden = !page;
  if (byId("page").view !== asked) byId("page").replaceChildren();
  byId("page").view = asked;
  if (page) fill(byId("page"), () => page(Object.fromEntries(new URLSearchParams(query)), keepFresh));
  else showEditor();
}

function setLoggedIn(isIn) {
  visit = null;
  byId("login").hidden = isIn;
  byId("app").hidden = byId("menu").hidden = !isIn;
  byId("log-out").hidden = !isIn || !user;
  byId("who").textContent = (isIn && user) || "";
  if (!isIn) byId("user").focus();
}

// Nothing of one user's is left for the next.
function startAfresh() {
  events.dispatchEvent(new Event("leaving"));
  location.replace(location.pathname);
}

function enter(reply) {
  if (user !== undefined && user !== reply.user) return startAfresh();
  user = reply.user;
  setLoggedIn(true);
  route();
  refreshTree();
}

byId("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const password = byId("password").value;
  byId("password").value = "";
  tell("login-error", null);
  logIn(byId("user").value, password).then(enter, (error) => tell("login-error", error.message));
});
byId("log-out").addEventListener("click", async () => {
  await closeSession();
  post("logout").then(startAfresh, (error) => tell("trouble", error.message));
});
events.addEventListener("logged-out", () => setLoggedIn(false));
addEventListener("hashchange", route);
addEventListener("pagehide", closeSession);
addEventListener("pointerdown", () => (isPressed = true));
addEventListener("pointermove", (event) => (isPressed = event.buttons > 0));
addEventListener("pointerup", () => (isPressed = false));

// A cookie or a Kerberos ticket may be enough.
post("login").then(enter, (error) => {
  if (error.status === 401 && error.message.includes("password")) setLoggedIn(false);
  else tell("trouble", error.message);
});
