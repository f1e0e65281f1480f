// Back and Forward return to where a view was scrolled. A browser cannot do that for content that arrives later.

const places = new Map();
history.scrollRestoration = "manual";

export function keepPlace(root, signal) {
  const entry = history.state?.entry ?? Math.random();
  history.replaceState({ entry }, "");
  const top = places.get(entry) ?? 0;
  let isRestoring = true;
  const restore = () => {
    if (isRestoring) scrollTo(0, top);
    isRestoring &&= scrollY < top - 1;
  };
  const growth = new ResizeObserver(restore);
  growth.observe(root);
  restore();
  signal.addEventListener("abort", () => growth.disconnect());
  for (const type of ["wheel", "keydown", "pointerdown"]) addEventListener(type, () => (isRestoring = false), { signal });
  addEventListener("scroll", () => isRestoring || places.set(entry, scrollY), { signal });
}
