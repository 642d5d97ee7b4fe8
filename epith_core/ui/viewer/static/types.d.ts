// What travels between Python and the viewer, and the few shapes that the viewer's modules share.

type Point = [number, number];
/** Left, top, right and bottom. */
type Box = [number, number, number, number];

/** The image pixel at the centre, screen pixels to each, and degrees clockwise. */
interface View {
  x: number;
  y: number;
  scale: number;
  angle: number;
}

/** Whose work is on screen: a reviewer's own, or her consensus. */
type Desk = Pick<Shown, "reviewer" | "consensus">;

/** `Shown` in scene.py. */
interface Shown {
  image_id: number;
  content_hash: string;
  reviewer: string;
  prediction_id: number | null;
  preset: string | null;
  threshold: number | null;
  outlining: boolean;
  consensus: boolean;
}

/** One of the commands in workspace/review. */
interface Command {
  kind: string;
  [field: string]: unknown;
}

/** `Envelope` in stream.py. */
interface Envelope {
  id: string;
  shown: Shown;
  revision: string | null;
  after: string | null;
  command: Command;
}

/** `Question` in commands.py. */
interface Question {
  topic: string;
  text: string;
  answers: { label: string; changes: Record<string, unknown> }[];
}

/** What is drawn in a command's stead until the layers show it, in image pixels. */
interface Preview {
  colour: string;
  points: Point[];
  /** Without one, the points are a polygon's corners. */
  radius?: number;
}

/** A command as the outbox keeps it. */
interface Entry {
  key: string;
  envelope: Envelope;
  imageName: string;
  preview?: Preview;
  /** Nothing on screen tells what it will make of the outline. */
  unforeseen?: boolean;
  /** Why the server has not applied it. */
  question?: Question;
}

/** The following are in image_state.py. */
interface ImageFacts {
  id: number;
  name: string;
  case: string | null;
  content_hash: string;
  width: number;
  height: number;
  is_slide: boolean;
  mask_downsample: number;
  microns_per_pixel: number | null;
  magnification: number;
  scale_text: string;
  scale_doubt: string | null;
  has_regions: boolean;
}

interface OutlineState {
  revision: string;
  status: "Draft" | "Approved" | "Not approved" | "Disputed" | "Consensus";
  is_blank: boolean;
  can_undo: boolean;
  can_redo: boolean;
  awaits_prediction: boolean;
  may_overrule: boolean;
  labels: string[];
  grade: string | null;
}

interface JobState {
  active: boolean;
  share: number;
  message: string;
}

/** In colleagues.py. */
interface Opinion {
  reviewer: string;
  grade: string | null;
  note: string;
  version_id: number | null;
  colour: string | null;
}

interface ImageState {
  reviewer: string;
  consensus: boolean;
  opinions: Opinion[];
  image: ImageFacts;
  outline: OutlineState;
  grading: { grade: string | null; is_own: boolean; is_disputed: boolean; note: string };
  teaching: { strokes: number[]; can_carry: boolean; is_settled: boolean; job: JobState | null };
  hides_prediction: boolean;
  prediction: { id: number; model_hash: string; tells_kinds: boolean } | null;
  outlining: JobState | null;
}

/** A part of the truth layer, drawn anew. The box is in the grid of that level. */
interface Repaint {
  level: number;
  filled: boolean;
  box: Box;
  png: string;
}

/** `_answer` in routes.py. */
interface Answer {
  /** The outline's revisions around the command, if it was about the outline. */
  before: string | null;
  after: string | null;
  changed: Box | null;
  repaint: Repaint | null;
  state: Pick<ImageState, "outline"> & Partial<ImageState>;
}

/** The following are in component.py. */
interface Settings {
  reviewer: string;
  consensus: boolean;
  hides_prediction: boolean;
  model: string;
  preset: string | null;
  /** By the model's hash. */
  thresholds: Record<string, number>;
  filter: object;
}

interface PageData {
  routes: string;
  files: string;
  grades: string[];
  /** Their colours, by name. */
  labels: Record<string, string>;
  magnifications: number[];
  settings: Settings;
  /** The number of the last report that reached Python. */
  received: string | null;
}

interface Press {
  image_id: number;
  action: "edit" | "record" | "model";
  command: Command;
}

interface Mark {
  points: Point[];
  colour: string;
  closed: boolean;
  filled: boolean;
  label: string;
  selects: Point | null;
  command: Command | null;
}

interface Details {
  image_id: number | null;
  marks: Mark[];
  suggestion: string | null;
}

/** What Streamlit hands to a component. */
interface Component<Data> {
  data: Data;
  parentElement: HTMLElement | ShadowRoot;
  setStateValue(name: string, value: unknown): void;
}
