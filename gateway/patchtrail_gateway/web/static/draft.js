// What is typed into a form outlives a reload, until the gateway has taken it.

import { post } from "./api.js";
import { form } from "./parts.js";

const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A form that posts what `toBody` makes of its values to `path`, and opens the run that this starts. */
export function startForm(path, toBody, fields) {
  const name = `patchtrail-draft${path}`;
  const submit = async (values) => {
    const body = await toBody(values);
    // The same request keeps its key, so that sending it again after a lost answer starts no second run.
    const { sent, key } = JSON.parse(sessionStorage.getItem(`${name}/sent`)) ?? {};
    const attempt = { sent: JSON.stringify(values), key: sent === JSON.stringify(values) ? key : newKey() };
    sessionStorage.setItem(`${name}/sent`, JSON.stringify(attempt));
    const { run_id: id } = await post(path, body, { "Idempotency-Key": attempt.key });
    for (const item of [name, `${name}/sent`]) sessionStorage.removeItem(item);
    location.hash = `/runs/${id}`;
  };
  const element = form(submit, fields);
  for (const [field, value] of JSON.parse(sessionStorage.getItem(name)) ?? []) {
    const control = element.elements[field];
    if (control.type === "checkbox") control.checked = true;
    else control.value = value;
  }
  element.addEventListener("input", () => sessionStorage.setItem(name, JSON.stringify([...new FormData(element)])));
  return element;
}
