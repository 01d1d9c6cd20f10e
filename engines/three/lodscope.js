// Loads what lodscope exported for three.js: one asset, or a whole scene.
import { Group, Matrix4, SkinnedMesh, Vector3 } from 'three';
import { clone } from 'three/addons/utils/SkeletonUtils.js';
import { drawImpostors } from './lodscope_impostor.js';
import { levelAt, readRecord, switchesOf } from './lodscope_record.js';

/**
 * @typedef {import('three').Object3D} Object3D
 * @typedef {{ loadAsync(url: string): Promise<{ scene: Object3D, animations: import('three').AnimationClip[] }> }} Loader
 */

const [eye, middle] = [new Vector3(), new Vector3()];

/** It shows one level of all that is below it, chosen for the camera that is about to draw. */
export class LodObject extends Group {
  // The renderer calls `update` on whatever has these two.
  isLOD = true;
  autoUpdate = true;
  // A group would not be asked.
  isGroup = /** @type {true} */ (/** @type {boolean} */ (false));
  /** The one that is shown. One past the last means that the object is culled. */
  level = 0;
  center = new Vector3();
  /** @type {import('./lodscope_record.js').Switch[]} */
  switches = [];
  /** @type {Object3D[][] | null} */
  #nodesOfLevels = null;
  /** @type {WeakMap<import('three').Camera, number>} */
  #levelsOfCameras = new WeakMap();

  /** @param {import('three').Camera & { zoom?: number }} camera */
  update(camera) {
    eye.setFromMatrixPosition(camera.matrixWorld);
    middle.copy(this.center).applyMatrix4(this.matrixWorld);
    const distance = eye.distanceTo(middle) / this.matrixWorld.getMaxScaleOnAxis() / (camera.zoom ?? 1);
    const level = levelAt(this.switches, distance, this.#levelsOfCameras.get(camera) ?? 0);
    this.#levelsOfCameras.set(camera, level);
    if (level !== this.level || !this.#nodesOfLevels) this.show(level);
  }

  /** @param {number} level */
  show(level) {
    this.level = level;
    this.#nodesOfLevels ??= this.#collect(this, []);
    this.#nodesOfLevels.forEach((nodes, own) => nodes.forEach((node) => (node.visible = own === level)));
  }

  /** @param {Object3D} parent @param {Object3D[][]} found @returns {Object3D[][]} */
  #collect(parent, found) {
    for (const node of parent.children) {
      if ('lodscope_level' in node.userData) (found[node.userData.lodscope_level] ??= []).push(node);
      else if (!(node instanceof LodObject)) this.#collect(node, found);
    }
    return found;
  }

  /** @param {this} source @param {boolean} [recursive] */
  copy(source, recursive) {
    super.copy(source, recursive);
    this.center.copy(source.center);
    this.switches = source.switches;
    this.level = source.level;
    return this;
  }
}

/**
 * Every object that `create` makes shares the geometry, the textures and the clips, and has a rig of its own.
 * @param {string} url Of `NAME.three.export.json`.
 * @param {Loader} loader A GLTFLoader.
 * @returns {Promise<{ animations: import('three').AnimationClip[], create(): LodObject }>}
 */
export async function loadChain(url, loader) {
  /** @type {[import('./lodscope_record.js').ChainRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const { scene, animations } = await loader.loadAsync(beside(record.file));
  drawImpostors(scene);
  scene.traverse((node) => {
    if (node.userData.lodscope_role === 'helper') node.visible = false;
  });
  const create = () => {
    const model = clone(scene);
    shareSkeletons(model);
    const object = new LodObject().add(model);
    object.center.fromArray(record.center);
    object.switches = switchesOf(record);
    object.animations = animations;
    object.show(0);
    return object;
  };
  return { animations, create };
}

/** A copy has a skeleton for each mesh, and each would be uploaded in every frame. @param {Object3D} model */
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
 * @param {string} url Of `NAME.scene.three.export.json`.
 * @param {Loader} loader A GLTFLoader.
 * @returns {Promise<Group>}
 */
export async function loadScene(url, loader) {
  /** @type {[import('./lodscope_record.js').SceneRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const chains = await Promise.all(record.assets.map((asset) => loadChain(beside(asset.record), loader)));
  const proxies = await Promise.all(record.groups.map((group) => loader.loadAsync(beside(group.file))));
  const root = new Group();
  /** @type {Group[]} */
  const holders = [];
  for (const [index, group] of record.groups.entries()) {
    const [near, far] = [new Group(), new Group().add(proxies[index].scene)];
    [near.userData.lodscope_level, far.userData.lodscope_level] = [0, 1];
    const object = Object.assign(new LodObject().add(near, far), { name: group.name, switches: [group] });
    object.center.fromArray(group.center);
    object.show(0);
    (group.parent === null ? root : holders[group.parent]).add(object);
    holders.push(near);
  }
  for (const { asset, group, matrix, name } of record.objects) {
    const object = Object.assign(chains[asset].create(), { name });
    object.applyMatrix4(new Matrix4().fromArray(matrix));
    (group === null ? root : holders[group]).add(object);
  }
  return root;
}
