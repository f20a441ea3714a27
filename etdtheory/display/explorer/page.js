// The page keeps the settings, asks a source for their frame, and shows it. Python decides the rest.

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const query = (settings) => new URLSearchParams(settings).toString();
const same = (a, b) =>
  Object.keys(a).length === Object.keys(b).length && Object.keys(a).every((k) => a[k] === b[k]);
const number = (text) => text.split("/").map(Number).reduce((a, b) => a / b);
const imageOf = (svg) => `data:image/svg+xml,${encodeURIComponent(svg)}`;

/** Text only ever enters the page as text, through here or through `textContent`. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const refusal = (settings, text, second) => ({
  settings, second, final: true, headline: { text, tone: "bad" },
});

// Sources of frames. `stage` is "theory", which is quick, or "runs", which is complete.

function server() {
  async function poll() {
    const asked = fetch("alive", { signal: AbortSignal.timeout(15000) });
    setRunning(await asked.then((reply) => reply.ok, () => false));
    setTimeout(poll, 1000);
  }
  poll();
  return {
    async frame(stage, settings, signal) {
      const reply = await fetch(`${stage}?${query(settings)}`, { signal });
      if (reply.ok) return reply.json();
      return refusal(settings, "There is no answer for these settings.", await reply.text());
    },
    files: (frame) => ["svg", "png", "pdf"].map((k) => [k, `figure.${k}?${query(frame.settings)}`]),
  };
}

async function file({ start, frames: packed }) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const frames = await new Response(unpacked).json();
  const lacking = "It was computed beforehand, and holds only the values at which the sliders stop.";
  const find = (settings) => frames.find((each) => same(each.settings, settings));
  // A refusal keeps the sliders, as they are the way back.
  const marked = (settings) => (control) => {
    const value = settings[control.name], stop = control.stops.indexOf(value);
    return { ...control, value, stop, error: stop < 0 ? lacking : null };
  };
  return {
    start,
    async frame(_, asked) {
      const known = ([name]) => frames.some((each) => name in each.settings);
      const settings = Object.fromEntries(Object.entries(asked).filter(known));
      return find(settings) ?? {
        ...refusal(settings, "This file has no answer for these settings.", lacking),
        controls: frames[0].controls.map(marked(settings)),
      };
    },
    files: (frame) => [["svg", imageOf(frame.figure)]],
  };
}

// What is wanted, and what is shown.

let source, lesson, step = 0, settings = {};
let reached = null; // The last step whose picture was on the page.
let shown = null; // The frame on the page, if it belongs to `settings`. Otherwise the page is dimmed.
let asking = false, runs = null, running = true;

function change(next) {
  settings = next;
  setShown(null);
  runs?.abort();
  ask();
}

/** One question is open at a time, so a dragged slider skips to where it now stands. */
async function ask() {
  if (asking || !running) return;
  asking = true;
  try {
    while (!shown) {
      const asked = settings, frame = await source.frame("theory", asked);
      show(frame);
      if (asked === settings) accept(frame);
    }
  } catch {
    return setRunning(false);
  } finally {
    asking = false;
  }
  if (!shown.final) askForRuns();
}

async function askForRuns() {
  const asked = settings, { signal } = (runs = new AbortController());
  try {
    const frame = await source.frame("runs", asked, signal);
    if (asked !== settings) return;
    show(frame);
    accept(frame);
  } catch {
    if (!signal.aborted) setRunning(false);
  }
}

/** The frame is for the settings as they stand, and gives them back in Python's spelling. */
function accept(frame) {
  settings = frame.settings;
  if (frame.controls) showControls(frame.controls);
  setShown(frame);
  if (frame.final) remember();
}

function setShown(frame) {
  shown = frame;
  $("answer").ariaBusy = String(!frame);
  $("answer").dataset.stage = !frame ? "stale" : frame.final ? "final" : "theory";
  $("keep").disabled = !frame?.python;
  showLesson();
}

function setRunning(now) {
  const resumes = now && !running;
  running = now;
  $("stopped").hidden = now;
  document.body.classList.toggle("stopped", !now);
  $("explorer").inert = $("home").inert = !now;
  if (!now) $("kept").close();
  if (resumes && !$("explorer").hidden) change({ ...settings });
}

// The address.

/** Browsers limit how often this may be done, so it waits for a slider's release or for the runs. */
function remember() {
  const place = lesson ? { lesson: lesson.name, step: step + 1 } : {};
  const hash = `#${query({ ...place, ...settings })}`;
  if (!$("explorer").hidden && hash !== (location.hash || "#")) history.replaceState(null, "", hash);
}

function follow() {
  const { lesson: name, step: place, ...given } = Object.fromEntries(
    new URLSearchParams(location.hash.slice(1)),
  );
  lesson = data.lessons.find((each) => each.name === name || data.exported);
  step = lesson?.steps[place - 1] ? place - 1 : 0;
  const problem = lesson?.steps[step].settings.problem;
  const atHome = !(data.hasOwnProblem || lesson || given.problem);
  $("home").hidden = !atHome;
  $("explorer").hidden = atHome;
  $("kept").close();
  showControls([]); // They were those of the last address.
  if (atHome) return;
  // An address with a step is one that `remember` wrote, and so holds all the settings.
  const start = data.exported ? source.start : problem ? { problem } : {};
  change(lesson && place && (given.problem || data.hasOwnProblem) ? given : { ...start, ...given });
}

// The answer.

function say(id, words) {
  $(id).textContent = words?.text ?? words ?? "";
  $(id).className = words?.tone ?? "";
}

function show(frame) {
  for (const id of ["headline", "second", "runs"]) say(id, frame[id]);
  // A line may break between two settings, but not within one.
  const parts = frame.caption?.split(" · ") ?? [];
  $("caption").replaceChildren(...parts.flatMap((x) => [" · ", make("span", {}, x)]).slice(1));
  $("figure").hidden = !frame.figure;
  if (frame.figure) $("figure").src = imageOf(frame.figure);
  $("facts").replaceChildren(...(frame.facts ?? []).map(fact));
  $("details").innerHTML = frame.details ?? ""; // Python's renderer has escaped all text in it.
}

function fact({ name, value, note, tone, matrix }) {
  const parts = [make("dt", {}, name), make("dd", { className: `value ${tone}` }, value)];
  parts.push(make("dd", { className: "note" }, note));
  if (matrix) {
    const cells = matrix.flat().map((cell) => make("span", {}, cell));
    const style = `grid-template-columns: repeat(${matrix.length}, auto)`;
    parts.push(make("dd", { className: "matrix", style }, ...cells));
  }
  return make("div", {}, ...parts);
}

// The controls. A row that stays is changed in place, as the user may be dragging its slider.

const rows = new Map();

function showControls(controls) {
  for (const [name, { element }] of rows) {
    if (controls.some((control) => control.name === name && kindOf(control) === rows.get(name).kind)) continue;
    element.remove();
    rows.delete(name);
  }
  let before = null;
  controls.forEach((control, k) => {
    if (!rows.has(control.name)) {
      rows.set(control.name, row(control));
      const { element } = rows.get(control.name);
      before ? before.after(element) : $("controls").prepend(element);
    }
    const { element, update } = rows.get(control.name);
    element.classList.toggle("first", k > 0 && controls[k - 1].group !== control.group);
    update(control);
    before = element;
  });
}

const kindOf = (control) => `${!!control.ticks} ${!!control.stops.length} ${control.choices}`;

function row(control) {
  const set = (value) => change({ ...settings, [control.name]: value });
  const tick = make("input", { type: "checkbox" }), name = make("span", {});
  const list = make("select", {}, ...control.choices.map(([key, label]) => new Option(label, key)));
  const slider = make("input", { type: "range", min: 0 });
  const box = make("input", { type: "text", spellcheck: false, autocomplete: "off" });
  const label = make("label", {}, ...(control.ticks ? [tick] : []), name);
  const inputs = control.choices.length ? [list] : control.stops.length ? [slider, box] : [];
  const element = make("div", { className: "control" }, label, ...inputs);
  // Until Enter sends what was typed, the answer is not for what the box shows, and is dimmed.
  const setUnsent = (unsent) => box.classList.toggle("unsent", unsent);

  tick.onchange = () => set(control.ticks[Number(tick.checked)]);
  list.onchange = () => set(list.value);
  slider.oninput = () => set((box.value = control.stops[slider.value]));
  box.oninput = () => setUnsent(box.value !== control.value);
  box.onblur = () => setUnsent(false);
  box.onchange = () => {
    setUnsent(false);
    // An exported file knows 0.5, and should find it when .50 or 1/2 is typed.
    const typed = box.value.trim();
    const known = data.exported && typed && control.stops.find((x) => number(x) === number(typed));
    set(known || typed);
  };

  function update(next) {
    control = next;
    name.textContent = list.ariaLabel = slider.ariaLabel = control.label;
    box.ariaLabel = `${control.label}, typed`;
    element.title = control.meaning;
    element.dataset.name = control.name;
    tick.checked = !control.off;
    list.value = slider.ariaValueText = control.value;
    slider.hidden = box.hidden = control.off;
    slider.max = control.stops.length - 1;
    if (!control.error) slider.value = control.stop;
    if (!box.classList.contains("unsent")) box.value = control.value;
    box.ariaInvalid = String(!!control.error);
  }
  return { element, update, kind: kindOf(control) };
}

// The lesson. What to notice is said only beside the picture that it is about.

function showLesson() {
  $("lesson").hidden = !lesson;
  if (!lesson) return;
  const now = lesson.steps[step];
  say("title", lesson.title);
  say("question", now.question);
  say("apply", now.button);
  say("notice", now.notice);
  // It keeps its room, or the controls below would jump as soon as one is moved.
  const applies = shown?.final && same(shown.settings, now.settings);
  $("notice").style.visibility = applies ? "visible" : "hidden";
  // What to try next stays while it is tried. An exported lesson has no sliders to try it with.
  if (applies) reached = now;
  say("then", data.exported ? "" : now.then);
  $("then").style.visibility = reached === now ? "visible" : "hidden";
  if ($("steps").dataset.lesson !== lesson.name) {
    $("steps").dataset.lesson = lesson.name;
    const button = (_, k) => make("button", { type: "button", onclick: () => turnTo(k) }, k + 1);
    $("steps").replaceChildren(...lesson.steps.map(button));
  }
  [...$("steps").children].forEach((button, k) => (button.ariaCurrent = String(k === step)));
}

function turnTo(k) {
  step = k;
  showLesson();
  remember();
}

// Keeping and sharing.

function keep() {
  remember();
  say("address", location.href);
  say("shell", shown.shell);
  say("python", shown.python);
  const link = ([kind, href]) => make("a", { href, download: `etdtheory.${kind}` }, kind.toUpperCase());
  $("files").hidden = !shown.figure;
  $("files").replaceChildren($("files").firstChild, ...source.files(shown).map(link));
  for (const button of document.querySelectorAll("[data-copies]")) button.textContent = "Copy";
  $("kept").showModal();
}

for (const button of document.querySelectorAll("[data-copies]")) {
  button.onclick = async () => {
    await navigator.clipboard.writeText($(button.dataset.copies).textContent);
    button.textContent = "Copied";
  };
}

const entry = (place, title, text) =>
  make("li", {}, make("a", { href: `#${query(place)}` }, make("strong", {}, title), text));
$("lessons").append(...data.lessons.map((x) => entry({ lesson: x.name }, x.title, x.summary)));
$("problems").append(...data.problems.map(([name, text]) => entry({ problem: name }, name, text)));
$("back").hidden = data.hasOwnProblem || !!data.exported;
$("keep").onclick = keep;
$("apply").onclick = () => {
  change({ ...lesson.steps[step].settings });
  remember();
};
$("controls").onchange = remember;
addEventListener("hashchange", follow);
source = data.exported ? await file(data.exported) : server();
follow();
