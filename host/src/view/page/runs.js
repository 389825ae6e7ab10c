// The list of a project's runs.

import { address } from "./address.js";
import { badge, element, link, paged } from "./dom.js";
import { cost, dateOf, duration } from "./units.js";

/** @param {Listed} listed */
const runLine = ({ name, plan, status, started_at, duration_ms, usage }) =>
  link(
    address({ run: name }),
    "listed",
    element("span", "", badge(status ?? "damaged")),
    element("span", "", element("b", "", plan || name), element("small", "faint", name)),
    element("time", "amount", dateOf(started_at)),
    element("span", "amount", status && duration(duration_ms)),
    element("span", "amount", cost(usage)),
  );

/** @param {Listed[]} all */
export const runList = (all) => [
  element("h1", "", "Runs"),
  all.length > 0
    ? element("section", "", paged("runs", all, 100, runLine))
    : element(
        "p",
        "faint",
        "This project has no run yet. Start one with ",
        element("code", "", "planbox run plan.yaml"),
        ".",
      ),
];
