// Loads a scene that lodscope exported for three.js.
import { Group, LOD, Matrix4, Vector3 } from 'three';

/**
 * @typedef {{ asset: number, group: number | null, matrix: number[], name: string }} SceneObject
 * @typedef {{ file: string, parent: number | null, center: number[], refine_distance: number, coarsen_distance: number }} SceneGroup
 * @typedef {{ assets: { record: string }[], objects: SceneObject[], groups: SceneGroup[] }} SceneRecord
 */

/**
 * A group is a LOD whose near level holds its objects and the groups below it, so three.js switches all by itself.
 * @param {SceneRecord} record The export's.
 * @param {(record: string) => Promise<(scale: number) => import('three').Object3D>} loadAsset
 *   Given the file of an asset's record, gives a function that makes one object of it.
 * @param {(file: string) => Promise<{ scene: import('three').Object3D }>} load As GLTFLoader's loadAsync.
 * @returns {Promise<Group>}
 */
export async function loadScene(record, loadAsset, load) {
  const makers = await Promise.all(record.assets.map((asset) => loadAsset(asset.record)));
  const proxies = await Promise.all(record.groups.map((group) => load(group.file)));
  const root = new Group();
  /** @type {Group[]} */
  const holders = [];
  for (const [index, group] of record.groups.entries()) {
    const [lod, holder, proxy] = [new LOD(), new Group(), proxies[index].scene];
    lod.position.fromArray(group.center);
    holder.position.sub(lod.position);
    proxy.position.sub(lod.position);
    lod.addLevel(holder, 0).addLevel(proxy, group.coarsen_distance, 1 - group.refine_distance / group.coarsen_distance);
    (group.parent === null ? root : holders[group.parent]).add(lod);
    holders.push(holder);
  }
  for (const { asset, group, matrix, name } of record.objects) {
    const placed = new Group();
    new Matrix4().fromArray(matrix).decompose(placed.position, placed.quaternion, placed.scale);
    const scale = Math.max(...new Vector3().copy(placed.scale).toArray().map(Math.abs));
    placed.scale.divideScalar(scale);
    placed.name = name;
    (group === null ? root : holders[group]).add(placed.add(makers[asset](scale)));
  }
  return root;
}
