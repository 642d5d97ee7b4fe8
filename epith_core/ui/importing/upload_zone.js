// Sends each chosen file to the upload route, and tells the page when a whole choice has arrived.

const AT_ONCE = 4;

// Streamlit mounts a component again when the page around it changes. Uploads must outlive that.
const state = (globalThis.epithUploads ??= { active: new Set(), finished: {}, view: null });

function newToken() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [{ file, path: entry.fullPath }];
  }
  const reader = entry.createReader();
  let found = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return found;
    found = found.concat(...(await Promise.all(entries.map(filesUnder))));
  }
}

// Two files of one name each get a folder.
function keptApart(items) {
  const seen = new Map();
  return items.map(({ file, path }) => {
    const repeats = seen.get(path.toLowerCase()) ?? 0;
    seen.set(path.toLowerCase(), repeats + 1);
    return { file, path: repeats ? `copy ${repeats}/${path}` : path };
  });
}

// Resolves to the reason why the file did not arrive, if it did not.
function send(upload, { file, path }) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    let counted = 0;
    request.open("PUT", `${upload.url}?${new URLSearchParams({ path })}`);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded }) => {
      upload.sentBytes += loaded - counted;
      counted = loaded;
      show();
    };
    request.onloadend = () => {
      upload.requests.delete(request);
      const cause = request.response?.error ?? "It could not be read, or the connection was lost. Choose it again.";
      resolve(request.status === 204 ? null : `${file.name} was not uploaded. ${cause}`);
    };
    upload.requests.add(request);
    request.send(file);
  });
}

async function start(url, items) {
  if (!items.length) return;
  document.activeElement?.blur(); // A case that is still being typed counts.
  const token = newToken();
  const bytes = items.reduce((sum, { file }) => sum + file.size, 0);
  const upload = { url: `${url}/${token}`, bytes, sentBytes: 0, files: items.length, sentFiles: 0, requests: new Set() };
  const waiting = keptApart(items).reverse();
  const failures = [];
  const work = async () => {
    while (waiting.length && state.active.has(upload)) {
      const failure = await send(upload, waiting.pop());
      if (failure) failures.push(failure);
      upload.sentFiles += 1;
      show();
    }
  };
  state.active.add(upload);
  show();
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  if (state.active.delete(upload)) state.finished[token] = failures;
  show();
  report();
}

function cancel() {
  const uploads = [...state.active];
  state.active.clear();
  for (const upload of uploads) upload.requests.forEach((request) => request.abort());
}

function warn(event) {
  event.preventDefault();
}

function show() {
  window[state.active.size ? "addEventListener" : "removeEventListener"]("beforeunload", (state.warn ??= warn));
  const zone = state.view?.zone;
  if (!zone) return;
  const total = (name) => [...state.active].reduce((sum, upload) => sum + upload[name], 0);
  zone.querySelector(".choices").hidden = state.active.size > 0;
  zone.querySelector(".sending").hidden = state.active.size === 0;
  zone.querySelector("progress").value = total("sentBytes") / (total("bytes") || 1);
  const [sent, files] = ["sentFiles", "files"].map((name) => total(name).toLocaleString("en"));
  zone.querySelector("[role=status]").textContent = `${sent} of ${files} uploaded`;
}

// Reports repeat until the page has acknowledged them, so that none is lost while another screen is open.
function report() {
  if (!state.active.size && Object.keys(state.finished).length) state.view?.setStateValue("finished", { ...state.finished });
}

export default function ({ parentElement, data, setStateValue }) {
  const zone = parentElement.querySelector(".zone");
  const isNewMount = state.view?.zone !== zone;
  state.view = { zone, setStateValue };
  for (const token of data.taken) delete state.finished[token];
  for (const button of zone.querySelectorAll("[data-opens]")) {
    const input = zone.querySelector(`[data-testid=${button.dataset.opens}]`);
    button.onclick = () => input.click();
    input.onchange = () => {
      const folder = input.dataset.folder ?? "";
      start(data.url, [...input.files].map((file) => ({ file, path: folder + (file.webkitRelativePath || file.name) })));
      input.value = "";
    };
  }
  zone.querySelector(".cancel").onclick = cancel;
  zone.ondragover = (event) => {
    event.preventDefault();
    zone.classList.add("over");
  };
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = async (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    const dropped = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = dropped.map((item) => {
      const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
      return entry?.isDirectory ? filesUnder(entry) : [{ file, path: file.name }];
    });
    start(data.url, (await Promise.all(found)).flat());
  };
  show();
  if (isNewMount) report();
  return () => {
    if (state.view?.zone === zone) state.view = null;
  };
}
