// Loads what lodscope exported for Babylon.js 8 or later: one asset, or a whole scene.
import { AbstractMesh, LoadAssetContainerAsync,  MaterialPluginBase, Matrix, Quaternion, TransformNode, Vector3 } from '@babylonjs/core';
import '@babylonjs/loaders/glTF/index.js';
import { Choice, DITHER, chainOfGroup, readRecord, viewOf } from './lodscope_record.js';

export { settings } from './lodscope_record.js';

/**
 * @typedef {import('@babylonjs/core').Scene} Scene
 * @typedef {import('@babylonjs/core').Node} Node
 * @typedef {import('@babylonjs/core').Camera} Camera
 * @typedef {import('@babylonjs/core').AnimationGroup} AnimationGroup
 * @typedef {import('./lodscope_record.js').View} View
 * @typedef {{ views: View[], number: number, stepS: number }} Frame
 */

const [middle, size] = [new Vector3(), new Vector3()];
/** The share of its pixels that each dithered mesh is drawn on. @type {WeakMap<AbstractMesh, number>} */
const shares = new WeakMap();

/** A material plugin that changes the shader only for meshes that are being dithered. */
class Dither extends MaterialPluginBase {
  /** @param {import('@babylonjs/core').Material} material */
  constructor(material) {
    super(material, 'LodscopeDither', 900, { LODSCOPE_DITHER: false });
    this.registerForExtraEvents = true;
    this._enable(true);
  }

  getClassName() {
    return 'LodscopeDither';
  }

  /** @param {import('@babylonjs/core').MaterialDefines} defines @param {Scene} _scene @param {AbstractMesh} mesh */
  prepareDefines(defines, _scene, mesh) {
    defines.LODSCOPE_DITHER = shares.has(mesh);
  }

  getUniforms() {
    return { externalUniforms: ['lodscope_share'] };
  }

  /** @param {unknown} _buffer @param {unknown} _scene @param {unknown} _engine @param {import('@babylonjs/core').SubMesh} part */
  hardBindForSubMesh(_buffer, _scene, _engine, part) {
    part.effect?.setFloat('lodscope_share', shares.get(part.getMesh()) ?? 1);
  }

  /** @param {string} stage */
  getCustomCode(stage) {
    const guarded = (/** @type {string} */ code) => `\n#ifdef LODSCOPE_DITHER\n${code}\n#endif\n`;
    if (stage !== 'fragment') return null;
    return { CUSTOM_FRAGMENT_DEFINITIONS: guarded('uniform float lodscope_share;'), CUSTOM_FRAGMENT_MAIN_BEGIN: guarded(DITHER) };
  }
}

/**
 * Returns whether the mesh can be dithered. A blended one cannot: it would be twice as dense where both levels are drawn.
 * @param {AbstractMesh} mesh @param {number | null} share Null ends the dither. @returns {boolean}
 */
function dither(mesh, share) {
  const { material } = mesh;
  const takesPlugin = material && ['PBRMaterial', 'StandardMaterial'].includes(material.getClassName()) && material.shaderLanguage === 0;
  if (!takesPlugin || mesh.isAnInstance || mesh.hasInstances || material.needAlphaBlendingForMesh(mesh)) return false;
  if (!material.pluginManager?.getPlugin('LodscopeDither')) void new Dither(material);
  if (shares.has(mesh) === (share === null)) mesh.resetDrawCache();
  if (share === null) shares.delete(mesh);
  else shares.set(mesh, share);
  return true;
}

/** The views of every camera, eye and render target that is about to draw. @param {Scene} scene @returns {View[]} */
function viewsOf(scene) {
  /** @param {Camera} camera @param {number} heightPx @returns {View[]} */
  const ofCamera = (camera, heightPx) => {
    if (camera.rigCameras.length > 0) return camera.rigCameras.flatMap((eye) => ofCamera(eye, heightPx));
    const viewportPx = (camera.outputRenderTarget?.getRenderHeight() ?? heightPx) * camera.viewport.height;
    return [viewOf(camera.getWorldMatrix().getTranslation(), camera.getProjectionMatrix().m, viewportPx)];
  };
  const cameras = scene.activeCameras?.length ? scene.activeCameras : [scene.activeCamera].filter((camera) => camera !== null);
  const targets = [scene, ...cameras].flatMap((holder) => holder.customRenderTargets);
  return [
    ...cameras.flatMap((camera) => ofCamera(camera, scene.getEngine().getRenderHeight(true))),
    ...targets.flatMap((target) => (target.activeCamera ? ofCamera(target.activeCamera, target.getRenderHeight()) : [])),
  ];
}

/** @type {WeakMap<Scene, Set<LodObject>>} */
const objectsOfScenes = new WeakMap();

/** A scene's LOD objects. They choose their levels once a frame, after the cameras move and before drawing. @param {Scene} scene */
function objectsOf(scene) {
  const known = objectsOfScenes.get(scene);
  if (known) return known;
  /** @type {Set<LodObject>} */
  const objects = new Set();
  let [number, lastMs] = [0, 0];
  const choose = () => {
    if (number === scene.getFrameId()) return;
    const timeMs = performance.now();
    const frame = { views: viewsOf(scene), number: (number = scene.getFrameId()), stepS: (timeMs - lastMs) / 1000 };
    lastMs = timeMs;
    if (frame.views.length > 0) objects.forEach((object) => object.choose(frame));
  };
  scene.onBeforeRenderTargetsRenderObservable.add(choose);
  objectsOfScenes.set(scene, objects);
  return objects;
}

/** Shows one level of the nodes below it: the coarsest that is fine enough for every camera. */
export class LodObject extends TransformNode {
  /** The level that is shown. One past the last means that the object is culled. */
  level = 0;
  /** This level is shown whatever the cameras do. @type {number | null} */
  forcedLevel = null;
  /** How long a level takes to dither into the next. 0 is a hard cut. */
  fadeS;
  /** @type {AnimationGroup[]} */
  animationGroups = [];
  #nodesOfLevels;
  #center;
  #choice;
  /** The fading meshes, each with whether it was hidden because it cannot be dithered. @type {Map<AbstractMesh, boolean>} */
  #dithered = new Map();
  #isFading = false;

  /** @param {string} name @param {Scene} scene @param {import('./lodscope_record.js').Chain} chain @param {Node[][]} nodesOfLevels */
  constructor(name, scene, chain, nodesOfLevels) {
    super(name, scene);
    this.fadeS = chain.fade_s ?? 0;
    this.#nodesOfLevels = nodesOfLevels;
    this.#center = Vector3.TransformCoordinates(Vector3.FromArray(chain.center), sceneFromGltf(scene));
    this.#choice = new Choice(chain);
    this.show(0);
    const objects = objectsOf(scene).add(this);
    this.onDisposeObservable.add(() => objects.delete(this));
  }

  /** Chooses the level. The scene calls this once a frame. @param {Frame} frame */
  choose(frame) {
    if (!this.isEnabled()) return;
    const [choice, placed] = [this.#choice, this.computeWorldMatrix()];
    placed.decompose(size);
    Vector3.TransformCoordinatesToRef(this.#center, placed, middle);
    const scale = Math.max(Math.abs(size.x), Math.abs(size.y), Math.abs(size.z));
    choice.update(frame, { middle, scale, forcedLevel: this.forcedLevel, fadeS: this.fadeS });
    const { dithered } = choice;
    if (choice.level === this.level && !dithered && !this.#isFading) return;
    this.#isFading = dithered !== null;
    this.show(choice.level);
    this.#nodesOfLevels[choice.leaving]?.forEach((node) => node.setEnabled(true));
    this.#dither(this.#nodesOfLevels[dithered?.level ?? -1] ?? [], dithered?.share ?? 1);
  }

  /** A mesh that cannot be dithered switches at once, half way through the fade. @param {Node[]} nodes @param {number} share */
  #dither(nodes, share) {
    const meshes = new Set(nodes.flatMap((node) => [node, ...node.getChildMeshes()]).filter((child) => child instanceof AbstractMesh));
    for (const [mesh, isHidden] of this.#dithered) {
      mesh.isVisible ||= isHidden;
      if (!meshes.has(mesh)) dither(mesh, null);
    }
    this.#dithered.clear();
    for (const mesh of meshes) {
      if (!mesh.isEnabled() || !mesh.isVisible) continue;
      mesh.isVisible = dither(mesh, share);
      this.#dithered.set(mesh, !mesh.isVisible);
    }
  }

  /** @param {number} level */
  show(level) {
    this.level = level;
    this.#nodesOfLevels.forEach((nodes, index) => nodes.forEach((node) => node.setEnabled(index === level)));
  }
}

/** Babylon.js mirrors glTF's X, unless the scene is right-handed. @param {Scene} scene @returns {Matrix} */
function sceneFromGltf(scene) {
  return Matrix.Scaling(scene.useRightHandedSystem ? 1 : -1, 1, 1);
}

/** @param {string} url @param {Scene} scene */
function loadGlb(url, scene) {
  // Clips do not start by themselves. Without `preprocessUrlAsync`, the loader refuses a texture in a parent folder.
  const gltf = { animationStartMode: 0, preprocessUrlAsync: (/** @type {string} */ fileUrl) => Promise.resolve(fileUrl) };
  return LoadAssetContainerAsync(url, scene, { pluginExtension: '.glb', pluginOptions: { gltf } });
}

/**
 * Every object that `create` makes shares the geometry and the textures, and has a rig of its own.
 * @param {string} url The URL of `NAME.babylon.export.json`.
 * @param {Scene} scene
 * @returns {Promise<{ create(name?: string): LodObject }>}
 */
export async function loadChain(url, scene) {
  /** @type {[import('./lodscope_record.js').ChainRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const container = await loadGlb(beside(record.file), scene);
  // The copy of an instance loses its metadata, so a new parent node holds lodscope's extras.
  for (const instance of container.meshes.filter((mesh) => mesh.isAnInstance && mesh.metadata?.gltf?.extras)) {
    const holder = Object.assign(new TransformNode(`${instance.name} marks`, scene), { metadata: instance.metadata });
    [holder.parent, instance.parent] = [instance.parent, holder];
    scene.removeTransformNode(holder);
    container.transformNodes.push(holder);
  }
  const create = (name = record.file) => {
    const { rootNodes, animationGroups } = container.instantiateModelsToScene((nodeName) => nodeName);
    /** @type {Node[][]} */
    const nodesOfLevels = [];
    for (const node of rootNodes.flatMap((root) => root.getDescendants())) {
      const marks = node.metadata?.gltf?.extras;
      if (marks?.lodscope_role === 'helper') node.setEnabled(false);
      if (marks?.lodscope_level !== undefined) (nodesOfLevels[marks.lodscope_level] ??= []).push(node);
    }
    const object = new LodObject(name, scene, record, nodesOfLevels);
    for (const root of rootNodes) root.parent = object;
    return Object.assign(object, { animationGroups });
  };
  return { create };
}

/**
 * A group's near level holds its objects and the groups below it, and its far level is its proxy.
 * @param {string} url The URL of `NAME.scene.babylon.export.json`.
 * @param {Scene} scene
 * @returns {Promise<TransformNode>}
 */
export async function loadScene(url, scene) {
  /** @type {[import('./lodscope_record.js').SceneRecord, (file: string) => string]} */
  const [record, beside] = await readRecord(url);
  const chains = await Promise.all(record.assets.map((asset) => loadChain(beside(asset.record), scene)));
  const proxies = await Promise.all(record.groups.map((group) => loadGlb(beside(group.file), scene)));
  const root = new TransformNode('scene', scene);
  for (const file of record.nodes ?? []) {
    const nodes = await loadGlb(beside(file), scene);
    nodes.addAllToScene();
    nodes.rootNodes[0].parent = root;
    for (const node of nodes.rootNodes[0].getDescendants()) {
      if (node.metadata?.gltf?.extras?.lodscope_role === 'helper') node.setEnabled(false);
    }
  }
  /** @type {TransformNode[]} */
  const holders = [];
  // Each group comes after its parent, and so chooses its level after the parent does.
  for (const [index, group] of record.groups.entries()) {
    proxies[index].addAllToScene();
    const [near, far] = [new TransformNode('near', scene), proxies[index].rootNodes[0]];
    const object = new LodObject(group.name, scene, chainOfGroup(group), [[near], [far]]);
    near.parent = far.parent = object;
    object.parent = group.parent === null ? root : holders[group.parent];
    holders.push(near);
  }
  const mirror = sceneFromGltf(scene);
  for (const { asset, group, matrix, name, extras } of record.objects) {
    const object = chains[asset].create(name);
    if (extras) object.metadata = { gltf: { extras } };
    object.rotationQuaternion = new Quaternion();
    mirror.multiply(Matrix.FromArray(matrix)).multiply(mirror).decompose(object.scaling, object.rotationQuaternion, object.position);
    object.parent = group === null ? root : holders[group];
  }
  return root;
}
