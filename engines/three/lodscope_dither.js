// Draws meshes on a share of their pixels, with whatever materials they have.
import { Mesh } from 'three';
import { DITHER } from './lodscope_record.js';

/** @typedef {import('three').Material} Material */

const STEPS = 16;
/** @type {WeakMap<Material, Material[]>} */
const standIns = new WeakMap();
/** The renderer sends a material's uniforms only if its id is not the last one's. three.js counts up from 0. */
let lastId = -1;

/**
 * It inherits from the material, and so always has that one's values and shader.
 * @param {Material} material @param {number} step @returns {Material}
 */
function standIn(material, step) {
  if (!standIns.has(material)) standIns.set(material, []);
  const known = /** @type {Material[]} */ (standIns.get(material));
  if (known[step]) return known[step];
  /** @type {Material} */
  const own = Object.create(material, { id: { value: --lastId }, _listeners: { value: {} } });
  material.addEventListener('dispose', () => own.dispatchEvent({ type: 'dispose' }));
  own.customProgramCacheKey = () => `${material.customProgramCacheKey()} lodscope dither`;
  own.onBeforeCompile = (shader, renderer) => {
    material.onBeforeCompile(shader, renderer);
    // A ShaderMaterial's are its own, and must stay as they are.
    shader.uniforms = Object.assign(Object.create(shader.uniforms), { lodscope_share: { value: step / STEPS } });
    const start = `uniform highp float lodscope_share;\nvoid main() {${DITHER}`;
    shader.fragmentShader = shader.fragmentShader.replace(/void\s+main\s*\(\s*(void)?\s*\)\s*\{/, start);
  };
  // What is blended would be twice as dense where both levels are drawn, so it changes at once, half way.
  Object.defineProperty(own, 'visible', { get: () => material.visible && !material.transparent && !('isNodeMaterial' in material) });
  return (known[step] = own);
}

/**
 * They cast no shadow meanwhile. Returns what undoes it, which is for as soon as they are drawn, so that the game's code
 * never finds anything but its own materials.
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
      // An object in a group may be fading too.
      const replaced = (/** @type {Material} */ own) => standIn(own.id < 0 ? Object.getPrototypeOf(own) : own, step);
      Object.assign(node, { material: Array.isArray(material) ? material.map(replaced) : replaced(material), castShadow: false });
    });
  }
  return () => before.forEach(([node, own]) => Object.assign(node, own));
}
