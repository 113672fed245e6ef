// Draws status.json. Texts reach the page only as text nodes and attribute values, never as markup.

const REFRESH_MS = 5000;
const REQUESTS_SHOWN = 10;
const SAMPLES_KEPT = 120;
const LANE_TONES = { idle: "green", running: "blue", waiting: "yellow", paused: "yellow", stopped: "red", unowned: "red" };

// Elements

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

/** `selector` is a tag and its classes, as in "p.blank". */
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes.length ? { class: classes.join(" ") } : {}, children);
}

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
const withAttributes = (element, attributes) => fill(element, attributes, []);
const pill = (tone, text) => html(`span.pill.${tone}`, text);
const mark = (tone, title) => withAttributes(html(`span.mark.${tone}`), { title, role: "img", "aria-label": title });

/** A line breaks between words, and not at their hyphens. */
function command(text) {
  const words = text.split(" ").map((word, i) => [i > 0 && " ", html("span", word)]);
  return html("div.command", html("code", words), html("button", "Copy"));
}

function section(id, title, remark, ...children) {
  const heading = html("div.heading", html("h2", title), html("small", remark));
  return withAttributes(html("section", heading, children), { id });
}

/** A column is its title, what a row shows there, and its classes. */
function table(rows, columns) {
  const cell = (row, [title, show, classes = ""]) =>
    withAttributes(html(`td${classes}`, show(row) ?? html("span.quiet", "–")), { "data-label": title });
  return html(
    "table",
    html("thead", html("tr", columns.map(([title, , classes = ""]) => html(`th${classes}`, title)))),
    html("tbody", rows.map((row) => html("tr", columns.map((column) => cell(row, column))))),
  );
}

// Figures

const sum = (items, member) => items.reduce((total, item) => total + (item[member] ?? 0), 0);
const count = (number) => number?.toLocaleString("en");
const brief = (number) => number.toLocaleString("en", { notation: "compact", maximumSignificantDigits: 3 });
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
// A first word such as a topic's name keeps its case.
const sentence = (text) => text.replace(/^[a-z](?=[a-z']*[,:]?( |$))/, (first) => first.toUpperCase()).replaceAll("`", "");

function scaled(number, units) {
  const [size, unit] = units.findLast(([size]) => number >= size) ?? units[0];
  return `${Number((number / size).toFixed(number < 10 * size ? 1 : 0))} ${unit}`;
}

const bytes = (number) => scaled(number, ["B", "KiB", "MiB", "GiB", "TiB"].map((unit, i) => [1024 ** i, unit]));
const duration = (ms) => scaled(ms, [[1, "ms"], [1e3, "s"], [6e4, "min"], [36e5, "h"], [864e5, "d"]]);

/** By the node's clock, since the browser's may be wrong. */
function relative(instant, now) {
  if (!instant) return null;
  const ms = Math.round((Date.parse(now) - Date.parse(instant)) / 1000) * 1000;
  const text = ms === 0 ? "just now" : ms > 0 ? `${duration(ms)} ago` : `in ${duration(-ms)}`;
  return withAttributes(html("time", text), { datetime: instant, title: instant });
}

function clock(ms, spanMs) {
  const day = spanMs > 432e5 ? { month: "short", day: "numeric" } : {};
  const second = spanMs < 6e5 ? "2-digit" : undefined;
  return new Date(ms).toLocaleString("en", { ...day, hour: "2-digit", minute: "2-digit", second, hourCycle: "h23" });
}

// Charts. They are drawn in a square of 100, which is stretched to fit.

function roundUp(highest) {
  const unit = 10 ** Math.floor(Math.log10(highest || 1));
  return unit * [1, 2, 3, 4, 6, 8, 10].find((step) => step * unit >= highest);
}

/** `ticks` label the two ends, or with `each` every one of the equal slots. */
function plot(label, top, ticks, shapes, each = false) {
  const grid = [0, 50, 100].map((y) => svg("line", { x1: 0, x2: 100, y1: y, y2: y }));
  return html(
    "div.plot",
    html("div.scale", [top, top / 2, 0].map((value) => html("span", brief(value)))),
    svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": label }, grid, shapes),
    html(each ? "div.span.each" : "div.span", ticks.map((tick) => html("span", tick))),
  );
}

const reach = (x, width, title) => svg("rect", { class: "reach", x, width, y: 0, height: 100 }, svg("title", {}, title));
const chart = (title, remark, body) => html("figure", html("figcaption", html("h3", title), html("small", remark)), body);

function runsChart({ runs }) {
  if (runs.length === 0) return chart("Runs", "postings in each", html("p.blank", "No run yet"));
  const top = roundUp(Math.max(2, ...runs.map((run) => run.postings)));
  const slot = 100 / runs.length;
  const width = Math.min(slot * 0.7, 6);
  const bars = runs.map((run, i) => {
    const height = Math.max((100 * run.postings) / top, 2);
    const tone = run.failed ? "red" : run.rejected > 0 ? "yellow" : "blue";
    const title = `Run ${run.run}${run.failed ? " failed" : ""}: ${plural(run.postings, "posting")}, ` +
      `${count(run.rejected)} rejected, ${plural(run.rows, "row")}, ${duration(run.duration_ms)}`;
    const x = (i + 0.5) * slot - width / 2;
    return [svg("rect", { class: tone, x, width, y: 100 - height, height }), reach(i * slot, slot, title)];
  });
  const legend = [
    "postings in each",
    runs.some((run) => run.rejected > 0) && "; yellow rejected some",
    runs.some((run) => run.failed) && "; red failed",
  ];
  const few = runs.length <= 5;
  const ticks = (few ? runs : [runs[0], runs.at(-1)]).map((run) => `run ${run.run}`);
  return chart("Runs", legend, plot("Postings in each run", top, ticks, bars, few));
}

/** Direct mode needs no runs, so there the page notes the lanes' progress for as long as it is open. */
const samples = new Map();

function noteProgress(application, at) {
  const earlier = samples.get(application.name) ?? [];
  const published = sum(application.lanes, "published");
  const postings = Math.max(published - (earlier.at(-1)?.published ?? published), 0);
  if (earlier.at(-1)?.at !== at) samples.set(application.name, [...earlier, { at, published, postings }].slice(-SAMPLES_KEPT));
}

function throughputChart(application) {
  const points = application.direct ? samples.get(application.name) : application.runs;
  const steps = points
    .slice(1)
    .map((point, i) => ({ from: Date.parse(points[i].at), to: Date.parse(point.at), postings: point.postings }))
    .filter((step) => step.to > step.from)
    .map((step) => ({ ...step, rate: (6e4 * step.postings) / (step.to - step.from) }));
  const remark = application.direct ? "offsets a minute, since the page was opened" : "postings a minute, from run to run";
  if (steps.length === 0) {
    return chart("Throughput", remark, html("p.blank", application.direct ? "Measuring…" : "Shown after two runs"));
  }
  const [start, end] = [steps[0].from, steps.at(-1).to];
  const top = roundUp(Math.max(...steps.map((step) => step.rate)));
  const x = (ms) => (100 * (ms - start)) / (end - start);
  const corners = steps.map(({ from, to, rate }) => `${x(from)},${100 - (100 * rate) / top} ${x(to)},${100 - (100 * rate) / top}`);
  const shapes = [
    svg("polygon", { class: "area", points: `0,100 ${corners.join(" ")} 100,100` }),
    svg("polyline", { class: "curve", points: corners.join(" ") }),
    steps.map(({ from, to, rate }) => reach(x(from), x(to) - x(from), `${brief(rate)} a minute until ${clock(to, end - start)}`)),
  ];
  return chart("Throughput", remark, plot(remark, top, [start, end].map((ms) => clock(ms, end - start)), shapes));
}

// The flow

/** `sources` are the keys of the boxes from which wires lead here. */
function box(key, sources, name, ...lines) {
  const element = html("div.box", html("div.name", name), lines);
  return withAttributes(element, { "data-key": key, "data-sources": JSON.stringify(sources) });
}

const breakable = (name) => html("span", name.split(/(?<=\.)/).map((part) => [part, html("wbr")]));
const figure = (number, unit) => html("small", html("b", count(number)), ` ${unit}`);
const stage = (title, ...boxes) => html("div.stage", html("h3", title), html("div.boxes", boxes));

function destinationBox(name, entries) {
  const colour = ["red", "yellow", "green"].find((status) => entries.some((entry) => entry.status === status));
  return box(
    `destination ${name}`,
    entries.map((entry) => `datasource ${entry.datasource}`),
    [html("span", name), colour ? pill(colour, colour) : html("small", "group")],
    html("div.figures", figure(sum(entries, "read"), "READ"), figure(sum(entries, "recorded"), "RECORDED")),
  );
}

function flow({ topics, lanes, datasources }, { overview }) {
  const entries = overview.destinations.filter((entry) => datasources.some(({ name }) => name === entry.datasource));
  const destinations = [...new Set(entries.map((entry) => entry.name))].map((name) =>
    destinationBox(name, entries.filter((entry) => entry.name === name)),
  );
  const held = sum(lanes, "held");
  const queue = [html("span", plural(lanes.length, "lane")), held > 0 && pill("yellow", `${count(held)} held`)];
  const none = html("div.box.empty", html("small", "None yet. A destination begins with its init request."));
  return html(
    "div.flow",
    svg("svg", { class: "wires", "aria-hidden": true }),
    stage("Postings", box("postings", [], breakable(topics.join(", ")), figure(sum(lanes, "unstaged"), "not yet staged"))),
    stage("Extraction queue", box("queue", ["postings"], queue, figure(sum(lanes, "postings"), `staged, ${bytes(sum(lanes, "bytes"))}`))),
    stage("Delta queues", datasources.map(({ name, luws }) => box(`datasource ${name}`, ["queue"], name, figure(luws, luws === 1 ? "LUW" : "LUWs")))),
    stage("Destinations", destinations.length ? destinations : none),
  );
}

function drawWires() {
  for (const flow of document.querySelectorAll(".flow")) {
    const boxes = new Map([...flow.querySelectorAll("[data-key]")].map((box) => [box.dataset.key, box]));
    const middle = (box) => box.offsetTop + box.offsetHeight / 2;
    const wire = (source, target) => {
      const [left, right] = [source.offsetLeft + source.offsetWidth, target.offsetLeft];
      const bend = (left + right) / 2;
      const [from, to] = [middle(source), middle(target)];
      return svg("path", { d: `M${left},${from} C${bend},${from} ${bend - 8},${to} ${right - 8},${to} h7 m-4,-4 l4,4 l-4,4` });
    };
    const wires = [...boxes.values()].flatMap((box) => JSON.parse(box.dataset.sources).map((key) => wire(boxes.get(key), box)));
    flow.querySelector(".wires").replaceChildren(...wires);
  }
}

// Sections

function remedy(text) {
  const parts = text.split("`").map((part, i) => {
    const words = part.replace(/^[;,]?\s*|:?\s*$/g, "");
    return i % 2 ? command(part) : words && html("small", sentence(words));
  });
  return html("div.remedy", parts);
}

function problemsSection(problems) {
  const rows = problems.map((problem) =>
    html(
      "div.problem",
      mark(problem.severity === "error" ? "red" : "yellow", problem.severity),
      html("div", html("h3", problem.title), html("p.quiet", sentence(problem.detail))),
      remedy(problem.remedy),
    ),
  );
  return rows.length > 0 && section("problems", "Needs attention", "", rows);
}

function lanesTable({ lanes }, { now }) {
  return table(lanes, [
    ["Lane", (lane) => lane.lane],
    ["State", (lane) => pill(LANE_TONES[lane.state], lane.state)],
    ["Owner", (lane) => lane.owner && html("span.mono", lane.owner)],
    ["Not staged", (lane) => count(lane.unstaged), ".number"],
    ["Staged", (lane) => count(lane.postings), ".number"],
    ["Size", (lane) => bytes(lane.bytes), ".number"],
    ["Held", (lane) => count(lane.held), ".number"],
    ["Oldest posting", (lane) => relative(lane.oldest, now), ".number"],
  ]);
}

function applicationSection(application, status) {
  const last = application.runs.at(-1);
  const schedule = application.paused ? "job paused" : application.next_run ? ["next run due ", relative(application.next_run, status.now)] : "no schedule";
  const remark = [application.direct && "publishes directly · ", last && ["last run ", relative(last.at, status.now), " · "], schedule];
  return section(
    `application-${application.name}`,
    application.name,
    remark,
    flow(application, status),
    html("div.charts", runsChart(application), throughputChart(application)),
    lanesTable(application, status),
  );
}

function heldSection({ inspection: { holds = [], at }, now }) {
  const rows = holds.flatMap(({ application, reasons, unlisted }) => [
    ...reasons.map((reason) => ({ ...reason, application, call: `show ${application} --offsets ${reason.offsets}` })),
    ...(unlisted ? [{ application, postings: unlisted, reason: "further ones, not read", call: `list ${application}` }] : []),
  ]);
  const columns = [
    ["Application", (row) => row.application],
    ["State", (row) => row.state && pill(row.stuck ? "red" : "yellow", row.state)],
    ["Postings", (row) => count(row.postings), ".number"],
    ["Code", (row) => row.code ?? ""],
    ["Reason", (row) => row.reason, ".wide"],
    ["Oldest", (row) => relative(row.since, now)],
    ["To see it", (row) => command(`deltaq held ${row.call}`), ".wide"],
  ];
  return rows.length > 0 && section("held", "Held postings", ["read ", relative(at, now)], table(rows, columns));
}

function destinationsSection({ overview: { destinations, requests } }) {
  const history = ({ name }) =>
    requests.filter((request) => request.destination === name).map(({ id, mode, status }) => mark(status, `${status}: ${mode} ${id}`));
  const tids = (list) => (list.some(Boolean) ? html("span.mono", list.filter(Boolean).join(" ")) : null);
  const columns = [
    ["Destination", (entry) => entry.name],
    ["Datasource", (entry) => entry.datasource],
    ["Last request", (entry) => (entry.status ? pill(entry.status, entry.status) : html("small", `group ${entry.group}`))],
    ["READ", (entry) => count(entry.read), ".number"],
    ["RECORDED", (entry) => count(entry.recorded), ".number"],
    ["GETTID", (entry) => tids(entry.gettid)],
    ["GOTTID", (entry) => tids(entry.gottid)],
    ["Recent requests", (entry) => (entry.status ? html("span.marks", history(entry)) : null)],
  ];
  const remark = "READ LUWs can be repeated; RECORDED ones are yet to be fetched";
  return destinations.length > 0 && section("destinations", "Destinations", remark, table(destinations, columns));
}

function requestsSection({ overview: { requests }, now }) {
  const newest = requests.toSorted((a, b) => Date.parse(b.started_at) - Date.parse(a.started_at));
  const columns = [
    ["Request", (request) => html("span.mono", request.id), ".wide"],
    ["Status", (request) => pill(request.status, request.status)],
    ["Destination", (request) => request.destination],
    ["Of", (request) => request.target],
    ["Mode", (request) => request.mode],
    ["Rows", (request) => count(request.rows), ".number"],
    ["Started", (request) => relative(request.started_at, now), ".number"],
  ];
  return requests.length > 0 && section("requests", "Requests", "newest first", table(newest.slice(0, REQUESTS_SHOWN), columns));
}

function diagnosisSection({ inspection: { diagnoses, at }, now }) {
  const verdict = ({ consistent, findings }) =>
    findings.length === 0 ? pill("green", "nothing found") : pill(consistent ? "yellow" : "red", plural(findings.length, "finding"));
  const columns = [
    ["Datasource", (diagnosis) => diagnosis.datasource],
    ["Result", verdict],
    ["To check every LUW too", (diagnosis) => command(`deltaq diagnose ${diagnosis.datasource}`), ".wide"],
  ];
  const remark = ["topics, checkpoints and pointers, checked ", relative(at, now)];
  return diagnoses && section("diagnosis", "Diagnosis", remark, table(diagnoses, columns));
}

// The page

/** Changes only what differs, so that the reader keeps selection, focus and tooltips. */
function update(parent, children) {
  children.forEach((fresh, i) => {
    const old = parent.childNodes[i];
    if (!old) parent.append(fresh);
    else if (old.cloneNode().isEqualNode(fresh.cloneNode())) update(old, [...fresh.childNodes]);
    else old.replaceWith(fresh);
  });
  while (parent.childNodes.length > children.length) parent.lastChild.remove();
}

function showVerdict(tone, text, stale) {
  const verdict = document.getElementById("verdict");
  verdict.className = `pill ${tone}`;
  if (verdict.textContent !== text) verdict.textContent = text;
  document.querySelector("main").classList.toggle("stale", stale);
}

function show(status) {
  const { overview, problems } = status;
  overview.applications?.forEach((application) => noteProgress(application, overview.at));
  const figures = overview.at && [
    overview.applications.map((application) => applicationSection(application, status)),
    [heldSection, destinationsSection, requestsSection, diagnosisSection].map((make) => make(status)),
  ];
  update(document.querySelector("main"), [problemsSection(problems), figures].flat(2).filter(Boolean));
  drawWires();
  const tone = problems.some((problem) => problem.severity === "error") ? "red" : "yellow";
  if (problems.length > 0) showVerdict(tone, plural(problems.length, "problem"), Boolean(overview.failure));
  else showVerdict(overview.at ? "green" : "", overview.at ? "All is well" : "Reading…", false);
  document.title = `${problems.length ? `(${problems.length}) ` : ""}${status.bridge} · deltaq`;
  document.getElementById("bridge").textContent = status.bridge;
  document.getElementById("freshness").textContent = overview.at ? `As of ${clock(Date.parse(overview.at), 0)}` : "";
  document.getElementById("node").textContent = `deltaq ${status.version} on ${status.node}${status.ready ? "" : " (not ready)"}`;
}

async function fetchStatus() {
  try {
    // The page's own address may carry the token, and fetch refuses such a one.
    const address = new URL("status.json", location.origin + location.pathname);
    const response = await fetch(address, { signal: AbortSignal.timeout(2 * REFRESH_MS) });
    return response.ok ? await response.json() : null;
  } catch {
    return null;
  }
}

async function refresh() {
  if (document.hidden) return;
  const status = await fetchStatus();
  if (status) show(status);
  else showVerdict("red", "The node does not answer", true);
}

/** Browsers give the clipboard only to loopback and HTTPS; elsewhere the old way still works. */
async function copy(button) {
  const code = button.previousElementSibling;
  getSelection().selectAllChildren(code);
  const copied = await (navigator.clipboard?.writeText(code.textContent).then(() => true, () => false) ?? document.execCommand("copy"));
  button.textContent = copied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

addEventListener("click", ({ target }) => target.matches(".command button") && copy(target));
addEventListener("resize", drawWires);
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);
refresh();
