// Loads what lodscope exported for three.js: one asset, or a whole scene.
import { Group, Matrix4, Mesh, SkinnedMesh, Texture, Vector3, Vector4 } from 'three';
import { clone } from 'three/addons/utils/SkeletonUtils.js';
import { dither } from './lodscope_dither.js';
import { castImpostorShadow, drawImpostors } from './lodscope_impostor.js';
import { Choice, chainOfGroup, readRecord, viewOf } from './lodscope_record.js';

export { settings } from './lodscope_record.js';

/**
 * @typedef {import('three').Object3D} Object3D
 * @typedef {import('three').Camera} Camera
 * @typedef {import('./lodscope_record.js').Chain} Chain
 * @typedef {{ loadAsync(url: string): Promise<import('three/addons/loaders/GLTFLoader.js').GLTF> }} Loader
 * @typedef {{ views: import('./lodscope_record.js').View[], number: number, stepS: number, timeMs: number }} Frame
 */

const [middle, viewport] = [new Vector3(), new Vector4()];
/** The latest frame of each camera. @type {WeakMap<Camera, Frame>} */
const frames = new WeakMap();
/** A stack of undo lists, one for each render in progress, since a mirror nests renders. @type {(() => void)[][]} */
const undoStack = [];
/** @type {WeakSet<Function>} */
const hooks = new WeakSet();

/**
 * Hooks the object's scene, since only a scene is told which renderer is about to draw, and to what target. The game's
 * own hooks go on working.
 * @param {Object3D} object
 */
function hookScene(object) {
  let root = object;
  while (root.parent) root = root.parent;
  if (!('isScene' in root)) return;
  /** @type {{ onBeforeRender: Function, onAfterRender: Function }} */
  const scene = root;
  const { onBeforeRender, onAfterRender } = scene;
  if (!hooks.has(onBeforeRender)) {
    const hook = (/** @type {Parameters<typeof beginFrame>} */ ...all) => {
      onBeforeRender.apply(scene, all);
      // The game may have wrapped an earlier lodscope hook in its own, so only the outermost hook acts.
      if (scene.onBeforeRender === hook) beginFrame(...all);
    };
    hooks.add((scene.onBeforeRender = hook));
  }
  if (!hooks.has(onAfterRender)) {
    const hook = (/** @type {unknown[]} */ ...all) => {
      if (scene.onAfterRender === hook) undoStack.pop()?.reverse().forEach((undo) => undo());
      onAfterRender.apply(scene, all);
    };
    hooks.add((scene.onAfterRender = hook));
  }
}

/**
 * @param {import('three').WebGLRenderer} renderer @param {unknown} _scene
 * @param {Camera & { cameras?: Camera[], viewport?: Vector4 }} camera @param {import('three').RenderTarget | null} target
 */
function beginFrame(renderer, _scene, camera, target) {
  const heightPx = target ? target.viewport.w : renderer.getViewport(viewport).w * renderer.getPixelRatio();
  const view = (/** @type {typeof camera} */ eye) =>
    viewOf(new Vector3().setFromMatrixPosition(eye.matrixWorld), eye.projectionMatrix.elements, eye.viewport?.w ?? heightPx);
  const [last, timeMs] = [frames.get(camera), performance.now()];
  // A headset's camera holds one for each eye.
  const views = (camera.cameras?.length ? camera.cameras : [camera]).map(view);
  frames.set(camera, { views, number: (last?.number ?? 0) + 1, stepS: (timeMs - (last?.timeMs ?? 0)) / 1000, timeMs });
  undoStack.push([]);
}

/** Shows one level of the nodes below it, chosen for the camera that is about to draw. */
export class LodObject extends Group {
  // The renderer calls `update` on any object that has `isLOD` and `autoUpdate`.
  isLOD = true;
  autoUpdate = true;
  // The renderer would not call `update` on a group.
  isGroup = /** @type {true} */ (/** @type {boolean} */ (false));
  /** The level that is shown. One past the last means that the object is culled. */
  level = 0;
  /** This level is shown whatever the cameras do. @type {number | null} */
  forcedLevel = null;
  /** How long a level takes to dither into the next. 0 is a hard cut. */
  fadeS = 0;
  center = new Vector3();
  /** @type {Chain} */
  #chain;
  /** @type {Object3D[][] | null} */
  #nodesOfLevels = null;
  /** @type {WeakMap<Camera, Choice>} */
  #choices = new WeakMap();

  /** @param {Chain} [chain] */
  constructor(chain = { center: [0, 0, 0], radius: 0, levels: [], cull: null }) {
    super();
    this.#chain = chain;
    this.center.fromArray(chain.center);
    this.fadeS = chain.fade_s ?? 0;
  }

  /** The renderer calls this just before the scene's `onBeforeRender`. @param {boolean} [force] */
  updateMatrixWorld(force) {
    hookScene(this);
    super.updateMatrixWorld(force);
  }

  /** @param {Camera} camera */
  update(camera) {
    const frame = frames.get(camera);
    if (!frame) return hookScene(this);
    if (!this.#choices.has(camera)) this.#choices.set(camera, new Choice(this.#chain));
    const choice = /** @type {Choice} */ (this.#choices.get(camera));
    middle.copy(this.center).applyMatrix4(this.matrixWorld);
    choice.update(frame, { middle, scale: this.matrixWorld.getMaxScaleOnAxis(), forcedLevel: this.forcedLevel, fadeS: this.fadeS });
    if (choice.level !== this.level || !this.#nodesOfLevels) this.show(choice.level);
    const [dithered, undo] = [choice.dithered, undoStack.at(-1)];
    if (!dithered || !undo) return;
    this.#levels[choice.leaving]?.forEach((node) => (node.visible = true));
    undo.push(() => this.show(this.level), dither(this.#levels[dithered.level] ?? [], dithered.share));
  }

  /** @param {number} level */
  show(level) {
    this.level = level;
    this.#levels.forEach((nodes, index) => nodes.forEach((node) => (node.visible = index === level)));
  }

  /**
   * A ray meets only the level that is shown, or the level before it if an impostor is shown.
   * @param {import('three').Raycaster} raycaster @param {import('three').Intersection[]} hits @returns {false}
   */
  raycast(raycaster, hits) {
    const shown = this.level;
    const isPicture = this.#levels[shown]?.some((node) => node.userData.lodscope_role === 'impostor');
    if (isPicture) this.show(shown - 1);
    const cast = (/** @type {Object3D} */ node) => {
      const goesOn = /** @type {unknown} */ (node.visible && (!node.layers.test(raycaster.layers) || node.raycast(raycaster, hits)));
      if (goesOn !== false) node.children.forEach(cast);
    };
    this.children.forEach(cast);
    if (isPicture) this.show(shown);
    // Returning false stops the raycaster from visiting the children itself.
    return false;
  }

  get #levels() {
    return (this.#nodesOfLevels ??= this.#collect(this, []));
  }

  /** @param {Object3D} parent @param {Object3D[][]} found @returns {Object3D[][]} */
  #collect(parent, found) {
    for (const node of parent.children) {
      if (node instanceof Mesh) castImpostorShadow(node);
      if ('lodscope_level' in node.userData) (found[node.userData.lodscope_level] ??= []).push(node);
      else if (!(node instanceof LodObject)) this.#collect(node, found);
    }
    return found;
  }

  /** @param {this} source @param {boolean} [recursive] */
  copy(source, recursive) {
    super.copy(source, recursive);
    this.center.copy(source.center);
    this.#chain = source.#chain;
    return Object.assign(this, { level: source.level, forcedLevel: source.forcedLevel, fadeS: source.fadeS });
  }
}

/** Decoded images by file name, which is their hash. @type {Map<string, WeakRef<Texture['source']>>} */
const sources = new Map();

/** Shares images between files, whose loaders each decode a copy. @param {Awaited<ReturnType<Loader['loadAsync']>>} gltf */
function shareImages({ parser }) {
  for (const [texture, mapping] of parser.associations) {
    const entry = parser.json.textures?.[mapping?.textures ?? -1];
    const file = parser.json.images?.[entry?.extensions?.KHR_texture_basisu?.source ?? entry?.source]?.uri?.split('/').pop();
    if (!(texture instanceof Texture) || !file) continue;
    texture.source = sources.get(file)?.deref() ?? texture.source;
    sources.set(file, new WeakRef(texture.source));
  }
}

/**
 * Every object that `create` makes shares the geometry, the textures and the clips, and has a rig of its own.
 * @param {string} url The URL of `NAME.three.export.json`.
 * @param {Loader} loader A GLTFLoader.
 * @returns {Promise<{ animations: import('three').AnimationClip[], create(): LodObject }>}
 */
export async function loadChain(url, loader) {
  /** @type {[import('./lodscope_record.js').ChainRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const gltf = await loader.loadAsync(beside(record.file));
  const { scene, animations } = gltf;
  shareImages(gltf);
  drawImpostors(scene);
  hideHelpers(scene);
  const create = () => {
    const model = clone(scene);
    shareSkeletons(model);
    const object = new LodObject(record).add(model);
    object.animations = animations;
    object.show(0);
    return object;
  };
  return { animations, create };
}

/** @param {Object3D} model @returns {Object3D} */
function hideHelpers(model) {
  model.traverse((node) => {
    if (node.userData.lodscope_role === 'helper') node.visible = false;
  });
  return model;
}

/** Merges a clone's skeletons. It has one for each mesh, and each would be uploaded every frame. @param {Object3D} model */
function shareSkeletons(model) {
  const skeletons = new Map();
  model.traverse((node) => {
    if (!(node instanceof SkinnedMesh)) return;
    if (!skeletons.has(node.skeleton.boneInverses)) skeletons.set(node.skeleton.boneInverses, node.skeleton);
    node.skeleton = skeletons.get(node.skeleton.boneInverses);
  });
}

/**
 * A group's near level holds its objects and the groups below it, and its far level is its proxy.
 * @param {string} url The URL of `NAME.scene.three.export.json`.
 * @param {Loader} loader A GLTFLoader.
 * @returns {Promise<Group>}
 */
export async function loadScene(url, loader) {
  /** @type {[import('./lodscope_record.js').SceneRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const chains = await Promise.all(record.assets.map((asset) => loadChain(beside(asset.record), loader)));
  const proxies = await Promise.all(record.groups.map((group) => loader.loadAsync(beside(group.file))));
  const root = new Group();
  for (const file of record.nodes ?? []) root.add(hideHelpers((await loader.loadAsync(beside(file))).scene));
  /** @type {Group[]} */
  const holders = [];
  for (const [index, group] of record.groups.entries()) {
    const [near, far] = [new Group(), new Group().add(proxies[index].scene)];
    [near.userData.lodscope_level, far.userData.lodscope_level] = [0, 1];
    const object = Object.assign(new LodObject(chainOfGroup(group)).add(near, far), { name: group.name });
    object.show(0);
    (group.parent === null ? root : holders[group.parent]).add(object);
    holders.push(near);
  }
  for (const { asset, group, matrix, name, extras } of record.objects) {
    const object = Object.assign(chains[asset].create(), { name });
    Object.assign(object.userData, extras);
    object.applyMatrix4(new Matrix4().fromArray(matrix));
    (group === null ? root : holders[group]).add(object);
  }
  return root;
}
