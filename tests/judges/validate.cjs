// Prints, as a JSON list, the codes of the errors that Khronos's validator finds in a glTF file.
const fs = require("node:fs");
const path = require("node:path");
const validator = require("gltf-validator");

const file = process.argv[2];
const externalResourceFunction = async (uri) =>
  new Uint8Array(fs.readFileSync(path.resolve(path.dirname(file), decodeURIComponent(uri))));

validator.validateBytes(new Uint8Array(fs.readFileSync(file)), { externalResourceFunction }).then((report) => {
  const errors = report.issues.messages.filter((message) => message.severity === 0);
  console.log(JSON.stringify([...new Set(errors.map((error) => error.code))]));
});
