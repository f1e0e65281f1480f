// Numbers, times and names as people read them.

export const number = (value) => value.toLocaleString("en");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const words = (name) => name.replaceAll("_", " ");
export const capital = (name) => name[0].toUpperCase() + words(name.slice(1));
export const repoName = (repo) =>
  repo
    .replace(/(\.git)?\/*$/, "")
    .split("/")
    .pop() || repo;

/** Each repository by the fewest last parts of its path that tell it from the others. */
export function repoLabels(repos) {
  const partsOf = (repo) => repo.replace(/\/+$/, "").split("/");
  const tail = (repo, length) => partsOf(repo).slice(-length).join("/");
  const label = (repo) => {
    const isShared = (length) => repos.some((other) => other !== repo && tail(other, length) === tail(repo, length));
    let length = 1;
    while (length < partsOf(repo).length && isShared(length)) length++;
    return tail(repo, length);
  };
  return new Map(repos.map((repo) => [repo, label(repo)]));
}

export const dollars = (amount) => `$${amount.toFixed(amount && amount < 0.1 ? 3 : 2)}`;

export function duration(seconds) {
  if (seconds < 0.9995) return `${Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${seconds.toFixed(1)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 6) / 10} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export const day = (time) =>
  new Date(time).toLocaleDateString("en", { month: "short", day: "numeric", timeZone: "UTC" });

export function ago(time) {
  const minutes = Math.floor((Date.now() - new Date(time)) / 60_000);
  if (minutes < 60) return minutes < 1 ? "just now" : `${minutes} min ago`;
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ago`;
  return new Date(time).toLocaleDateString("en", { dateStyle: "medium" });
}
