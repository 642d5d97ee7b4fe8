// The cards in the panel for commands that the server has not applied. Each stays until the reader settles it.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Viewer } from "./viewer.js" */

import { firstHalfOf } from "./clicks.js";
import { button, element } from "./dom.js";

/** The label that lets the commands go, by the question's topic. @type {Record<string, string>} */
const DISMISSALS = { approval: "Not yet", outline: "Drop my changes", grade: "Keep theirs", note: "Keep theirs" };

export class Questions {
  root = element("div", { class: "ev-questions", role: "alert" });
  #drawn = "";
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
  }

  refresh() {
    const { outbox, page, onStage: image } = this.#viewer;
    const state = JSON.stringify(
      outbox.asked.length && [image?.shown, page.settings.reviewer, outbox.asked.map((entry) => entry.key)],
    );
    if (state === this.#drawn) return;
    this.#drawn = state;
    // The tabs of a browser share the outbox, and a colleague's questions are hers to see and to answer.
    const own = outbox.asked.filter(({ envelope }) => envelope.shown.reviewer === page.settings.reviewer);
    const groups = Map.groupBy(own, ({ envelope: { shown }, question }) =>
      JSON.stringify([shown.content_hash, shown.consensus, question?.topic]),
    );
    this.root.replaceChildren(...[...groups.values()].map((entries) => this.#card(entries, image)));
  }

  /** @param {Entry[]} entries On one topic and one image. @param {OpenImage | null} image */
  #card(entries, image) {
    const { outbox, browsing, sheet } = this.#viewer;
    const last = entries[entries.length - 1];
    const { topic, text, answers } = /** @type {Question} */ (last.question);
    const { shown } = last.envelope;
    const buttons = [];
    if (image?.isSubjectOf(last)) {
      // An answer was worded for the prediction that was on screen.
      const holds = topic !== "approval" || shown.prediction_id === image.shown.prediction_id;
      for (const { label, changes } of holds ? answers : []) {
        buttons.push(button(label, (event) => this.#answer(entries, changes, event)));
      }
    } else if (shown.image_id !== image?.id && topic !== "refused") {
      buttons.push(button("Show it", () => sheet.closeThen(() => browsing.goTo(shown.image_id))));
    }
    const dismissal = (answers.length && DISMISSALS[topic]) || "Close";
    buttons.push(button(dismissal, (event) => firstHalfOf(event) || outbox.drop(entries)));
    const name = image?.isSubjectOf(last) ? "" : `${last.imageName}: `;
    const subject = element("strong", {}, `${name}${topic === "approval" ? "Not approved" : "Not saved"}. `);
    const count = entries.length > 1 && topic === "refused" ? ` (${entries.length} changes)` : "";
    return element("div", { class: "ev-question" }, element("p", {}, subject, text + count), ...buttons);
  }

  /** @param {Entry[]} entries @param {Record<string, unknown>} changes @param {MouseEvent} event */
  #answer(entries, changes, event) {
    // The click before may have answered another question, whose place this one has taken.
    if (firstHalfOf(event)) return;
    const viewer = this.#viewer;
    const { question, envelope } = entries[entries.length - 1];
    if (question?.topic === "approval") return viewer.approval.give(event, { ...envelope.command, ...changes });
    const image = viewer.sight.forPointer();
    if (!image) return;
    if (question?.topic === "outline") {
      for (const { envelope, preview, unforeseen } of entries) image.edit(envelope.command, { preview, unforeseen });
    } else {
      image.record({ ...envelope.command, ...changes });
    }
    viewer.outbox.drop(entries);
  }
}
