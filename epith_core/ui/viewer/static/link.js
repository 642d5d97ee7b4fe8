// Telling Python what the reviewer asks for. Streamlit drops triggers during a slow run, so events travel
// as a state: all that Python has not yet acknowledged, each time.

export class Link {
  #events = [];
  #sequence = 0;

  update({ data, setStateValue }) {
    const { session, handled } = data.link;
    this.#events = session === this.session ? this.#events.filter((event) => event.sequence > handled) : [];
    this.#sequence = Math.max(this.#sequence, handled);
    Object.assign(this, { session, setStateValue });
  }

  emit(event) {
    this.#events.push({ ...event, session: this.session, sequence: ++this.#sequence });
    this.setStateValue("events", [...this.#events]);
  }
}

export function pressOnShapesCanvas(label) {
  const host = document.querySelector(".st-key-shapes-canvas [data-testid=stBidiComponentIsolated]");
  host?.shadowRoot?.querySelector(`button[aria-label^="${label}"]`)?.click();
}

/** The canvas of "Draw shapes" reports 200 ms late, and not at all while polygons are being moved, unless asked. */
export const flushShapesCanvas = () => pressOnShapesCanvas("Update the app");
