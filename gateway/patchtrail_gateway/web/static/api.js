// The gateway's REST API. The token travels only in a header.

const TOKEN = "patchtrail-token";

export class Problem extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export const token = () => sessionStorage.getItem(TOKEN) ?? localStorage.getItem(TOKEN);

export function signOut(reason) {
  for (const storage of [sessionStorage, localStorage]) storage.removeItem(TOKEN);
  dispatchEvent(new CustomEvent("signedout", { detail: reason }));
}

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
  if (response.status === 401) signOut("That token was refused.");
  const { detail, fields = {} } = await response.json().catch(() => ({}));
  const faults = Object.entries(fields).map(([name, fault]) => `Check the ${name.split(".").pop()}: ${fault}.`);
  throw new Problem(response.status, faults.join(" ") || (detail ?? `The gateway answered ${response.status}.`));
}

export const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));
export const get = async (path, values = {}) => (await send(`${path}?${query(values)}`)).json();
export const getText = async (path) => (await send(path)).text();
export const getBytes = async (path) => (await send(path)).blob();

export async function post(path, body = {}, headers = {}) {
  const json = { "Content-Type": "application/json", ...headers };
  return (await send(path, { method: "POST", body: JSON.stringify(body), headers: json })).json();
}

export const artifact = async (ref) => (await get(`/artifacts/${ref.artifact}`)).data;
export const blob = (ref) => getText(`/blobs/${ref.blob}`);

/** A run's events after `seq`. No request stays open, because a browser's tabs share six connections to a host. */
export async function events(runId, seq, signal) {
  const response = await send(`/runs/${runId}/events?follow=false`, { headers: { "Last-Event-ID": seq }, signal });
  const lines = (await response.text()).split("\n").filter((line) => line.startsWith("data: "));
  return lines.map((line) => JSON.parse(line.slice("data: ".length)));
}
