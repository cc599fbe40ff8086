// Shows the document that html.cpp packs. Its texts reach the page only as text nodes.
"use strict";

const report = JSON.parse(document.getElementById("data").textContent);
// Okabe and Ito's colours, and stops of the cividis scale: both were made for colour-blind readers.
const [BLUE, ORANGE, GREEN, GREY] = ["#0072b2", "#e69f00", "#009e73", "#57606a"];
const CIVIDIS = [[254, 232, 56], [188, 175, 111], [124, 123, 120], [65, 77, 107], [0, 34, 78]];
const COLUMNS = ["status", "reason", "time", "spread", "seconds", "registers", "current"];

function unpooled(object) {
  return Object.fromEntries(Object.entries(object).map(([key, number]) => [key, report.pool[number]]));
}
const problems = report.problems.map(unpooled);
const textOf = lines => lines.map(number => report.pool[number]).join("\n");

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else made.setAttribute(name, value);
  }
  made.append(...children.flat().filter(child => child || child === 0));
  return made;
}
const note = text => element("p", {class: "note"}, text);
const section = (id, title, ...children) => element("section", {id}, element("h2", {}, title), ...children);
const folded = (title, text) => element("details", {}, element("summary", {}, title), element("pre", {}, text));
const shown = value => value === null ? "" : typeof value === "string" ? value : JSON.stringify(value);
const described = config => Object.entries(config).map(([name, value]) => `${name}=${shown(value)}`).join(" ");
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const short = number => Number(number.toPrecision(3)).toLocaleString("en", {maximumFractionDigits: 9});
const formatTime = us => us >= 1e6 ? `${(us / 1e6).toFixed(3)} s` : us >= 1e3 ? `${(us / 1e3).toFixed(3)} ms` : `${us.toFixed(2)} µs`;
const collator = new Intl.Collator("en", {numeric: true});
const ascending = (a, b) => typeof a === "number" && typeof b === "number" ? a - b : collator.compare(shown(a), shown(b));

function facts(entries) {
  return element("table", {class: "facts"}, entries.map(([name, value]) =>
    element("tr", {}, element("th", {}, name), element("td", {}, shown(value)))));
}

// A table that sorts, filters and shows a page at a time. A column has a `name`, a `value` of a row's number, and
// perhaps a `text` for that value.
function listing({id, count, columns, pageSize, hint, sortBy, decorate}) {
  const all = Array.from({length: count}, (_, row) => row);
  const textAt = (column, row) => column.text && column.value(row) !== null ? column.text(column.value(row)) : shown(column.value(row));
  let [rows, page, sorted, sign] = [all, 0, null, 1];
  const body = element("tbody", {});
  const position = element("span", {class: "note", role: "status"});
  const turn = (label, step) => element("button", {onclick: () => { page += step; draw(); }}, label);
  const [back, on] = [turn("Previous", -1), turn("Next", 1)];
  const filter = element("input", {type: "search", placeholder: hint, "aria-label": "Filter", oninput: select});
  const heads = columns.map(column => element("th", {}, element("button", {onclick: () => sort(column)}, column.name)));

  function testFor(word) {
    const [, name, relation, wanted] = word.match(/^([^<>=!]+)(<=|>=|!=|[<>=])(.+)$/) ?? [];
    const column = columns.find(one => [one.name.toLowerCase(), one.key ?? one.name].includes(name));
    if (!column) return row => columns.some(one => textAt(one, row).toLowerCase().includes(word));
    return row => {
      const value = column.value(row);
      const order = typeof value === "number" ? value - (column.parse ?? Number)(wanted) : collator.compare(shown(value).toLowerCase(), wanted);
      if (relation === "!=") return order !== 0;
      return value !== null && relation.includes(order < 0 ? "<" : order > 0 ? ">" : order === 0 ? "=" : "?");
    };
  }
  function select() {
    const tests = filter.value.toLowerCase().replace(/\s*([<>=!]+)\s*/g, "$1").split(/\s+/).filter(Boolean).map(testFor);
    rows = all.filter(row => tests.every(test => test(row)));
    page = 0;
    draw();
  }
  function sort(column) {
    sign = column === sorted ? -sign : 1;
    sorted = column;
    const keys = Array.from({length: count}, (_, row) => (column.order ?? column.value)(row));
    all.sort((a, b) => (keys[a] === null) - (keys[b] === null) || (keys[a] === keys[b] ? a - b : sign * ascending(keys[a], keys[b])));
    heads.forEach((head, at) => head.setAttribute("aria-sort", columns[at] !== column ? "none" : sign > 0 ? "ascending" : "descending"));
    select();
  }
  function draw() {
    const [first, last] = [page * pageSize, Math.min((page + 1) * pageSize, rows.length)];
    body.replaceChildren(...rows.slice(first, last).map(row => {
      const line = element("tr", {}, columns.map(column => element("td", {"data-heading": column.name}, textAt(column, row))));
      decorate?.(line, row);
      return line;
    }));
    position.textContent = rows.length ? `${first + 1} to ${last} of ${rows.length.toLocaleString("en")}` : "None match";
    [back.disabled, on.disabled] = [first === 0, last >= rows.length];
  }
  if (sortBy) sort(sortBy);
  else draw();
  return element("div", {id},
    hint && element("div", {class: "controls"}, filter, position, back, on),
    element("div", {class: "scroll"}, element("table", {class: "listing"}, element("thead", {}, element("tr", {}, heads)), body)));
}

let pendingCharts = [];
let charts = [];
function figure(id, title, type, data, options) {
  const caption = element("figcaption", {}, title);
  if (!window.Chart) return element("figure", {id}, caption, note("This build of Tilewright has no Chart.js to draw it."));
  const canvas = element("canvas", {role: "img", "aria-label": title});
  const plugins = {legend: {display: data.datasets.length > 1, labels: {usePointStyle: true, boxWidth: 8}}};
  pendingCharts.push(() => new Chart(canvas, {type, data, options: {animation: false, maintainAspectRatio: false, locale: "en", plugins, ...options}}));
  return element("figure", {id}, caption, element("div", {class: "chart"}, canvas));
}
const axis = (text, more) => ({title: {display: true, text}, ...more});
// Between two of 1, 2, 5, 10, 20 and so on, with ticks at those or, over a wide range, at the powers of ten.
function decades(text, low, high) {
  const marks = Array.from({length: 90}, (_, n) => Number(`${[1, 2, 5][n % 3]}e${Math.floor(n / 3) - 15}`));
  const [min, max] = [marks.findLast(mark => mark <= low), marks.find(mark => mark >= high)];
  const ticks = marks.filter((mark, n) => mark >= min && mark <= max && (max / min <= 100 || n % 3 === 0)).map(value => ({value}));
  return axis(text, {type: "logarithmic", min, max, afterBuildTicks: scale => { scale.ticks = ticks; }, ticks: {autoSkip: false, maxRotation: 0, callback: short}});
}
const line = (label, color, data, more) => ({label, data, showLine: true, pointRadius: 0, pointStyle: "line", borderWidth: 2, borderColor: color, ...more});

function trialsOf(problem) {
  const {count, parameters, columns} = problem.trials;
  const readers = columns.map(column => Array.isArray(column) ? row => column[row] : row => column.values[column.codes ? column.codes[row] : 0]);
  const trials = Object.fromEntries(COLUMNS.map((name, at) => [name, readers[at]]));
  const all = Array.from({length: count}, (_, row) => row);
  const isTimed = row => trials.current(row) && trials.time(row) !== null && !trials.reason(row);
  return {...trials, count, all, isTimed, timed: all.filter(isTimed), parameters: new Map(parameters.map((name, at) => [name, readers[COLUMNS.length + at]]))};
}

function grouped(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(row);
  }
  return groups;
}
const levelsOf = (trials, name) => [...new Set(trials.timed.map(trials.parameters.get(name)).map(shown))].sort(collator.compare);
const sortedTimes = (trials, rows) => Float64Array.from(rows, trials.time).sort();

function rooflineChart(problem) {
  const roof = problem.roofline;
  if (!roof?.operations || !roof.peak_flops || !roof.memory_bandwidth) return null;
  const [scale, unit] = roof.peak_flops >= 5e12 ? [1e12, "TFLOP/s"] : [1e9, "GFLOP/s"];
  const [peak, intensity] = [roof.peak_flops / scale, roof.operations / roof.bytes];
  const point = (label, us, color, pointStyle, pointRadius) =>
    ({label, data: [{x: intensity, y: roof.operations / us * 1e6 / scale}], pointStyle, pointRadius, borderWidth: 2,
      backgroundColor: pointStyle === "circle" ? color : "transparent", borderColor: color});
  const baseline = problem.bench?.baseline;
  const points = [
    point("Winner", problem.winner.time_us, BLUE, "circle", 4),
    baseline && point("Baseline", problem.winner.time_us * baseline.speedup, ORANGE, "triangle", 9),
    problem.median && point("Median config", problem.median.time_us, GREEN, "rect", 9),
  ].filter(Boolean);
  const ridge = roof.peak_flops / roof.memory_bandwidth;
  const x = decades("Arithmetic intensity (operations per byte)", Math.min(intensity, ridge) / 5, Math.max(intensity, ridge) * 2);
  const slope = (label, bandwidth, more) => line(label, GREY,
    [x.min, Math.max(x.min, roof.peak_flops / bandwidth), x.max].map(at => ({x: at, y: Math.min(peak, at * bandwidth / scale)})), more);
  const heights = points.map(one => one.data[0].y);
  const y = decades(`Speed (${unit})`, Math.min(peak / 4, ...heights) / 1.2, Math.max(peak, ...heights) * 1.2);
  const roofs = [slope("Roof, from memory", roof.memory_bandwidth), roof.cache_bandwidth && slope("From cache", roof.cache_bandwidth, {borderDash: [5, 4], borderWidth: 1})];
  return figure("roofline", "Roofline, from counted work and measured peaks", "scatter", {datasets: [...points, ...roofs.filter(Boolean)]}, {scales: {x, y}});
}

function why(problem) {
  const {winner, roofline, bench} = problem;
  if (!winner) return section("why", "2. Why", element("p", {class: "warning"}, problem.summary.config));
  const rows = [["Results are", winner.checked], ["Timing", problem.timing]];
  if (bench) rows.push(["In tune bench", `${formatTime(bench.time_us)} in ${counted(bench.rounds_us.length, "round")}`]);
  if (bench?.baseline) rows.push(["Its baseline", `${formatTime(bench.baseline.time_us)}: ${bench.baseline.name}`]);
  if (roofline?.bytes) {
    rows.push(["Operations", `${short(roofline.operations / 1e6)} million`], ["Tensors", `${short(roofline.bytes / 1e6)} MB`],
      ["Loaded and stored", `${short(roofline.traffic_bytes / 1e6)} MB by all blocks`]);
  }
  const {occupancy, ...resources} = winner.resources ?? {};
  if (occupancy) rows.push(["occupancy", `${short(100 * occupancy)}%`]);
  rows.push(...Object.entries({...resources, ...winner.counters, ...winner.conditions}), ...winner.ties.map(tie => ["Ties with", described(tie)]));
  return section("why", "2. Why",
    winner.warnings && element("p", {class: "warning"}, winner.warnings),
    element("p", {}, roofline?.text ?? "The store has no count of this winner's work. Tuning the problem again adds it."),
    element("div", {class: "columns"}, rooflineChart(problem), element("div", {}, facts(rows))));
}

function heatMap(trials, [down, across], best) {
  const MOST_LEVELS = 24;
  const cells = grouped(trials.timed, row => [down, across].map(name => shown(trials.parameters.get(name)(row))).join("\n"));
  const ratios = new Map([...cells].map(([key, rows]) => [key, sortedTimes(trials, rows)[0] / best]));
  const worst = Math.log([...ratios.values()].reduce((a, b) => Math.max(a, b), 1.1));
  const cell = key => {
    if (!ratios.has(key)) return element("td", {title: "Not timed"}, "–");
    const at = Math.max(0, Math.log(ratios.get(key)) / worst) * (CIVIDIS.length - 1.001);
    const color = CIVIDIS[Math.floor(at)].map((low, channel) => Math.round(low + (CIVIDIS[Math.floor(at) + 1][channel] - low) * (at % 1)));
    const attributes = {style: `background: rgb(${color}); color: ${at < 2 ? "#000" : "#fff"}`, title: counted(cells.get(key).length, "trial")};
    return element("td", attributes, `${ratios.get(key).toFixed(2)}×`);
  };
  const [rows, columns] = [down, across].map(name => levelsOf(trials, name));
  const cut = Math.max(rows.length, columns.length) > MOST_LEVELS;
  const heads = columns.slice(0, MOST_LEVELS);
  return element("figure", {id: "heat"},
    element("figcaption", {}, `The best time at each ${down} and ${across}, over the best of all`),
    element("div", {class: "scroll"}, element("table", {class: "heat"},
      element("tr", {}, element("th", {rowspan: 2}, down), element("th", {colspan: heads.length}, across)),
      element("tr", {}, heads.map(value => element("th", {}, value))),
      rows.slice(0, MOST_LEVELS).map(row => element("tr", {}, element("th", {}, row), heads.map(column => cell(`${row}\n${column}`)))))),
    note(`Yellow is fast, and blue is slow.${cut ? ` Only the first ${MOST_LEVELS} values are shown.` : ""}`));
}

function progressChart(trials) {
  const steps = [];
  let seconds = 0;
  for (const row of trials.all.filter(trials.current)) {
    seconds += trials.seconds(row);
    if (trials.isTimed(row) && !(steps.at(-1)?.y <= trials.time(row))) steps.push({x: seconds, y: trials.time(row)});
  }
  if (!seconds) return null;
  const [scale, unit] = steps.at(-1).y >= 1e3 ? [1e3, "ms"] : [1, "µs"];
  const data = [...steps, {x: seconds, y: steps.at(-1).y}].map(({x, y}) => ({x, y: y / scale}));
  return figure("progress", "The best time so far", "scatter", {datasets: [line("Best", BLUE, data, {stepped: true, pointRadius: 3, pointStyle: "circle", backgroundColor: BLUE})]},
    {scales: {x: axis("Tuning time: compiling and running, summed (s)", {min: 0}), y: axis(`Kernel's time (${unit})`)}});
}

function levelsTable(problem, trials, best) {
  const MOST_LEVELS = 12;
  return element("figure", {id: "levels"}, element("figcaption", {}, "The median time at each value, over the best of all"),
    facts(problem.effects.map(({name}) => {
      const groups = grouped(trials.timed, row => shown(trials.parameters.get(name)(row)));
      const medians = levelsOf(trials, name).map(value => {
        const times = sortedTimes(trials, groups.get(value));
        return `${value}:\u00a0${((times[times.length >> 1] + times[(times.length - 1) >> 1]) / 2 / best).toFixed(2)}×`;
      });
      return [name, medians.slice(0, MOST_LEVELS).join(" \u2003") + (medians.length > MOST_LEVELS ? " …" : "")];
    })));
}

function whatMatters(problem, trials) {
  const names = problem.effects.map(effect => effect.name);
  if (!names.length) return section("matters", "3. What matters", note("It takes two timed configs to tell."));
  const best = sortedTimes(trials, trials.timed)[0];
  const shares = {labels: names, datasets: [{data: problem.effects.map(effect => 100 * effect.share), backgroundColor: BLUE, maxBarThickness: 22}]};
  return section("matters", "3. What matters",
    element("div", {class: "columns"},
      figure("effects", "Each parameter's effect, taken alone", "bar", shares, {indexAxis: "y", scales: {x: axis("Share of the variation in time (%)", {min: 0}), y: {ticks: {autoSkip: false}}}}),
      progressChart(trials), names.length > 1 && heatMap(trials, names, best), levelsTable(problem, trials, best)),
    note(problem.effects_note));
}

function failures(problem) {
  const counts = Object.entries(problem.counts).filter(([, count]) => count).map(([status, count]) => `${count} ${status}`);
  return section("failures", "4. What failed",
    element("p", {}, problem.failures.length ? `${counts.join(", ")}. Each cause has an example, and the command that repeats it.` : "Nothing."),
    problem.failures.map((failure, at) => element("details", at < 5 ? {open: ""} : {},
      element("summary", {}, `${failure.count} ${failure.status}: ${failure.reason}`),
      element("pre", {}, textOf(failure.message)), element("pre", {class: "command"}, failure.command))));
}

function everyTrial(trials, index) {
  const time = {name: "time", key: "time_us", value: trials.time, text: formatTime, parse: text => parseFloat(text) * (/ms$/.test(text) ? 1e3 : /\ds$/.test(text) ? 1e6 : 1)};
  const has = read => trials.all.some(read);
  const columns = [
    {name: "#", value: row => row + 1}, {name: "status", value: trials.status}, time,
    {name: "spread", value: trials.spread, text: share => `${(100 * share).toFixed(1)}%`, parse: text => parseFloat(text) / 100},
    ...[...trials.parameters].map(([name, value]) => ({name, value})),
    has(trials.registers) && {name: "registers", value: trials.registers},
    has(trials.reason) && {name: "reason", value: trials.reason},
    has(row => !trials.current(row)) && {name: "kernel", value: row => trials.current(row) ? "current" : "earlier"},
  ].filter(Boolean);
  const source = report.sources[index];
  const lack = source === null ? "is not in the store. Tuning the problem again adds it" : "is left out, to keep this page small. A report of fewer problems has it";
  return section("every", "5. Every trial",
    listing({id: "trials", count: trials.count, columns, pageSize: 25, sortBy: time, hint: "Filter: words, status=ok, time<500us, spread>2%"}),
    source ? element("div", {id: "source"}, folded("The winner's generated source", textOf(source))) : problems[index].winner && note(`The winner's source ${lack}.`));
}

function manifest(problem) {
  const {job, files, environment} = problem.manifest;
  if (!job) return section("manifest", "Manifest", note("The store has none for this problem. Tuning it again adds one."));
  const members = Object.entries(unpooled(job)).map(([key, value]) => `  "${key}": ${JSON.stringify(value)}`);
  return section("manifest", "Manifest", facts(Object.entries(report.environments[environment])),
    folded("The job", `{\n${members.join(",\n")}\n}`),
    files.map(file => folded(file.name, report.files[file.hash]?.text ?? `Not shown. Its hash is ${file.hash}.`)),
    note("To run this again elsewhere: tune report -o report.json, and there, tune reproduce report.json."));
}

const details = element("div", {});
const hasOneDevice = problems.every(problem => problem.summary.device === problems[0].summary.device);
const titleOf = ({summary}) => hasOneDevice ? summary.problem : `${summary.problem} on ${summary.device}`;
const chooser = element("select", {"aria-label": "Problem", onchange: () => choose(chooser.selectedIndex)}, problems.map(problem => element("option", {}, titleOf(problem))));

function choose(index) {
  const problem = problems[index];
  const trials = trialsOf(problem);
  chooser.selectedIndex = index;
  for (const row of document.querySelectorAll("#winners tbody tr")) row.classList.toggle("chosen", Number(row.dataset.problem) === index);
  charts.forEach(chart => chart.destroy());
  pendingCharts = [];
  details.replaceChildren(why(problem), whatMatters(problem, trials), failures(problem), everyTrial(trials, index), manifest(problem));
  charts = pendingCharts.map(draw => draw());
}

function winners() {
  const PAGE = 15;
  const column = (name, key, order) => ({name, value: row => problems[row].summary[key], order: order && (row => order(problems[row]) ?? null)});
  const columns = [
    {name: "Problem", value: row => titleOf(problems[row])}, column("Winner", "config"), column("Time", "time", problem => problem.winner?.time_us),
    column("In its final", "standing"), column("Against the baseline", "baseline", problem => problem.bench?.baseline?.speedup),
    column("Against the median", "median", problem => problem.median?.speedup),
  ];
  const decorate = (line, row) => {
    line.dataset.problem = row;
    line.onclick = () => choose(row);
    line.classList.toggle("chosen", row === chooser.selectedIndex);
  };
  const unbenched = problems.some(problem => problem.winner && !problem.bench);
  return section("won", "1. What won",
    listing({id: "winners", count: problems.length, columns, pageSize: PAGE, hint: problems.length > PAGE && "Filter", decorate}),
    note(`A ± is a 95% interval. Above 1×, the winner is the faster.${unbenched ? " tune bench measures the baselines." : ""}`));
}

const main = document.querySelector("main");
if (problems.length) {
  const losers = problems.filter(problem => !problem.winner).length;
  main.append(
    note(`${counted(problems.length, "problem")}${losers ? ` (${losers} with no winner)` : ""} and ${counted(report.trials, "trial")}${hasOneDevice ? ` on ${problems[0].summary.device}` : ""}`),
    winners(), ...(problems.length > 1 ? [element("div", {id: "chooser"}, chooser)] : []), details);
  choose(0);
} else {
  main.append(element("p", {}, "There are no trials to show. This adds some, and reports on them:"),
    element("pre", {}, "tune JOB.json\ntune bench JOB.json\ntune report -o report.html"),
    note("Each command takes its store from --db, or else $TILEWRIGHT_DB, or else tilewright.db in the working folder."));
}
