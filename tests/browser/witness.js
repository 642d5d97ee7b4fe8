// Runs in the page before the app. It notes what the screen shows at each key and click, from pixels and text alone,
// and it delays the app's requests and loses some of their answers.
({ seed, spots, width }) => {
  let state;
  function random() {
    state ??= seed + (sessionStorage.witnessLoads = Number(sessionStorage.witnessLoads ?? 0) + 1);
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return state / 2 ** 32;
  }
  const delay = () => new Promise((resolve) => setTimeout(resolve, 400 * random() ** 4));
  const plainFetch = fetch;
  window.fetch = async (address, options) => {
    if (!`${address}`.includes("/epith/")) return plainFetch(address, options);
    await delay();
    const response = await plainFetch(address, options);
    await delay();
    if (random() < 0.04) throw new TypeError("The answer was lost.");
    return response;
  };

  /** Of an image pixel, where the whole picture is in view and as high as the canvas. */
  function colourAt(canvas, [x, y]) {
    const scale = canvas.height / (width * 0.75);
    return [...canvas.getContext("2d").getImageData(canvas.width / 2 + (x - width / 2) * scale, y * scale, 1, 1).data];
  }

  function look(event) {
    const pictures = document.querySelectorAll(".ev-picture > * > .openseadragon-canvas > canvas:not(.ev-overlay, [hidden])");
    const overlay = document.querySelector(".ev-overlay");
    window.witnessed = {
      isInDialog: Boolean(event.target.closest("[role=dialog], [data-testid=stDialog]")),
      colour: pictures.length ? colourAt([...pictures].at(-1), [width / 2, 20]) : [0, 0, 0, 0],
      name: document.querySelector(".ev-name")?.textContent,
      address: new URLSearchParams(location.search).get("image"),
      dabs: overlay ? [...spots.keys()].filter((number) => colourAt(overlay, spots[number])[3]) : [],
    };
  }
  for (const type of ["keydown", "pointerdown"]) addEventListener(type, look, true);
}
