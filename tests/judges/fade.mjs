// Draws the frames that `tests/lodscope/fades.rs` describes. Arguments: the engine, which names its folder, and the picture.
import fs from 'node:fs';
import { inBrowser } from './browser.mjs';

// Each engine's function returns its canvas, and a function that draws a frame at a quality and with a colour.
async function three() {
  const three = await import('three');
  const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
  const { loadChain, settings } = await import('/lodscope.js');
  const chain = await loadChain('rock.three.export.json', new GLTFLoader());
  const renderer = new three.WebGLRenderer();
  renderer.setSize(128, 128);
  renderer.shadowMap.enabled = true;
  const sun = Object.assign(new three.DirectionalLight(0xffffff, 3), { castShadow: true });
  sun.position.set(0, 8, 8);
  const wall = Object.assign(new three.Mesh(new three.PlaneGeometry(9, 9), new three.MeshStandardMaterial()), { receiveShadow: true });
  const scene = new three.Scene().add(sun, wall.translateZ(-4));
  const custom = new three.ShaderMaterial({
    uniforms: { tint: { value: new three.Color() } },
    vertexShader: 'varying vec3 n; void main() { n = position; gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0); }',
    fragmentShader: 'varying vec3 n; uniform vec3 tint; void main() { gl_FragColor = vec4(tint * (normalize(cross(dFdx(n), dFdy(n))) * 0.5 + 0.5), 1.0); }',
  });
  const patched = new three.MeshStandardMaterial({ flatShading: true });
  patched.onBeforeCompile = (shader) => (shader.fragmentShader = shader.fragmentShader.replace('vec4( diffuse,', 'vec4( diffuse.gbr,'));
  const meshes = [custom, patched].flatMap((material, index) => {
    const object = chain.create().translateX(index * 4 - 2).translateY(2);
    scene.add(object);
    return object.getObjectsByProperty('isMesh', true).map((mesh) => Object.assign(mesh, { material, castShadow: true }));
  });
  const camera = new three.OrthographicCamera(-4, 4, 4, -4, 1, 20).translateZ(10);
  const draw = (quality, color) => {
    settings.quality = quality;
    [custom.uniforms.tint.value, patched.color] = [new three.Color(...color), new three.Color(...color)];
    renderer.render(scene, camera);
    if (!meshes.every((mesh) => [custom, patched].includes(mesh.material) && mesh.castShadow)) throw new Error('A mesh was left changed.');
  };
  return [renderer.domElement, draw];
}

async function babylon() {
  const babylon = await import('@babylonjs/core');
  const { loadChain, settings } = await import('/lodscope_babylon.js');
  const canvas = Object.assign(document.createElement('canvas'), { width: 128, height: 128 });
  const scene = new babylon.Scene(new babylon.Engine(canvas, false));
  const camera = new babylon.TargetCamera('eye', new babylon.Vector3(0, 0, -10), scene);
  Object.assign(camera, { mode: 1, orthoLeft: -4, orthoRight: 4, orthoBottom: -4, orthoTop: 4, maxZ: 20 });
  const sun = Object.assign(new babylon.DirectionalLight('sun', new babylon.Vector3(0, -1, 1), scene), { shadowFrustumSize: 12 });
  sun.position.set(0, 6, -6);
  const shadows = new babylon.ShadowGenerator(512, sun);
  Object.assign(babylon.CreatePlane('wall', { size: 9 }, scene), { receiveShadows: true }).position.z = 4;
  const chain = await loadChain('rock.babylon.export.json', scene);
  const custom = new babylon.StandardMaterial('own', scene);
  for (const x of [-2, 2]) {
    const object = chain.create();
    object.position.set(x, 2, 0);
    for (const mesh of object.getChildMeshes().filter((each) => each.material)) {
      shadows.addShadowCaster(mesh);
      if (x < 0) mesh.material = custom;
    }
  }
  const draw = async (quality, color) => {
    settings.quality = quality;
    custom.diffuseColor.set(...color);
    // Give the shaders time to compile.
    await new Promise((done) => setTimeout(done, 60));
    scene.render();
  };
  await scene.whenReadyAsync();
  return [canvas, draw];
}

async function strip(engine, qualities) {
  // oxlint-disable-next-line no-eval -- It is one of the functions above, which came here as text.
  const [canvas, draw] = await (0, eval)(`(${engine})`)();
  const all = Object.assign(document.createElement('canvas'), { width: 128, height: 128 * 26 });
  let timeMs = 0;
  performance.now = () => timeMs;
  // The colour changes after the first round, when the fade has prepared the materials.
  for (const color of [[1, 0, 0], [0, 1, 1]]) {
    for (let frame = -2; frame < 26; frame++) {
      timeMs += 25;
      await draw(qualities[Number(frame >= 1 && frame < 14)], color);
      all.getContext('2d').drawImage(canvas, 0, 128 * frame);
    }
  }
  return new Promise((done) => all.toBlob(done));
}

const [engine, picture] = process.argv.slice(2);
const qualities = JSON.parse(fs.readFileSync(`${engine}/qualities.json`, 'utf8'));
fs.writeFileSync(picture, await inBrowser(engine, strip, String({ three, babylon }[engine]), qualities));
