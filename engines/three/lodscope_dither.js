// Draws meshes on a share of their pixels, with whatever materials they have.
import { Mesh } from 'three';
import { DITHER } from './lodscope_record.js';

/** @typedef {import('three').Material} Material */

const STEPS = 16;
/** @type {WeakMap<Material, Material[]>} */
const standIns = new WeakMap();
/** Stand-ins need distinct ids, or the renderer skips their uniforms. They count down, as three.js counts up from 0. */
let lastId = -1;

/**
 * A dithered stand-in for a material. It inherits from the material, and so always has its values and shader.
 * @param {Material} material @param {number} step @returns {Material}
 */
function standIn(material, step) {
  if (!standIns.has(material)) standIns.set(material, []);
  const known = /** @type {Material[]} */ (standIns.get(material));
  if (known[step]) return known[step];
  /** @type {Material} */
  const dithered = Object.create(material, { id: { value: --lastId }, _listeners: { value: {} } });
  material.addEventListener('dispose', () => dithered.dispatchEvent({ type: 'dispose' }));
  dithered.customProgramCacheKey = () => `${material.customProgramCacheKey()} lodscope dither`;
  dithered.onBeforeCompile = (shader, renderer) => {
    material.onBeforeCompile(shader, renderer);
    // A ShaderMaterial's uniforms belong to the game and must not change, so inherit from them.
    shader.uniforms = Object.assign(Object.create(shader.uniforms), { lodscope_share: { value: step / STEPS } });
    const start = `uniform highp float lodscope_share;\nvoid main() {${DITHER}`;
    shader.fragmentShader = shader.fragmentShader.replace(/void\s+main\s*\(\s*(void)?\s*\)\s*\{/, start);
  };
  // A blended material would be twice as dense where both levels are drawn, so it switches at once, half way through
  // the fade.
  Object.defineProperty(dithered, 'visible', { get: () => material.visible && !material.transparent && !('isNodeMaterial' in material) });
  return (known[step] = dithered);
}

/**
 * Draws `nodes` on `share` of their pixels, without shadows. Returns a function that undoes this. Call it as soon as
 * they are drawn, so that the game's code only ever sees its own materials.
 * @param {import('three').Object3D[]} nodes @param {number} share @returns {() => void}
 */
export function dither(nodes, share) {
  const step = Math.round(share * STEPS);
  /** @type {[Mesh, Pick<Mesh, 'material' | 'castShadow'>][]} */
  const before = [];
  for (const top of nodes) {
    top.traverse((node) => {
      if (!(node instanceof Mesh)) return;
      const { material, castShadow } = node;
      before.push([node, { material, castShadow }]);
      // An object in a fading group may be fading too, and so already have a stand-in.
      const replaced = (/** @type {Material} */ current) => standIn(current.id < 0 ? Object.getPrototypeOf(current) : current, step);
      Object.assign(node, { material: Array.isArray(material) ? material.map(replaced) : replaced(material), castShadow: false });
    });
  }
  return () => before.forEach(([node, saved]) => Object.assign(node, saved));
}
