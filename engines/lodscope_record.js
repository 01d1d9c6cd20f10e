// Reads the record of an export, and holds the rule that chooses a level.

/**
 * @typedef {{ distance: number, pixel_size: number, view_height: number, orthographic_height: number }} Limits
 * @typedef {{ refine_distance: number, coarsen_distance: number, limits?: Limits }} Switch
 * @typedef {{ center: number[], radius: number, fade_s?: number, levels: Switch[], cull: Switch | null }} Chain
 * @typedef {Chain & { file: string }} ChainRecord
 * @typedef {{ asset: number, group: number | null, matrix: number[], name: string, extras?: object }} SceneObject
 * @typedef {Switch & { name: string, file: string, parent: number | null, center: number[], radius: number, fade_s?: number }} SceneGroup
 * @typedef {{ assets: { record: string }[], objects: SceneObject[], groups: SceneGroup[], nodes?: string[] }} SceneRecord
 */

/**
 * Fetches a record. Also returns a function that gives the URL of a file that the record names.
 * @param {string} url
 * @returns {Promise<[any, (file: string) => string]>}
 */
export async function readRecord(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} cannot be loaded: ${response.status} ${response.statusText}`);
  const folder = url.slice(0, url.lastIndexOf('/') + 1);
  return [await response.json(), (file) => folder + file.split('/').map(encodeURIComponent).join('/')];
}

/** `quality` multiplies every switch's distance, of every object. Over 1 keeps detail longer. */
export const settings = { quality: 1 };

/** A jump to more than this many times past a switch, as in a camera cut or a scope's zoom, is not faded. */
const FARTHEST_FADED = 2;
/** The longest time step of a fade, so that one slow frame does not skip it. */
const LONGEST_STEP_S = 0.05;

/** GLSL that discards all but `lodscope_share` of the pixels, in a 4 by 4 ordered dither. */
export const DITHER = `{
  vec4 lodscope_px = floor(gl_FragCoord.xyxy * vec4(1.0, 1.0, 0.5, 0.5));
  vec4 lodscope_bits = mod(lodscope_px + vec4(lodscope_px.y, 0.0, lodscope_px.w, 0.0), 2.0);
  if (dot(lodscope_bits, vec4(8.0, 4.0, 2.0, 1.0)) >= lodscope_share * 16.0) discard;
}`;

/**
 * `zoom` is the screen heights that a metre spans, at a distance of one metre if the view is perspective.
 * @typedef {{ eye: { x: number, y: number, z: number }, zoom: number, isOrthographic: boolean, heightPx: number }} View
 */

/** @param {View['eye']} eye @param {ArrayLike<number>} projection @param {number} heightPx @returns {View} */
export function viewOf(eye, projection, heightPx) {
  return { eye, zoom: Math.abs(projection[5]) / 2, isOrthographic: projection[15] === 1, heightPx };
}

/** A group's near level holds its objects, and its far level is its proxy. @param {SceneGroup} group @returns {Chain} */
export function chainOfGroup(group) {
  return { ...group, levels: [{ refine_distance: 0, coarsen_distance: 0 }, group], cull: null };
}

/** Which level one object shows, and how far it has faded from the one before. */
export class Choice {
  /** The level that is shown. One past the last means that the object is culled. */
  level = 0;
  /** The level that is fading out, or -1. */
  leaving = -1;
  #fadedShare = 0;
  #lastFrame = NaN;

  /** @param {Chain} chain */
  constructor(chain) {
    this.chain = chain;
    this.switches = chain.levels.slice(1).concat(chain.cull ?? []);
  }

  /**
   * @param {{ views: View[], number: number, stepS: number }} frame
   * @param {{ middle: View['eye'], scale: number, forcedLevel: number | null, fadeS: number }} object
   */
  update({ views, number, stepS }, { middle, scale, forcedLevel, fadeS }) {
    const { switches, level } = this;
    const wasDrawn = this.#lastFrame === number - 1;
    this.#lastFrame = number;
    const reach = scale * settings.quality;
    const toCull = this.chain.cull ? this.#margin(this.chain.cull, views, middle, reach) : 0;
    /** The cull may be nearer than a level's switch. @param {number} index */
    const margin = (index) => Math.max(this.#margin(switches[index], views, middle, reach), toCull);
    /** @param {number} index */
    const past = (index) => (margin(index) * switches[index].refine_distance) / switches[index].coarsen_distance;
    let next = level;
    while (next < switches.length && past(next) > 1) next++;
    while (next > 0 && margin(next - 1) < 1) next--;
    this.level = forcedLevel === null ? next : Math.max(0, Math.min(forcedLevel, switches.length));
    if (this.level !== level) {
      const isNear = forcedLevel === null && (next > level ? past(level) : 1 / margin(level - 1)) <= FARTHEST_FADED;
      this.#fadedShare = next === this.leaving ? 1 - this.#fadedShare : 0;
      this.leaving = isNear ? level : -1;
    }
    this.#fadedShare += Math.min(stepS, LONGEST_STEP_S) / fadeS;
    if (!wasDrawn || !(this.#fadedShare < 1)) this.leaving = -1;
  }

  /**
   * The new level dithers in, and then the old one dithers out. So one level is always whole, and casts the shadow.
   * @returns {{ level: number, share: number } | null}
   */
  get dithered() {
    if (this.leaving < 0) return null;
    return { level: this.#fadedShare < 0.5 ? this.level : this.leaving, share: 1 - Math.abs(this.#fadedShare * 2 - 1) };
  }

  /**
   * The least, over all views, of a view's distance over the switch's. Over 1 is past the switch.
   * @param {Switch} levelSwitch @param {View[]} views @param {View['eye']} middle @param {number} scale @returns {number}
   */
  #margin(levelSwitch, views, middle, scale) {
    const limits = levelSwitch.limits ?? { distance: levelSwitch.refine_distance, pixel_size: 0, view_height: 0, orthographic_height: Infinity };
    let least = Infinity;
    for (const { eye, zoom, isOrthographic, heightPx } of views) {
      const byError = limits.pixel_size * heightPx;
      const needed = isOrthographic
        ? Math.max(limits.orthographic_height, byError)
        : Math.max(limits.distance, byError && this.chain.radius + byError * zoom, limits.view_height * zoom);
      const reach = isOrthographic ? 1 / zoom : Math.sqrt((eye.x - middle.x) ** 2 + (eye.y - middle.y) ** 2 + (eye.z - middle.z) ** 2);
      least = Math.min(least, reach / scale / needed);
    }
    return least;
  }
}
