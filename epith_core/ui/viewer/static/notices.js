// Lines of text over the image.

import { button, element } from "./dom.js";

const FLASH_MS = 5000;

export class Notices {
  root = element("div", { class: "ev-notices", role: "alert" });
  /** @type {Map<string, HTMLElement>} */
  #nodes = new Map();
  /** @type {Map<string, number>} */
  #flashTimers = new Map();

  /**
   * In place of any with that id. Null takes it away.
   * @param {string} id @param {string | null} text @param {[string, () => unknown]} [offer] A button's label and work.
   */
  show(id, text, offer) {
    let node = this.#nodes.get(id);
    if (node && (text === null || node.dataset.offer !== `${offer?.[0]}`)) {
      node.remove();
      this.#nodes.delete(id);
      node = undefined;
    }
    if (text === null) return;
    if (!node) {
      const attributes = { class: `ev-notice ev-notice-${id}`, "data-offer": `${offer?.[0]}` };
      node = element("div", attributes, element("span"), ...(offer ? [button(...offer)] : []));
      this.#nodes.set(id, this.root.appendChild(node));
    }
    // Its button stays in place while the text counts up, or a click on it could miss.
    if (node.children[0].textContent !== text) node.children[0].textContent = text;
  }

  /** For a few seconds, or until the next with that id. @param {string} text */
  flash(text, id = "flash") {
    clearTimeout(this.#flashTimers.get(id));
    this.show(id, text);
    const timer = setTimeout(() => this.show(id, null), FLASH_MS);
    this.#flashTimers.set(id, timer);
  }

  /** They were about an earlier key or stroke. */
  clearFlashes() {
    for (const id of this.#flashTimers.keys()) this.show(id, null);
  }
}
