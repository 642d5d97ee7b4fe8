// Approving the outline on screen and moving on, and taking that back.

/** @import { OpenImage } from "./open-image.js" */
/** @import { Viewer } from "./viewer.js" */

import { isSameDesk } from "./open-image.js";
import { newId } from "./outbox.js";
import { recall, store } from "./storage.js";
import { acceptLesson, hasLesson } from "./teach.js";

const HISTORY_KEY = "epith-approvals";
/** As many as the server keeps the drafts of. */
const HISTORY_LENGTH = 20;
const LAST = "Approved. That was the last image.";

/** This tab's approvals, oldest first. @returns {Entry[]} */
const approvals = () => recall(sessionStorage, HISTORY_KEY) ?? [];

/** The server may well ask about these, so the image stays up until it has answered. @param {OpenImage} image */
function mayRaiseQuestion({ known: { image, outline, prediction, teaching, grading }, unsent }) {
  const isEmpty = !prediction && outline.is_blank && !unsent.some((entry) => entry.preview);
  const isTaught = teaching.strokes.length > 0 || unsent.some(({ envelope }) => envelope.command.kind === "teach");
  const lacksGrade = grading.is_disputed && !unsent.some(({ envelope }) => envelope.command.kind === "grade");
  return image.has_regions || isEmpty || isTaught || outline.may_overrule || lacksGrade;
}

export class Approval {
  /** The approval whose answer is to lead on to the next image. @type {Entry | null} */
  #awaited = null;
  #viewer;

  /** @param {Viewer} viewer */
  constructor(viewer) {
    this.#viewer = viewer;
  }

  /** @param {Event} event @param {Record<string, unknown>} settled The reader's answers to the server's questions. */
  give(event, settled = {}) {
    const viewer = this.#viewer;
    viewer.pointer.finish();
    viewer.sheet.closeThen((hadOpenPolygon) => {
      const image = viewer.sight.forKey("outline", event);
      if (!image) return viewer.showOutline();
      if (hadOpenPolygon) {
        return viewer.notices.flash("Not approved yet: a polygon was still open. Epith has closed it. Check it first.");
      }
      if (image.asked.some((entry) => entry.question?.topic === "outline")) {
        return viewer.notices.flash("Not approved yet: first settle the question about your changes.");
      }
      if (hasLesson(image) && !("settled" in settled) && !acceptLesson(image)) return;
      const waits =
        mayRaiseQuestion(image) ||
        (image.isOutlining && (image.known.outline.is_blank || image.known.outline.can_undo));
      const grade = image.known.consensus ? image.given("grade") : null;
      const entry = viewer.edit(image, { grade, ...settled, kind: "approve" });
      store(sessionStorage, HISTORY_KEY, [...approvals(), entry].slice(-HISTORY_LENGTH));
      this.#awaited = waits ? entry : null;
      if (!waits) viewer.browsing.step(+1, LAST);
    });
  }

  /** The reader has gone on working here, so the image must not be taken from under her. */
  stay() {
    this.#awaited = null;
  }

  /** @param {Entry} entry */
  answered(entry) {
    if (entry === this.#awaited) this.#viewer.browsing.step(+1, LAST);
  }

  /** @param {Entry} entry */
  forget({ key }) {
    store(
      sessionStorage,
      HISTORY_KEY,
      approvals().filter((entry) => entry.key !== key),
    );
  }

  takeBack() {
    const { outbox, browsing, notices, page, sheet } = this.#viewer;
    sheet.closeThen(() => {
      const last = approvals().findLast(({ envelope }) => isSameDesk(envelope.shown, page.settings));
      if (!last) return notices.flash("There is no approval to take back.");
      this.forget(last);
      const { id, shown } = last.envelope;
      // It needs no prediction, and the one that was shown may be gone.
      const envelope = { id: newId(), shown: { ...shown, prediction_id: null }, revision: null, after: null };
      const command = { kind: "withdraw", approval: id };
      this.stay();
      outbox.add({ envelope: { ...envelope, command }, imageName: last.imageName, unforeseen: true });
      browsing.goTo(shown.image_id);
      notices.flash(`You took back your approval of ${last.imageName}.`);
    });
  }
}
