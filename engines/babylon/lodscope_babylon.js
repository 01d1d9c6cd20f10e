// Loads what lodscope exported for Babylon.js 8 or later: one asset, or a whole scene.
import { LoadAssetContainerAsync, Matrix, Quaternion, TransformNode, Vector3 } from '@babylonjs/core';
import '@babylonjs/loaders/glTF/index.js';
import { levelAt, readRecord, switchesOf } from './lodscope_record.js';

/**
 * @typedef {import('@babylonjs/core').Scene} Scene
 * @typedef {import('@babylonjs/core').Node} Node
 * @typedef {import('@babylonjs/core').AnimationGroup} AnimationGroup
 * @typedef {import('./lodscope_record.js').Switch} Switch
 */

const [middle, size] = [new Vector3(), new Vector3()];

/** It shows one level of all that is below it, chosen for the camera that is about to draw. */
export class LodObject extends TransformNode {
  /** The one that is shown. One past the last means that the object is culled. */
  level = 0;
  /** @type {AnimationGroup[]} */
  animationGroups = [];
  /** @type {Node[][]} */
  #nodesOfLevels;

  /**
   * @param {string} name
   * @param {Scene} scene
   * @param {{ center: number[], switches: Switch[], nodesOfLevels: Node[][] }} chain The centre is as glTF has it.
   */
  constructor(name, scene, { center, switches, nodesOfLevels }) {
    super(name, scene);
    this.#nodesOfLevels = nodesOfLevels;
    this.show(0);
    const ownCenter = Vector3.TransformCoordinates(Vector3.FromArray(center), sceneFromGltf(scene));
    /** @type {WeakMap<import('@babylonjs/core').Camera, number>} */
    const levelsOfCameras = new WeakMap();
    const observer = scene.onBeforeCameraRenderObservable.add((camera) => {
      if (!this.isEnabled()) return;
      const placed = this.computeWorldMatrix();
      placed.decompose(size);
      Vector3.TransformCoordinatesToRef(ownCenter, placed, middle);
      const scale = Math.max(Math.abs(size.x), Math.abs(size.y), Math.abs(size.z));
      const distance = Vector3.Distance(camera.globalPosition, middle) / scale;
      const level = levelAt(switches, distance, levelsOfCameras.get(camera) ?? 0);
      levelsOfCameras.set(camera, level);
      if (level !== this.level) this.show(level);
    });
    this.onDisposeObservable.add(() => observer.remove());
  }

  /** @param {number} level */
  show(level) {
    this.level = level;
    this.#nodesOfLevels.forEach((nodes, own) => nodes.forEach((node) => node.setEnabled(own === level)));
  }
}

/** Babylon.js mirrors glTF's X, unless the scene is right-handed. @param {Scene} scene @returns {Matrix} */
function sceneFromGltf(scene) {
  return Matrix.Scaling(scene.useRightHandedSystem ? 1 : -1, 1, 1);
}

/** @param {string} url @param {Scene} scene */
function loadGlb(url, scene) {
  // Clips wait to be started.
  return LoadAssetContainerAsync(url, scene, { pluginExtension: '.glb', pluginOptions: { gltf: { animationStartMode: 0 } } });
}

/**
 * Every object that `create` makes shares the geometry and the textures, and has a rig of its own.
 * @param {string} url Of `NAME.babylon.export.json`.
 * @param {Scene} scene
 * @returns {Promise<{ create(name?: string): LodObject }>}
 */
export async function loadChain(url, scene) {
  /** @type {[import('./lodscope_record.js').ChainRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const container = await loadGlb(beside(record.file), scene);
  // The copy of an instance loses its metadata, so a node above it holds the marks.
  for (const instance of container.meshes.filter((mesh) => mesh.isAnInstance && mesh.metadata?.gltf?.extras)) {
    const holder = Object.assign(new TransformNode(`${instance.name} marks`, scene), { metadata: instance.metadata });
    [holder.parent, instance.parent] = [instance.parent, holder];
    scene.removeTransformNode(holder);
    container.transformNodes.push(holder);
  }
  const create = (name = record.file) => {
    const { rootNodes, animationGroups } = container.instantiateModelsToScene((own) => own);
    /** @type {Node[][]} */
    const nodesOfLevels = [];
    for (const node of rootNodes.flatMap((root) => root.getDescendants())) {
      const marks = node.metadata?.gltf?.extras;
      if (marks?.lodscope_role === 'helper') node.setEnabled(false);
      if (marks?.lodscope_level !== undefined) (nodesOfLevels[marks.lodscope_level] ??= []).push(node);
    }
    const object = new LodObject(name, scene, { center: record.center, switches: switchesOf(record), nodesOfLevels });
    for (const root of rootNodes) root.parent = object;
    return Object.assign(object, { animationGroups });
  };
  return { create };
}

/**
 * A group's near level holds its objects and the groups below it, and its far level is its proxy.
 * @param {string} url Of `NAME.scene.babylon.export.json`.
 * @param {Scene} scene
 * @returns {Promise<TransformNode>}
 */
export async function loadScene(url, scene) {
  /** @type {[import('./lodscope_record.js').SceneRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const chains = await Promise.all(record.assets.map((asset) => loadChain(beside(asset.record), scene)));
  const proxies = await Promise.all(record.groups.map((group) => loadGlb(beside(group.file), scene)));
  const root = new TransformNode('scene', scene);
  /** @type {TransformNode[]} */
  const holders = [];
  // Each comes after the group above it, and so is looked at after that one.
  for (const [index, group] of record.groups.entries()) {
    proxies[index].addAllToScene();
    const [near, far] = [new TransformNode('near', scene), proxies[index].rootNodes[0]];
    const object = new LodObject(group.name, scene, { center: group.center, switches: [group], nodesOfLevels: [[near], [far]] });
    near.parent = far.parent = object;
    object.parent = group.parent === null ? root : holders[group.parent];
    holders.push(near);
  }
  const mirror = sceneFromGltf(scene);
  for (const { asset, group, matrix, name } of record.objects) {
    const object = chains[asset].create(name);
    object.rotationQuaternion = new Quaternion();
    mirror.multiply(Matrix.FromArray(matrix)).multiply(mirror).decompose(object.scaling, object.rotationQuaternion, object.position);
    object.parent = group === null ? root : holders[group];
  }
  return root;
}
