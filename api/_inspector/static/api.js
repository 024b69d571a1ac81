// Requests to the server. Addresses are relative, so the page works under any prefix.

const TOKEN = `greenroom token ${location.pathname}`;
const PATIENCE_MS = 60_000;

// A `status` of 0 means that no answer came.
export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;
export const setToken = (token) => sessionStorage.setItem(TOKEN, token);

export const getView = (view, query, signal) => request(`views/${view}?${query}`, { signal });

export function postAction(action, fields) {
  const headers = { "Content-Type": "application/json" };
  return request(`actions/${action}`, { method: "POST", headers, body: JSON.stringify(fields) });
}

async function request(url, { headers = {}, signal, ...options }) {
  if (hasToken()) headers.Authorization = `Bearer ${sessionStorage.getItem(TOKEN)}`;
  const timeout = AbortSignal.timeout(PATIENCE_MS);
  signal = signal ? AbortSignal.any([signal, timeout]) : timeout;
  const response = await fetch(url, { ...options, headers, signal }).catch(() => {
    throw new Refusal(0, "The server does not answer.");
  });
  const body = await response.json().catch(() => null);
  if (response.ok && body) return body;
  const message = body?.error?.message ?? `An unexpected answer came, with status ${response.status}.`;
  throw new Refusal(response.status, message);
}
