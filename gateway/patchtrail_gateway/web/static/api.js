// The gateway's REST API. The token travels only in a header.

const TOKEN = "patchtrail-token";

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function signIn(secret, remember = false) {
  sessionStorage.removeItem(TOKEN);
  (remember ? localStorage : sessionStorage).setItem(TOKEN, secret);
}

async function send(path, { headers, ...options } = {}) {
  const request = { ...options, headers: { Authorization: `Bearer ${token()}`, ...headers } };
  const response = await fetch(`v1${path}`, request).catch(() => {
    throw new Problem(0, "The gateway does not answer. If it is your local stack, run `patchtrail up`.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
    dispatchEvent(new Event("signedout"));
  }
  const problem = await response.json().catch(() => ({}));
  throw new Problem(response.status, problem.detail ?? `The gateway answered ${response.status}.`);
}

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
export const get = async (path, values = {}) => (await send(`${path}?${query(values)}`)).json();
export const getText = async (path) => (await send(path)).text();

export async function post(path, body = {}, headers = {}) {
  const json = { "Content-Type": "application/json", ...headers };
  return (await send(path, { method: "POST", body: JSON.stringify(body), headers: json })).json();
}

export const artifact = async (ref) => (await get(`/artifacts/${ref.artifact}`)).data;
export const blob = (ref) => getText(`/blobs/${ref.blob}`);

/** Batches of a run's events after `seq`, until its end. EventSource cannot send a token, so the stream is read here. */
export async function* events(runId, seq, signal) {
  const response = await send(`/runs/${runId}/events`, { headers: { "Last-Event-ID": seq }, signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read; !(read = await reader.read()).done;) {
    const lines = (unfinished + read.value).split("\n");
    unfinished = lines.pop();
    yield lines.filter((line) => line.startsWith("data: ")).map((line) => JSON.parse(line.slice("data: ".length)));
  }
}
