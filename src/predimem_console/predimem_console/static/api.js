// Requests to the console, with the token if it has one.

import { $, write } from "./dom.js";

let token = "";

function remember(given) {
  token = given.replace(/[^\w.~-]/g, "") || (given && "-"); // what no header can hold is still a wrong token
  write($("login-note"), "");
  try {
    sessionStorage.setItem("token", token);
  } catch {
    // With storage turned off, it lasts until the page is loaded again.
  }
}

function takeFromAddress() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return false;
  remember(given);
  history.replaceState(null, "", location.pathname);
  return true;
}

try {
  token = sessionStorage.getItem("token") ?? "";
} catch {
  // As above.
}
takeFromAddress();
addEventListener("hashchange", () => takeFromAddress() && dispatchEvent(new Event("token")));
$("login").addEventListener("submit", (event) => {
  event.preventDefault();
  remember($("token").value);
  dispatchEvent(new Event("token"));
});

export class Refusal extends Error {}

async function call(route, options, patience) {
  const sent = token;
  let response;
  try {
    const headers = sent ? { Authorization: `Bearer ${sent}` } : {};
    response = await fetch(`api/${route}`, { ...options, headers, signal: AbortSignal.timeout(patience) });
  } catch {
    throw new Error("the console cannot be reached");
  }
  if (sent === token) {
    $("login").hidden = response.status !== 401;
    write($("login-note"), sent && response.status === 401 ? "That token is wrong. The address that the console printed holds the right one." : "");
  }
  if (!response.ok) throw new Refusal((await response.json()).error);
  return response;
}

export const get = (route, query = {}) => call(`${route}?${new URLSearchParams(query)}`, {}, 30000);

export async function post(route, body, patience = 30000) {
  return (await call(route, { method: "POST", body: JSON.stringify(body), priority: "high" }, patience)).json();
}

export function openSocket() {
  const address = new URL(`api/stream?token=${token}`, location.href);
  address.protocol = address.protocol.replace("http", "ws");
  return Object.assign(new WebSocket(address), { binaryType: "arraybuffer" });
}
