// The part of the side panel that stores a reading: the grade, the note and the approval. It changes in the same frame
// as the picture.

/** @import { Viewer } from "./viewer.js" */

import { firstHalfOf } from "./clicks.js";
import { element, setText } from "./dom.js";
import { Heading } from "./heading.js";
import { Opinions } from "./opinions.js";
import { Questions } from "./questions.js";

const MAX_NOTE_LENGTH = 2000;
const APPROVE = { own: "Approve and next", consensus: "Approve as consensus" };

export class Panel {
  note = element("input", { type: "text", placeholder: "Note", "aria-label": "Note", maxlength: MAX_NOTE_LENGTH });
  #byLabels = element("p", { class: "ev-caption" });
  /** What the note's box held before the latest key, and whether that was typed since it got the focus. */
  #typed = { text: "", continues: false };
  #grades;
  #approve;
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
    this.heading = new Heading(viewer);
    this.opinions = new Opinions(viewer);
    this.questions = new Questions(viewer);
    /** @param {string} label @param {string} key @param {(event: MouseEvent) => unknown} onclick */
    const keyed = (label, key, onclick) =>
      element("button", { type: "button", "aria-label": label, onclick }, label, element("kbd", {}, key));
    this.#grades = viewer.page.data.grades.map((grade, digit) =>
      keyed(grade, `${digit}`, (event) => this.#gradeClicked(grade, event)),
    );
    this.#approve = keyed(APPROVE.own, "Enter", (event) =>
      firstHalfOf(event)
        ? viewer.sight.turnAway("that was the second half of a double click")
        : viewer.approval.give(event),
    );
    this.#approve.className = "ev-approve";
    this.root = element(
      "div",
      { class: "epith-panel" },
      this.heading.root,
      this.opinions.root,
      element("div", { class: "ev-grades" }, ...this.#grades),
      this.#byLabels,
      element("label", { class: "ev-note" }, this.note, element("kbd", {}, "/")),
      this.#approve,
      this.questions.root,
    );
    this.note.addEventListener("focus", () => viewer.approval.stay());
    this.note.addEventListener("beforeinput", (event) => viewer.sight.forPointer() || event.preventDefault());
    this.note.addEventListener("input", () => this.#noteTyped());
    this.note.addEventListener("blur", () => {
      this.#typed.continues = false;
      viewer.refresh();
    });
  }

  /** Another image has come up. */
  clear() {
    this.heading.close();
    this.note.blur();
  }

  refresh() {
    const image = this.#viewer.onStage;
    const grade = image?.given("grade");
    for (const node of this.#grades) {
      const pressed = `${node.getAttribute("aria-label") === grade}`;
      if (node.getAttribute("aria-pressed") !== pressed) node.setAttribute("aria-pressed", pressed);
    }
    const worst = image?.known.outline.grade;
    // HSIL does not say which of the two it is.
    const agrees =
      worst === grade ||
      [`${worst}`, `${grade}`]
        .sort()
        .join()
        .match(/^CIN[23],HSIL$/);
    const text = grade ? `Graded ${grade}, but its worst label is ${worst}.` : `${worst}, by its worst label.`;
    setText(this.#byLabels, worst && !agrees ? text : "");
    this.#byLabels.classList.toggle("ev-doubt", Boolean(grade));
    if (!this.#typed.continues) {
      this.#typed.text = (image?.given("note") ?? "").replace(/[\r\n]/g, "");
      if (this.note.value !== this.#typed.text) this.note.value = this.#typed.text;
    }
    const label = APPROVE[image?.known.consensus ? "consensus" : "own"];
    if (this.#approve.ariaLabel !== label) {
      this.#approve.ariaLabel = label;
      this.#approve.firstChild?.replaceWith(label);
    }
    this.heading.refresh();
    this.opinions.refresh();
    this.questions.refresh();
  }

  /** @param {string | null} grade @param {Event} event */
  grade(grade, event) {
    const { sight, approval, details } = this.#viewer;
    const image = sight.forKey("picture", event);
    if (!image) return;
    approval.stay();
    const suggestion = details.image_id === image.id ? details.suggestion : null;
    image.record({ kind: "grade", grade, replaces: image.given("grade"), suggestion });
  }

  /** @param {string} grade @param {MouseEvent} event */
  #gradeClicked(grade, event) {
    const first = firstHalfOf(event)?.target;
    // The first half was on something that has since gone, such as a menu.
    if (first instanceof Element && first.closest("button") !== event.currentTarget) return;
    // One click on the chosen grade removes it, but a double click means that grade.
    const image = this.#viewer.onStage;
    const isOwn =
      image?.known.grading.is_own || image?.unsent.some(({ envelope }) => envelope.command.kind === "grade");
    const removes = !first && isOwn && grade === image?.given("grade");
    this.grade(removes ? null : grade, event);
  }

  #noteTyped() {
    const { outbox, onStage: image } = this.#viewer;
    if (!image) return;
    const last = outbox.replaceable;
    const superseded = last && image.isSubjectOf(last) && last.envelope.command.kind === "note" ? last : null;
    const { text: replaces, continues } = this.#typed;
    this.#typed = { text: this.note.value, continues: true };
    image.record({ kind: "note", replaces, continues, ...superseded?.envelope.command, note: this.note.value });
    if (superseded) outbox.drop([superseded]);
  }
}
