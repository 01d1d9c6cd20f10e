// Reads the record of an export, and holds the rule that chooses a level.

/**
 * @typedef {{ refine_distance: number, coarsen_distance: number }} Switch
 * @typedef {{ file: string, center: number[], levels: Switch[], cull: Switch | null }} ChainRecord
 * @typedef {{ asset: number, group: number | null, matrix: number[], name: string }} SceneObject
 * @typedef {Switch & { name: string, file: string, parent: number | null, center: number[] }} SceneGroup
 * @typedef {{ assets: { record: string }[], objects: SceneObject[], groups: SceneGroup[] }} SceneRecord
 */

/**
 * With a function that gives the URL of a file that it names.
 * @param {string} url
 * @returns {Promise<[any, (file: string) => string]>}
 */
export async function readRecord(url) {
  const response = await fetch(url);
  if (!response.ok) throw new Error(`${url} cannot be loaded: ${response.status} ${response.statusText}`);
  const folder = url.slice(0, url.lastIndexOf('/') + 1);
  return [await response.json(), (file) => folder + file.split('/').map(encodeURIComponent).join('/')];
}

/** The cull is the last. @param {ChainRecord} record @returns {Switch[]} */
export function switchesOf(record) {
  return record.levels.slice(1).concat(record.cull ?? []);
}

/** @param {Switch[]} switches @param {number} distance @param {number} level The one before. @returns {number} */
export function levelAt(switches, distance, level) {
  while (level < switches.length && distance > switches[level].coarsen_distance) level++;
  while (level > 0 && distance < switches[level - 1].refine_distance) level--;
  return level;
}
